"""Syncs a crawl's Delta tables, and reads them as another program would."""

import tempfile
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable

from crawlhouse.lake.views import open_views
from crawlhouse.stages.sync import sync
from crawlhouse.system.hardware import cache_folder


def synced(rig):
    return {table.name: table for table in sync(rig.crawl, rig.definition.delta)}


def delta_table(rig, name, version=None):
    """A table on S3 is downloaded: deltalake holds the GIL while it waits, and moto's server is in this process."""
    store, folder = rig.lake.store, f"{rig.crawl.delta}/{name}"
    if not store.remote():
        return DeltaTable(store.address(folder), version)
    copy = Path(tempfile.mkdtemp(dir=cache_folder()))
    for file in store.files(folder):
        store.local(file.key, copy)
    return DeltaTable(copy / folder, version)


def stored_rows(rig, name, version=None):
    return _in_order(pa.table(delta_table(rig, name, version).scan().read_all()))


def current_rows(rig, name, as_of=None):
    with open_views(rig.lake, as_of=as_of) as views:
        return _rows_of(views, name)


def differing(rig, names=None):
    """The tables whose rows are not those of their views."""
    names = names or rig.definition.delta.tables
    with open_views(rig.lake) as views:
        return [name for name in names if stored_rows(rig, name) != _rows_of(views, name)]


def unused_files(rig, name):
    used = {uri.rpartition("/")[2] for uri in delta_table(rig, name).file_uris()}
    files = rig.lake.store.files(f"{rig.crawl.delta}/{name}")
    return {file.key.rpartition("/")[2] for file in files if "/_delta_log/" not in file.key} - used


def _rows_of(views, name):
    return _in_order(views.db.table("current_links" if name == "links" else name).to_arrow_table())


def _in_order(table):
    return sorted(table.to_pylist(), key=lambda row: [str(row[name]) for name in sorted(row)])
