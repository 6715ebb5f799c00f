"""The part of a visit that runs on a fetching thread: the request, and the scan of its body or its DOM."""

from __future__ import annotations

import re
import time
from dataclasses import replace
from functools import partial
from os.path import commonprefix

import xxhash
from requests.cookies import RequestsCookieJar

from crawlhouse.config.definition import Definition
from crawlhouse.config.render import RenderMode
from crawlhouse.frontier.ordering import score_links
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.state import UrlKind
from crawlhouse.parsing.formats import Format, data_format_of, might_be_wanted
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.scan import read_directives, scanned_headers
from crawlhouse.parsing.text.topic import Topic, link_match
from crawlhouse.stages.fetch.completeness import FEW_WORDS, QUICK_TRIES, FailedRequest, RenderSummary, why_spoilt
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from crawlhouse.urls import (
    DEFAULT_PARAMETERS,
    ParameterRules,
    host_of,
    normalize_with_route,
    site_of,
    with_route,
    without_route,
)
from crawlhouse.web import warc
from crawlhouse.web.browser.job import Rendering
from crawlhouse.web.http.client import Client, Request, Response
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.parser_tasks import scan_dom, scan_response, scan_sheet
from crawlhouse.web.politeness import robots, tdmrep

LISTING_BYTES = 50 * 1024**2  # the sitemap protocol's limit
_STATUS_ONLY = (UrlKind.CHECK_ONLY, UrlKind.PROBE)
_NAMED_AS_A_LISTING = re.compile(r"\.(?:xml|gz|txt|rss|atom)$")
_STARTS_AS_A_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:<[!?][^>]*+>\s*+)*+<(?!svg)[a-z]", re.IGNORECASE)


class Visitor:
    def __init__(
        self, definition: Definition, scope: Scope, client: Client, sandbox: Sandbox, topic: Topic | None = None
    ) -> None:
        self._topic, self._examples = topic, set(definition.selection.examples)
        self._definition, self._scope, self._client, self._sandbox = definition, scope, client, sandbox
        self._token = robots.product_token(definition.politeness.user_agent)
        self._options = ReadOptions(
            definition.extract.text,
            parameters=definition.parameter_rules,
            counts_words=definition.renders,
            finds_assets=definition.fetch.assets,
        )
        self._renders = definition.renders
        self._wanted = partial(might_be_wanted, types=definition.extract.types)

    def fetch(self, visit: Visit) -> Visit:
        """Make the visit's request, and fill the visit in."""
        response = self._client.get(visit.request or self._request(visit))
        if visit.request_url:  # its session id is never stored
            response = replace(response, url=without_route(visit.queued.url))
        _note_response(visit, response, self._options.parameters)
        kind = visit.queued.kind
        if visit.request:
            visit.response = response
        if kind in _STATUS_ONLY or visit.is_browser_only:
            return visit
        if response.outcome is Outcome.redirect:
            self._keep_redirect(visit, response)
        if response.outcome is not Outcome.ok:
            return visit
        if kind is UrlKind.ASSET:
            self._keep_asset(visit, response)
        elif kind is UrlKind.ROBOTS:
            if robots.is_robots_file(response.body):
                visit.rules = robots.Robots.parse(response.body, self._token).rules
            visit.warc_record = warc.response_record(response)
        elif kind is UrlKind.TDMREP:
            visit.rules = tdmrep.parse_tdmrep(response.body)
            visit.warc_record = warc.response_record(response) if visit.rules else None
        else:
            self._scan(visit, response)
        return visit

    def scan_rendered(
        self, visit: Visit, rendering: Rendering, failures: list[FailedRequest], *, lacks_data: bool = False
    ) -> Visit:
        """Fill in a visit that `fetch` has left to the browser."""
        assert visit.response is not None
        assert visit.served is not None
        queued, served, found, record = visit.queued, visit.served, Scan(), b""
        headers = {**scanned_headers(visit.response.headers), "content-type": warc.DOM_TYPE}
        if rendering.dom is not None:
            page = visit.warc_record, queued.url, rendering.dom, headers
            options = self._token, False, self._topic, replace(self._options, is_rendered=True)
            try:
                found, record = self._sandbox.call(scan_dom, *page, *options)
            except ParseFailure as failure:
                visit.outcome, visit.error = Outcome.unreadable, str(failure)
                return visit
        keys = sorted({failure.key for failure in failures})
        is_gone = lacks_data and found.says_not_found
        is_empty = found.is_shell and not is_gone
        now = RenderSummary(words=found.visible_words, text_hash=found.visible_hash, is_empty=is_empty, failures=keys)
        spoilt = None if rendering.error else why_spoilt(now, _version_at_stake(queued, served), failures, queued.tries)
        target = rendering.redirect_to and normalize_with_route(rendering.redirect_to)
        has_failed = spoilt or not (target or record)
        has_own_text = not served.is_shell and queued.rendering is None
        if has_failed and (served.noindex or (spoilt and has_own_text and queued.tries >= QUICK_TRIES)):
            # What the server sent is all there is to go by.
            self._note_rendered(visit, served, visit.response.body, visit.warc_record or b"")
            visit.error = f"it is read as its server sent it: {spoilt or rendering.error}"
        elif spoilt:
            visit.outcome, visit.error = Outcome.render_incomplete, spoilt
        elif target:
            visit.outcome, visit.location = Outcome.redirect, target
            visit.redirect_to = self._options.parameters.apply(target)
        elif rendering.dom is None:
            visit.outcome, visit.error = Outcome.render_failed, rendering.error or "it leads to no http(s) URL"
        elif is_gone:
            visit.outcome, visit.status = Outcome.client_error, 404
            visit.error = "its server answered, but its data is missing and it says that it was not found"
        elif not self._is_refresh(visit, found):
            visit.rendering = now.model_dump_json()
            self._note_rendered(visit, _with_directives_of(served, found), rendering.dom, record)
        return visit

    def keeps_assets_of(self, visit: Visit) -> bool:
        """For a page that is about to be rendered: whether `fetch.assets` applies, by what its server sent."""
        assert visit.served is not None
        return self._options.finds_assets and self._left_out(visit, visit.served) is None

    def keep_data(self, visit: Visit) -> None:
        """Store the answer to a rendered page's request for data, unless it is excluded or opts out."""
        assert visit.response is not None
        queued = visit.queued
        if self._scope.skip_reason(queued.url, queued.kind, queued.depth, queued.hops, queued.seed):
            return
        if visit.outcome is Outcome.redirect:
            self._keep_redirect(visit, visit.response)
        elif visit.outcome is Outcome.ok and not self._is_opted_out(visit, visit.response):
            visit.warc_record = warc.response_record(replace(visit.response, url=queued.url))

    def _is_opted_out(self, asset: Visit, response: Response) -> bool:
        read_directives(directives := Scan(), scanned_headers(response.headers), self._token)
        return self._definition.extract.skip_opted_out and bool(_opt_outs(asset, directives))

    def _keep_asset(self, visit: Visit, response: Response) -> None:
        """An asset is stored unless it is unchanged, opts out, or is a web page, such as a login or a soft 404."""
        queued, headers = visit.queued, scanned_headers(response.headers)
        if "html" in (response.content_type or "html") and _STARTS_AS_A_PAGE.match(response.body):
            visit.outcome, visit.error = Outcome.unwanted_type, "it is a web page"
            return
        if self._is_opted_out(visit, response):
            visit.left_out = "opted_out"
            return
        if (body_hash := self._body_hash(visit, response.body, headers)) == queued.body_hash:
            return
        visit.body_hash, visit.assets = body_hash, []
        visit.warc_record = warc.response_record(replace(response, url=queued.url))
        if response.content_type == "text/css" or queued.url.partition("?")[0].endswith(".css"):
            try:
                found = self._sandbox.call(scan_sheet, response.body, headers.get("content-type"), queued.url)
            except ParseFailure as failure:
                visit.error = f"the assets that it names were not read: {failure}"
            else:
                visit.assets = self._stored_urls(found)
            if queued.hops and any(_repeats_folders_of(queued.url, named) for named in visit.assets):
                visit.assets, visit.error = [], "the assets that it names are left out, as any path gives this sheet"

    def _stored_urls(self, assets: list[str]) -> list[str]:
        return list(dict.fromkeys(map(self._options.parameters.apply, assets)))

    def _keep_redirect(self, visit: Visit, response: Response) -> None:
        """The Location has no route: a browser takes its own along."""
        assert visit.redirect_to is not None
        target = without_route(visit.redirect_to)
        if visit.queued.kind is UrlKind.ASSET and not visit.is_browser_only:
            visit.assets = [target]
        if target not in self._scope.purged and visit.redirect_to not in self._scope.purged:
            visit.warc_record = warc.redirect_record(response, without_route(visit.queued.url), target)

    def _note_rendered(self, visit: Visit, found: Scan, body: bytes, record: bytes) -> None:
        assert visit.response is not None
        directives = repr((found.noindex, found.nofollow, found.opt_outs, found.tdm_allowed))
        body_hash = self._body_hash(visit, body, {**scanned_headers(visit.response.headers), "": directives})
        # A prefix of its own keeps the next request from being conditional: a 304 says nothing of the page's data.
        if (body_hash := f"r{body_hash[1:]}") != visit.queued.body_hash:
            self._note_body(visit, found, body_hash, record)

    def _request(self, visit: Visit) -> Request:
        queued, url = visit.queued, without_route(visit.request_url or visit.queued.url)
        cookies = visit.cookies = visit.cookies or RequestsCookieJar()
        if queued.kind.is_policy_file:
            limit = robots.MAX_BYTES if queued.kind is UrlKind.ROBOTS else tdmrep.MAX_BYTES
            return Request(url, limit, cookies=cookies, truncate=True)
        if queued.kind in _STATUS_ONLY:
            return Request(url, 0, cookies=cookies, headers_only=True)
        conditions = {"If-None-Match": queued.etag, "If-Modified-Since": queued.last_modified}
        is_hash_valid = queued.body_hash and queued.body_hash.startswith(self._hash_prefix(visit))
        headers = {name: value for name, value in conditions.items() if value and is_hash_valid}
        if queued.kind is UrlKind.ASSET:
            is_foreign = site_of(host_of(url)) != site_of(host_of(queued.source or queued.seed))
            limit, headers = self._definition.fetch.max_bytes, {**headers, "Accept": "*/*"}
            return Request(url, limit, headers, cookies, _may_be_an_asset, is_anonymous=is_foreign)
        limit = LISTING_BYTES if queued.kind is UrlKind.SITEMAP else self._definition.fetch.max_bytes
        return Request(url, limit, headers, cookies, self._wanted)

    def _hash_prefix(self, visit: Visit) -> str:
        """A body's hash starts with this, so that a change to any of these invalidates the stored hash."""
        settings, parameters = self._definition.extract, self._options.parameters
        inputs = repr((visit.site_opt_outs, settings.types, settings.skip_opted_out))
        if (mode := self._render_mode(visit.queued.url)) != "never":
            inputs += mode
        if self._options.finds_assets:
            inputs += "assets"
        return xxhash.xxh32_hexdigest(
            (inputs + (parameters.digest if parameters != DEFAULT_PARAMETERS else "")).encode()
        )

    def _body_hash(self, visit: Visit, body: bytes, headers: dict[str, str]) -> str:
        digest = xxhash.xxh3_64(body)
        digest.update(repr(headers).encode())
        return self._hash_prefix(visit) + digest.hexdigest()

    def _render_mode(self, url: str) -> RenderMode:
        return self._definition.render_for(host_of(url)).when if self._renders else "never"

    def _scan(self, visit: Visit, response: Response) -> None:
        """Add to the visit what its body shows, unless the body is the same as last time."""
        queued, headers = visit.queued, scanned_headers(response.headers)
        if (body_hash := self._body_hash(visit, response.body, headers)) == queued.body_hash:
            return
        try:
            page = warc.draft_of(response), queued.url, response.body, headers
            options = self._token, queued.kind is not UrlKind.PAGE, self._topic, self._options
            found, record = self._sandbox.call(scan_response, *page, *options)
        except ParseFailure as failure:
            visit.outcome, visit.error = Outcome.unreadable, str(failure)
            visit.warc_record = warc.response_record(response)
            return
        if self._is_refresh(visit, found):
            return
        if (kind := self._kind_of(queued, found)) is None:
            visit.outcome = Outcome.unwanted_type
            return
        visit.queued = queued if kind is queued.kind else replace(queued, kind=kind)
        if kind is UrlKind.PAGE and found.format is Format.html and self._needs_browser(queued.url, found):
            visit.response, visit.served, visit.warc_record = response, found, record
        else:
            self._note_body(visit, found, body_hash, record)

    def _needs_browser(self, url: str, found: Scan) -> bool:
        mode = self._render_mode(url)
        return mode == "always" or (mode == "auto" and (found.is_shell or url != without_route(url)))

    def _is_refresh(self, visit: Visit, found: Scan) -> bool:
        """Whether the page only leads on to another. If so, the visit becomes a redirect."""
        target = found.refresh_to and self._options.parameters.apply(found.refresh_to)
        if not target or (target == visit.queued.url and target in visit.chain):  # adding a session counts once
            return False
        visit.outcome, visit.redirect_to, visit.location = Outcome.redirect, target, found.refresh_to
        return True

    def _note_body(self, visit: Visit, found: Scan, body_hash: str, record: bytes) -> None:
        queued = visit.queued
        visit.body_hash, visit.error, visit.warc_record = body_hash, found.warning, None
        if found.links_hash != queued.links_hash:
            self._note_links(visit, found)
        if queued.kind is UrlKind.PAGE:
            self._note_page(visit, found)
        if visit.left_out is None:
            has_records = any(rule.applies_to(queued.url) for rule in self._definition.extract.records.values())
            visit.warc_record, visit.document = record, None if has_records else found.document
            if self._options.finds_assets and queued.kind is UrlKind.PAGE:
                visit.assets = self._stored_urls(found.assets)

    def _kind_of(self, queued: QueuedUrl, found: Scan) -> UrlKind | None:
        """What the URL turned out to be, or None if it is of no use."""
        if found.listing:
            return UrlKind(found.listing)
        if found.format is not Format.html and not self._is_kept(queued.url, found):
            return None
        if queued.kind is UrlKind.PAGE:
            return queued.kind
        # Many sites answer any request for a sitemap with a page, but some links to pages are mislabelled.
        is_skipped = self._scope.skip_reason(queued.url, UrlKind.PAGE, queued.depth + 1, queued.hops, queued.seed)
        return None if is_skipped or _NAMED_AS_A_LISTING.search(queued.url) else UrlKind.PAGE

    def _is_kept(self, url: str, found: Scan) -> bool:
        types = self._definition.extract.types
        return found.format in types or data_format_of(url, found.format) in types

    def _note_links(self, visit: Visit, found: Scan) -> None:
        visit.links_hash, visit.targets, visit.anchors = found.links_hash, found.links.targets, found.links.anchors
        visit.link_kinds, visit.nofollow, visit.lastmods = found.links.kinds, found.links.nofollow, found.lastmods
        if self._topic is not None:
            is_example = visit.queued.depth == 0 and visit.queued.seed in self._examples
            matches = list(map(partial(link_match, self._topic), visit.anchors, visit.targets))
            score_links(visit, 1 if is_example else found.relevance, matches)

    def _note_page(self, visit: Visit, found: Scan) -> None:
        visit.format, visit.charset = found.format, found.charset
        visit.fingerprint, visit.trap_signature = found.fingerprint, found.trap_signature
        visit.content_digest, visit.is_nofollow = found.content_digest, found.nofollow
        visit.opt_outs, visit.left_out = _opt_outs(visit, found), self._left_out(visit, found)

    def _left_out(self, visit: Visit, found: Scan) -> str | None:
        if found.noindex:
            return "noindex"
        if self._definition.extract.skip_opted_out and _opt_outs(visit, found):
            return "opted_out"
        return None if self._is_kept(visit.queued.url, found) else "type"


def _opt_outs(visit: Visit, found: Scan) -> list[str]:
    overruled = {"tdmrep"} if found.tdm_allowed else set()
    return sorted({*found.opt_outs, *visit.site_opt_outs} - overruled)


def _repeats_folders_of(url: str, named: str) -> bool:
    """As /img/img/a.png does for /img/a.png: the relative reference that led to a style sheet is in it again."""
    same, extra = len(commonprefix([url, named])), len(named) - len(url)  # noqa: RUF071
    return 0 < extra <= same and "/" in url[same - extra : same] and named == url[:same] + url[same - extra :]


def _may_be_an_asset(media_type: str) -> bool:
    return not media_type.startswith(("video/", "audio/"))


def _version_at_stake(queued: QueuedUrl, served: Scan) -> RenderSummary | None:
    """The last rendering or, failing that, the text that the page has or had without a browser."""
    if queued.rendering:
        return RenderSummary.model_validate_json(queued.rendering)
    words = queued.word_count if served.is_shell else served.visible_words
    if words < FEW_WORDS or queued.url != without_route(queued.url):
        return None
    return RenderSummary(words=words)


def _with_directives_of(served: Scan, rendered: Scan) -> Scan:
    """A script can add to what the server's page forbids, and cannot take it back."""
    rendered.charset, rendered.noindex = served.charset, served.noindex or rendered.noindex
    rendered.opt_outs = (*served.opt_outs, *rendered.opt_outs)
    rendered.tdm_allowed &= served.tdm_allowed
    if served.nofollow:
        rendered.nofollow, rendered.links.nofollow = True, [True] * len(rendered.links)
        rendered.links_hash = rendered.links.digest()
    return rendered


def _note_response(visit: Visit, response: Response, parameters: ParameterRules) -> None:
    visit.is_answered, visit.began, visit.ended = True, response.started_at, time.time()
    visit.outcome, visit.status, visit.error = response.outcome, response.status, response.error
    visit.content_type, visit.bytes, visit.elapsed = response.content_type, response.wire_bytes, response.elapsed
    # A browser takes a route along through a redirect.
    visit.redirect_to = response.redirect_to and parameters.apply(with_route(response.redirect_to, visit.queued.url))
    visit.location = response.location and with_route(response.location, visit.queued.url)
    visit.retry_after = response.retry_after
    visit.server, visit.etag = response.headers.get("Server"), response.headers.get("ETag")
    visit.last_modified = response.headers.get("Last-Modified")
