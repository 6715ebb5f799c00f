"""What must hold once the crawl has ended. Each check gives its faults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from io import BytesIO
from urllib.parse import urlencode

import requests
from warcio import ArchiveIterator

from crawlhouse.lake.lake import Lake
from crawlhouse.lake.views import open_views
from crawlhouse.orchestration.local.home import ADMIN

from .processes import Cluster


def stored_once(lake: Lake, crawl: str, urls: Sequence[str]) -> Iterator[str]:
    with open_views(lake) as views:
        for rows in ("fetches WHERE kind = 'page'", "documents", "changes", "pages WHERE word_count > 100"):
            yield from _once_each(rows, [url for (url,) in views.db.sql(f"SELECT url FROM {rows}").fetchall()], urls)
    archived = [
        record.rec_headers["WARC-Target-URI"]
        for file in lake.store.files(lake.crawl(crawl).warcs)
        for record in ArchiveIterator(BytesIO(lake.store.get(file.key) or b""))
        if record.rec_type == "response" and record.http_headers["Content-Type"].startswith("text/html")
        if record.http_headers.get_statuscode() == "200"
    ]
    yield from _once_each("the WARC files", archived, urls)


def _once_each(where: str, found: Sequence[str], urls: Sequence[str]) -> Iterator[str]:
    counts, wanted = Counter(found), Counter(urls)
    for url in counts | wanted:
        if counts[url] != wanted[url]:
            yield f"{url} is {counts[url]} times in {where}"


def console_screens(cluster: Cluster, crawl: str, url: str, host: str) -> Iterator[str]:
    """`url` is a page that was crawled, on `host`."""
    home, page = f"/crawls/{crawl}", urlencode({"url": url})
    screens = {
        "/": crawl,
        home: "Overview",
        f"{home}/hosts?{urlencode({'q': host})}": host,
        f"{home}/batches": "/batches/1",
        f"{home}/batches/1": "extract",
        f"{home}/pages?q=lantern": "/pages/view?",
        f"{home}/pages/view?{page}": "This page is all about",
        f"{home}/pages/why?{page}": "Open the page",
        f"{home}/seeds": host,
        f"{home}/definition": "politeness",
        f"{home}/report/download": "PageRank",
    }
    address = cluster.airflow.address
    login = {"username": ADMIN, "password": cluster.services["init"].environment["ADMIN_PASSWORD"]}
    token = requests.post(f"{address}/auth/token", json=login, timeout=60).json()["access_token"]
    for path, words in screens.items():
        answer = requests.get(f"{address}/crawlhouse{path}", headers={"Authorization": f"Bearer {token}"}, timeout=120)
        if not answer.ok or words not in answer.text:
            yield f"{path} answered {answer.status_code} without {words!r}"
