"""Makes up a large crawl: `python benchmarks/synthetic_lake.py FOLDER [--pages 1000000]`.

The rows come from benchmarks/sql/, and are published through the real schemas, commit log and upkeep. The last
batch is a revisit, which changes and removes some pages. No raw bodies are written.
"""

from __future__ import annotations

import argparse
import json
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds.seed import Seed
from crawlhouse.lake.batch import commit, finish_copying
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Files, OpenBatch, Owner, Staged, Ticket
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.lake.rows import to_arrow
from crawlhouse.lake.state import HISTORY, HOSTS, URLS
from crawlhouse.lake.state_files import write_deltas
from crawlhouse.lake.upkeep import run_upkeep
from crawlhouse.lake.views import attach_tables
from crawlhouse.system.columns import Table
from crawlhouse.tables import BATCHES, CHANGES, DOCUMENTS, FETCHES, LINKS

CRAWL = "synthetic"
COMMON_WORD = "harbour"  # in most pages
RARE_WORD = "quokka"  # in one page of 20,000
ABSENT_WORD = "zeitgeist"
RECORDS = "products"  # one on each page

_SQL = Path(__file__).with_name("sql")
_OWNER = Owner(id="synthetic", machine="synthetic")
_FIELDS = {"name": "text", "price": "number", "in_stock": "boolean", "brand": "text"}
_RULE = {"fields": {name: {"css": f".{name}", "type": kind} for name, kind in _FIELDS.items()}}
_DEFINITION = Definition(name=CRAWL, seeds="seeds.csv", extract={"records": {RECORDS: _RULE}})
_FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
_DAY = 86_400
_FREQUENT = f"the of and to in is that for with as on be have it’s from by this are {COMMON_WORD} café river market"
_SYLLABLES = [first + rest for first in "bcdfghlmnprstvwz" for rest in ("a", "e", "i", "o", "u", "an", "er", "it")]


def build(folder: Path | str, pages: int) -> Lake:
    """A lake whose crawl `CRAWL` has this many live pages. One that was built there before is used again."""
    lake, marker = Lake(str(folder)), Path(folder, "_synthetic.json")
    if marker.exists() and json.loads(marker.read_text()) == {"pages": pages}:
        return lake
    if lake.exists():
        raise SystemExit(f"{folder} holds a lake that is unfinished, or not of {pages:,} made-up pages. Name another.")
    lake.prepare()
    crawl, batches = lake.crawl(CRAWL), max(4, pages // 50_000)
    random = np.random.default_rng(1)
    sentences = _sentences(random, min(200_000, 10 * pages))
    with Engine(memory=None) as engine:
        _run(engine, "web", pages=pages, batches=batches)
        _admit(engine, crawl)
        for number in range(1, batches + 2):
            opened_at = _FIRST_DAY + number * _DAY
            _run(engine, "visits", batch=number, is_revisit=number > batches, opened_at=opened_at)
            lengths = 2 + random.gamma(2, 9.25, engine.count("visits")).astype(int)
            texts = _joined(sentences, random.integers(len(sentences), size=lengths.sum()), lengths)
            engine.db.register("texts", pa.table({"prose": texts, "word_count": 15 * lengths}))
            _run(engine, "batch", batch=number, crawl=CRAWL, rare_word=RARE_WORD, records=RECORDS, opened_at=opened_at)
            _publish(engine, crawl, number, opened_at)
    marker.write_text(json.dumps({"pages": pages}))
    return lake


def add_batch(lake: Lake, *, new: int, changed: int) -> None:
    """Publishes one more batch. It leaves the state as it was."""
    head = (crawl := lake.crawl(CRAWL)).log.read()
    number = head.last_batch + 1
    with Engine(memory=None) as engine:
        attach_tables(engine, lake, {crawl: head})
        _run(engine, "later_batch", batch=number, new=new, changed=changed)
        _publish(engine, crawl, number, _FIRST_DAY + number * _DAY, state=())


def _sentences(random: np.random.Generator, count: int) -> pa.Array:
    """Of 15 words each, from a vocabulary of 50,000 whose frequencies follow Zipf's law."""
    coined = ["".join(parts[: 2 + n % 3]) for n, parts in enumerate(random.choice(_SYLLABLES, (50_000, 4)).tolist())]
    words = pa.array(_FREQUENT.split() + coined)
    weights = 1 / np.arange(2, len(words) + 2)
    chosen = random.choice(len(words), 15 * count, p=weights / weights.sum())
    endings = pa.array(random.choice([".", ".\n"], count, p=[0.7, 0.3]).tolist())
    return pc.binary_join_element_wise(pc.utf8_capitalize(_joined(words, chosen, np.full(count, 15))), endings, "")


def _joined(parts: pa.Array, chosen: Any, lengths: Any) -> pa.Array:
    offsets = pa.array(np.concatenate([[0], lengths.cumsum()]), pa.int32())
    return pc.binary_join(pa.ListArray.from_arrays(offsets, parts.take(chosen)), " ")


def _run(engine: Engine, name: str, **values: object) -> None:
    for statement in engine.db.extract_statements((_SQL / f"{name}.sql").read_text(encoding="utf-8")):
        engine.db.execute(statement, {key: values[key] for key in statement.named_parameters})


def _padded(engine: Engine, table: Table, rows: str, name: str) -> str:
    """Make a view of the rows, with nulls for the columns that they lack."""
    blank = engine.blank(pa.schema([field for field in table.schema if field.name != "version"]))
    engine.db.execute(f"CREATE OR REPLACE VIEW {name} AS {blank} UNION ALL BY NAME FROM {rows}")
    return name


def _admit(engine: Engine, crawl: Crawl) -> None:
    urls = [url for (url,) in engine.db.sql("SELECT url FROM web WHERE depth = 0 ORDER BY n").fetchall()]
    engine.load("seeds", to_arrow(Seed, [Seed(url) for url in urls]))
    seeds = Files(keys=[f"{crawl.new_folder('state', 1)}/seeds.parquet"], rows=len(urls))
    crawl.store.put(seeds.keys[0], engine.export("FROM seeds", engine.scratch / "seeds"))
    crawl.log.update("admit", lambda head: head.with_deltas({}).but(seeds=seeds, definition=_DEFINITION.frozen()))


def _publish(
    engine: Engine, crawl: Crawl, number: int, opened_at: float, state: tuple[Table, ...] = (URLS, HISTORY, HOSTS)
) -> None:
    folder = crawl.new_folder("staging", number)
    tables = {
        table.name: engine.write(_padded(engine, table, f"made_{table.name}", "out"), table, crawl.store, folder)
        for table in (FETCHES, DOCUMENTS, LINKS, CHANGES)
    }
    for table in state:
        _padded(engine, table, f"made_{table.name}", f"new_{table.name}")
    deltas = write_deltas(engine, crawl, crawl.log.read(), state)
    (counts,) = engine.db.table("counts").to_arrow_table().to_pylist()
    staged = Staged(tables=tables, state=deltas, warcs=[], counts=counts, usage=[], findings=[])
    batch = OpenBatch(number=number, opened_at=opened_at, owner=_OWNER, folder=folder, shards=1, staged=staged)
    crawl.log.update("checked", lambda head: head.but(open=batch, last_batch=number))
    engine.load("batch_row", pa.Table.from_pylist([_batch_row(opened_at, counts)], BATCHES.schema))
    row = engine.write("batch_row", BATCHES, crawl.store, folder)
    commit(crawl, Ticket(crawl=CRAWL, batch=number, owner=_OWNER, shards=1), row)
    run_upkeep(crawl, finish_copying(crawl))


def _batch_row(opened_at: float, counts: dict[str, Any]) -> dict[str, object]:
    machine = {"machine": "synthetic", "processor": "made up", "cores": 2, "memory_bytes": 8 << 30}
    tasks = [
        machine | {"stage": stage, "seconds": seconds, "cpu_seconds": seconds / 2, "peak_memory_bytes": 400 << 20}
        for stage, seconds in {"fetch": 600, "extract": 240, "merge": 45, "check": 15}.items()
    ]
    filled = dict.fromkeys(("pages", "records", "filled"), counts["documents"]) | {"invalid": 0, "rate": 1.0}
    return counts | {
        "kind": "crawl",
        "opened_at": datetime.fromtimestamp(opened_at, UTC),
        "committed_at": datetime.fromtimestamp(opened_at + 900, UTC),
        "owner": str(_OWNER),
        "shards": 1,
        "tasks": tasks,
        "checks": [],
        "fill_rates": [filled | {"name": RECORDS, "field": name, "type": kind} for name, kind in _FIELDS.items()],
        "settings": json.dumps(_DEFINITION.model_dump(mode="json", exclude={"seeds"})),
        "crawlhouse_version": "synthetic",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=1_000_000)
    options, began = parser.parse_args(), time.perf_counter()
    build(options.folder, options.pages)
    print(f"{options.pages:,} pages in {options.folder}, after {time.perf_counter() - began:.0f} s")
