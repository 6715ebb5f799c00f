"""Crawlee's PlaywrightCrawler, which follows links from the seeds. It reads job.json and writes texts.json."""

from __future__ import annotations

import asyncio
import json
from pathlib import Path
from typing import Any

from crawlee import ConcurrencySettings, Request, service_locator
from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext, PlaywrightPreNavCrawlingContext
from crawlee.request_loaders import ThrottlingRequestManager
from crawlee.storage_clients import MemoryStorageClient
from crawlee.storages import RequestQueue

# One call for the text and the links: `enqueue_links` would ask the browser once for each link.
_READ = "() => [document.body.innerText, [...document.querySelectorAll('a[href]')].map(link => link.href)]"


async def crawl(job: dict[str, Any]) -> list[tuple[str, str]]:
    service_locator.set_storage_client(MemoryStorageClient())
    queue, tabs, texts = await RequestQueue.open(), job["tabs"], []
    if job["delay"]:  # which this reads from robots.txt
        queue = ThrottlingRequestManager(queue, domains=job["seeds"], request_manager_opener=RequestQueue.open)
    crawler = PlaywrightCrawler(
        request_manager=queue,
        respect_robots_txt_file=True,
        concurrency_settings=ConcurrencySettings(min_concurrency=tabs, desired_concurrency=tabs, max_concurrency=tabs),
        browser_launch_options={"executable_path": job["browser"], "chromium_sandbox": False},
        goto_options={"wait_until": "domcontentloaded"},
        fingerprint_generator=None,
    )

    def request(url: str) -> Request:
        """What a user who knows the sites would write: only docsify's fragments are pages, and `?id=` is not."""
        address, _, fragment = url.partition("#")
        route = fragment.partition("?")[0] if address in job["hash_routed"] else ""
        return Request.from_url(f"{address}#{route}" if route.strip("/") else address, keep_url_fragment=True)

    @crawler.pre_navigation_hook
    async def block(context: PlaywrightPreNavCrawlingContext) -> None:
        await context.block_requests()  # images, fonts and styles

    @crawler.router.default_handler
    async def read(context: PlaywrightCrawlingContext) -> None:
        await context.page.wait_for_function("ready => !!document.querySelector(ready)", arg=job["ready"], polling=25)
        text, links = await context.page.evaluate(_READ)
        texts.append((context.request.url, text))
        # Swagger UI links to its OpenAPI file, on which the wait would time out.
        pages = [link for link in links if link.startswith(tuple(job["seeds"])) and not link.endswith(".json")]
        await context.add_requests([request(link) for link in pages])

    await crawler.run([request(seed) for seed in job["seeds"]])
    return texts


if __name__ == "__main__":
    Path("texts.json").write_text(json.dumps(asyncio.run(crawl(json.loads(Path("job.json").read_text())))))
