"""Compares the settings that URLs were last judged by with today's, to tell which URLs the difference can affect."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import duckdb

from crawlhouse.config.definition import Definition, StayOn
from crawlhouse.config.deployment import Deployment
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, Record
from crawlhouse.lake.purges import PURGED
from crawlhouse.parsing.formats import EXTENSIONS

_ANY_URL = ""  # as a pattern
_ESCAPE = r"\\[dDwW!-/:-@\[-`{-~]"
# Regular expressions that match the same URLs in DuckDB as in Python, if DuckDB takes them at all.
_PORTABLE = re.compile(
    rf"""(?:\(\?i\))?
    (?: [^\\\[\]{{}}(] | {_ESCAPE} | \\b | \((?:\?:|(?!\?)) | \{{[1-9]?\d(?:,[1-9]?\d?)?\}}
      | \[\^?+(?:[^\\\[\]]|{_ESCAPE})+\] )*""",
    re.VERBOSE | re.ASCII,
)


class JudgingRules(Record):
    """What gave the known URLs their verdicts, besides the seeds. `scope.max_depth` shows in the verdicts alone."""

    code: str
    version: int  # of the state. Scope roots that are newer have not been applied to the URLs known before them.
    stay_on: StayOn
    include: set[str]
    exclude: set[str]
    parameters: str
    routes: str
    types: set[str]
    sitemaps: bool
    check_links: bool
    assets: bool
    purges: list[bool]  # whether each is done
    blocking: str  # the settings that can block a URL when its turn comes

    @classmethod
    def of(cls, definition: Definition, deployment: Deployment, head: Head, code: str) -> JudgingRules:
        return cls(
            code=code,
            version=head.version,
            purges=[purge.step == "done" for purge in head.purges],
            blocking=repr((definition.politeness.user_agent, deployment.networks(), definition.scope.trap_after)),
            **_scope_settings(definition),
        )

    def fit(self, definition: Definition) -> bool:
        """Whether the definition skips the same URLs as these rules, depth aside."""
        return all(getattr(self, name) == value for name, value in _scope_settings(definition).items())


def _scope_settings(definition: Definition) -> dict[str, Any]:
    scope, parameters = definition.scope, definition.parameter_rules
    return {
        "stay_on": scope.stay_on,
        "include": set(scope.include),
        "exclude": set(scope.exclude),
        "parameters": parameters.digest,
        "routes": repr((parameters.routes, parameters.site_routes)),
        "types": set(definition.extract.types),
        "sitemaps": scope.sitemaps,
        "check_links": scope.check_links,
        "assets": definition.fetch.assets,
    }


def changes_between(engine: Engine, old: JudgingRules, new: JudgingRules) -> dict[str, Any]:
    """The values that sql/stages/plan/affected.sql takes for the settings."""
    # A stricter rule can affect any URL that matches, and a looser one only those that its setting has skipped.
    stricter = (new.exclude - old.exclude) | (old.include - new.include if new.include else set())
    stricter |= _endings(old.types - new.types)
    looser = {
        "scope.exclude": old.exclude - new.exclude,
        "scope.include": new.include - old.include if new.include or not old.include else {_ANY_URL},
        "extract.types": _endings(new.types - old.types),
    }
    if new.include and not old.include:
        stricter.add(_ANY_URL)
    if new.parameters != old.parameters:
        stricter.add(r"\?")
    if new.routes != old.routes:
        stricter.add("#")
    reasons, kinds = [PURGED], []  # every URL with one of these skip reasons or kinds is affected
    if new.check_links != old.check_links:  # an outside page becomes a link to check, or the other way round
        reasons.append("scope.stay_on")
        kinds.append("link")
    if new.sitemaps != old.sitemaps:
        kinds.append("feed")
    return {
        "stricter": _any_of(engine, stricter),
        "looser": _any_of(engine, set().union(*looser.values())),
        "loosened": [reason for reason, patterns in looser.items() if patterns],
        "reasons": reasons,
        "kinds": kinds,
        "all_assets": new.assets and not old.assets,
        "has_purged": new.purges != old.purges,
        "old_stay_on": old.stay_on,
        "old_version": old.version,
    }


def _endings(types: Collection[str]) -> set[str]:
    """Patterns for the file extensions of these document types."""
    return {f"(?i){re.escape(ending)}" for name, endings in EXTENSIONS.items() if name in types for ending in endings}


def _any_of(engine: Engine, patterns: Collection[str]) -> str | None:
    """A pattern for DuckDB that matches at least the URLs that any of these does in Python. None for no patterns."""
    if not all(pattern.isascii() and _PORTABLE.fullmatch(pattern) for pattern in patterns):
        return _ANY_URL
    joined = "|".join(f"(?:{pattern})" for pattern in sorted(patterns))
    try:
        engine.db.execute("SELECT regexp_matches('', $pattern)", {"pattern": joined}).fetchall()
    except duckdb.InvalidInputException:
        return _ANY_URL
    return joined or None
