"""Whether a link is followed. The slice, `merge` and `preview` all ask `decide`, whose rules are `Scope`'s."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.visit import QueuedUrl
from crawlhouse.lake.state import UrlKind
from crawlhouse.urls import site_of

if TYPE_CHECKING:  # a fetching process does without DuckDB
    from crawlhouse.lake.engine import Engine

REDIRECT = "redirect"  # the kind of a redirect's one link


class Step(NamedTuple):
    """What a kind of link makes of its target. A step that adds no depth adds a hop."""

    kind: UrlKind | None  # None: the source's own
    depth: int


ORDINARY_STEP = Step(UrlKind.PAGE, 1)
STEPS = {REDIRECT: Step(None, 0), "sitemap": Step(UrlKind.SITEMAP, 0), "feed": Step(UrlKind.FEED, 0)}


class Decision(NamedTuple):
    kind: str  # a `UrlKind`. With `scope.check_links`, a page outside the scope becomes a link to check.
    skip_reason: str | None  # None if the link is followed


def target_of(source: QueuedUrl, url: str, link_kind: str) -> QueuedUrl:
    step = STEPS.get(link_kind, ORDINARY_STEP)
    hops = 0 if step.depth else source.hops + 1
    return QueuedUrl(url, source.seed, step.kind or source.kind, source.depth + step.depth, hops)


def decide(scope: Scope, url: str, kind: str, depth: int, hops: int, seed: str, nofollow: bool = False) -> Decision:
    """The arguments are those of the link's target. Budgets, robots.txt and traps apply later, when its turn comes."""
    kind = scope.kind_for(url, kind, seed)
    return Decision(kind, scope.skip_reason(url, kind, depth, hops, seed) or ("nofollow" if nofollow else None))


def register_scope_functions(engine: Engine, scope: Scope) -> None:
    """Let queries call `decide` and the scope's methods, and give them the table `steps`."""
    url_facts = ["VARCHAR", "VARCHAR", "BIGINT", "BIGINT", "VARCHAR"]
    engine.function("decide", partial(decide, scope), [*url_facts, "BOOLEAN"], fields=Decision._fields)
    engine.function("skip_reason", scope.skip_reason, url_facts)
    engine.function("rule_against", scope.rule_against, ["VARCHAR"])
    engine.function("kind_for", scope.kind_for, ["VARCHAR", "VARCHAR", "VARCHAR"])
    engine.function("seed_for", scope.seed_for, ["VARCHAR", "VARCHAR"])
    engine.function("peer_of", scope.peer_of, ["VARCHAR"])
    engine.function("site_of", site_of, ["VARCHAR"])
    engine.load("steps", pa.Table.from_pylist([{"link_kind": kind, **step._asdict()} for kind, step in STEPS.items()]))
