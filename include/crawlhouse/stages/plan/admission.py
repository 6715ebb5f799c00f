"""Brings the crawl's state in line with its definition and its seed table."""

from __future__ import annotations

import logging
from dataclasses import replace

import xxhash

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.seeds import Seed, read_seeds
from crawlhouse.frontier.following import register_scope_functions
from crawlhouse.frontier.scope import Scope, stored_roots
from crawlhouse.frontier.topic import example_seeds
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Files, Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import register_purge_functions
from crawlhouse.lake.rows import read_rows, to_arrow
from crawlhouse.lake.state import ASSETS, HOSTS, URLS, HostRecord
from crawlhouse.lake.state_cache import local_paths
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.lake.views import attach_tables
from crawlhouse.stages.extract.records import require_functions
from crawlhouse.urls import host_of
from crawlhouse.web.browser.launch import require_browser
from crawlhouse.web.http.crawl_client import require_secrets

log = logging.getLogger(__name__)


def admit(crawl: Crawl, head: Head, definition: Definition, deployment: Deployment) -> Head:
    """Queues new seeds, and checks known URLs against the scope again if it has changed. Otherwise writes nothing."""
    require_secrets(definition, deployment)
    require_functions(definition, deployment)
    if definition.renders:
        require_browser(deployment)
    table = read_seeds(definition)
    if report := table.report():
        log.warning("%s", report)
    table = replace(table, seeds=[*table.seeds, *example_seeds(definition, table.seeds)])
    rules = _digest(definition, deployment, table.seeds)
    rules += f"-{len(head.purges)}" if head.purges else ""
    if rules == head.admitted:
        return head
    crawl.lake.prepare()
    _warn_of_shared_hosts(crawl, table.seeds)
    with Engine() as engine:
        attach_state(engine, {crawl: head})
        register_scope_functions(engine, Scope(definition, table.seeds, stored_roots(crawl, head), head.purges))
        register_purge_functions(engine, head.purges)
        engine.load("given_seeds", to_arrow(Seed, table.seeds))
        engine.load("reported_hosts", to_arrow(HostRecord, []))
        engine.run("stages/plan/admit")
        if definition.renders and head.last_batch:
            attach_tables(engine, crawl.lake, {crawl: head})
            engine.function("render_mode", lambda host: definition.render_for(host).when, ["VARCHAR"])
            engine.run("stages/plan/stored_shells")
            engine.run("stages/plan/requeue", reason="rendering was turned on")
        if definition.fetch.assets:
            engine.run("stages/plan/admit_assets")
            engine.run("stages/plan/requeue", reason="fetch.assets was turned on")
        else:
            engine.view("new_assets", [], ASSETS.schema)
        engine.run("frontier/new_hosts")
        deltas = write_deltas(engine, crawl, head, (URLS, HOSTS, ASSETS))
        seeds = Files(keys=[f"{crawl.new_folder('state', head.version + 1)}/seeds.parquet"], rows=len(table.seeds))
        crawl.store.put(seeds.keys[0], engine.export("FROM given_seeds", engine.scratch / "seeds"))

    def apply(now: Head) -> Head:
        if now.open or (now.version, now.purges) != (head.version, head.purges):  # the caller starts over
            return now
        return now.with_deltas(deltas).but(seeds=seeds, admitted=rules, definition=definition.frozen())

    return crawl.log.update("admit", apply)


def _digest(definition: Definition, deployment: Deployment, seeds: list[Seed]) -> str:
    """A hash of every setting and seed that can make a URL skipped or blocked."""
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
    return digest.hexdigest()


def _warn_of_shared_hosts(crawl: Crawl, seeds: list[Seed]) -> None:
    """Each crawl keeps a host's delay by itself, so two of them double its load."""
    ours = {host_of(seed.url) for seed in seeds if seed.enabled}
    for other in crawl.lake.crawls():
        if other.name != crawl.name and (files := other.log.read().seeds):
            theirs = (seed for path in local_paths(other, [files]) for seed in read_rows(path, Seed) if seed.enabled)
            if shared := sorted(ours.intersection(host_of(seed.url) for seed in theirs)):
                named = ", ".join(shared[:5]) + (f" and {len(shared) - 5} more" if len(shared) > 5 else "")
                log.warning(
                    "The crawl %s also has seeds on %s. Running both at once doubles the load.", other.name, named
                )
