"""Reads WCXB, the Web Content eXtraction Benchmark by Murrough Foley (CC BY 4.0), and scores text as it does.

The set is at https://github.com/Murrough-Foley/web-content-extraction-benchmark. The folder given here holds each page
as `html/<id>.html.gz`, and the labels in `labels.jsonl.gz`, a line for each page with the fields of `LabelledPage`.
"""

import gzip
import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

CONTENT_TYPE = "text/html; charset=utf-8"


@dataclass(frozen=True)
class LabelledPage:
    id: str
    url: str
    type: str
    title: str | None
    author: str | None
    publish_date: str | None
    main_content: str
    site: str
    file: Path

    @property
    def body(self) -> bytes:
        return gzip.decompress(self.file.read_bytes())


def read_pages(folder: Path) -> list[LabelledPage]:
    suffixes, pages = PublicSuffixList(), []
    with gzip.open(folder / "labels.jsonl.gz", "rt", encoding="utf-8") as lines:
        for label in map(json.loads, lines):
            host = urlsplit(label["url"]).hostname or label["id"]
            label["main_content"] = label["main_content"] or ""
            file = folder / "html" / f"{label['id']}.html.gz"
            pages.append(LabelledPage(**label, site=suffixes.privatesuffix(host) or host, file=file))
    return pages


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def word_scores(found: str, label: str) -> tuple[float, float, float]:
    """Precision, recall and F1 of the two multisets of words."""
    ours, theirs = Counter(words_of(found)), Counter(words_of(label))
    if not (shared := (ours & theirs).total()):
        return 0.0, 0.0, 0.0
    return shared / ours.total(), shared / theirs.total(), 2 * shared / (ours.total() + theirs.total())
