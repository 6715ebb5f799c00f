"""The steps of a mirror: name every file, write them all as drafts, and then replace the earlier mirror with those."""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from crawlhouse.errors import Busy, CrawlhouseError, UserError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import register_purge_functions
from crawlhouse.lake.state_files import attach_state
from crawlhouse.lake.views import attach_tables
from crawlhouse.query.mirror.bodies import Drafter, MirrorSummary
from crawlhouse.query.mirror.catalog import Catalog, MirrorFile
from crawlhouse.query.mirror.contents import write_contents
from crawlhouse.query.mirror.folder import INDEX, MirrorFolder, holds_mirror, open_folder
from crawlhouse.system.hardware import cores
from crawlhouse.system.sandbox import Sandbox

MAX_WORKERS = 8


def write_mirror(crawl: Crawl, root: Path, as_of: int | None = None) -> MirrorSummary:
    try:
        is_renewal = holds_mirror(root, crawl.name)
        head = crawl.log.read()
        with Engine("1GB") as engine:
            attach_tables(engine, crawl.lake, {crawl: head}, range(1, sys.maxsize if as_of is None else as_of + 1))
            register_purge_functions(engine, head.purges)
            attach_state(engine, {crawl: head})
            engine.run("query/mirror/targets")
            # An earlier mirror is renewed even so, as all of its pages may have been purged.
            if not is_renewal and not engine.count("targets WHERE role = 'page'"):
                raise UserError(f"{crawl.name} has no live pages{'' if as_of is None else f' as of batch {as_of}'}.")
            with open_folder(root, crawl.name) as folder:
                return _write(crawl, head, engine, folder, head.last_published if as_of is None else as_of)
    except (OSError, sqlite3.OperationalError) as error:  # such as a full disk
        raise CrawlhouseError(f"Cannot write the mirror in {root}: {error}") from error


def _write(crawl: Crawl, head: Head, engine: Engine, folder: MirrorFolder, batch: int) -> MirrorSummary:
    definition, summary = stored_definition(head.definition), MirrorSummary()
    with closing(Catalog(engine.scratch / "catalog", definition.parameter_rules)) as catalog:
        catalog.create()
        for path, is_folder in chain([(INDEX, False)], folder.others()):
            catalog.reserve(path, is_folder=is_folder)
        catalog.add_files(_rows(engine, "files"))
        catalog.add_redirects(_rows(engine, "redirects"))

        size, workers = engine.count("targets"), min(cores(), MAX_WORKERS)
        drafter = Drafter(crawl, catalog, folder.drafts, size, summary)
        with Sandbox(workers, timeout=definition.extract.timeout) as sandbox:
            drafter.run(sandbox, workers)
        for file in drafter.written():
            summary.pages += file.is_page
            summary.assets += not file.is_page

        pages = (file for file in drafter.written() if file.is_page)
        contents = write_contents(catalog, folder.drafts, crawl.name, batch, _seeds(engine, catalog, size), pages)
        if len(crawl.log.read().purges) != len(head.purges):
            raise Busy(f"A purge of {crawl.name} began while its mirror was written. Write the mirror again.")
        folder.renew(lambda: chain(((folder.drafts / str(file.id), file.path) for file in drafter.written()), contents))
    return summary


def _rows(engine: Engine, name: str) -> Iterator[dict[str, Any]]:
    return (row for batch in engine.batches(f"query/mirror/{name}") for row in batch.to_pylist())


def _seeds(engine: Engine, catalog: Catalog, size: int) -> Iterator[MirrorFile]:
    """Several seeds may redirect to one page."""
    is_listed = bytearray(size + 1)
    for row in _rows(engine, "seeds"):
        if (file := catalog.find(row["url"])) and file.is_page and not is_listed[file.id]:
            is_listed[file.id] = True
            yield file
