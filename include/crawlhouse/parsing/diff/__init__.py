"""What differs between two versions of a page. `compare` is a pure function of two rows of `documents`."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from crawlhouse.parsing.diff.matching import PatienceMatcher
from crawlhouse.parsing.diff.records import Fields, changed_records
from crawlhouse.parsing.structured.stable import stable_values

_CONTEXT = 3  # lines
_METADATA = ("title", "headline", "description", "author", "canonical", "published_at", "opt_outs")
_ERRORS = ("extract_error", "records_error")  # they explain a text or records that have gone

Sign = Literal[" ", "-", "+"]
Line = tuple[Sign, str]
Part = Literal["records", "text", "metadata", "structured data", "markdown"]
Version = Mapping[str, Any]


@dataclass(frozen=True)
class Hunk:
    part: Part
    place: str  # line ranges as in a unified diff, or a record's name and position, or nothing
    lines: list[Line]  # crawled text, as it is


def compare(old: Version | None, new: Version | None) -> Iterator[Hunk]:
    """None is a page that is not there. Markdown repeats the text, so it is compared only if the text is the same."""
    before: Version = old or {}
    after: Version = new or {}
    yield from _records(_records_of(before), _records_of(after))
    yield from _text("text", before, after)
    yield from _values("metadata", _metadata(before), _metadata(after))
    if before.get("structured_data") != after.get("structured_data"):
        yield from _values("structured data", _structured(before), _structured(after))
    if before.get("text") == after.get("text"):
        yield from _text("markdown", before, after)


def _text(part: Part, old: Version, new: Version) -> Iterator[Hunk]:
    before, after = _split(old.get(part)), _split(new.get(part))
    for group in PatienceMatcher(before, after).get_grouped_opcodes(_CONTEXT):
        place = f"-{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])}"
        yield Hunk(part, place, _lines(group, before, after))


def _split(text: str | None) -> list[str]:
    return text.split("\n") if text else []


def _values(part: Part, before: list[str], after: list[str]) -> Iterator[Hunk]:
    groups = PatienceMatcher(before, after).get_grouped_opcodes(0)
    if lines := [line for group in groups for line in _lines(group, before, after)]:
        yield Hunk(part, "", lines)


def _lines(group: Sequence[tuple[str, int, int, int, int]], before: list[str], after: list[str]) -> list[Line]:
    lines: list[Line] = []
    for tag, old_start, old_end, new_start, new_end in group:
        lines += ((" " if tag == "equal" else "-", line) for line in before[old_start:old_end])
        if tag != "equal":
            lines += (("+", line) for line in after[new_start:new_end])
    return lines


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _records(old: dict[str, list[Fields]], new: dict[str, list[Fields]]) -> Iterator[Hunk]:
    for name in {**old, **new}:
        before, after = old.get(name, []), new.get(name, [])
        changed = list(changed_records(before, after))
        for i, j in changed:
            lines = _fields({} if i is None else before[i], {} if j is None else after[j])
            yield Hunk("records", f"{name}[{i if j is None else j}]", list(lines))
        if before != after and not changed:
            yield Hunk("records", name, [(" ", "The same records are in another order.")])


def _fields(old: Fields, new: Fields) -> Iterator[Line]:
    """The fields that stay are the context, which tells the reader which record this is."""
    for name in {**old, **new}:
        before, after = (_named(name, record[name]) if name in record else None for record in (old, new))
        if before != after:
            sides: tuple[tuple[Sign, str | None], ...] = (("-", before), ("+", after))
            yield from ((sign, line) for sign, line in sides if line)
        elif old[name] is not None:
            yield " ", str(before)


def _records_of(version: Version) -> dict[str, list[Fields]]:
    found = defaultdict(list)
    for record in version.get("records") or ():
        found[record["name"]].append(json.loads(record["fields"]))
    return found


def _metadata(version: Version) -> list[str]:
    return [_named(name, version[name]) for name in (*_METADATA, *_ERRORS) if version.get(name)]


def _structured(version: Version) -> list[str]:
    return [_named(path, value) for path, value in stable_values(json.loads(version.get("structured_data") or "{}"))]


def _named(name: str, value: object) -> str:
    """One line. A text is quoted, so that it is told from a number or a null."""
    shown = value.isoformat() if isinstance(value, datetime) else json.dumps(value, ensure_ascii=False)
    return f"{name}: {shown}"
