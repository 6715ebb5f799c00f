"""What search counts as a word, and the inverted index that finds the documents that may contain some words.

Word characters are listed, and not named by Unicode category, so that Python and DuckDB agree whatever their versions.
A change to what counts as a word needs a new `FORMAT`.

The index is derived from `documents`, and any file of it may be deleted. A file covers a range of batches. Its rows
pair a word's hash with a document's number, in sorted chunks, so that a word is in few row groups. Its footer has the
prefix of each document's id, in the order of the numbers.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from crawlhouse.errors import StoreError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl

_SEPARATORS = (  # spaces, punctuation and symbols
    r"\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\xa9\xab-\xb4\xb6-\xb9\xbb-\xbf\xd7\xf7"
    "\u037e\u0387\u055a-\u055f\u0589\u058a\u05be\u060c\u061b\u061f\u06d4\u0964\u0965\u1360-\u1368"
    "\u2000-\u20cf\u2116\u2120-\u2122\u2190-\u2bff\u2e00-\u2e7f\u3000-\u303f\ufe00-\ufe6f\ufeff"
    "\uff00-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65\ufffc\ufffd\U0001f000-\U0001faff"
)
_UNSPACED = (  # Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese and Korean, where each character counts as a word
    "\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3040-\u31ff\u3400-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff"
)
EDGES = _SEPARATORS + _UNSPACED
_LETTER = re.compile(f"[^{EDGES}]")
_WORD = re.compile(f"[^{EDGES}]+|[{_UNSPACED}]")


def is_letter(character: str) -> bool:
    """Whether the character joins a letter beside it into one word. Digits and accents do."""
    return bool(_LETTER.match(character))


def word_hashes(text: str) -> Iterator[int]:
    """The hash of each word, ignoring case. A text that matches `pattern(term)` has all the term's hashes."""
    return (crc32(word.casefold().encode()) for word in _WORD.findall(text))


def pattern(term: str) -> str:
    """For DuckDB: the term as typed but for case, neither starting nor ending inside a word."""
    before = f"(?:^|[{EDGES}])" if is_letter(term[0]) else ""
    after = f"(?:$|[{EDGES}])" if is_letter(term[-1]) else ""
    literal = "".join(f"\\x{{{ord(character):x}}}" for character in term)
    return f"{before}(?i:{literal}){after}"


log = logging.getLogger(__name__)

FORMAT = 1
POSTINGS = pa.schema([pa.field("word", pa.uint32(), False), pa.field("document", pa.uint32(), False)])
IDS = b"ids"
ID_LENGTH = 8
_RUN = re.compile(r".*/([0-9]+)-([0-9]+)-[^/]*")


class BatchSize(NamedTuple):
    batch: int
    documents: int
    committed: int  # in microseconds


@dataclass(frozen=True)
class WordIndex:
    """A crawl's index, as of one head."""

    crawl: Crawl
    sizes: dict[int, BatchSize]  # of the batches that have documents, the oldest first
    purges: int

    @classmethod
    def of(cls, engine: Engine, crawl: Crawl, purges: int) -> WordIndex:
        """The engine has the crawl's `batches`."""
        rows = engine.select("lake/batch_sizes").fetchall()
        return cls(crawl, {row[0]: BatchSize(*row) for row in rows}, purges)

    def key(self, first: int, last: int) -> str:
        """A file's name. It differs after a purge, and from those of a deleted crawl of the same name."""
        return f"{_folder(self.crawl)}/{first}-{last}-{self.sizes[last].committed}-{self.purges}-{FORMAT}.parquet"

    def files(self) -> dict[int, str]:
        """For each batch that is indexed, the key of a file that covers it."""
        keys: dict[int, str] = {}
        for key in stored_keys(self.crawl):
            if (run := _RUN.fullmatch(key)) and (last := int(run[2])) in self.sizes:
                first = int(run[1])
                keys |= dict.fromkeys(range(first, last + 1) if key == self.key(first, last) else (), key)
        return keys

    def candidates(self, key: str, hashes: Collection[int], most: int) -> list[str] | None:
        """The id prefixes of the file's documents that have every hash. None if over `most`, or unreadable."""
        store = self.crawl.store
        try:
            source = files.open(key) if (files := store.remote()) else store.address(key)
            with pq.ParquetFile(source, pre_buffer=False) as file:  # or else Arrow's own threads would call Python
                numbers = reduce(np.intersect1d, (_documents(file, word) for word in hashes))
                ids = np.frombuffer(file.metadata.metadata[IDS], f"S{ID_LENGTH}")
        except (OSError, StoreError, pa.ArrowInvalid) as error:  # such as one that was replaced since it was listed
            log.warning("Searching without %s: %s", store.address(key), error)
            return None
        return [start.decode() for start in ids[numbers]] if len(numbers) <= most else None


def stored_keys(crawl: Crawl) -> list[str]:
    return [file.key for file in crawl.store.files(_folder(crawl))]


def _folder(crawl: Crawl) -> str:
    return f"{crawl.folder}/words"


def _documents(file: pq.ParquetFile, word: int) -> NDArray[np.uint32]:
    spans = (file.metadata.row_group(n).column(0).statistics for n in range(file.num_row_groups))
    rows = file.read_row_groups([n for n, span in enumerate(spans) if span.min <= word <= span.max], use_threads=False)
    return np.asarray(rows["document"].to_numpy()[rows["word"].to_numpy() == word])
