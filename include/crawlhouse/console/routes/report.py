"""The Report tab."""

from __future__ import annotations

import threading

from fastapi import APIRouter, Response

from crawlhouse.console.screens import CrawlScreen
from crawlhouse.errors import Busy

router = APIRouter()

_writing = threading.Lock()  # a report holds a whole link graph, in the API server's memory


@router.get("/crawls/{crawl}/report")
def offer(screen: CrawlScreen) -> Response:
    return screen.render("report.html", has_batches=bool(screen.head.commits or screen.head.snapshots))


@router.get("/crawls/{crawl}/report/download")
def download(screen: CrawlScreen) -> Response:
    from crawlhouse.query.report import render_report

    if not _writing.acquire(blocking=False):
        raise Busy("Another report is being written. Try again in a minute.")
    try:
        report = render_report(screen.lake, screen.name)
    finally:
        _writing.release()
    headers = {
        "Content-Disposition": f'attachment; filename="{screen.name}-report.html"',
        "Content-Security-Policy": "sandbox allow-downloads; default-src 'none'",
    }
    return Response(report, media_type="text/html", headers=headers)
