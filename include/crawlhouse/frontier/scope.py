"""Which URLs a crawl may fetch, and which setting skips the others."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds.seed import Seed
from crawlhouse.lake.head import Head, Purge, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import PURGED, Purged
from crawlhouse.lake.rows import read_rows
from crawlhouse.lake.state import SCOPE_ROOTS, UrlKind
from crawlhouse.lake.state_cache import local_paths
from crawlhouse.parsing.formats import has_unwanted_extension
from crawlhouse.urls import host_of, path_of, site_of

MAX_REDIRECTS = 10  # in a row, counted in `QueuedUrl.hops`; nested sitemaps and style sheets count too
_PAGES = (UrlKind.PAGE, UrlKind.CHECK_ONLY)


@dataclass(frozen=True, slots=True)
class ScopeRoot:
    """A URL whose surroundings are in scope: a seed, or where a seed redirects to."""

    url: str
    seed: str


class Scope:
    def __init__(
        self,
        definition: Definition,
        seeds: Iterable[Seed],
        redirected: Iterable[ScopeRoot] = (),
        purges: Iterable[Purge] = (),
    ) -> None:
        self._settings, self._delay = definition.scope, definition.politeness.delay
        self._types, self.parameters = definition.extract.types, definition.parameter_rules
        self.purged = Purged(purges)
        self._include = [re.compile(pattern) for pattern in definition.scope.include]
        self._exclude = [re.compile(pattern) for pattern in definition.scope.exclude]
        self.seeds = {seed.url: seed for seed in seeds if seed.enabled}
        self._folders: dict[str, dict[str, str]] = defaultdict(dict)  # host, then path prefix, to seed
        self._sites: dict[str, str] = {}
        self._root_sites: set[str] = set()
        self._delays: dict[str, float] = {}
        self._peers: dict[bool, str] = {}
        for root in (*(ScopeRoot(url, url) for url in self.seeds), *redirected):
            self.add(root)

    def add(self, root: ScopeRoot) -> None:
        if (seed := self.seeds.get(root.seed)) is None:
            return
        host, stay_on = host_of(root.url), seed.stay_on or self._settings.stay_on
        self._folders[_without_www(host)].setdefault(_folder_of(root.url) if stay_on == "prefix" else "/", seed.url)
        self._root_sites.add(site_of(host))
        if stay_on == "site":
            self._sites.setdefault(site_of(host), seed.url)
        delay = self._delay if seed.delay is None else seed.delay
        self._delays[_without_www(host)] = max(delay, self._delays.get(_without_www(host), 0))

    def skip_reason(self, url: str, kind: str, depth: int, hops: int, seed_url: str) -> str | None:
        """Why the URL may not be fetched, or None if it may."""
        seed, is_page = self.seeds.get(seed_url), kind in _PAGES
        if self.purged.rules and url in self.purged:
            return PURGED
        if seed is None:
            return "seeds"
        if kind == UrlKind.CHECK_ONLY:
            if self.kind_for(url, kind, seed_url) != kind:  # the scope has since grown to include it
                return "scope.check_links"
        elif kind != UrlKind.ASSET and self._is_outside(url, seed):  # noqa: SIM102
            if is_page or site_of(host_of(url)) not in self._root_sites:  # sitemaps lie anywhere on their site
                return "scope.stay_on"
        if "#" in url and not self.parameters.keeps_routes(host_of(url)):
            return "render"
        if "?" in url and self.parameters.apply(url) != url:  # it was found under other rules
            return "scope.drop_parameters"
        for pattern in self._exclude:
            if pattern.search(url):
                return "scope.exclude"
        if is_page and depth and self._include and not any(pattern.search(url) for pattern in self._include):
            return "scope.include"
        if is_page and depth and "." in path_of(url) and has_unwanted_extension(url, self._types):
            return "extract.types"
        if kind == UrlKind.FEED and not self._settings.sitemaps and url != seed_url:
            return "scope.sitemaps"
        max_depth = self._settings.max_depth if seed.max_depth is None else seed.max_depth
        if max_depth is not None and kind != UrlKind.ASSET and depth + (not is_page and url != seed_url) > max_depth:
            return "scope.max_depth"
        return "too many redirects" if hops > MAX_REDIRECTS else None

    def kind_for(self, url: str, kind: str, seed_url: str) -> str:
        """With `check_links`, a page outside the scope is a link to check. Inside it, a link is a page."""
        if kind not in _PAGES:
            return kind
        seed = self.seeds.get(seed_url) if self._settings.check_links else None
        return UrlKind.CHECK_ONLY if seed and self._is_outside(url, seed) else UrlKind.PAGE

    def only_checks(self, host: str, seed_url: str) -> bool:
        """Whether links are checked, and no page of the host is in scope."""
        has_pages = _without_www(host) in self._folders or site_of(host) in self._sites
        return not has_pages and self.kind_for(f"http://{host}/", UrlKind.PAGE, seed_url) == UrlKind.CHECK_ONLY

    def limits_depth(self) -> bool:
        return self._settings.max_depth is not None or any(seed.max_depth is not None for seed in self.seeds.values())

    def seed_for(self, url: str, seed_url: str) -> str:
        """The URL's seed, unless that has left the table and another's scope has the URL."""
        return seed_url if seed_url in self.seeds else self._covering_seed(url) or seed_url

    def peer_of(self, seed_url: str) -> str:
        """One seed for all those that get the same verdict on any link to a page, whatever its depth."""
        seed = self.seeds.get(seed_url)
        if seed is None or seed.max_depth is not None or self._settings.max_depth is not None:
            return seed_url
        return self._peers.setdefault(self._roams(seed), seed_url)

    def delay(self, host: str, seed_url: str | None = None) -> float:
        """The longest of the delays given by the seeds on a host, and by the seed that has reached it."""
        on_host, reached_by = self._delays.get(_without_www(host)), self.seeds[seed_url].delay if seed_url else None
        given = [delay for delay in (on_host, reached_by) if delay is not None]
        return max(given, default=self._delay)

    def _roams(self, seed: Seed) -> bool:
        return (seed.stay_on or self._settings.stay_on) == "any"

    def _is_outside(self, url: str, seed: Seed) -> bool:
        # `any` reaches only as far as its own seed's links do, or one such seed would unleash all the others.
        return not self._roams(seed) and self._covering_seed(url) is None

    def _covering_seed(self, url: str) -> str | None:
        host = host_of(url)
        if folders := self._folders.get(_without_www(host)):
            path, end = path_of(url).partition("?")[0] + "/", 0
            while end := path.find("/", end) + 1:
                if seed := folders.get(path[:end]):
                    return seed
        return self._sites.get(site_of(host)) if self._sites else None


def _without_www(host: str) -> str:
    return host.removeprefix("www.")


def _folder_of(url: str) -> str:
    """/docs and /docs/index.html both stand for /docs/."""
    folder, _, name = path_of(url).partition("?")[0].rpartition("/")
    is_folder = name and not re.search(r"\.[A-Za-z]\w{1,4}$", name)
    return f"{folder}/{name}/" if is_folder else f"{folder}/"


def stored_roots(crawl: Crawl, head: Head) -> list[ScopeRoot]:
    paths = local_paths(crawl, head.state.get(SCOPE_ROOTS.name, []))
    return [root for path in paths for root in read_rows(path, ScopeRoot)]


def stored_seeds(crawl: Crawl, head: Head) -> list[Seed]:
    return [seed for path in local_paths(crawl, [head.seeds] if head.seeds else []) for seed in read_rows(path, Seed)]


def stored_scope(crawl: Crawl, head: Head) -> Scope:
    return Scope(stored_definition(head.definition), stored_seeds(crawl, head), stored_roots(crawl, head), head.purges)
