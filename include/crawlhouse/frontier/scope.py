"""Which URLs a crawl may fetch, and which setting skips the others."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds.seed import Seed
from crawlhouse.frontier.scope_index import RedirectIndex, SeedIndex, folder_of, index_seeds, without_www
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


@dataclass(slots=True)
class _HostScope:
    """What the roots on a host, with or without `www.`, say of it."""

    folders: dict[str, str] = field(default_factory=dict)  # each with the first seed to take it in
    delay: float | None = None


@dataclass(slots=True)
class _SiteScope:
    has_roots: bool = False
    seed: str | None = None  # the first to take in the whole site


class Scope:
    """It looks up the roots on a host or a site when it is first asked about that."""

    def __init__(
        self,
        definition: Definition,
        seeds: Sequence[Seed] | SeedIndex,
        redirected: RedirectIndex | None = None,
        purges: Iterable[Purge] = (),
    ) -> None:
        self._settings, self._delay = definition.scope, definition.politeness.delay
        self._types, self.parameters = definition.extract.types, definition.parameter_rules
        self.purged = Purged(purges)
        self._include = [re.compile(pattern) for pattern in definition.scope.include]
        self._exclude = [re.compile(pattern) for pattern in definition.scope.exclude]
        stay_on = self._settings.stay_on
        self.seeds = seeds if isinstance(seeds, SeedIndex) else SeedIndex(index_seeds(seeds, stay_on))
        self._redirected = redirected or RedirectIndex()
        self._spans_sites = "site" in (stay_on, *self.seeds.given("stay_on"))
        self._hosts: dict[str, _HostScope] = {}
        self._sites: dict[str, _SiteScope] = {}
        self._peers: dict[bool, str] = {}

    def add(self, root: ScopeRoot) -> None:
        host = host_of(root.url)
        self._widen_host(self._host(host), root.url, root.seed)
        self._widen_site(self._site(host), root.seed)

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
            if is_page or not self._site(host_of(url)).has_roots:  # sitemaps lie anywhere on their site
                return "scope.stay_on"
        if reason := self.rule_against(url):
            return reason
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

    def rule_against(self, url: str) -> str | None:
        """The skip reasons that depend on the URL alone. Only these, and a purge, can skip a seed."""
        if "#" in url and not self.parameters.keeps_routes(host_of(url)):
            return "render"
        if "?" in url and self.parameters.apply(url) != url:  # it was found under other rules
            return "scope.drop_parameters"
        for pattern in self._exclude:
            if pattern.search(url):
                return "scope.exclude"
        return None

    def kind_for(self, url: str, kind: str, seed_url: str) -> str:
        """With `check_links`, a page outside the scope is a link to check. Inside it, a link is a page."""
        if kind not in _PAGES:
            return kind
        seed = self.seeds.get(seed_url) if self._settings.check_links else None
        return UrlKind.CHECK_ONLY if seed and self._is_outside(url, seed) else UrlKind.PAGE

    def only_checks(self, host: str, seed_url: str) -> bool:
        """Whether links are checked, and no page of the host is in scope."""
        has_pages = self._host(host).folders or self._seed_of_site(host)
        return not has_pages and self.kind_for(f"http://{host}/", UrlKind.PAGE, seed_url) == UrlKind.CHECK_ONLY

    def limits_depth(self) -> bool:
        return self._settings.max_depth is not None or bool(self.seeds.given("max_depth"))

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
        on_host, reached_by = self._host(host).delay, self.seeds[seed_url].delay if seed_url else None
        given = [delay for delay in (on_host, reached_by) if delay is not None]
        return max(given, default=self._delay)

    def _roams(self, seed: Seed) -> bool:
        return (seed.stay_on or self._settings.stay_on) == "any"

    def _is_outside(self, url: str, seed: Seed) -> bool:
        # `any` reaches only as far as its own seed's links do, or one such seed would unleash all the others.
        return not self._roams(seed) and self._covering_seed(url) is None

    def _covering_seed(self, url: str) -> str | None:
        host = host_of(url)
        if folders := self._host(host).folders:
            path, end = path_of(url).partition("?")[0] + "/", 0
            while end := path.find("/", end) + 1:
                if seed := folders.get(path[:end]):
                    return seed
        return self._seed_of_site(host)

    def _seed_of_site(self, host: str) -> str | None:
        return self._site(host).seed if self._spans_sites else None

    # A slice's threads share the scope, so these two store nothing until it is complete, and never replace it.
    def _host(self, host: str) -> _HostScope:
        if known := self._hosts.get(name := without_www(host)):
            return known
        found = _HostScope()
        for url, seed in (*self.seeds.on_host(name), *self._redirected.on_host(name)):
            self._widen_host(found, url, seed)
        return self._hosts.setdefault(name, found)

    def _site(self, host: str) -> _SiteScope:
        if known := self._sites.get(name := site_of(host)):
            return known
        found = _SiteScope()
        for _, seed in (*self.seeds.on_site(name), *self._redirected.on_site(name)):
            self._widen_site(found, seed)
        return self._sites.setdefault(name, found)

    def _widen_host(self, host: _HostScope, root_url: str, seed_url: str) -> None:
        if seed := self.seeds.get(seed_url):
            host.folders.setdefault(folder_of(root_url, seed.stay_on or self._settings.stay_on), seed.url)
            host.delay = max(self._delay if seed.delay is None else seed.delay, host.delay or 0)

    def _widen_site(self, site: _SiteScope, seed_url: str) -> None:
        if seed := self.seeds.get(seed_url):
            site.has_roots = True
            if (seed.stay_on or self._settings.stay_on) == "site":
                site.seed = site.seed or seed.url


def stored_roots(crawl: Crawl, head: Head) -> RedirectIndex:
    return RedirectIndex(local_paths(crawl, head.state.get(SCOPE_ROOTS.name, [])))


def stored_seeds(crawl: Crawl, head: Head) -> list[Seed]:
    return [seed for path in local_paths(crawl, [head.seeds] if head.seeds else []) for seed in read_rows(path, Seed)]


def stored_scope(crawl: Crawl, head: Head) -> Scope:
    definition = stored_definition(head.definition)
    seeds = SeedIndex.read(local_paths(crawl, [head.seeds])[0], definition.scope.stay_on) if head.seeds else ()
    return Scope(definition, seeds, stored_roots(crawl, head), head.purges)
