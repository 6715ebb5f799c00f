"""Which hosts wait for another crawl at this moment, for `why` and the view `hosts`."""

from __future__ import annotations

import time
from collections.abc import Collection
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

    @property
    def rest_end(self) -> datetime | None:
        return None if self.rests_until is None else datetime.fromtimestamp(self.rests_until, UTC)


def attach_taken(engine: Engine, lake: Lake, crawls: Collection[Crawl]) -> None:
    """Makes the table taken_hosts, from which lake/views/frontier.sql tells what those crawls' hosts wait for."""
    if taken := _taken_from(lake, {crawl.name for crawl in crawls}):
        engine.load("taken_hosts", to_arrow(Taken, taken))


def waits_of(crawl: Crawl, hosts: Collection[str]) -> dict[str, Taken]:
    """Those of the hosts that the crawl could not ask now, because of another. The longest rest says most."""
    taken = sorted(_taken_from(crawl.lake, {crawl.name}), key=lambda each: each.rests_until or 0)
    by_host, by_site = {each.host_key: each for each in taken}, {each.site_key: each for each in taken}
    found = {host: by_host.get(key_of(host)) or by_site.get(key_of(site_of(host))) for host in hosts}
    return {host: each for host, each in found.items() if each}


def _taken_from(lake: Lake, crawls: set[str]) -> list[Taken]:
    """A crawl that is alone in its lake costs one listing."""
    now, taken = time.time(), []
    others = [files for files in list_claims(lake.store) if crawls - {files.crawl}]
    sites = read_sites(lake.store, [key for files in others for key in files.site_keys])
    for files, claim in zip(others, read_claims(lake.store, others), strict=True):
        if claim is None:
            continue
        rests = claim.rests.items()
        taken += [Taken(files.crawl, host, rests_until=rest.until) for host, rest in rests if rest.until > now]
        if claim.is_live(now):
            whole = (site for key in files.site_keys for site in sites.get(key, frozenset()) - claim.shared)
            taken += [Taken(files.crawl, site_key=site) for site in whole]
            taken += [Taken(files.crawl, host) for host in claim.hosts]
    return taken
