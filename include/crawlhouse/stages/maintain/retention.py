"""Expires old raw bodies, except those of current versions and their assets."""

from __future__ import annotations

import json

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import register_purge_functions
from crawlhouse.lake.state_files import attach_state
from crawlhouse.lake.views import attach_tables
from crawlhouse.stages.amend.blanking import blank_records


def expire_bodies(crawl: Crawl, before: float) -> int:
    """Deletes WARC files whose bodies have all expired, blanks the other expired bodies, and counts them all."""
    if not (head := crawl.log.read()).is_purge_done or head.copying:  # the state would be ahead of the tables
        return 0
    key, expired = f"{crawl.folder}/expired.json", 0
    done: dict[str, int] = json.loads(crawl.store.get(key) or "{}")  # spares a download of each file each day
    stored = {file.key for file in crawl.store.files(crawl.warcs)}
    with Engine() as engine:
        attach_tables(engine, crawl.lake, {crawl: head})
        attach_state(engine, {crawl: head})
        register_purge_functions(engine, ())  # the purges are done
        engine.run("lake/asset_uses")
        for rows in engine.select("stages/maintain/expired", before=before).to_arrow_reader(16):
            for name, records, is_whole in zip(*rows.to_pydict().values(), strict=True):
                if name not in stored or (len(records) == done.get(name) and not is_whole):
                    continue
                if is_whole:
                    crawl.store.delete([name])
                    stored.remove(name)
                else:
                    blank_records(crawl, name, records)
                expired += max(0, len(records) - done.get(name, 0))
                done[name] = len(records)
    if expired:
        crawl.store.put(key, json.dumps({name: count for name, count in done.items() if name in stored}).encode())
    return expired
