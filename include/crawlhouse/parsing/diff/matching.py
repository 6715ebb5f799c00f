"""Matches two sequences in O(n log n) time. difflib alone takes quadratic time, or worse, on long texts."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

_MAX_PAIRS_FOR_DIFFLIB = 2500
_MAX_DEPTH = 4  # each level reads the whole input once at most
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff"  # in these scripts, each character counts as a word
_WORD = re.compile(rf"^\s+|(?:[{_UNSPACED}]|[^\s{_UNSPACED}]{{1,20}})\s*")

Pairs = list[tuple[int, int]]


class PatienceMatcher(SequenceMatcher[str]):
    """Patience diff: items that occur once on each side anchor the match, and the gaps between them are matched alike.

    The result is always a correct diff. For a long stretch with no such items, it may not be the shortest.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[list[int]] = []
        for i, j in _pairs(self._old, self._new, 0):
            if blocks and (i - blocks[-1][0], j - blocks[-1][1]) == (blocks[-1][2],) * 2:
                blocks[-1][2] += 1
            else:
                blocks.append([i, j, 1])
        return [*map(Match._make, blocks), Match(len(self._old), len(self._new), 0)]


def match_words(old: str, new: str) -> tuple[list[str], list[str], PatienceMatcher]:
    """Each text's words with the space after them, and their matcher, which ignores that space."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    return before, after, PatienceMatcher([word.rstrip() for word in before], [word.rstrip() for word in after])


def _pairs(old: Sequence[str], new: Sequence[str], depth: int) -> Iterator[tuple[int, int]]:
    """The places of the items that stay, in order."""
    shortest, head, tail = min(len(old), len(new)), 0, 0
    while head < shortest and old[head] == new[head]:
        head += 1
    while head + tail < shortest and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    yield from ((n, n) for n in range(head))
    if head + tail < shortest:
        middle = _middle(old[head : len(old) - tail], new[head : len(new) - tail], depth)
        yield from ((head + i, head + j) for i, j in middle)
    yield from ((len(old) - n, len(new) - n) for n in range(tail, 0, -1))


def _middle(old: Sequence[str], new: Sequence[str], depth: int) -> Iterator[tuple[int, int]]:
    if len(old) * len(new) <= _MAX_PAIRS_FOR_DIFFLIB:
        for i, j, size in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
            yield from ((i + n, j + n) for n in range(size))
    elif depth < _MAX_DEPTH and (anchors := _anchors(old, new)):
        left = right = 0
        for i, j in [*anchors, (len(old), len(new))]:
            if i > left and j > right:
                yield from ((left + a, right + b) for a, b in _pairs(old[left:i], new[right:j], depth + 1))
            if i < len(old):
                yield i, j
            left, right = i + 1, j + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> Pairs:
    """The items that occur once on each side. With none, an item's nth occurrence goes with its nth on the other."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: j for j, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    if places:
        return _longest_rising([(i, places[item]) for i, item in enumerate(old) if item in places])
    numbered = {key: j for j, key in enumerate(_numbered(new))}
    return _longest_rising([(i, numbered[key]) for i, key in enumerate(_numbered(old)) if key in numbered])


def _numbered(items: Sequence[str]) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for item in items:
        seen[item] += 1
        yield item, seen[item]


def _longest_rising(pairs: Pairs) -> Pairs:
    """The most pairs whose second places rise, as their first places do."""
    tops: list[int] = []  # for each length, the lowest place at which a run of that length ends
    lengths = []
    for _, j in pairs:
        length = bisect_left(tops, j)
        tops[length : length + 1] = [j]
        lengths.append(length)
    run: Pairs = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - len(run) - 1:
            run.append(pair)
    return run[::-1]
