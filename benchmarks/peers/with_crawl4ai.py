"""Crawl4AI, which is given every URL, as its deep crawl drops fragments. It reads job.json and writes texts.json."""

from __future__ import annotations

import asyncio
import json
from pathlib import Path
from typing import Any

from crawl4ai import AsyncWebCrawler, BrowserConfig, CacheMode, CrawlerRunConfig, MemoryAdaptiveDispatcher, RateLimiter


async def crawl(job: dict[str, Any]) -> list[tuple[str, str]]:
    # Its `text_mode` would turn scripts off, and `avoid_css` the browser's cache.
    no_images = ["--blink-settings=imagesEnabled=false", "--disable-remote-fonts"]
    crawler = AsyncWebCrawler(config=BrowserConfig(light_mode=True, extra_args=no_images, verbose=False))
    # It has no setting for the browser's path.
    manager = crawler.crawler_strategy.browser_manager
    launch_options = manager._build_browser_args() | {"executable_path": job["browser"]}
    manager._build_browser_args = lambda: launch_options

    config = CrawlerRunConfig(
        cache_mode=CacheMode.BYPASS,
        check_robots_txt=True,
        wait_for=f"js:() => !!document.querySelector({json.dumps(job['ready'])})",
        delay_before_return_html=0,
        verbose=False,
    )
    limiter = RateLimiter(base_delay=(job["delay"], job["delay"])) if job["delay"] else None
    dispatcher = MemoryAdaptiveDispatcher(max_session_permit=job["tabs"], check_interval=0.1, rate_limiter=limiter)
    async with crawler:
        results = await crawler.arun_many(job["urls"], config, dispatcher=dispatcher)
    for result in results:
        if not result.success:
            print(result.url, result.error_message)
    return [(result.url, str(result.markdown)) for result in results if result.success]


if __name__ == "__main__":
    Path("texts.json").write_text(json.dumps(asyncio.run(crawl(json.loads(Path("job.json").read_text())))))
