"""Tests whether a URL or a host is covered by a crawl's purge rules."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from hashlib import sha256
from typing import TYPE_CHECKING
from urllib.parse import unquote

from crawlhouse.urls import (
    ALL_PARAMETERS,
    MARKDOWN_TARGET,
    ParameterRules,
    host_of,
    normalize_with_route,
    site_of,
    without_route,
)

if TYPE_CHECKING:
    from crawlhouse.lake.engine import Engine
    from crawlhouse.lake.head import Purge

PURGED = "purged"
_USUAL_PARAMETERS = ParameterRules(routes=True)
_ESCAPED_FOR_MARKDOWN = re.compile("%(?:28|29|5C|60|7C)")  # the normal form may have these characters either way
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"(?P<is_key>:)?')


def digest_of(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:32]


class Purged:
    """`name in purged`, for a URL or a host."""

    def __init__(self, rules: Iterable[Purge] = ()) -> None:
        self.rules = frozenset((rule.level, rule.digest) for rule in rules)

    def __contains__(self, name: str) -> bool:
        if not self.rules:
            return False
        host = host_of(name) if "://" in name else name
        names = (("url", name), ("host", host), ("site", site_of(host)))
        return any((level, digest_of(each)) in self.rules for level, each in names)

    def unlink(self, markdown: str | None) -> str | None:
        """Empties the targets of the links and images that lead to a purged URL. Their words stay."""

        def kept(target: re.Match[str]) -> str:
            spellings = {target[0], _ESCAPED_FOR_MARKDOWN.sub(lambda escape: unquote(escape[0]), target[0])}
            return "" if any(map(self._is_named_by, spellings)) else target[0]

        return markdown and MARKDOWN_TARGET.sub(kept, markdown)

    def null_urls(self, data: str | None) -> str | None:
        """Puts null for each value of a JSON text that is a purged URL."""

        def kept(string: re.Match[str]) -> str:
            is_url = string[0].startswith('"http') and not string["is_key"]
            return "null" if is_url and self._is_named_by(json.loads(string[0])) else string[0]

        return data and _JSON_STRING.sub(kept, data)

    def _is_named_by(self, written: str) -> bool:
        """With its route or without, as the rules do not say whether the crawl renders."""
        urls = {normalize_with_route(written, None, rules) for rules in (ALL_PARAMETERS, _USUAL_PARAMETERS)}
        return any(url and (url in self or ("#" in url and without_route(url) in self)) for url in urls)


def register_purge_functions(engine: Engine, rules: Iterable[Purge]) -> None:
    """Give queries `is_purged`, and functions that take purged URLs out of a column. With no rules they are free."""
    purged = Purged(rules)
    if purged.rules:
        engine.function("purge_verdict", lambda name: PURGED if name and name in purged else None, ["VARCHAR"])
        engine.function("without_purged_links", purged.unlink, ["VARCHAR"])
        engine.function("without_purged_urls", purged.null_urls, ["VARCHAR"])
    else:
        engine.db.execute(
            "CREATE MACRO without_purged_links(text) AS text; CREATE MACRO without_purged_urls(text) AS text"
        )
    engine.db.execute(
        "CREATE MACRO records_without_purged_urls(records) AS "
        "[struct_update(record, fields := without_purged_urls(record.fields)) FOR record IN records]"
    )
    engine.db.execute(f"CREATE MACRO is_purged(name) AS {'purge_verdict(name) IS NOT NULL' if purged.rules else False}")
