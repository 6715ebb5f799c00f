"""Times PageRank as maintenance runs it: `python benchmarks/pagerank.py [--scale 0.1]`.

The graph is made up, in the shape of a broad crawl: 4 million pages on 40,000 hosts, of which one in ten has been
fetched and has 25 links. Six go to fetched pages of its host, fifteen to waiting ones, and four to the top pages of
other hosts, of which some are far more popular than others. The time runs from the lake's Parquet files to the
published ranks.
"""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import tempfile
import time

from crawlhouse.frontier.pagerank import publish_ranks, update_ranks
from crawlhouse.lake.batch import finish_copying
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Commit, Copying
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.state_files import attach_ranks
from crawlhouse.tables import PUBLISHED

FETCHED = 400_000
GRAPH = """
CREATE MACRO address(host, page) AS
    'https://www.site-' || host || '.example/articles/' || hex(hash(host, page) % 1000000007) || '-' || page || '.html';
CREATE MACRO popular(n, salt, among) AS floor(among * pow(hash(n, salt) / 2 ** 64, 2))::BIGINT % among;
CREATE VIEW made_fetches AS
SELECT range AS n, n // 10 AS site, address(site, n % 10) AS url, 'page' AS kind, true AS links_changed
FROM range(getvariable('fetched'));
CREATE VIEW made_links AS
SELECT
    address(site, page) AS source, 'anchor' AS kind, false AS nofollow,
    CASE
        WHEN place < 9 THEN address(site, 10 + page * 9 + place)
        WHEN place < 15 THEN address(site, place - 9 + (place - 9 >= page)::INTEGER)
        WHEN place < 21 THEN address(site, 10 + ((page + 1) * 9 + (place - 15) * 13 + popular(n, 0, 13)) % 90)
        ELSE address(popular(n, 1, getvariable('fetched') // 10), place - 21)
    END AS target
FROM (SELECT range AS n, n // 250 AS site, n // 25 % 10 AS page, n % 25 AS place
      FROM range(25 * getvariable('fetched')));
"""


def make_lake(location: str, fetched: int) -> None:
    crawl = Lake(location).crawl("bench")
    folder, sources = crawl.new_folder("staging", 1), {}
    with Engine() as engine:
        engine.db.execute("SET VARIABLE fetched = ?", [fetched])
        engine.db.execute(GRAPH)
        for name, table in PUBLISHED.items():
            made = f" UNION ALL BY NAME FROM made_{name}" if name in ("fetches", "links") else ""
            sources[name] = engine.write(f"({engine.blank(table.schema)}{made})", table, crawl.store, folder)
    parts, rows = {name: len(each.keys) for name, each in sources.items()}, {n: f.rows for n, f in sources.items()}
    done = Commit(batch=1, date="2026-01-01", version=0, parts=parts, rows=rows)
    copying = Copying(commit=done, folder=folder, sources=sources)
    crawl.log.update("commit", lambda head: head.but(last_batch=1, copying=copying))
    finish_copying(crawl)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as folder:
        fetched = round(FETCHED * parser.parse_args().scale)
        maker = multiprocessing.get_context("spawn").Process(target=make_lake, args=(folder, fetched))
        maker.start()  # apart, so that its memory is not counted
        maker.join()
        crawl, began, cpu_began = Lake(folder).crawl("bench"), time.perf_counter(), time.process_time()
        pages = update_ranks(crawl)
        publish_ranks(crawl)
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu_began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        if (ranks := (head := crawl.log.read()).ranks) is None:
            raise SystemExit("Nothing was ranked.")
        with Engine() as engine:
            attach_ranks(engine, {crawl: head})
            mean, most = engine.db.execute("SELECT avg(pagerank), max(pagerank) FROM page_ranks").fetchall()[0]
    print(f"{ranks.links:,} links, {pages:,} pages, {ranks.hosts.rows:,} hosts. Mean rank {mean:.6f}, top {most:.1f}")
    print(f"{seconds:.1f} s, {cpu:.1f} s of CPU, peak RSS {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
