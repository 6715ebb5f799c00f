"""Builds the files that the word index lacks. Each appears whole or not at all, and the log names none of them."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.snapshots import sources_of
from crawlhouse.lake.views import EVERY_BATCH, attach_table
from crawlhouse.lake.word_index import (
    ID_LENGTH,
    IDS,
    POSTINGS,
    BatchSize,
    WordIndex,
    is_letter,
    stored_keys,
    word_hashes,
)
from crawlhouse.system.columns import Table
from crawlhouse.tables import BATCHES, DOCUMENTS

_RUN = 50_000  # documents in a file, unless one batch has more
_CHUNK_BYTES = 24 << 20  # bytes of text whose words are sorted at once
_ROW_GROUP = 65_536
_PLAIN = bytes(byte if byte > 127 or is_letter(chr(byte)) else ord(" ") for byte in range(256)).lower()


def index_words(crawl: Crawl) -> int:
    """Returns the number of documents read. The newest file is rebuilt as batches are added, until it is full."""
    stored, head = set(stored_keys(crawl)), crawl.log.read()  # in this order, so no later file is taken for outdated
    if not head.is_purge_done:
        return 0
    with Engine() as engine:
        _attach(engine, crawl, head, BATCHES, EVERY_BATCH)
        index = WordIndex.of(engine, crawl, len(head.purges))
    runs, read = {index.key(run[0], run[-1]): run for run in _runs(index.sizes.values())}, 0
    for key in (key for key in reversed(runs) if key not in stored):
        with Engine() as engine:
            _attach(engine, crawl, head, DOCUMENTS, runs[key])
            read += _write(engine, path := engine.scratch / "words")
            crawl.store.put(key, path)
        now = crawl.afresh().log.read()
        if now.deleting or now.last_batch < head.last_batch or now.purges != head.purges:
            crawl.store.delete([key])  # the erasure may have been through the folder already
            return 0
    crawl.store.delete(stored - runs.keys())
    return read


def _runs(sizes: Iterable[BatchSize]) -> list[range]:
    runs, taken = list[range](), 0
    for batch, documents, _ in sizes:
        if runs and taken + documents <= _RUN:
            runs[-1], taken = range(runs[-1].start, batch + 1), taken + documents
        else:
            runs.append(range(batch, batch + 1))
            taken = documents
    return runs


def _attach(engine: Engine, crawl: Crawl, head: Head, table: Table, batches: range) -> None:
    attach_table(engine, crawl.lake, table, sources_of({crawl: head}, batches)[table.name], batches)


def _write(engine: Engine, path: Path) -> int:
    ids: list[str] = []
    rows = engine.select("stages/maintain/searched_text", length=ID_LENGTH).to_arrow_reader(100)
    with pq.ParquetWriter(
        path, POSTINGS, compression="zstd", use_dictionary=False, column_encoding="DELTA_BINARY_PACKED"
    ) as writer:
        for chunk in _chunks(rows):
            writer.write_table(_postings(chunk["text"].to_pylist(), len(ids)), _ROW_GROUP)
            ids += chunk["id"].to_pylist()
        writer.add_key_value_metadata({IDS: "".join(ids)})
    return len(ids)


def _chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    taken, size = [], 0
    for batch in batches:
        taken.append(batch)
        if (size := size + batch.nbytes) >= _CHUNK_BYTES:
            yield pa.Table.from_batches(taken)
            taken, size = [], 0
    if taken:
        yield pa.Table.from_batches(taken)


def _postings(texts: list[bytes], first: int) -> pa.Table:
    """Arrow cuts the texts at ASCII's separators, so that Python reads each distinct piece only once."""
    pieces = pc.ascii_split_whitespace(pa.array([text.translate(_PLAIN) for text in texts], pa.large_string()))
    distinct = pieces.flatten().dictionary_encode()
    hashes, offsets = array("I"), [0]
    for piece in distinct.dictionary.to_pylist():
        hashes.extend(word_hashes(piece))
        offsets.append(len(hashes))
    words = pa.LargeListArray.from_arrays(offsets, np.asarray(hashes)).take(distinct.indices)
    counts = np.diff(words.offsets.to_numpy()[pieces.offsets.to_numpy()])
    pairs = words.flatten().to_numpy().astype(np.uint64) << 32
    pairs |= np.arange(first, first + len(texts), dtype=np.uint64).repeat(counts)
    pairs.sort()
    pairs = pairs[np.concatenate([[True], pairs[1:] != pairs[:-1]])]
    return pa.table([(pairs >> 32).astype(np.uint32), pairs.astype(np.uint32)], schema=POSTINGS)
