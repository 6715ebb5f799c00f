"""Pairs a page's old records with its new ones by their values, so that an inserted row changes no other."""

from __future__ import annotations

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Any

Fields = dict[str, Any]
_Value = tuple[str, str]  # a field's name, and its value as JSON


def changed_records(old: list[Fields], new: list[Fields]) -> Iterator[tuple[int | None, int | None]]:
    """The old and new position of each record that differs. An added or removed record has None for one of them."""
    twins: dict[str, deque[int]] = defaultdict(deque)
    for i, record in enumerate(old):
        twins[_json(record)].append(i)
    added = []
    for j, record in enumerate(new):
        if same := twins[_json(record)]:
            same.popleft()
        else:
            added.append(j)
    removed = {i for places in twins.values() for i in places}
    if len(old) == len(new) == len(added) == 1:  # the page is the record
        yield 0, 0
        return
    in_old, in_new = _identifying(old), _identifying(new)
    votes = Counter((in_old[value], j) for value, j in in_new.items() if value in in_old)
    partners: dict[int, int | None] = dict.fromkeys(added)
    for (i, j), _ in votes.most_common():
        if i in removed and j in partners and partners[j] is None:
            partners[j] = i
            removed.remove(i)
    yield from ((i, j) for j, i in partners.items() if i is not None)
    yield from ((i, None) for i in sorted(removed))
    yield from ((None, j) for j, i in partners.items() if i is None)


def old_position(old: list[Fields], new: list[Fields], position: int) -> int | None:
    """Where the record `new[position]` was in `old`, with the same values or others. None if it was not there."""
    for i, j in changed_records(old, new):
        if j == position:
            return i
    return [_json(record) for record in old].index(_json(new[position]))


def _identifying(records: list[Fields]) -> dict[_Value, int]:
    """The values that only one record has, with its position. A number identifies nothing, unless it comes first."""
    places: dict[_Value, list[int]] = defaultdict(list)
    for position, record in enumerate(records):
        for n, (name, value) in enumerate(record.items()):
            if isinstance(value, str) or (n == 0 and value is not None):
                places[name, _json(value)].append(position)
    return {value: found[0] for value, found in places.items() if len(found) == 1}


def _json(value: object) -> str:
    return json.dumps(value, sort_keys=True)
