"""Copies the few declarations that bear on text from a page's <style> elements to the elements that they match.

The page is taken as a wide screen shows it. Selectors with more than classes, ids and tags are passed over.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import NamedTuple

import xxhash
from cachetools import LRUCache, cached
from turbohtml import Document, SelectorSyntaxError

_DECLARATION = re.compile(
    r"[{;]\s*(display\s*:[^;]*|text-decoration(?:-line)?\s*:[^;]*|vertical-align\s*:\s*su[^;]*"
    r"|white-space\s*:\s*pre[^;]*|list-style(?:-type)?\s*:[^;]*(?:lower|upper)-[^;]*)"
)
_PLAIN_SELECTOR = re.compile(r"[\w\s.#>-]{1,200}")
_TAGS = ("span", "b", "strong", "em", "small", "label", "time", "cite", "ol")
_SUBJECT = re.compile(rf"\.[\w-]+$|(?<=[\s>])(?:{'|'.join(_TAGS)})$")
_NOT_ON_A_WIDE_SCREEN = re.compile(r"@media[^{]*(?:print|max-(?:device-)?width|speech)")
_MAX_RULES = 10  # for one class or tag
_MAX_CACHED = 16 * 1024**2  # bytes of rules
_OVERHEAD = 400  # bytes that Python adds to a rule or a sheet


class StyleRule(NamedTuple):
    weight: int  # the later of two equal ones wins
    selector: str
    declarations: str


def apply_sheets(tree: Document) -> None:
    sheets = "".join(style.text for style in tree.iter_elements("style") if style.attr("media") != "print")
    by_subject = _rules_by_subject(sheets)
    if not by_subject or (body := tree.find("body")) is None:
        return

    @cache
    def candidates(tag: str, classes: str | None) -> list[StyleRule]:
        subjects = [tag, *[f".{name}" for name in (classes or "").split()]]
        return sorted(chain.from_iterable(filter(None, map(by_subject.get, subjects))))

    for element in body.select(", ".join(["[class]", *filter(by_subject.__contains__, _TAGS)])):
        if rules := candidates(element.tag, element.attr("class")):
            with suppress(SelectorSyntaxError):
                if matching := [rule.declarations for rule in rules if element.matches(rule.selector)]:
                    element.attrs["style"] = ";".join([*matching, element.attr("style") or ""])


def _bytes_of(by_subject: dict[str, list[StyleRule]]) -> int:
    rules = chain.from_iterable(by_subject.values())
    return _OVERHEAD + sum(_OVERHEAD + len(rule.selector) + len(rule.declarations) for rule in rules)


@cached(LRUCache(_MAX_CACHED, _bytes_of), key=lambda sheets: xxhash.xxh3_128_digest(sheets.encode(errors="replace")))
def _rules_by_subject(sheets: str) -> dict[str, list[StyleRule]]:
    """A site's pages mostly have the same sheets, but a shard takes the pages of hundreds of sites in turn."""
    by_subject: dict[str, list[StyleRule]] = defaultdict(list)
    for subject, rule in _rules_in(sheets):
        if len(by_subject[subject]) < _MAX_RULES:
            by_subject[subject].append(rule)
    return by_subject


def _rules_in(sheets: str) -> Iterator[tuple[str, StyleRule]]:
    """Each rule, with the class or tag that its selector ends in."""
    strikes, is_skipped = "line-through" in sheets, False
    for number, rule in enumerate(sheets.split("}")):
        if "@media" in rule:
            is_skipped = _NOT_ON_A_WIDE_SCREEN.search(rule) is not None
        elif "{" not in rule:  # the end of an @media block
            is_skipped = False
        is_wanted = "display" in rule or "vertical-align" in rule or "list-style" in rule or "white-space" in rule
        if is_skipped or not (is_wanted or (strikes and "text-decoration" in rule)):
            continue
        before, _, block = rule.rpartition("{")
        if declarations := ";".join(_DECLARATION.findall(f";{block}")):
            for selector in map(str.strip, before.rpartition("{")[2].rpartition("*/")[2].split(",")):
                if _PLAIN_SELECTOR.fullmatch(selector) and (subject := _SUBJECT.search(selector)):
                    specificity = 10 * selector.count("#") + selector.count(".") + 100 * ("!" in declarations)
                    yield subject[0], StyleRule(specificity * len(sheets) + number, selector, declarations)
