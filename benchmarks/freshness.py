"""How fresh each revisit policy keeps a simulated web, using the crawler's own scheduler and history.

python benchmarks/freshness.py [--pages N] [--tick HOURS] [--seed N]... [CASE ...]
"""

from __future__ import annotations

import time
from dataclasses import dataclass, fields
from typing import TypeVar

import click
import numpy as np
from numpy.typing import NDArray

from crawlhouse.config.definition import RevisitPolicy, RevisitSettings
from crawlhouse.stages.revisit.history import LastmodHistory, VisitHistory, after_new_lastmod, after_visit
from crawlhouse.stages.revisit.pages import Pages
from crawlhouse.stages.revisit.rates import DAY, HOUR, RATES, bounded
from crawlhouse.stages.revisit.scheduler import Account, schedule

MIX = {1: 23, 7: 15, 30: 16, 120: 16, 365: 30}  # Cho and Garcia-Molina's: days between changes, and percent of pages
HOST_PAGES = 100
MONTH, YEAR = 30 * DAY, 365 * DAY

Rows = NDArray[np.intp]
Arrays = TypeVar("Arrays", VisitHistory, LastmodHistory)


@dataclass(frozen=True)
class Case:
    policy: RevisitPolicy
    max_interval: float = 180 * DAY
    lastmods: str | None = None  # what the sitemaps of half the hosts say
    knows_rates: bool = False


CASES = {
    "uniform": Case("uniform"),
    "proportional": Case("proportional"),
    "proportional-unbounded": Case("proportional", 10 * YEAR),
    "proportional-unbounded-known": Case("proportional", 10 * YEAR, knows_rates=True),
    "optimal": Case("optimal"),
    "optimal-honest": Case("optimal", lastmods="honest"),
    "optimal-always-now": Case("optimal", lastmods="now"),
}


class Web:
    """Pages that change at random, and the crawler's copies of them. Every copy starts fresh."""

    def __init__(self, pages: int, chance: np.random.Generator) -> None:
        self._chance = chance
        mix = np.repeat(list(MIX), [share * HOST_PAGES // 100 for share in MIX.values()])
        self.periods = np.tile(mix, pages // HOST_PAGES) * DAY
        self.changed_at, self._next_change = -chance.exponential(self.periods), chance.exponential(self.periods)
        self._stale_from = self._next_change.copy()

    def advance(self, start: float, end: float) -> float:
        """Gives the share of the copies that were fresh, on average over that time."""
        while len(due := np.flatnonzero(self._next_change <= end)):
            self.changed_at[due] = self._next_change[due]
            self._next_change[due] += self._chance.exponential(self.periods[due])
        return float(np.clip((self._stale_from - start) / (end - start), 0, 1).mean())

    def fetch(self, rows: Rows, now: float) -> NDArray[np.bool_]:
        changed: NDArray[np.bool_] = self._stale_from[rows] <= now
        self._stale_from[rows] = self._next_change[rows]
        return changed


class Crawler:
    """Holds in arrays what a crawl holds in its state. The sitemaps are the last rows."""

    def __init__(self, web: Web, case: Case, settings: RevisitSettings) -> None:
        self._web, self._case, self._settings, self._size = web, case, settings, len(web.periods)
        sitemaps = self._size // HOST_PAGES // 2 if case.lastmods else 0
        self._host = np.append(np.arange(self._size) // HOST_PAGES, np.arange(sitemaps))
        size = len(self._host)
        self._is_sitemap = np.arange(size) >= self._size
        self._listing = np.where((self._host < sitemaps) & ~self._is_sitemap, self._size + self._host, 0)
        self._record = VisitHistory(np.zeros(size), np.zeros((size, len(RATES)), np.float32), *np.zeros((3, size)))
        self._dates = LastmodHistory(*np.full((4, size), np.nan))
        self._lastmods = np.full(size, np.nan)
        self._read_sitemaps(np.flatnonzero(self._is_sitemap), 0)

    def pages(self) -> Pages:
        size, record = len(self._host), self._record
        return Pages(
            host_key=self._host.astype(np.uint64),
            url_key=np.arange(size, dtype=np.uint64),
            is_hub=self._is_sitemap,
            is_waiting=np.zeros(size, bool),
            importance=np.ones(size),
            min_interval=np.full(size, self._settings.min_interval),
            max_interval=np.full(size, self._settings.max_interval),
            recheck_after=np.full(size, np.nan),
            visited_at=record.observed_at,
            evidence=self._true_evidence() if self._case.knows_rates else record.evidence,
            probes=record.probes,
            host_hits=np.bincount(self._host, record.lastmod_hits).astype(float)[self._host],
            host_errors=np.bincount(self._host, record.lastmod_errors).astype(float)[self._host],
            listing_key=self._listing.astype(np.uint64),
            listed_at=self._listed_at(),
            **vars(self._dates),
        )

    def visit(self, rows: Rows, now: float) -> None:
        is_page, changed = ~self._is_sitemap[rows], np.zeros(len(rows), bool)  # no sitemap gains a link
        changed[is_page] = self._web.fetch(rows[is_page], now)
        said = self._dates.modified_at[rows], self._listed_at()[rows]
        self._read_sitemaps(rows[~is_page], now)
        _put(self._record, rows, after_visit(_take(self._record, rows), np.full(len(rows), now), changed, *said))

    def _read_sitemaps(self, sitemaps: Rows, now: float) -> None:
        rows = (self._host[sitemaps, None] * HOST_PAGES + np.arange(HOST_PAGES)).ravel()
        said = self._web.changed_at[rows] if self._case.lastmods == "honest" else np.full(len(rows), now)
        moved = said != self._lastmods[rows]
        rows, said = rows[moved], said[moved]
        self._lastmods[rows] = said
        dates = after_new_lastmod(_take(self._dates, rows), said, np.full(len(rows), now), self._listed_at()[rows])
        _put(self._dates, rows, dates)

    def _listed_at(self) -> NDArray[np.float64]:
        return np.where(self._listing > 0, self._record.observed_at[self._listing], np.nan)

    def _true_evidence(self) -> NDArray[np.floating]:
        return bounded(-8 * np.log(np.outer(self._web.periods / DAY, RATES)) ** 2)


def _take(arrays: Arrays, rows: Rows) -> Arrays:
    return type(arrays)(*(getattr(arrays, field.name)[rows] for field in fields(arrays)))


def _put(arrays: Arrays, rows: Rows, new: Arrays) -> None:
    for name, values in vars(new).items():
        getattr(arrays, name)[rows] = values


def simulate(case: Case, size: int, tick: float, seed: int) -> tuple[float, float]:
    """Freshness over years two and three, and the visits made for each page and month of all three."""
    settings = RevisitSettings(policy=case.policy, budget=int(size * DAY / MONTH), max_interval=case.max_interval)
    web = Web(size, np.random.default_rng(seed))
    crawler, account, spent, freshness = Crawler(web, case, settings), Account(0), 0, []
    for now in np.arange(tick, 3 * YEAR + 1, tick).tolist():
        freshness.append(web.advance(now - tick, now))
        pages = crawler.pages()
        visits, account = schedule([pages], pages, settings, account, now)
        crawler.visit(visits["url_key"].astype(np.intp), now)
        spent += len(visits)
    return float(np.mean(freshness[len(freshness) // 3 :])), spent / size / (3 * YEAR / MONTH)


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--pages", default=1800, type=click.IntRange(600), help="Rounded down to a multiple of 600.")
@click.option("--tick", default=1.0, type=click.FloatRange(0.25, 168), help="Hours between runs of the scheduler.")
@click.option("--seed", "seeds", default=[1], multiple=True, help="Repeat it for the mean and range of several runs.")
def main(cases: tuple[str, ...], pages: int, tick: float, seeds: tuple[int, ...]) -> None:
    click.echo("| Case | Freshness | Range | Visits a page a month | CPU seconds |\n|---|---|---|---|---|")
    for name in cases or CASES:
        began = time.process_time()
        freshness, visits = np.transpose([simulate(CASES[name], pages - pages % 600, tick * HOUR, s) for s in seeds])
        spread, seconds = f"{freshness.min():.4f} to {freshness.max():.4f}", time.process_time() - began
        click.echo(f"| {name} | {freshness.mean():.4f} | {spread} | {visits.mean():.3f} | {seconds:.0f} |")


if __name__ == "__main__":
    main()
