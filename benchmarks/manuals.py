"""Measures how much of a manual's text is stored, and how much of its navigation.

python benchmarks/manuals.py /usr/share/doc/python3.11/html /usr/share/doc/postgresql-doc-15/html

Each folder is one manual, of which 100 pages are read. A paragraph is a <p> of 40 letters or more that is not mostly
links, and is not repeated on a third of the pages as a footer is. Navigation is a line such as "Next" or "Up: Intro".
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions

PAGES = 100
NAVIGATION = re.compile(r"^[\W_]*(?:Next|Prev|Previous|Up|Home|Skip navigation links)(?: topic)?(?:: .*|[\W_]*)$", re.M)


def letters_of(text: str) -> str:
    return re.sub(r"[\W\d_]", "", text)


def paragraphs_of(body: bytes) -> set[str]:
    found = set()
    for paragraph in parse_html(body, None).remove("script, style").select("p"):
        letters, linked = letters_of(paragraph.text), "".join(link.text for link in paragraph.select("a[href]"))
        if len(letters) >= max(40, 2 * len(letters_of(linked))):
            found.add(letters)
    return found


def measure(folder: Path) -> str:
    files = sorted(file for file in folder.rglob("*.html") if file.is_file())
    bodies = [file.read_bytes() for file in random.Random(0).sample(files, min(PAGES, len(files)))]
    rows = [read_document("http://manual.test/", body, "text/html", ReadOptions()) for body in bodies]
    paragraphs = list(map(paragraphs_of, bodies))
    pages_with = Counter(paragraph for page in paragraphs for paragraph in page)
    kept = []
    for row, page in zip(rows, paragraphs, strict=True):
        stored = letters_of(row.text or "")
        own = (paragraph for paragraph in page if pages_with[paragraph] < max(2, len(bodies) / 3))
        kept += [paragraph[:20] in stored or paragraph[-20:] in stored for paragraph in own]  # a formula may be within
    navigated = sum(bool(NAVIGATION.search(re.sub("(?s)```.*?```", "", row.text or ""))) for row in rows)
    ((extractor, _),) = Counter(row.extractor for row in rows).most_common(1)
    return f"| {folder} | {extractor} | {len(rows)} | {len(kept):,} | {sum(kept) / len(kept):.1%} | {navigated} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    print("| Manual | Extractor | Pages | Paragraphs | Kept | Pages with navigation |\n|---|---|---|---|---|---|")
    for manual in parser.parse_args().folders:
        print(measure(manual))
