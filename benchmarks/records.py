"""The CPU time that records add to reading a real page.

python benchmarks/records.py FOLDER

Each part runs in this process on every page, three times, and its least total counts. `labelled_pages.py` says what the
folder holds.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from labelled_pages import CONTENT_TYPE, read_pages

from crawlhouse.config.records import RecordRule
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.reading import ReadOptions, RecordSource
from crawlhouse.parsing.records.fields import read_fields
from crawlhouse.parsing.records.function import UserFunction, run_function

FIELDS = {
    "name": "h1",
    "price": {"data": "Product.offers.price", "type": "number"},
    "shown": {"css": "[class*=price]", "type": "number"},
    "day": {"css": "time", "type": "date"},
    "image": {"css": "img", "type": "url"},
}
LINKS = {"each": "a[href]", "fields": {"link": {"type": "url"}, "words": ":scope"}}


def one_record(page: object) -> dict[str, int]:
    return {"n": 1}


def milliseconds(work: Callable[[int], object], count: int) -> float:
    totals = []
    for _ in range(3):
        began = time.process_time()
        for n in range(count):
            work(n)
        totals.append(time.process_time() - began)
    return 1000 * min(totals) / count


def main(folder: Path, step: int) -> None:
    pages = [(page.url, page.body, CONTENT_TYPE) for page in read_pages(folder)[::step]]
    rows = [read_document(*page, ReadOptions()) for page in pages]
    sources = [RecordSource(row.url, Format.html, row.language, row.text, row.structured_data) for row in rows]
    fields, links = RecordRule.model_validate({"fields": FIELDS}), RecordRule.model_validate(LINKS)
    function = UserFunction("__main__:one_record", ())
    parts: dict[str, Callable[[int], object]] = {
        "Extracting a page": lambda n: read_document(*pages[n], ReadOptions()),
        "A rule with five fields": lambda n: read_fields("a", fields, sources[n], *pages[n][1:]),
        "A rule with a record for each link": lambda n: read_fields("a", links, sources[n], *pages[n][1:]),
        "A function that does nothing": lambda n: run_function("a", function, sources[n], *pages[n][1:]),
    }
    print(f"{len(pages):,} pages\n\n| Work | CPU ms a page |\n|---|---|")
    for name, work in parts.items():
        print(f"| {name} | {milliseconds(work, len(pages)):.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--step", type=int, default=3, help="Take every so-manyth page.")
    arguments = parser.parse_args()
    main(arguments.folder, arguments.step)
