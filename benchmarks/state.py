"""Times plan, merge and check for a batch of 100,000 pages against a large, made-up state.

python benchmarks/state.py 100 [--folder DIR]      # millions of known URLs; a tenth of them have signatures
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.batch import BatchContext, Segment, ShardState, remove_folder, shard_folder
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Files, Owner, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.rows import schema_of
from crawlhouse.lake.state import HISTORY, HOSTS, URLS
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.stages.assignment import QUEUE
from crawlhouse.stages.check import check
from crawlhouse.stages.merge import merge
from crawlhouse.stages.plan import plan
from crawlhouse.stages.plan.admission import admit
from crawlhouse.tables import DocumentRow

PAGES = 100_000
HOSTS_IN_A_FILE = 5000
SEEDS = [f"https://seed{n}.example/" for n in range(100)]
DEFINITION = Definition.model_validate(
    {"name": "large", "seeds": SEEDS, "scope": {"stay_on": "any", "exclude": ["/tag/"]}, "batch": {"shards": 2}}
)
MACROS = """
    CREATE MACRO made_host(n) AS 'www.site' || n || '.example';
    CREATE MACRO made_url(host, n) AS 'https://' || host
        || CASE WHEN n BETWEEN 500 AND 999 THEN '/tag/' ELSE '/news/' END || 'a-story-of-the-day-' || n;
    CREATE MACRO made_signature(key) AS [hash(key, band) FOR band IN range(14)];
"""


def run_file(engine: Engine, name: str, **values: object) -> None:
    for statement in engine.db.extract_statements((Path(__file__).parent / "sql" / name).read_text()):
        engine.db.execute(statement, {key: values[key] for key in statement.named_parameters})


def build(lake: Lake, hosts: int) -> None:
    crawl = lake.crawl(DEFINITION.name)
    admit(crawl, crawl.log.read(), DEFINITION, Deployment())
    made: dict[str, list[Files]] = {URLS.name: [], HISTORY.name: []}
    with Engine() as engine:
        engine.db.execute(MACROS)
        engine.db.execute(
            f"""CREATE TABLE made_hosts AS
            SELECT made_host(n) AS host, key_of(host) AS host_key, host[5:] AS site, 1 AS version, 1 AS delay,
                1.7e9 + hash(n) % 86400 AS next_allowed, 0 AS failures, 0 AS feeds, $seeds[1 + n % 100] AS seed,
                [] AS origins, [] AS partners, [] AS patterns, [] AS fingerprints, [] AS notices
            FROM range({hosts}) hosts(n) ORDER BY host_key""",
            {"seeds": SEEDS},
        )
        for start in range(0, hosts, HOSTS_IN_A_FILE):
            engine.db.execute(
                f"CREATE OR REPLACE VIEW some_hosts AS FROM made_hosts LIMIT {HOSTS_IN_A_FILE} OFFSET {start}"
            )
            run_file(engine, "state_urls.sql")
            for table in (URLS, HISTORY):
                rows = f"({engine.blank(table.schema)} UNION ALL BY NAME FROM made_{table.name})"
                made[table.name].append(engine.write(rows, table, lake.store, crawl.new_folder("state", 1), sort=True))
        rows = f"({engine.blank(HOSTS.schema)} UNION ALL BY NAME FROM made_hosts)"
        made[HOSTS.name] = [engine.write(rows, HOSTS, lake.store, crawl.new_folder("state", 1), sort=True)]
    bases = {
        name: [Files(keys=[key for part in parts for key in part.keys], rows=sum(part.rows for part in parts))]
        for name, parts in made.items()
    }
    crawl.log.update("made up", lambda head: head.but(state=bases))


def add_deltas(lake: Lake) -> None:
    """As a crawl has between two compactions."""
    crawl = lake.crawl(DEFINITION.name)
    with Engine() as engine:
        attach_state(engine, {crawl: (head := crawl.log.read())})
        run_file(engine, "state_deltas.sql")
        deltas = write_deltas(engine, crawl, head, (URLS, HISTORY))
    crawl.log.update("made up", lambda now: now.with_deltas(deltas))


def pretend_to_fetch(lake: Lake, ticket: Ticket, hosts: int) -> None:
    batch = BatchContext(lake, ticket)
    for shard in range(ticket.shards):
        folder, warc = shard_folder(batch.open.folder, shard), f"{batch.crawl.warc_folder(ticket.batch)}/{shard}"
        lake.store.put(warc, bytes(PAGES + 1))  # the gate looks for it
        segment = Segment(visits=f"{folder}/visits.parquet", documents=f"{folder}/documents.parquet", warc=warc)
        with Engine() as engine:
            engine.db.execute(MACROS)
            engine.db.read_parquet(str(batch.planned(shard, QUEUE, engine.scratch))).create_view("planned")
            run_file(engine, "state_batch.sql", pages=PAGES // ticket.shards, now=time.time(), warc=warc, hosts=hosts)
            for name, key, kind in (("visits", segment.visits, Visit), ("documents", segment.documents, DocumentRow)):
                rows = f"{engine.blank(schema_of(kind))} UNION ALL BY NAME FROM made_{name}"
                lake.store.put(str(key), engine.export(rows, engine.scratch / name))
        batch.shard_log(shard).update("made up", lambda _: ShardState(segments=[segment], fetched=True))  # noqa: B023


def step(name: str, lake: Lake, hosts: int) -> None:
    """Each runs in a process of its own, so that the peak memory is its own."""
    crawl, owner = lake.crawl(DEFINITION.name), Owner(id="benchmark")
    if name == "build":
        if (batch := crawl.log.read().open) is not None:  # from an earlier run in this folder
            crawl.log.update("reset", lambda head: head.but(open=None))
            deltas = batch.staged.state.values() if batch.staged else ()
            for folder in (batch.folder, *(files.keys[0].rpartition("/")[0] for files in deltas)):
                remove_folder(lake.store, folder)
        if not crawl.log.read().state:
            build(lake, hosts)
        return add_deltas(lake) if len(crawl.log.read().state[URLS.name]) == 1 else None
    before, began, cpu = _bytes(lake), time.monotonic(), time.process_time()
    ticket = plan(lake, DEFINITION, owner, Deployment())
    assert isinstance(ticket, Ticket)
    if name == "fetch":
        return pretend_to_fetch(lake, ticket, hosts)
    if name == "merge":
        counts = merge(lake, ticket)
        assert counts["added"] + counts["changed"] == PAGES
        print(", ".join(f"{counts[key]:,} {key}" for key in ("added", "changed", "duplicates", "links", "discovered")))
    if name == "check":
        check(lake, ticket)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{name}: {time.monotonic() - began:.1f} s, {time.process_time() - cpu:.1f} CPU s, {peak:.2f} GB, "
        f"wrote {(_bytes(lake) - before) / 1e6:.0f} MB beside {before / 1e6:.0f} MB"
    )
    return None


def _bytes(lake: Lake) -> int:
    return sum(file.size for file in lake.store.files("_crawls"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=int)
    parser.add_argument("--folder", help="keeps the made-up state for another run")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        step(arguments.step, Lake(arguments.folder), arguments.millions * 1000)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for each in ("build", "plan", "fetch", "merge", "check"):
                words = [str(arguments.millions), "--folder", arguments.folder or scratch, "--step", each]
                subprocess.run([sys.executable, __file__, *words], check=True)
