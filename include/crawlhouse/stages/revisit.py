"""Revisit: queue the pages that are due for the next batches. It fetches nothing, and never waits for a batch."""

from __future__ import annotations

import time

from crawlhouse.definition import Definition
from crawlhouse.lake.engine import Engine, query
from crawlhouse.lake.head import Revisits
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.state import REVISITS
from crawlhouse.lake.state_files import attach_state


def revisit(lake: Lake, definition: Definition, *, everything: bool = False) -> int:
    """Say how many URLs now wait for a revisit."""
    crawl, now = lake.crawl(definition.name), time.time()
    head = crawl.log.read()
    with Engine() as engine:
        attach_state(engine, {crawl: head})
        engine.db.execute(f"CREATE TABLE chosen AS {query('revisit/all')}")
        engine.run("revisit/queue", now=now)
        if not engine.count("chosen"):
            return engine.count("new_revisits")
        files = engine.write("new_revisits", REVISITS, crawl.store, crawl.new_folder("state", "revisits"), sort=True)
    rules_before = now if everything else head.revisits.rules_before if head.revisits else 0
    crawl.log.update("revisit", lambda latest: latest.but(revisits=Revisits(files=files, rules_before=rules_before)))
    return files.rows
