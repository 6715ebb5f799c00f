"""Decides which captures go in, at which depth, and in which order. It writes nothing to the lake."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import pyarrow.parquet as pq

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.following import register_scope_functions
from crawlhouse.frontier.scope import MAX_REDIRECTS, ScopeRoot, stored_scope
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import register_purge_functions
from crawlhouse.lake.rows import from_arrow, schema_of, to_arrow, write_rows
from crawlhouse.lake.state import UrlKind
from crawlhouse.lake.state_files import attach_state
from crawlhouse.lake.views import attach_tables
from crawlhouse.parsing.formats import might_be_wanted
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.scan import scan, scanned_headers
from crawlhouse.stages.amend.importing.captures import ArchivedCapture, Archives
from crawlhouse.stages.amend.importing.summary import KNOWN, OLDER, ImportSummary
from crawlhouse.stages.merge.verdicts import REDIRECTS_UNTIL_MOVED
from crawlhouse.system.columns import Hash
from crawlhouse.system.read_ahead import in_order
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from crawlhouse.urls import key_of
from crawlhouse.web import warc
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.parser_tasks import scan_sheet
from crawlhouse.web.politeness import robots, tdmrep

Item = TypeVar("Item")

_Row = tuple[ArchivedCapture, dict[str, Any]]  # a capture that a query gives, and its whole row
_SQL = "stages/amend/importing"
_MEMORY = "300MB"  # DuckDB spills the rest


@dataclass(slots=True)
class ArchivedLinks:
    url_key: Hash
    targets: list[Hash] = field(default_factory=list)
    is_redirect: bool = False
    listing: str | None = None
    assets: list[Hash] = field(default_factory=list)


@dataclass(slots=True)
class ArchivedRules:
    origin: str
    policy: str  # a `UrlKind`
    read_at: float
    rules: str | None


class ImportPlanner:
    def __init__(self, crawl: Crawl, head: Head, definition: Definition, archives: Archives, sandbox: Sandbox) -> None:
        self._crawl, self._head, self._definition = crawl, head, definition
        self._archives, self._sandbox, self._scope = archives, sandbox, stored_scope(crawl, head)
        self._token = robots.product_token(definition.politeness.user_agent)
        seeds = self._scope.seeds.values()
        roaming = (seed.url for seed in seeds if (seed.stay_on or definition.scope.stay_on) == "any")
        self._default_seed = next(roaming, next(iter(self._scope.seeds), ""))

    def write(self, listed: Path, plan: Path, summary: ImportSummary, progress: Callable[[str], None]) -> None:
        """`listed` has the rows of `ArchivedCapture`. `plan` gets those of sql/stages/amend/importing/rounds.sql."""
        keeps_assets = self._definition.fetch.assets
        with Engine(_MEMORY) as engine:
            self._attach(engine, listed)
            engine.run(f"{_SQL}/captures", known=KNOWN, older=OLDER)
            _load(engine, "found_originals", ArchivedCapture, self._stored_originals(engine))
            engine.load("roots", to_arrow(ScopeRoot, self._roots(engine)))
            engine.run(f"{_SQL}/in_scope", known=KNOWN, older=OLDER, keeps_assets=keeps_assets)
            _load(engine, "archived_rules", ArchivedRules, map(self._rules_in, _rows(engine, "policy_files")))
            engine.run(f"{_SQL}/allowed")
            pages = _rows(engine, "pages_to_scan", known=KNOWN, keeps_assets=keeps_assets)
            _load(engine, "archived_links", ArchivedLinks, _counted(in_order(self._links_in, pages), progress))
            sheets = _rows(engine, "sheets_to_scan") if keeps_assets else ()
            _load(engine, "archived_sheets", ArchivedLinks, in_order(self._assets_in_sheet, sheets))
            engine.run(f"{_SQL}/depths")
            engine.run(f"{_SQL}/budgets")
            engine.run(f"{_SQL}/assets", known=KNOWN, keeps_assets=keeps_assets)
            for row in engine.records(f"{_SQL}/left_out"):
                summary.leave_out(**row)
            rounds = engine.select(f"{_SQL}/rounds", repeats=REDIRECTS_UNTIL_MOVED).to_arrow_reader(10_000)
            with pq.ParquetWriter(plan, rounds.schema) as writer:
                for rows in rounds:
                    writer.write_batch(rows)

    def _attach(self, engine: Engine, listed: Path) -> None:
        attach_tables(engine, self._crawl.lake, {self._crawl: self._head})
        attach_state(engine, {self._crawl: self._head})
        engine.view("archived", [listed], schema_of(ArchivedCapture))
        register_purge_functions(engine, self._head.purges)
        register_scope_functions(engine, self._scope)
        engine.function("seed_of", self._seed_of, ["VARCHAR", "VARCHAR"])
        engine.function("unwanted", self._unwanted, ["VARCHAR"])
        engine.function("site_verdict", self._site_verdict, ["VARCHAR"] * 3, fields=("barred_by", "opt_outs"))

    def _seed_of(self, url: str, known_seed: str | None) -> str:
        seed = self._scope.seed_for(url, known_seed or "")
        return seed if seed in self._scope.seeds else self._default_seed

    def _unwanted(self, content_type: str | None) -> str | None:
        is_wanted = not content_type or might_be_wanted(content_type, self._definition.extract.types)
        return None if is_wanted else "extract.types"

    def _site_verdict(self, url: str, rules: str | None, reserved: str | None) -> tuple[str | None, str]:
        """What bars the URL, if anything, and the ways in which its site opts it out."""
        parsed = _parsed_robots(rules or "", self._token)
        declared = {"content-signal": parsed.opts_out(url), "tdmrep": tdmrep.is_reserved(reserved or "", url)}
        return None if parsed.allows(url) else "robots.txt", " ".join(name for name in declared if declared[name])

    def _stored_originals(self, engine: Engine) -> Iterator[ArchivedCapture]:
        def resolve(row: _Row) -> ArchivedCapture | None:
            revisit, proposal = row
            for key, offset, length in proposal["bodies"][: 1 if proposal["is_dated"] else None]:
                found = replace(
                    revisit, warc_filename=key, warc_record_offset=int(offset), warc_record_length=int(length)
                )
                if self._archives.is_original(found, is_dated=proposal["is_dated"]):
                    return replace(found, body_hash=key_of(f"{key} {offset}"))
            return None

        return filter(None, in_order(resolve, _rows(engine, "stored_originals")))

    def _roots(self, engine: Engine) -> list[ScopeRoot]:
        """The captured seeds, and where they redirect to. Those places join the scope, as they do in a crawl."""
        seeds = engine.db.table("known").filter("kind = 'page' AND depth = 0 AND held IS NULL")
        captured = seeds.join(engine.db.table("captures"), "url_key").select("url, seed").distinct()
        roots = {url: ScopeRoot(url, seed) for url, seed in captured.fetchall()}
        reached = list(roots.values())

        def lead_on(row: _Row) -> ScopeRoot | None:
            target = self._redirect_in(row[0], self._scan(row[0]))
            return ScopeRoot(target, row[1]["seed"]) if target and target not in self._scope.purged else None

        for _ in range(MAX_REDIRECTS):
            engine.load("reached", to_arrow(ScopeRoot, reached))
            targets = filter(None, in_order(lead_on, _rows(engine, "seed_captures")))
            if not (reached := list({root.url: root for root in targets if root.url not in roots}.values())):
                break
            for root in reached:
                roots[root.url] = root
                self._scope.add(root)
        return list(roots.values())

    def _rules_in(self, row: _Row) -> ArchivedRules:
        """An answer with no body says that there are no rules. A web page in the file's place says nothing."""
        capture, origin, policy = row[0], row[1]["origin"], row[1]["policy"]
        if capture.file >= 0:
            body: bytes | None = self._archives.response(capture).body
        else:
            stored = self._archives.stored(capture) if capture.warc_filename else None
            body = stored.body if stored else None if capture.warc_filename else b""
        if not body:
            rules = None if body is None else ""
        elif policy == UrlKind.TDMREP:
            rules = tdmrep.parse_tdmrep(body)
        else:
            body = body[: robots.MAX_BYTES]
            rules = robots.Robots.parse(body, self._token).rules if robots.is_robots_file(body) else None
        return ArchivedRules(origin, policy, capture.captured_at, rules)

    def _links_in(self, row: _Row) -> ArchivedLinks:
        capture, found = row[0], self._scan(row[0])
        if target := self._redirect_in(capture, found):
            return ArchivedLinks(key_of(capture.url), [key_of(target)], is_redirect=True)
        opt_outs = {*found.opt_outs, *row[1]["opt_outs"].split()} - ({"tdmrep"} if found.tdm_allowed else set())
        is_left_out = found.noindex or (opt_outs and self._definition.extract.skip_opted_out)
        targets, assets = list(map(key_of, found.links.targets)), self._keys([] if is_left_out else found.assets)
        return ArchivedLinks(key_of(capture.url), targets, listing=found.listing, assets=assets)

    def _assets_in_sheet(self, row: _Row) -> ArchivedLinks:
        url, sheet = row[0].url, self._archives.response(row[0])
        try:
            assets = self._sandbox.call(scan_sheet, sheet.body, sheet.headers.get("Content-Type"), url)
        except ParseFailure:  # its visit will say so
            assets = []
        return ArchivedLinks(key_of(url), assets=self._keys(assets))

    def _keys(self, assets: list[str]) -> list[Hash]:
        return [key_of(self._scope.parameters.apply(url)) for url in assets]

    def _redirect_in(self, capture: ArchivedCapture, found: Scan) -> str | None:
        return capture.redirect_to or (found.refresh_to and self._scope.parameters.apply(found.refresh_to))

    def _scan(self, capture: ArchivedCapture) -> Scan:
        if capture.outcome != Outcome.ok:
            return Scan()
        response, dom = self._archives.response(capture), self._archives.dom(capture)
        headers = scanned_headers(response.headers)
        headers |= {"content-type": warc.DOM_TYPE} if dom else {}
        options = ReadOptions(
            parameters=self._scope.parameters, is_rendered=bool(dom), finds_assets=self._definition.fetch.assets
        )
        try:
            return self._sandbox.call(
                scan, capture.url, dom or response.body, headers, self._token, False, None, options
            )
        except ParseFailure:  # its visit will say so
            return Scan()


@lru_cache(maxsize=256)
def _parsed_robots(rules: str, token: str) -> robots.Robots:
    return robots.Robots.parse(rules.encode(), token)


def _rows(engine: Engine, query: str, **values: Any) -> Iterator[_Row]:
    for rows in engine.batches(f"{_SQL}/{query}", **values):
        yield from zip(from_arrow(ArchivedCapture, [rows]), rows.to_pylist(), strict=True)


def _counted(pages: Iterable[Item], progress: Callable[[str], None]) -> Iterator[Item]:
    for count, page in enumerate(pages):
        if not count % 200:
            progress(f"Following links: {count:,} pages so far")
        yield page


def _load(engine: Engine, name: str, kind: type, rows: Iterable[Any]) -> None:
    engine.view(name, [write_rows(engine.scratch / f"{name}.parquet", kind, rows)], schema_of(kind))
