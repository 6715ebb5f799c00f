"""Revisit: queue the pages that are due for the next batches. It fetches nothing, and never waits for a batch."""

from __future__ import annotations

import time

import pyarrow as pa

from crawlhouse.config.definition import Definition, RevisitSettings
from crawlhouse.lake.engine import Engine, query
from crawlhouse.lake.head import Files, Revisits
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.state import REVISITS
from crawlhouse.lake.state_files import attach_state
from crawlhouse.stages.revisit.scheduler import Account, schedule
from crawlhouse.stages.revisit.stored import chunks_of_pages, sample_of_pages


def revisit(lake: Lake, definition: Definition, *, everything: bool = False) -> int:
    """Returns the number of URLs that now wait for a revisit."""
    crawl, now = lake.crawl(definition.name), time.time()
    head = crawl.log.read()
    revisits = head.revisits or Revisits(files=Files(keys=[], rows=0), rules_before=0)
    with Engine() as engine:
        attach_state(engine, {crawl: head})
        if everything:
            engine.db.execute(f"CREATE TABLE chosen AS {query('stages/revisit/all')}")
            revisits = revisits.but(rules_before=now)
        else:
            revisits = _choose(engine, definition.revisit, revisits, now)
        engine.run("stages/revisit/queue", now=now)
        if not engine.count("chosen"):
            return engine.count("new_revisits")
        files = engine.write("new_revisits", REVISITS, crawl.store, crawl.new_folder("state", "revisits"), sort=True)
    queued = revisits.but(files=files)
    after = crawl.log.update(
        "revisit", lambda last: last.but(revisits=queued) if last.revisits == head.revisits else last
    )
    # If another revisit got in first, what it queued and spent has to be counted.
    return files.rows if after.revisits == queued else revisit(lake, definition, everything=everything)


def _choose(engine: Engine, settings: RevisitSettings, revisits: Revisits, now: float) -> Revisits:
    """Make `chosen` by the policy, and charge it to the budget, which starts to accrue with the crawl's first visit."""
    engine.run("stages/revisit/pages", now=now, min_interval=settings.min_interval, max_interval=settings.max_interval)
    ((first_visit,),) = engine.db.sql("SELECT min(visited_at) FROM revisitable").fetchall()
    account = Account(revisits.spent_until or first_visit or now, revisits.price)
    visits, account = schedule(chunks_of_pages(engine), sample_of_pages(engine), settings, account, now)
    engine.load("chosen", pa.table({name: visits[name] for name in ("host_key", "url_key", "worth")}))
    return revisits.but(spent_until=account.spent_until, price=account.price)
