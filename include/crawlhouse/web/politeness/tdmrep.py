"""A site's /.well-known/tdmrep.json, in which it reserves the rights to text and data mining (the W3C's TDMRep)."""

import json
from functools import lru_cache

from crawlhouse.urls import path_of
from crawlhouse.web.politeness.path_rules import PathRule, PathRules

MAX_BYTES = 500 * 1024  # how much of the file to fetch


def parse_tdmrep(body: bytes) -> str | None:
    """The rules to store, a line each such as `1 /news/`. Empty if it reserves nothing, and None if it is no JSON."""
    try:
        items = json.loads(body) if len(body) <= MAX_BYTES else None
    except (ValueError, RecursionError):
        return None
    rules = list(filter(None, map(_rule_of, items))) if isinstance(items, list) else []
    if all(rule.allows for rule in rules):
        return ""
    return "".join(f"{int(not rule.allows)} {rule.pattern}\n" for rule in rules)


def is_reserved(rules: str, url: str) -> bool:
    """Whether stored `rules` reserve a normalised URL. The first that matches decides, unlike in robots.txt."""
    if not rules:
        return False
    index, positions = _parsed(rules)
    first = min(index.matching(path_of(url)), key=positions.__getitem__, default=None)
    return first is not None and not first.allows


def _rule_of(item: object) -> PathRule | None:
    match item:
        case {"location": str(location), "tdm-reservation": (0 | 1 | "0" | "1") as value} if location.strip():
            location = location.strip()
            pattern = location if location.startswith(("/", "*")) else f"/{location}"
            return PathRule.parse(pattern.encode(errors="replace"), allows=not int(value))
    return None


@lru_cache(maxsize=256)
def _parsed(rules: str) -> tuple[PathRules, dict[PathRule, int]]:
    index = PathRules(PathRule.parse(line[2:].encode(), allows=line[0] == "0") for line in rules.splitlines())
    return index, {rule: position for position, rule in enumerate(index.rules)}
