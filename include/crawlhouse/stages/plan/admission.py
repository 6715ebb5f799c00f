"""Brings the crawl's state in line with its definition and its seed table."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash
from pydantic import ValidationError

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.seeds import Seed, read_seeds, seed_content
from crawlhouse.frontier.following import register_scope_functions
from crawlhouse.frontier.scope import Scope, stored_roots
from crawlhouse.frontier.scope_index import SeedIndex, index_seeds
from crawlhouse.frontier.topic import example_seeds
from crawlhouse.lake.engine import Engine, query
from crawlhouse.lake.head import Files, Head, Record, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import register_purge_functions
from crawlhouse.lake.rows import to_arrow
from crawlhouse.lake.state import ASSETS, HOSTS, SCOPE_ROOTS, URLS, HostRecord
from crawlhouse.lake.state_cache import local_paths
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.lake.views import attach_tables
from crawlhouse.stages.extract.records import require_functions
from crawlhouse.stages.plan.rule_changes import JudgingRules, changes_between
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.web.browser.launch import require_browser
from crawlhouse.web.http.crawl_client import require_secrets

log = logging.getLogger(__name__)

_RECEIPT = b"receipt"
_BAD_ROWS_KEPT = 50
_READING_PACKAGES = ("ada-url", "publicsuffixlist", "pyarrow", "python-calamine", "turbohtml")
_JUDGING_QUERIES = ("seeds", "affected", "admit", "admit_assets")


class _Receipt(Record):
    """How the stored seeds came about. It is in their file's metadata, so that nothing can replace only one of them."""

    source: str = ""  # see `_source`
    report: str = ""  # of the table's bad rows
    rules: JudgingRules | None = None


def admit(crawl: Crawl, head: Head, definition: Definition, deployment: Deployment) -> Head:
    """Queues new seeds, and judges again the known URLs that a change can affect. With no change it writes nothing."""
    require_secrets(definition, deployment)
    require_functions(definition, deployment)
    if definition.renders:
        require_browser(deployment)
    content, receipt = seed_content(definition), _stored_receipt(crawl, head)
    source, has_strayed = _source(content, definition, deployment, head), _has_strayed(head, receipt.rules)
    if source == receipt.source and not has_strayed:
        if receipt.report:
            log.warning("%s", receipt.report)
        return head
    seeds, report, digest = _read(definition, deployment, head, content)
    crawl.lake.prepare()
    rules, deltas = receipt.rules, {}
    if digest != head.admitted or has_strayed:  # or else only the table's form or the code has changed
        rules = JudgingRules.of(definition, deployment, head, _code())
        deltas = _judge(crawl, head, definition, seeds, None if has_strayed else receipt.rules, rules)
    stored = _store(crawl, head, seeds, _Receipt(source=source, report=report, rules=rules))

    def apply(now: Head) -> Head:
        if now.open or (now.version, now.purges) != (head.version, head.purges):  # the caller starts over
            return now
        return now.with_deltas(deltas).but(seeds=stored, admitted=digest, definition=definition.frozen())

    return crawl.log.update("admit", apply)


def _source(content: bytes, definition: Definition, deployment: Deployment, head: Head) -> str:
    """A hash of the seed table, and of all that bears on how it is read and admitted."""
    settings = _digest(definition, deployment, head, seeds=())
    reading = (_code(), settings, definition.seeds, definition.seeds_encoding, definition.selection.examples)
    return xxhash.xxh3_128_hexdigest(content) + xxhash.xxh3_128_hexdigest(ascii(reading).encode())


def _has_strayed(head: Head, rules: JudgingRules | None) -> bool:
    """Whether a batch has judged URLs by settings that were never admitted, as a re-extraction or a retry can."""
    return rules is not None and rules.code == _code() and not rules.fit(stored_definition(head.definition))


def _read(definition: Definition, deployment: Deployment, head: Head, content: bytes) -> tuple[pa.Table, str, str]:
    """The seeds as they are stored, the start of the table's report, and what `Head.admitted` would be."""
    table = read_seeds(definition, content)
    if report := table.report():
        log.warning("%s", report)
    seeds = [*table.seeds, *example_seeds(definition, table.seeds)]
    digest = _digest(definition, deployment, head, seeds)
    return index_seeds(seeds, definition.scope.stay_on), table.report(_BAD_ROWS_KEPT), digest


def _judge(
    crawl: Crawl, head: Head, definition: Definition, seeds: pa.Table, old: JudgingRules | None, new: JudgingRules
) -> dict[str, Files]:
    """Stores the changes to the state. With no `old` rules to compare with, every known URL is judged."""
    scope = Scope(definition, SeedIndex(seeds), stored_roots(crawl, head), head.purges)
    unblocks = old is None or old.blocking != new.blocking
    with Engine("1GB") as engine:
        attach_state(engine, {crawl: head})
        register_scope_functions(engine, scope)
        register_purge_functions(engine, head.purges)
        engine.db.register("given_seeds", seeds.append_column("place", pa.array(np.arange(len(seeds)))))
        engine.run("stages/plan/seeds", stay_on=new.stay_on, max_depth=definition.scope.max_depth)
        if old and old.code == new.code:
            engine.view("stored_roots", local_paths(crawl, head.state.get(SCOPE_ROOTS.name, [])), SCOPE_ROOTS.schema)
            facts = {"limits_depth": scope.limits_depth(), "is_purging": not head.is_purge_done}
            engine.run("stages/plan/affected", unblocks=unblocks, **facts, **changes_between(engine, old, new))
        else:  # other code may have judged any URL otherwise
            engine.db.execute("CREATE VIEW affected_urls AS FROM state_urls")
            engine.db.execute("CREATE VIEW affected_assets AS FROM state_assets")
        engine.run("stages/plan/admit", unblocks=unblocks)
        if definition.renders and head.last_batch:
            attach_tables(engine, crawl.lake, {crawl: head})
            engine.function("render_mode", lambda host: definition.render_for(host).when, ["VARCHAR"])
            engine.run("stages/plan/stored_shells")
            engine.run("stages/plan/requeue", reason="rendering was turned on")
        if definition.fetch.assets:
            engine.run("stages/plan/admit_assets", unblocks=unblocks or not (old and old.assets))
            engine.run("stages/plan/requeue", reason="fetch.assets was turned on")
        else:
            engine.view("new_assets", [], ASSETS.schema)
        engine.load("reported_hosts", to_arrow(HostRecord, []))
        engine.run("frontier/new_hosts")
        return write_deltas(engine, crawl, head, (URLS, HOSTS, ASSETS))


def _store(crawl: Crawl, head: Head, seeds: pa.Table, receipt: _Receipt) -> Files:
    key = f"{crawl.new_folder('state', head.version + 1)}/seeds.parquet"
    seeds = seeds.replace_schema_metadata(seeds.schema.metadata | {_RECEIPT: receipt.model_dump_json()})
    with scratch_folder() as scratch:
        pq.write_table(seeds, scratch / "seeds", row_group_size=122_880, compression="zstd")
        crawl.store.put(key, scratch / "seeds")
    return Files(keys=[key], rows=len(seeds))


def _stored_receipt(crawl: Crawl, head: Head) -> _Receipt:
    """An empty one if another release has left none that this one can read."""
    metadata = pq.read_schema(local_paths(crawl, [head.seeds])[0]).metadata if head.seeds else None
    try:
        return _Receipt.model_validate_json((metadata or {}).get(_RECEIPT, "{}"))
    except ValidationError:
        return _Receipt()


@cache
def _code() -> str:
    """A hash of the code that reads seeds and judges URLs. Unlike a revision number, nobody has to raise it."""
    digest = xxhash.xxh3_128(repr((sys.version_info[:2], *map(version, _READING_PACKAGES))).encode())
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(path.read_bytes())
    for name in _JUDGING_QUERIES:
        digest.update(query(f"stages/plan/{name}").encode())
    return digest.hexdigest()


def _digest(definition: Definition, deployment: Deployment, head: Head, seeds: Iterable[Seed]) -> str:
    """A hash of every setting, seed and purge that can make a URL skipped or blocked."""
    digest = xxhash.xxh3_128(
        repr(
            (
                definition.scope,
                definition.parameter_rules,
                definition.extract.types,
                definition.politeness.user_agent,
                deployment.networks(),
            )
        ).encode()
    )
    if definition.renders:  # so the digest of any other crawl is the one that is stored
        rules = definition.parameter_rules
        digest.update(repr((rules.routes, rules.site_routes)).encode())
    if definition.fetch.assets:
        digest.update(b"assets")
    for seed in seeds:
        digest.update(repr(seed).encode())
    return digest.hexdigest() + (f"-{len(head.purges)}" if head.purges else "")
