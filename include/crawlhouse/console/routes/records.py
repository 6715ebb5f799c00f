"""The Records tab: a typed table for each name, its download, and one record's history."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterator
from typing import IO, Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from crawlhouse.console import figures
from crawlhouse.console.charts import step_chart
from crawlhouse.console.paging import Paged, PageNumber, window
from crawlhouse.console.screens import CrawlScreen
from crawlhouse.lake.record_views import rules_in
from crawlhouse.query.diff import RECLASSIFIED
from crawlhouse.query.records import MAX_VERSIONS, open_records
from crawlhouse.query.typed_urls import url_in

router = APIRouter(prefix="/crawls/{crawl}/records")

_CHARTED_TYPES = ("number", "integer", "boolean")


@router.get("")
def records(
    screen: CrawlScreen,
    name: str = "",
    q: str = "",
    sort: str = "",
    order: Literal["asc", "desc"] = "asc",
    page: PageNumber = 1,
) -> Response:
    used = rules_in(screen.head.definition)
    saved = rules_in(screen.valid_definition.frozen()) if screen.valid_definition else used
    unused = [each for each in {**used, **saved} if used.get(each) != saved.get(each)]
    if not (name := name or next(iter(used), "")):
        return screen.render("records/table.html", names=[], unused=unused)
    with open_records(screen.crawl, name) as table:
        rows = Paged.of(table.rows(q.strip(), sort, descending=order == "desc", **window(page)), page)
    total, fields = figures.fill_rates(screen.crawl, screen.head, name, wait=not rows.has_next) or (None, [])
    return screen.render(
        "records/table.html",
        names=list(used),
        unused=unused,
        name=name,
        total=total,
        fields=fields,
        columns=table.columns,
        records=rows,
    )


@router.get("/history")
def history(screen: CrawlScreen, name: str, url: str, position: Annotated[int, Query(ge=0)] = 0) -> Response:
    url = url_in(screen.crawl, url)
    with open_records(screen.crawl, name) as table:
        versions = table.history(url, position)
    charts = {
        column.name: step_chart([(each.at, each.values[n] if each.values else None) for each in reversed(versions)])
        for n, column in enumerate(table.columns)
        if column.type in _CHARTED_TYPES
    }
    return screen.render(
        "records/history.html",
        name=name,
        address=url,
        columns=table.columns,
        versions=versions,
        is_cut=len(versions) == MAX_VERSIONS,
        charts=charts,
        reclassified=RECLASSIFIED,
    )


@router.get("/download")
def download(screen: CrawlScreen, name: str, q: str = "") -> Response:
    """The file is whole before its first byte is sent, so a failure gives an error and never a short table."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with open_records(screen.crawl, name) as table:
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Excel knows UTF-8 only by its byte order mark
        table.write_csv(q.strip(), text)
        text.detach()
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(f'{screen.name}-{name}.csv')}",
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_read_and_close(file), media_type="text/csv", headers=headers)


def _read_and_close(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(1_000_000):
            yield block
