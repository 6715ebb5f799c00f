"""Tests whether a URL or a host is covered by a crawl's purge rules."""

from __future__ import annotations

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import TYPE_CHECKING
from urllib.parse import unquote

from crawlhouse.urls import ALL_PARAMETERS, DEFAULT_PARAMETERS, MARKDOWN_TARGET, host_of, normalize, site_of

if TYPE_CHECKING:
    from crawlhouse.lake.engine import Engine
    from crawlhouse.lake.head import Purge

PURGED = "purged"
_ESCAPED_FOR_MARKDOWN = re.compile("%(?:28|29|5C|60|7C)")  # the normal form may have these characters either way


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
            urls = {
                normalize(each, None, rules) for each in spellings for rules in (ALL_PARAMETERS, DEFAULT_PARAMETERS)
            }
            return "" if any(url and url in self for url in urls) else target[0]

        return markdown and MARKDOWN_TARGET.sub(kept, markdown)


def register_purge_functions(engine: Engine, rules: Iterable[Purge]) -> None:
    """Give queries `is_purged`, of a URL or a host, and `without_purged_links`. They cost nothing with no rules."""
    purged = Purged(rules)
    if purged.rules:
        engine.function("purge_verdict", lambda name: PURGED if name and name in purged else None, ["VARCHAR"])
        engine.function("without_purged_links", purged.unlink, ["VARCHAR"])
    else:
        engine.db.execute("CREATE MACRO without_purged_links(markdown) AS markdown")
    engine.db.execute(f"CREATE MACRO is_purged(name) AS {'purge_verdict(name) IS NOT NULL' if purged.rules else False}")
