"""Decides what a host is asked next. An origin's policy files, robots.txt (RFC 9309) and tdmrep.json, come first."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.frontier import Frontier
from crawlhouse.frontier.visit import FORBIDDEN_ADDRESS, QueuedUrl, Visit
from crawlhouse.lake.purges import Purged
from crawlhouse.lake.state import OriginRecord, UrlKind, UrlState
from crawlhouse.stages.fetch.hosts import Host, Hosts
from crawlhouse.urls import host_of, normalize, origin_of, site_of
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.politeness import delays
from crawlhouse.web.politeness.tdmrep import is_reserved

ROBOTS_TTL = 24 * 3600
MAX_STALE_ROBOTS = 30 * 86400  # for which the last rules hold while robots.txt gives no real answer
MAX_POLICY_FILE_REDIRECTS = 5
TRIES = 3
TRIES_FOR_ASSETS = TRIES + 6  # which take a day and a half
MAX_FEEDS = 20  # of a host, as many have one for the comments on each page
_TDMREP = "/.well-known/tdmrep.json"
_NO_RULES = {Outcome.ok, Outcome.client_error, Outcome.bad_redirect, Outcome.redirect, Outcome.not_modified}


class Dispatcher:
    def __init__(
        self, definition: Definition, purged: Purged, frontier: Frontier, hosts: Hosts, record: Callable[[Visit], None]
    ) -> None:
        self._frontier, self._hosts, self._record = frontier, hosts, record
        self._purged = purged
        self._sitemaps, self._parameters = definition.scope.sitemaps, definition.parameter_rules
        # Only a check of opt-outs needs tdmrep.json for an asset.
        self._without_tdmrep = {UrlKind.CHECK_ONLY, *(() if definition.extract.skip_opted_out else [UrlKind.ASSET])}

    def has_request(self, host: Host) -> bool:
        """Whether the host is to be asked for something that does not come from the frontier."""
        has_asset = host.asset_requests and not host.awaits_rules
        return bool(
            host.policy_requests or has_asset or (not host.record.is_blocking and self._probe(host, time.time()))
        )

    def next_visit(self, host: Host, now: float) -> Visit | None:
        """The next request to make. URLs that may not be requested are recorded with the reason, and skipped."""
        if host.policy_requests:
            return host.policy_requests.popleft()
        if host.asset_requests and not host.awaits_rules:
            return _next_asset(host, now)
        if probe := self._probe(host, now):
            return Visit(probe, now)
        while not (host.awaits_rules or host.is_parked) and (queued := self._frontier.first(host.record.host)):
            origin = host.origin(origin_of(queued.url))
            if origin.origin in host.forbidden_origins:
                self._skip(Visit(queued, now, UrlState.BLOCKED, FORBIDDEN_ADDRESS))
            elif origin.retry_at > now and host.answers_somewhere():
                self._skip(Visit(queued, now, UrlState.QUEUED, "no robots.txt yet", queued.tries, origin.retry_at))
            elif origin.retry_at > now:  # the whole host is put off, which needs no row for each URL
                self._frontier.take(queued, asked=False)
            elif origin.expires <= now:
                return _policy_request(host, queued, UrlKind.ROBOTS, f"{origin.origin}/robots.txt", now)
            elif reason := _block_reason(host, origin, queued):
                self._skip(Visit(queued, now, UrlState.BLOCKED, reason))
            elif (
                (origin.tdmrep is None or origin.is_tdmrep_due)
                and queued.kind not in self._without_tdmrep
                and host.rules(origin).allows(origin.origin + _TDMREP)
            ):
                return _policy_request(host, queued, UrlKind.TDMREP, origin.origin + _TDMREP, now)
            else:
                self._frontier.take(queued, asked=True)
                host.record.feeds += queued.is_new and queued.kind is UrlKind.FEED
                return Visit(queued, now, page_url=_page_of(queued), site_opt_outs=_opt_outs(host, origin, queued.url))
        return None

    def apply_policy_file(self, visit: Visit) -> str:
        """Take in the answer to a request for a policy file, and name the host that can now go on."""
        target, chain = visit.redirect_to, (*visit.chain, visit.queued.url)
        host = self._hosts.touch(host_of(chain[0]))
        origin = host.origin(origin_of(chain[0]))
        is_robots = visit.queued.kind is UrlKind.ROBOTS
        if target and visit.page_url and host_of(target) in self._purged:
            target = None
        if target and len(chain) <= MAX_POLICY_FILE_REDIRECTS and (is_robots or target.endswith(_TDMREP)):
            hop = Visit(replace(visit.queued, url=target), visit.ended, chain=chain, cookies=visit.cookies)
            hop.page_url = visit.page_url
            return self._follow(host, hop)
        if is_robots:
            self._apply_robots(host, origin, visit)
        elif visit.state is UrlState.QUEUED and not visit.not_before:
            host.policy_requests.append(Visit(replace(visit.queued, url=chain[0], tries=visit.tries), visit.ended))
            return host.record.host
        else:
            origin.tdmrep = (visit.rules if _is_real_answer(visit) else origin.tdmrep) or ""
            origin.is_tdmrep_due = False
        host.awaits_rules = False
        return host.record.host

    def _apply_robots(self, host: Host, origin: OriginRecord, visit: Visit) -> None:
        if visit.outcome in _NO_RULES:
            _update_robots(origin, visit)
            # The rules must outlast the host's delay, or a very long one would let nothing else be asked.
            origin.expires = visit.ended + max(ROBOTS_TTL, 10 * host.delay())
            named = (normalize(url, visit.queued.url, self._parameters) for url in host.rules(origin).sitemaps)
            sitemaps = dict.fromkeys(filter(None, named)) or [f"{origin.origin}/sitemap.xml"]
            for url in sitemaps if self._wants_sitemaps(host, origin, visit) else ():
                visit.add_link(url, "sitemap")
        elif visit.outcome is Outcome.forbidden_address and not visit.chain:
            host.forbidden_origins.add(origin.origin)
        else:
            host.record.last_error = f"robots.txt: {visit.error or visit.reason}"
            origin.failures += 1
            if origin.failures >= TRIES:
                origin.retry_at = visit.ended + delays.put_off(origin.failures - TRIES)
                self._give_up(host, origin, visit.ended)

    def _wants_sitemaps(self, host: Host, origin: OriginRecord, robots: Visit) -> bool:
        seed = robots.queued.seed
        if robots.page_url and not self._frontier.may_fetch(QueuedUrl(f"{origin.origin}/", seed)):
            return False  # it is only asked for a page's assets
        return self._sitemaps and not self._frontier.only_checks(host.record.host, seed)

    def likely_page(self, host: Host, refused: QueuedUrl) -> str | None:
        """A probe for a host on which no page is known to have worked: its home page, or else the URL's seed."""
        origin = origin_of(refused.url)
        likely = (url for url in (f"{origin}/", refused.seed) if origin_of(url) == origin and url != refused.url)
        return next((url for url in likely if self._may_probe(host, url, refused)), None)

    def _may_probe(self, host: Host, url: str, beside: QueuedUrl) -> bool:
        return host.allows(url) and self._frontier.may_fetch(QueuedUrl(url, beside.seed))

    def _probe(self, host: Host, now: float) -> QueuedUrl | None:
        """A probe obeys robots.txt and the scope, which may have changed since its page was fetched."""
        if not host.blocks.wants_probe or host.awaits_rules:
            return None
        url, beside = str(host.record.probe_url), host.blocks.last_refused or self._frontier.first(host.record.host)
        if beside is None or host.origin(origin_of(url)).expires <= now:
            return None
        if self._may_probe(host, url, beside):
            return QueuedUrl(url, beside.seed, UrlKind.PROBE, is_new=False)
        host.record.probe_url = None
        return None

    def _give_up(self, host: Host, origin: OriginRecord, now: float) -> None:
        """Only pages wait for an origin for as long as it takes, or each dead domain would be asked for ever."""
        kinds = {UrlKind.CHECK_ONLY, *([UrlKind.ASSET] if origin.failures >= TRIES_FOR_ASSETS else ())}
        while (queued := self._frontier.first(host.record.host)) and queued.kind in kinds:
            if origin_of(queued.url) != origin.origin:
                return
            self._skip(Visit(queued, now, UrlState.FAILED, host.record.last_error))

    def _follow(self, host: Host, hop: Visit) -> str:
        target, is_lender = host_of(hop.queued.url), host.record.host in self._hosts.lenders
        if self._frontier.owns(target) or (is_lender and self._hosts.borrow(target, host.delay())):
            self._hosts[target].policy_requests.append(hop)
        else:  # Another shard may be asking that site. The host waits for the next plan, which keeps the two together.
            host.awaited_site = site_of(target)
            host.await_partner(host.awaited_site)
            return host.record.host
        return target

    def _skip(self, visit: Visit) -> None:
        self._frontier.take(visit.queued, asked=False)
        self._record(visit)


def _is_real_answer(visit: Visit) -> bool:
    """Whether the site gave its policy file, or said that it has none. A firewall or a login page says neither."""
    return visit.rules is not None or visit.status in (404, 410)


def _update_robots(origin: OriginRecord, visit: Visit) -> None:
    """RFC 9309 takes any 4xx for no rules. A block would then erase them, so known rules outlast it for a while."""
    origin.refused_since = None if _is_real_answer(visit) else origin.refused_since or visit.ended
    if origin.refused_since is None or visit.ended - origin.refused_since > MAX_STALE_ROBOTS:
        origin.robots = visit.rules
    origin.robots, origin.read_at, origin.failures, origin.is_tdmrep_due = origin.robots or "", visit.ended, 0, True


def _policy_request(host: Host, queued: QueuedUrl, kind: UrlKind, url: str, now: float) -> Visit:
    host.awaits_rules = True
    return Visit(QueuedUrl(url, queued.seed, kind, queued.depth, is_new=False), now, page_url=_page_of(queued))


def _page_of(queued: QueuedUrl) -> str | None:
    return (queued.source or queued.seed) if queued.kind is UrlKind.ASSET else None


def _next_asset(host: Host, now: float) -> Visit:
    """`BrowserRequests.review` has taken out those that the host's rules forbid."""
    asset = host.asset_requests[0]
    if (origin := host.origin(origin_of(asset.queued.url))).expires > now:
        asset.site_opt_outs = _opt_outs(host, origin, asset.queued.url)
        return host.asset_requests.popleft()
    robots = _policy_request(host, asset.queued, UrlKind.ROBOTS, f"{origin.origin}/robots.txt", now)
    robots.page_url = asset.page_url
    return robots


def _block_reason(host: Host, origin: OriginRecord, queued: QueuedUrl) -> str | None:
    if not host.rules(origin).allows(queued.url):
        return "robots.txt"
    if queued.is_new and queued.kind is UrlKind.FEED and host.record.feeds >= MAX_FEEDS:
        return "too many feeds"
    pattern = host.traps.catch(queued)
    return pattern and f"trap {pattern}"


def _opt_outs(host: Host, origin: OriginRecord, url: str) -> tuple[str, ...]:
    declared = {"content-signal": host.rules(origin).opts_out(url), "tdmrep": is_reserved(origin.tdmrep or "", url)}
    return tuple(name for name, is_declared in declared.items() if is_declared)
