"""Scores the headlines, authors and dates that crawlhouse and trafilatura read from the labelled pages of WCXB.

python benchmarks/metadata.py FOLDER

A headline or an author is right if its words are the label's, and a date if its day in UTC is. Each figure counts the
pages whose label has one. A third of the sites is also scored apart: the rules were written without a look at them, so
do not study their failures.
"""

import argparse
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import trafilatura
from labelled_pages import CONTENT_TYPE, LabelledPage, read_pages, words_of

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.metadata import read_metadata


@dataclass(frozen=True)
class Reading:
    page: LabelledPage
    headline: str | None
    author: str | None
    day: str | None
    seconds: float  # of CPU, without the parsing of the HTML


def with_crawlhouse(page: LabelledPage) -> Reading:
    tree = parse_html(page.body, CONTENT_TYPE)
    began = time.process_time()
    row = read_metadata(tree, page.url)
    day = row.published_at and row.published_at.date().isoformat()
    return Reading(page, row.headline, row.author, day, time.process_time() - began)


def with_trafilatura(page: LabelledPage) -> Reading:
    tree = trafilatura.load_html(page.body)
    began = time.process_time()
    found = trafilatura.extract_metadata(tree, page.url)
    return Reading(page, found.title, found.author, found.date, time.process_time() - began)


READERS: dict[str, Callable[[LabelledPage], Reading]] = {"crawlhouse": with_crawlhouse, "trafilatura": with_trafilatura}


def is_held_out(page: LabelledPage) -> bool:
    return zlib.crc32(page.site.encode()) % 3 == 0


def figures_of(readings: list[Reading]) -> list[str]:
    outcomes = (
        [words_of(r.headline or "") == words_of(r.page.title) for r in readings if r.page.title],
        [words_of(r.author or "") == words_of(r.page.author) for r in readings if r.page.author],
        [r.day == r.page.publish_date for r in readings if r.page.publish_date],
        [r.day is None for r in readings if not r.page.publish_date],
    )
    return [*(f"{fmean(right):.1%}" for right in outcomes), f"{1000 * fmean(r.seconds for r in readings):.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=READERS)
    arguments = parser.parse_args()
    pages = read_pages(arguments.folder)
    print("| Reader | Pages | Headlines | Authors | Dates | Undated pages that get no date | CPU ms a page |")
    print("|---" * 7 + "|")
    for name in [arguments.only] if arguments.only else READERS:
        everything = [READERS[name](page) for page in pages]
        held_out = [reading for reading in everything if is_held_out(reading.page)]
        for part, readings in (("All", everything), ("Held out", held_out)):
            print(f"| {name} | {part}, {len(readings):,} | {' | '.join(figures_of(readings))} |")
