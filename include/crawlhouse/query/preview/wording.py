"""A preview in words, for the command and the console alike."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from crawlhouse.config.definition import Definition
from crawlhouse.frontier.following import Decision
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.state import UrlKind
from crawlhouse.parsing.formats import Format
from crawlhouse.query.preview import Preview
from crawlhouse.query.why import in_words, outcome_in_words
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import host_of
from crawlhouse.web.http.outcome import Outcome

RECORDS_SHOWN = 100


@dataclass(frozen=True)
class PreviewRecords:
    name: str
    total: int
    fields: list[str]
    rows: list[list[str]]  # of the first records
    faults: list[str]


def outcome_of(visit: Visit) -> str:
    if visit.outcome is Outcome.unwanted_type:
        return f"its type ({visit.content_type or 'unknown'}) is not kept (extract.types)"
    return outcome_in_words(visit.outcome, visit.error) or visit.error or in_words(visit.reason or visit.outcome)


def why_no_document(page: Visit) -> str:
    if page.left_out:
        return in_words(page.left_out)
    if page.outcome is Outcome.ok and page.queued.kind is not UrlKind.PAGE:
        return f"it is a {page.queued.kind}, which gives only links"
    return outcome_of(page)


def origin_of_body(found: Preview) -> str:
    """For a stored page."""
    held = ", and held back" if found.stored and found.stored.is_held_back else ""
    when = datetime.fromtimestamp(found.page.began, UTC)
    return f"The site was not asked. This is from the body that was fetched at {when:%Y-%m-%d %H:%M:%S} UTC{held}."


def browser_use(found: Preview, definition: Definition) -> str:
    """Whether the page needed a browser, and whether it had one."""
    if found.document and found.document.rendered:
        if found.needs_browser:
            return "needed, and used: the page is empty until JavaScript runs"
        return "used (render.when), though the page has text without one"
    mode = definition.render_for(host_of(found.page.queued.url)).when
    if found.needs_browser:
        remedy = "set render: auto" if mode == "never" else "fetch it, to see it rendered"
        return f"needed, and not used: the page is empty until JavaScript runs ({remedy})"
    if found.stored and mode == "always" and found.page.format == Format.html:
        return "not needed, and the page was stored without one, but the crawl will use one (render.when)"
    return "not needed"


def facts_of(page: Visit, document: DocumentRow) -> dict[str, object]:
    facts = {
        "title": document.title,
        "headline": document.headline,
        "author": document.author,
        "published": document.published_at,
        "modified": document.modified_at,
        "extractor": document.extractor,
        "format": page.format,
        "language": document.language,
        "words": document.word_count,
        "opt-outs": ", ".join(page.opt_outs),
        "frames, whose text is added": ", ".join(document.frames),
        "error": document.extract_error,
        "records error": document.records_error,
    }
    return {name: value for name, value in facts.items() if value}


def records_of(document: DocumentRow) -> list[PreviewRecords]:
    tables = []
    for name in dict.fromkeys(count.name for count in document.field_counts):
        counts = {count.field: count for count in document.field_counts if count.name == name and count.field}
        records = [record for record in document.records or () if record.name == name]
        shown = (json.loads(record.fields) for record in records[:RECORDS_SHOWN])
        rows = [[_cell(record.get(field)) for field in counts] for record in shown]
        faults = [
            f"{field}: not clearly of the type {count.type} in {count.invalid:,}"
            if count.invalid
            else f"{field}: not found"
            for field, count in counts.items()
            if count.invalid or not count.filled
        ]
        tables.append(PreviewRecords(name, len(records), list(counts), rows, faults))
    return tables


def _cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def following(decision: Decision) -> str:
    if decision.skip_reason:
        return f"no: {decision.skip_reason}"
    return "only checked: scope.check_links" if decision.kind == UrlKind.CHECK_ONLY else "yes"
