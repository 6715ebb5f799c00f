"""A Scrapy spider that stays on its seeds' hosts, and stores each page's links and trafilatura's text.

It reads the job that its argument names, and writes JSON Lines beside it.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.utils.httpobj import urlparse_cached
from trafilatura import bare_extraction

JOB_FILE = Path(sys.argv[1])
JOB = json.loads(JOB_FILE.read_text())
EXTRACTOR = LinkExtractor()


class Sites(Spider):
    name = "sites"
    start_urls = JOB["seeds"]
    custom_settings = {
        # The same rules as ours: robots.txt, one connection to a host, and no delay.
        "ROBOTSTXT_OBEY": True,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "DOWNLOAD_DELAY": 0,
        # What Scrapy's "Broad Crawls" page recommends.
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
        "CONCURRENT_REQUESTS": 100,
        "COOKIES_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
        "FEEDS": {JOB_FILE.with_suffix(".jsonl"): {"format": "jsonlines"}},
    }

    def parse(self, response: Response) -> Iterator[dict[str, Any] | Request]:
        if not isinstance(response, HtmlResponse):
            return
        anchors = {link.url: link.text for link in EXTRACTOR.extract_links(response)}
        origin = "{0.scheme}://{0.netloc}/".format(urlparse_cached(response))
        yield from map(Request, (url for url in anchors if url.startswith(origin)))
        row = {"url": response.url, "anchors": anchors}
        if JOB["text"] and (
            page := bare_extraction(response.text, url=response.url, include_comments=False, with_metadata=True)
        ):
            row.update(title=page.title, text=page.text)
        yield row


if __name__ == "__main__":
    crawler = CrawlerProcess()
    crawler.crawl(Sites)
    crawler.start()
