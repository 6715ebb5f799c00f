"""Reads a typed URL or host as its crawl does. Every form and command that looks one up goes through here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds import read_seeds
from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged
from crawlhouse.lake.state_files import attach_state
from crawlhouse.urls import (
    ALL_PARAMETERS,
    DEFAULT_PARAMETERS,
    ParameterRules,
    host_of,
    key_of,
    origin_of,
    site_of,
    typed_urls,
)

_USUAL_PARAMETERS = ParameterRules(routes=True)
_PURGED_STANDING = 2.5  # on the scale of sql/query/known_urls.sql: only a stored page goes before a purged one


@dataclass(frozen=True)
class Doubt:
    """A sign that a URL or a host was mistyped, and what may have been meant."""

    reason: str
    nearest: str | None

    def __str__(self) -> str:
        return f"{self.reason} Did you mean {self.nearest}?" if self.nearest else self.reason


def url_in(crawl: Crawl, given: str, definition: Definition | None = None) -> str:
    """The URL's normal form by the crawl's rules for parameters and routes, unless it is known from before those.

    Without a scheme, it gets the one under which the crawl knows the URL, or else its host, or else https. The rules
    are those of `definition`, and by default those that the crawl last ran with.
    """
    head, wholes = crawl.log.read(), typed_urls(given, ALL_PARAMETERS)
    used = definition or (stored_definition(head.definition) if head.definition else None)
    rules = used.parameter_rules if used else DEFAULT_PARAMETERS
    currents = [rules.apply(whole) for whole in wholes]
    earlier = [
        url
        for whole, current in zip(wholes, currents, strict=True)
        for url in (whole, _USUAL_PARAMETERS.apply(whole))
        if len(url) > len(current)
    ]
    if len(currents) == 1 and not earlier:
        return currents[0]
    with _state(crawl, head) as engine:
        standings = _standings(engine, head, [*earlier, *currents])
        for urls in (earlier, currents):
            if known := [url for url in urls if url in standings]:
                return max(known, key=lambda url: (len(url.partition(":")[2]), standings[url]))
        by_origin = {origin_of(url): url for url in currents}
        origins = _origins(engine, host_of(wholes[0]))
    if len(currents) > 1 and not origins:
        origins = list(map(origin_of, _seed_urls(definition)))
    return next((by_origin[origin] for origin in origins if origin in by_origin), currents[0])


def similar_url(crawl: Crawl, url: str) -> str | None:
    """A URL that the crawl knows, and that differs only in its scheme, its port, a `www.` or a last slash."""
    head, host = crawl.log.read(), host_of(url)
    path, mark, query = url.removeprefix(origin_of(url)).partition("?")
    paths = dict.fromkeys([path, path.removesuffix("/") if path.endswith("/") else f"{path}/"])
    standings: dict[str, float] = {}
    with _state(crawl, head) as engine:
        for name in (host, host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"):
            origins = [f"https://{name}", f"http://{name}", *_origins(engine, name)]  # a purge may have left none
            urls = [f"{origin}{each}{mark}{query}" for origin in origins for each in paths]
            standings |= _standings(engine, head, urls)
    standings.pop(url, None)
    return max(standings, key=standings.__getitem__, default=None)


def nearest_host(crawl: Crawl, host: str, definition: Definition | None = None) -> str | None:
    """The crawl's host whose name is most like this one, which is itself if it is known. None if the crawl has none.

    With `definition`, the hosts of seeds that no run has read yet count too.
    """
    with _state(crawl, crawl.log.read()) as engine:
        rows = engine.records("query/nearest_host", host=host, more_hosts=[])
        if definition and rows != [{"host": host}]:
            seeded = list(set(map(host_of, _seed_urls(definition))))
            rows = engine.records("query/nearest_host", host=host, more_hosts=seeded)
    return rows[0]["host"] if rows else None


def doubt_about(
    crawl: Crawl, host: str, definition: Definition | None = None, *, or_site: bool = False
) -> Doubt | None:
    """None if the crawl has this host, or with `or_site`, a host of this site."""
    nearest = nearest_host(crawl, host, definition)
    if nearest and host in (nearest, or_site and site_of(nearest)):
        return None
    return Doubt(f"{crawl.name} has no host {host}.", nearest)


def _with_open_batch(head: Head) -> Head:
    """The head with the state that its open batch would leave, if that has been merged, as a quarantined one has."""
    return head.with_deltas(head.open.staged.state) if head.open and head.open.staged else head


@contextmanager
def _state(crawl: Crawl, head: Head) -> Iterator[Engine]:
    with Engine() as engine:
        attach_state(engine, {crawl: _with_open_batch(head)})
        yield engine


def _origins(engine: Engine, host: str) -> list[str]:
    return [row["origin"] for row in engine.records("query/known_origins", host_key=key_of(host))]


def _standings(engine: Engine, head: Head, urls: Sequence[str]) -> dict[str, float]:
    """For those of one host's URLs that the crawl knows. The more it knows of one, the higher its number."""
    purged = Purged(rule for rule in head.purges if rule.level == "url")
    rows = engine.records("query/known_urls", host_key=key_of(host_of(urls[0])), urls=urls)
    known = {row["url"]: row["standing"] for row in rows} | {url: _PURGED_STANDING for url in urls if url in purged}
    return {url: known[url] for url in urls if url in known}


def _seed_urls(definition: Definition | None) -> list[str]:
    try:
        return [seed.url for seed in read_seeds(definition).seeds] if definition else []
    except CrawlhouseError:  # the crawl's next run reports that
        return []
