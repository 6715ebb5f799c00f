"""Checks the chunks of real pages, and measures their sizes, their cost, and how many of them an edit renews.

python benchmarks/chunks.py FOLDER     # labelled_pages.py says what the folder holds
"""

import argparse
import random
import re
import time
from collections import Counter
from pathlib import Path
from statistics import mean, quantiles

from labelled_pages import CONTENT_TYPE, read_pages
from semantic_text_splitter import MarkdownSplitter

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.text.chunks import excerpts_of
from crawlhouse.parsing.text.passages import paragraphs_in
from crawlhouse.tables import DocumentRow

FENCE = re.compile(r"^(`{3,})[^`\n]*\n.*?\n\1$", re.MULTILINE | re.DOTALL)
ROW = re.compile(r"^ *\|.*\|$", re.MULTILINE)


def letters_of(text: str) -> str:
    return re.sub(r"[\W\d_]", "", text)


def count_faults(row: DocumentRow, body: bytes, size: int) -> Counter[str]:
    text, chunks, tree = row.text or "", row.chunks or [], parse_html(body, CONTENT_TYPE)
    joined = "\n".join("\n".join([*chunk.headings, chunk.text]) for chunk in chunks)
    ids = Counter(element.attr("id") for element in tree.select("[id]"))
    targets = {*ids, *(link.attr("name") for link in tree.select("a[name]"))}
    headings = tree.select("h1, h2, h3, h4, h5, h6")
    repeats = Counter(letters_of(heading.text) for heading in headings)
    named = {letters_of(heading.text) for heading in headings if heading.attr("id") and ids[heading.attr("id")] == 1}
    titled = [(letters_of(chunk.headings[-1]), chunk.anchor) for chunk in chunks if chunk.headings]
    expected = [anchor for title, anchor in titled if title in named and repeats[title] == 1]
    fences, rows = ([m[0] for m in pattern.finditer(text) if len(m[0]) <= size] for pattern in (FENCE, ROW))
    found = {
        "chunks": len(chunks),
        "words lost": (Counter(re.findall(r"\w+", text)) - Counter(re.findall(r"\w+", joined))).total(),
        "chunks over the size": sum(len(chunk.text) > size for chunk in chunks),
        "fences that fit": len(fences),
        "of those, cut": sum(fence not in joined for fence in fences),
        "rows that fit": len(rows),
        "of those rows, cut": sum(line not in joined for line in rows),
        "chunks of headings only": sum(not re.sub(r"(?m)^#+ .*", "", chunk.text).strip() for chunk in chunks),
        "chunks under a heading": len(titled),
        "with an anchor": sum(anchor is not None for _, anchor in titled),
        "chunks under a heading that has an id": len(expected),
        "of those, with an anchor": sum(anchor is not None for anchor in expected),
        "anchors that the page lacks": sum(anchor not in targets for _, anchor in titled if anchor),
    }
    return Counter(found)


def renewed_by_an_edit(text: str, size: int, chance: random.Random) -> tuple[int, int]:
    """How many chunks of one long section are new after a paragraph is added: ours, and with greedy packing."""
    paragraphs = [each for each in text.split("\n\n") if not re.search(r"(?m)^(#|```)", each)]
    place = chance.randrange(len(paragraphs))
    added = "This sentence was added later. " * chance.randint(3, 20)
    versions = ["\n\n".join(each) for each in (paragraphs, [*paragraphs[:place], added.strip(), *paragraphs[place:]])]
    ours = [{each.text for each in excerpts_of(version, paragraphs_in(version), size)} for version in versions]
    greedy = [set(MarkdownSplitter(size).chunks(version)) for version in versions]
    return len(ours[1] - ours[0]), len(greedy[1] - greedy[0])


def measure(folder: Path, size: int) -> None:
    totals: Counter[str] = Counter()
    pages, seconds, sizes, edits, chance = read_pages(folder), [0.0, 0.0], [], [], random.Random(0)
    for number, page in enumerate(pages):
        body, rows = page.body, {}
        for is_on in (False, True) if number % 2 else (True, False):  # the second reading finds warm caches
            began = time.process_time()
            rows[is_on] = read_document(page.url, body, CONTENT_TYPE, ReadOptions(chunk_size=size if is_on else None))
            seconds[is_on] += (time.process_time() - began) * bool(number)
        totals.update(count_faults(rows[True], body, size))
        totals["texts that differ"] += rows[True].text != rows[False].text
        sizes += [len(chunk.text) for chunk in rows[True].chunks or ()]
        if len(text := rows[True].text or "") > 10 * size:
            edits.append(renewed_by_an_edit(text, size, chance))
    print(f"pages: {len(pages):,}", *(f"{name}: {count:,}" for name, count in totals.items()), sep="\n")
    print("deciles of size:", *(round(each) for each in quantiles(sizes, n=10)))
    print("CPU ms a page, off and on:", *(f"{1000 * each / len(pages):.1f}" for each in seconds))
    for name, counts in zip(("ours", "greedy"), zip(*edits, strict=True), strict=True):
        print(f"new chunks after each of {len(edits)} edits, {name}: mean {mean(counts):.2f}, most {max(counts)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, default=1500)
    arguments = parser.parse_args()
    measure(arguments.folder, arguments.size)
