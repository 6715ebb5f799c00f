"""Brings the crawl's state in line with its definition and its seed table."""

from __future__ import annotations

import logging

import xxhash

from crawlhouse.definition import Definition
from crawlhouse.deployment import Deployment
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.scope_sql import lend_scope
from crawlhouse.frontier.stored_scope import stored_anchors
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Files, Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import to_arrow
from crawlhouse.lake.state import HOSTS, URLS, HostRecord
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.seeds import Seed, read_seeds

log = logging.getLogger(__name__)


def admit(crawl: Crawl, head: Head, definition: Definition, deployment: Deployment) -> Head:
    """Queue new seeds, and judge the known URLs again if the rules have changed. With no change, write nothing."""
    table = read_seeds(definition)
    if report := table.report():
        log.warning("%s", report)
    rules = _digest(definition, deployment, table.seeds)
    if rules == head.admitted:
        return head
    crawl.lake.prepare()
    with Engine() as engine:
        attach_state(engine, {crawl: head})
        lend_scope(engine, Scope(definition, table.seeds, stored_anchors(crawl, head)))
        engine.load("given_seeds", to_arrow(Seed, table.seeds))
        engine.load("reported_hosts", to_arrow(HostRecord, []))
        engine.run("plan/admit")
        engine.run("new_hosts")
        deltas = write_deltas(engine, crawl, head, (URLS, HOSTS))
        seeds = Files(keys=[f"{crawl.new_folder('state', head.version + 1)}/seeds.parquet"], rows=len(table.seeds))
        crawl.store.put(seeds.keys[0], engine.export("FROM given_seeds", engine.scratch / "seeds"))

    def apply(now: Head) -> Head:
        if now.open or now.version != head.version:  # another run got in first, and the caller starts over
            return now
        return now.with_deltas(deltas).but(seeds=seeds, admitted=rules, definition=definition.frozen())

    return crawl.log.update("admit", apply)


def _digest(definition: Definition, deployment: Deployment, seeds: list[Seed]) -> str:
    """Of everything that can hold a URL back or block it."""
    digest = xxhash.xxh3_128(repr((definition.scope, definition.politeness.user_agent, deployment.networks())).encode())
    for seed in seeds:
        digest.update(repr(seed).encode())
    return digest.hexdigest()
