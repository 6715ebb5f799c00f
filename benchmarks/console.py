"""Times the console's screens and the report on a large lake: `python benchmarks/console.py FOLDER [--pages 1000000]`.

The lake is made up, and is kept in FOLDER with its word index for the next run. The routes are the real ones, called
in this process, with the tests' stand-in for Airflow.
"""

from __future__ import annotations

import argparse
import html
import re
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from synthetic_lake import ABSENT_WORD, COMMON_WORD, CRAWL, RARE_WORD, RECORDS, build

from crawlhouse.lake.lake import Lake
from crawlhouse.lake.views import open_views
from crawlhouse.query.report import render_report
from crawlhouse.stages.maintain.indexing import index_words

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from console_rig import Console

LIST, SEARCH, REPORT = 1, 3, 60  # the targets, in seconds


def screens(lake: Lake) -> list[tuple[str, str, float | None]]:
    with open_views(lake) as views:
        first = "SELECT arg_min(url, found) FROM state_urls WHERE found >= ?"
        popular, ordinary = (views.db.sql(first, params=[n]).fetchall()[0][0] for n in (0, 12_345))
        last = "SELECT batch, url FROM changes WHERE change = 'changed' ORDER BY batch DESC, url LIMIT 1"
        ((batch, changed),) = views.db.execute(last).fetchall()
    crawl, pages = f"/crawls/{CRAWL}", f"/crawls/{CRAWL}/pages"
    return [
        ("Crawls", "/", LIST),
        ("Overview", crawl, LIST),
        ("Hosts", f"{crawl}/hosts", LIST),
        ("Batches", f"{crawl}/batches", LIST),
        ("Pages", pages, LIST),
        ("Records", f"{crawl}/records", LIST),
        ("Records, by price", f"{crawl}/records?sort=price&order=desc", LIST),
        ("Changes", f"{crawl}/changes", LIST),
        ("A batch's changes", f"{crawl}/changes/{batch - 1}", LIST),
        ("Alerts", f"{crawl}/alerts", LIST),
        ("Delta", f"{crawl}/delta", LIST),
        ("Search in records", f"{crawl}/records?q=brand+996", SEARCH),
        ("Search, a common word", f"{pages}?q={COMMON_WORD}", SEARCH),
        ("Search, a rare word", f"{pages}?q={RARE_WORD}", SEARCH),
        ("Search, an absent word", f"{pages}?q={ABSENT_WORD}", SEARCH),
        ("Search, two words", f"{pages}?q={COMMON_WORD}+{RARE_WORD}", SEARCH),
        ("One page", f"{pages}/view?{urlencode({'url': ordinary})}", None),
        ("The most linked page", f"{pages}/view?{urlencode({'url': popular})}", None),
        ("A record's history", f"{crawl}/records/history?{urlencode({'name': RECORDS, 'url': changed})}", None),
        ("A diff", f"{crawl}/changes/diff?{urlencode({'url': changed})}", None),
        ("Why", f"{pages}/why?{urlencode({'url': ordinary})}", None),
    ]


def show(console: Console, path: str) -> str:
    if (answer := console.get(path)).status_code != 200:
        raise SystemExit(f"{path} answered {answer.status_code}.")
    return str(answer.text)


def search_to_the_end(console: Console, word: str) -> str:
    page = show(console, f"/crawls/{CRAWL}/pages?q={word}")
    while onward := re.search(r'rel="next" href="/crawlhouse([^"]+)"', page):
        page = show(console, html.unescape(onward[1]))
    return page


def measure(name: str, work: Callable[[], object], target: float | None, runs: int) -> None:
    walls, cpus, answer = [], [], ""
    for _ in range(runs):
        wall, cpu = time.perf_counter(), time.process_time()
        answer = str(work())
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    verdict = "" if target is None else f"{'within' if median(walls) <= target else 'OVER'} {target} s"
    extent = re.search(r"Searched the newest [\d,]+ of [\d,]+", answer)
    times = f"{walls[0]:>8.2f}{median(walls):>8.2f}{median(cpus):>8.2f}"
    print(f"{name:<28}{times}  {verdict:<13}{extent[0] if extent else ''}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3, help="Of each screen. The report is made once.")
    parser.add_argument("--no-report", action="store_true")
    options = parser.parse_args()
    lake = build(options.folder, options.pages)
    print(f"{'Seconds':<28}{'first':>8}{'median':>8}{'CPU':>8}")
    measure("Indexing what is missing", partial(index_words, lake.crawl(CRAWL)), None, 1)
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as definitions:
        console = Console(options.folder, definitions)
        for name, path, target in screens(lake):
            measure(name, partial(show, console, path), target, options.runs)
        measure("The absent word, to the end", partial(search_to_the_end, console, ABSENT_WORD), None, 1)
    if not options.no_report:
        measure("Report", partial(render_report, lake, CRAWL), REPORT, 1)


if __name__ == "__main__":
    main()
