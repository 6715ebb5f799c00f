"""Lets queries ask the scope, so that its rules are written once."""

from __future__ import annotations

from crawlhouse.frontier.scope import Scope
from crawlhouse.lake.engine import Engine
from crawlhouse.urls import site_of


def register_scope_functions(engine: Engine, scope: Scope) -> None:
    engine.function("held_by", scope.held_by, ["VARCHAR", "VARCHAR", "BIGINT", "BIGINT", "VARCHAR"])
    engine.function("kind_for", scope.kind_for, ["VARCHAR", "VARCHAR", "VARCHAR"])
    engine.function("seed_for", scope.seed_for, ["VARCHAR", "VARCHAR"])
    engine.function("peer_of", scope.peer_of, ["VARCHAR"])
    engine.function("site_of", site_of, ["VARCHAR"])
