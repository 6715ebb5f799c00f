"""Looks for what a purge should have erased."""

import gzip
import io

import pyarrow.parquet as pq

from crawlhouse.lake.state_cache import state_cache


def traces(rig, words):
    """The files of the lake, decoded, and of this machine's cache that hold the words."""
    store, found = rig.lake.store, []
    folders = ("fetches", "documents", "links", "changes", "batches", "warc", "_crawls", "delta")
    files = {file.key: store.get(file.key) for folder in folders for file in store.files(folder)}
    files |= {str(path): path.read_bytes() for path in state_cache(rig.crawl).rglob("*.parquet")}
    for key, content in files.items():
        if key.endswith(".parquet"):
            content = repr(pq.read_table(io.BytesIO(content)).to_pylist()).encode()
        if words.encode() in (gzip.decompress(content) if key.endswith(".gz") else content):
            found.append(key)
    return found
