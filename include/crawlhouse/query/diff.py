"""Chooses two versions of a page, compares them, and says what a reader must know so as not to be misled."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crawlhouse.errors import UserError
from crawlhouse.parsing.diff import Hunk, compare
from crawlhouse.query.page import PageEvent
from crawlhouse.query.versions import PageVersions

RECLASSIFIED = ("promoted", "other_original")  # such a version repeats the one before, but for its duplicate status


@dataclass(frozen=True)
class PageDiff:
    url: str
    notes: list[str]
    old: dict[str, Any] | None  # rows of `documents`; None is before the page was stored, or after its removal
    new: dict[str, Any] | None
    hunks: list[Hunk]
    compared: tuple[PageEvent, PageEvent] | None = None  # the events that left the page as `old` and `new`
    last_edit: int | None = None  # if the site made none of these differences, the batch of its last change


def own_events(page: PageVersions) -> list[PageEvent]:
    """The events that can be compared, the newest first."""
    return [event for event in page.events if event.reason not in RECLASSIFIED]


def diff_page(page: PageVersions, since: int | None = None) -> PageDiff:
    """Compares the page's last version, or its removal, with the one before, or with the page after batch `since`."""
    events = own_events(page)
    last, versions = events[0], [event for event in events if event.document_id]
    if since is None:
        earlier = next((event for event in versions if event is not last), None)
    elif since >= last.batch:
        return PageDiff(page.url, [f"The page has not changed after batch {since}."], None, None, [])
    elif (earlier := next((event for event in events if event.batch <= since), None)) is None:
        raise UserError(f"{page.url} was first stored in batch {events[-1].batch}, after batch {since}.")
    if earlier is None:
        return PageDiff(page.url, [f"The page has only one version, from batch {last.batch}."], None, None, [])
    old, new = (page.row(event) if event.document_id else None for event in (earlier, last))
    hunks = list(compare(old, new))
    between = [event for event in events if event.batch > earlier.batch]
    notes = list(_notes(between, old, new))
    if not hunks:
        notes.append(f"The text, metadata and data are the same in batches {earlier.batch} and {last.batch}.")
    edits = (event.batch for event in events if event.change == "changed" and event.reason != "reextracted")
    last_edit = next(edits, None) if _is_only_reextracted(between) else None
    return PageDiff(page.url, notes, old, new, hunks, (earlier, last), last_edit)


def _notes(between: list[PageEvent], old: dict[str, Any] | None, new: dict[str, Any] | None) -> Iterator[str]:
    for event in reversed(between):
        if event.change == "removed":
            yield f"The page was removed in batch {event.batch} ({event.reason})."
    if _is_only_reextracted(between):
        yield "The site changed nothing: the page was only read in a new way (reextracted)."
    elif old and new and (old["extractor"] != new["extractor"] or any(e.reason == "reextracted" for e in between)):
        yield "The two versions were read in different ways, so not every difference may be the site's."


def _is_only_reextracted(events: list[PageEvent]) -> bool:
    return all(event.reason == "reextracted" for event in events)
