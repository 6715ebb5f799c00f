"""Rules for URL paths in the notation of robots.txt: a prefix, with `*` for anything and `$` for the end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from crawlhouse.urls import normalize_escapes

# Delimiters, whose escapes mean something else. Every other sign is compared in its escaped form.
_DELIMITERS = "%/?:@!&()+,;="
_NEEDS_ESCAPE = re.compile(rf"[^\w.~{_DELIMITERS}-]", re.ASCII)


@dataclass(frozen=True, slots=True)
class PathRule:
    pattern: str
    allows: bool
    pieces: tuple[str, ...]  # the text between wildcards
    anchored: bool

    @classmethod
    def parse(cls, value: bytes, allows: bool) -> PathRule:
        anchored = value.endswith(b"$")
        pattern = "*".join(normalize_escapes(quote(p, _DELIMITERS)) for p in value.removesuffix(b"$").split(b"*"))
        return cls(pattern + "$" * anchored, allows, tuple(_escape_query(pattern).split("*")), anchored)

    def matches(self, path: str) -> bool:
        """Matches each piece at its earliest position. A later one never helps, so there is no backtracking."""
        first, *rest = self.pieces
        if not path.startswith(first):
            return False
        position = len(first)
        for piece in rest:
            position = path.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        return not self.anchored or (path.endswith(rest[-1]) if rest else position == len(path))


class PathRules:
    """Distinct rules, in their order. They are indexed by prefix, so a path is tested against only a few."""

    def __init__(self, rules: Iterable[PathRule]) -> None:
        self.rules = tuple(dict.fromkeys(rules))
        self._by_start: dict[str, list[PathRule]] = {}
        for rule in self.rules:
            self._by_start.setdefault(rule.pieces[0].partition("?")[0], []).append(rule)
        self._start_lengths = sorted({len(start) for start in self._by_start})

    def matching(self, path: str) -> Iterator[PathRule]:
        """The rules that cover the path and query of a normalised URL, in no set order."""
        if _NEEDS_ESCAPE.search(path):
            path = quote(path, _DELIMITERS)
        with_query_escaped = _escape_query(path)
        for length in self._start_lengths:
            if length > len(path):
                break
            for rule in self._by_start.get(path[:length], ()):
                if rule.matches(with_query_escaped if "?" in rule.pattern else path):
                    yield rule


def _escape_query(path: str) -> str:
    """Within a query, `https://` and `https%3A%2F%2F` are the same (RFC 9309, section 2.2.2)."""
    start, mark, query = path.partition("?")
    return start + mark + query.replace(":", "%3A").replace("/", "%2F") if query else path
