"""How well near duplicates are marked, and how the time for it grows.

python benchmarks/duplicates.py [FOLDER OF HTML FILES]
"""

from __future__ import annotations

import gzip
import random
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click
import numpy as np

from crawlhouse.parsing.document import hash_text, read_document
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.text.minhash import BANDS, SHINGLE, signature, words_of
from crawlhouse.stages.merge.duplicates import Candidate, find_duplicates

EDGES = (0.6, 0.7, 0.8, 0.9)
RANGES = ("0.6 or less", "0.6 to 0.7", "0.7 to 0.8", "0.8 to 0.9", "above 0.9")
WORDS = range(150, 3000)


def articles(folder: Path, chance: random.Random) -> Iterator[list[str]]:
    paths = sorted(path for path in folder.rglob("*") if path.name.endswith((".html", ".htm", ".html.gz", ".htm.gz")))
    chance.shuffle(paths)
    for path in paths:
        body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        words = (read_document("http://example.org/", body, "text/html", ReadOptions()).text or "").split()
        if len(words) in WORDS:
            yield words


def edited(words: list[str], other: list[str], chance: random.Random) -> list[str]:
    """The article with words changed, a passage cut, or a passage of another one put in, by a random amount."""
    share, place = chance.random() ** 2, chance.randrange(len(words))
    size = 1 + int(share * len(words) * 0.7)
    match chance.choice(("reword", "cut", "insert")):
        case "reword":
            changed = set(chance.sample(range(len(words)), 1 + size // 5))
            return [chance.choice(other) if n in changed else word for n, word in enumerate(words)]
        case "cut":
            return words[:place] + words[place + size :]
        case _:
            return words[:place] + other[: 2 * size] + words[place:]


def shingles(text: str) -> set[tuple[bytes, ...]]:
    words = words_of(text)
    return set(zip(*(words[n:] for n in range(SHINGLE)), strict=False))


def contender(url: str, text: str) -> Candidate:
    return Candidate(url, hash_text(text) or "", signature(text))


def accuracy(texts: list[list[str]], edits: int, chance: random.Random) -> bool:
    pairs, marked = Counter[int](), Counter[int]()
    for words, other in zip(texts, texts[1:] + texts[:1], strict=True):
        original, ours = contender("original", " ".join(words)), shingles(" ".join(words))
        for _ in range(edits):
            text = " ".join(edited(words, other, chance))
            if (theirs := shingles(text)) != ours:  # an equal pair would be marked for free
                where = bisect_left(EDGES, len(ours & theirs) / len(ours | theirs))
                pairs[where] += 1
                marked[where] += len(list(find_duplicates([original, contender("edited", text)])))
    print(f"{len(texts)} articles\n\n| Jaccard | Pairs | Marked |\n|---|---|---|")
    for where, name in reversed(list(enumerate(RANGES))):
        print(f"| {name} | {pairs[where]:,} | {marked[where] / max(1, pairs[where]):.2%} |")
    return marked[len(EDGES)] >= 0.99 * pairs[len(EDGES)] and marked[0] < 0.01 * pairs[0]


def look_alikes(count: int) -> list[Candidate]:
    """Pages of one template. Any two agree in 60% of their hashes, so they crowd buckets and few are duplicates."""
    chance = np.random.default_rng(0)
    template = chance.integers(0, 256, BANDS * 8, np.uint8)
    own = chance.integers(0, 256, (count, BANDS * 8), np.uint8)
    signatures = np.where(chance.random(own.shape) < 0.6**0.5, template, own).view("<u8").tolist()
    return [Candidate(f"page {n}", f"hash {n}", bands) for n, bands in enumerate(signatures)]


def growth() -> None:
    print("\n| Look-alike pages | CPU seconds | Microseconds a page |\n|---|---|---|")
    for count in (25_000, 50_000, 100_000):
        pages, began = look_alikes(count), time.process_time()
        list(find_duplicates(pages))
        seconds = time.process_time() - began
        print(f"| {count:,} | {seconds:.1f} | {1e6 * seconds / count:.0f} |")


@click.command(help=__doc__)
@click.argument("folder", default="/usr/share/doc/postgresql-doc-15/html", type=click.Path(exists=True, path_type=Path))
@click.option("--articles", "most", default=200, type=click.IntRange(2), show_default=True)
@click.option("--edits", default=20, type=click.IntRange(1), show_default=True, help="Edited versions of each article.")
def main(folder: Path, most: int, edits: int) -> None:
    chance = random.Random(0)
    if len(texts := list(islice(articles(folder, chance), most))) < 2:
        raise click.UsageError(f"{folder} has fewer than two HTML articles of {WORDS.start} to {WORDS.stop} words.")
    is_met = accuracy(texts, edits, chance)
    growth()
    if not is_met:
        raise click.ClickException("The target is 99% marked above 0.9, and under 1% below 0.6.")


if __name__ == "__main__":
    main()
