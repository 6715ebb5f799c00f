"""A crawl's scope, from what the lake holds of its seeds and their redirects."""

from __future__ import annotations

from crawlhouse.definition import Definition
from crawlhouse.frontier.scope import Anchor, Scope
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import read_rows
from crawlhouse.lake.state_cache import local_paths
from crawlhouse.seeds.seed import Seed


def stored_anchors(crawl: Crawl, head: Head) -> list[Anchor]:
    paths = local_paths(crawl, head.state.get("anchors", []))
    return [anchor for path in paths for anchor in read_rows(path, Anchor)]


def stored_scope(crawl: Crawl, head: Head) -> Scope:
    seeds = (seed for path in local_paths(crawl, [head.seeds] if head.seeds else []) for seed in read_rows(path, Seed))
    return Scope(Definition.model_validate(head.definition), seeds, stored_anchors(crawl, head), head.purges)
