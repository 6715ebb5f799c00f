"""The ranks as plain files for any Parquet reader. A crawl has one a table, so it is replaced atomically."""

from __future__ import annotations

from crawlhouse.errors import StoreError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.state import HOST_RANKS, PAGE_RANKS
from crawlhouse.lake.state_files import attach_ranks

RANK_TABLES = (PAGE_RANKS.name, HOST_RANKS.name)


def publish_ranks(crawl: Crawl) -> None:
    """Again if the ranks changed meanwhile, as these writes may have undone a purge's or a newer publication's."""
    head = crawl.log.read()
    if head.ranks and head.ranks.published:
        return
    while ranks := head.ranks:
        try:
            _write(crawl, head)
        except StoreError:
            if crawl.log.read().ranks == ranks:  # or else they were replaced, and their files have gone
                raise
        head = _mark_published(crawl, head)
        if head.ranks == ranks.but(published=True):
            return
    withdraw_ranks(crawl)


def withdraw_ranks(crawl: Crawl) -> None:
    crawl.store.delete([_key(crawl, table) for table in RANK_TABLES])


def _write(crawl: Crawl, head: Head) -> None:
    with Engine() as engine:
        attach_ranks(engine, {crawl: head})
        for table in RANK_TABLES:
            path = engine.export(f"SELECT * EXCLUDE (crawl) FROM {table}", engine.scratch / table)
            crawl.store.put(_key(crawl, table), path)


def _mark_published(crawl: Crawl, written: Head) -> Head:
    def apply(now: Head) -> Head:
        return now.but(ranks=now.ranks.but(published=True)) if now.ranks and now.ranks == written.ranks else now

    return crawl.afresh().log.update("ranks published", apply)


def _key(crawl: Crawl, table: str) -> str:
    return f"{table}/crawl={crawl.name}/ranks.parquet"
