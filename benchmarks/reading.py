"""Times each step of reading an HTML page, in CPU ms a page, in one process.

python benchmarks/reading.py FOLDER [--step 1]

The folder holds pages as `*.html` or `*.html.gz`, at any depth. Each is read twice. The first time, it is new to the
caches, as a site's first page is. The second time, they know its links, style sheets and class names. A real site's
later pages lie between the two.
"""

import argparse
import gc
import gzip
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.scan import scan

HEADERS = {"content-type": "text/html; charset=utf-8"}
JOBS: dict[str, Callable[[str, bytes], object]] = {
    "Scan without text": lambda url, body: scan(url, body, HEADERS, "crawlhouse", options=ReadOptions(text=False)),
    "Scan": lambda url, body: scan(url, body, HEADERS, "crawlhouse"),
    "Extraction": lambda url, body: read_document(url, body, HEADERS["content-type"], ReadOptions()),
}
# Each step's functions, as their callers in `crawlhouse.parsing` know them. No step is within another.
STEPS = {
    "Parsing": "html.scanner.parse_page html.reader.parse_page",
    "Links": "html.scanner.find_links scan.finish_links html.reader.link_signals",
    "Metadata and structured data": "html.scanner.read_metadata document.stable_hash",
    "Markup faults": "html.scanner.find_faults",
    "Fingerprint and trap signature": "scan._hash_text",
    "What a reader sees": "html.reader.compose html.content.remove_frame html.content.simplify",
    "Blocks": "html.content.blocks_of html.content.outline_of",
    "Choosing the content": "html.content.model.BlockModel.chances html.content.choose",
    "Trafilatura's vote": "html.content.second_opinion.with_vote",
    "Language": "document.identify_language",
    "Hashes and signals": "document.describe_text",
}
WARM_UP = b"<h1>Un titre</h1><p>Le 3 janvier 2024<p>Une phrase qui est assez longue pour que sa langue soit reconnue."


def measure(job: str, pages: list[bytes]) -> list[dict[str, float]]:
    """The milliseconds of each step, for the first reading and for the second."""
    spent: dict[str, float] = defaultdict(float)

    def timed(step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            start = time.process_time()
            result = function(*arguments, **options)
            spent[step] += 1000 * (time.process_time() - start) / len(pages)
            return result

        return call

    JOBS[job]("https://example.org/", WARM_UP)
    readings = []
    with ExitStack() as patches:
        for step, names in STEPS.items():
            for name in (f"crawlhouse.parsing.{name}" for name in names.split()):
                patches.enter_context(patch(name, timed(step, resolve_name(name))))
        gc.freeze()  # as a parser process does
        for _ in range(2):
            for number, body in enumerate(pages):
                timed("All", JOBS[job])(f"https://site{number}.example/news/story", body)
            whole = spent.pop("All")
            readings.append({**spent, "The rest": whole - sum(spent.values()), "All": whole})
            spent.clear()
    return readings


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--step", type=int, default=1, help="read every nth page")
    parser.add_argument("--job", choices=JOBS, help="only this one")
    arguments = parser.parse_args()
    if not arguments.job:  # each gets a new process, so that its caches are empty
        for job in JOBS:
            command = [sys.executable, *sys.argv, "--job", job]
            subprocess.run(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, check=True)
        sys.exit()
    files = sorted([*arguments.folder.rglob("*.html"), *arguments.folder.rglob("*.html.gz")])[:: arguments.step]
    if not files:
        parser.error(f"{arguments.folder} holds no pages")
    bodies = [gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes() for file in files]
    first, second = measure(arguments.job, bodies)
    print(f"\n| {arguments.job}, {len(bodies):,} pages | First | Second |\n|---|---|---|")
    for step in first:
        print(f"| {step} | {first[step]:.2f} | {second[step]:.2f} |")
