"""Which hosts wait for another crawl at this moment, for `why` and the view `hosts`."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from crawlhouse.lake.claims import list_claims, read_claims, read_sites
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.rows import to_arrow
from crawlhouse.system.columns import Hash
from crawlhouse.urls import key_of, site_of


@dataclass(frozen=True, slots=True)
class Taken:
    """A host or a whole site that a crawl has claimed, or a host that rests after its last request."""

    crawl: str
    host_key: Hash | None = None
    site_key: Hash | None = None
    rests_until: float | None = None
    is_fetching: bool = True  # the crawl's slice is still running

    @property
    def rest_end(self) -> datetime | None:
        return None if self.rests_until is None else datetime.fromtimestamp(self.rests_until, UTC)


def attach_taken(engine: Engine, lake: Lake, crawls: Collection[Crawl]) -> None:
    """Makes the table taken_hosts for lake/views/frontier.sql, if other crawls have taken any of these ones' hosts."""

    def sites() -> set[int]:
        return {site for (site,) in engine.db.execute("SELECT DISTINCT key_of(site) FROM state_hosts").fetchall()}

    if taken := _taken_from(lake, {crawl.name for crawl in crawls}, sites):
        engine.load("taken_hosts", to_arrow(Taken, taken))


def waits_of(crawl: Crawl, hosts: Collection[str]) -> dict[str, Taken]:
    """Those of the hosts that the crawl could not ask now, because of another. The longest rest says most."""
    taken = _taken_from(crawl.lake, {crawl.name}, lambda: {key_of(site_of(host)) for host in hosts})
    taken.sort(key=lambda each: each.rests_until or 0)
    by_host, by_site = {each.host_key: each for each in taken}, {each.site_key: each for each in taken}
    found = {host: by_host.get(key_of(host)) or by_site.get(key_of(site_of(host))) for host in hosts}
    return {host: each for host, each in found.items() if each}


def _taken_from(lake: Lake, crawls: set[str], sites: Callable[[], set[int]]) -> list[Taken]:
    """What others have taken of those crawls' sites. A crawl that is alone in its lake costs one listing."""
    others = [files for files in list_claims(lake.store) if crawls - {files.crawl}]
    if not others:
        return []
    now, ours, taken = time.time(), sites(), []
    theirs = read_sites(lake.store, [key for files in others for key in files.site_keys])
    common = {key: ours.intersection(each) for key, each in theirs.items()}
    wanted = [files for files in others if any(map(common.get, files.site_keys))]
    for files, claim in zip(wanted, read_claims(lake.store, wanted), strict=True):
        if claim is None:
            continue
        is_live = claim.is_live(now)
        rests = {host: rest.until for host, rest in claim.rests.items() if rest.until > now}
        taken += [Taken(files.crawl, host, rests_until=until, is_fetching=is_live) for host, until in rests.items()]
        if is_live:
            whole = {site for key in files.site_keys for site in common.get(key, ())} - claim.shared
            taken += [Taken(files.crawl, site_key=site) for site in whole]
            taken += [Taken(files.crawl, host) for host in claim.hosts]
    return taken
