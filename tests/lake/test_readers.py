"""Every way of reading a lake whose batches are 1 (three pages), 3 (a change and a removal) and 4 (no event)."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow.dataset
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from warcio.cli import main as warcio

import crawlhouse
from crawlhouse.cli.main import main
from crawlhouse.tables import PUBLISHED
from harness import Rig
from loopback import Response, Server, article

ROOT = Path(__file__).parents[2]
CRAWL = "python-tutorial"  # the one that the example DAG reads
RUN_THE_EXAMPLE_TWICE = """
import runpy, sys
example = runpy.run_path(sys.argv[1])
class Kept(dict):
    set = dict.__setitem__
(task,), kept = example["example_consumer"]().tasks, Kept()
for _ in range(2):
    task.python_callable({asset: kept for asset in task.inlets})
print("kept", *kept.values())
"""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    site = Server({"/": article("home", ["/edited", "/gone"]), "/edited": article("old"), "/gone": article("gone")})
    try:
        rig = Rig(tmp_path_factory.mktemp("it's [a] lake"), [site.url()], name=CRAWL).run()
        rig.crawl.log.update("gap", lambda head: head.but(last_batch=2))
        site.routes |= {"/edited": article("new"), "/gone": Response("", 410)}
        yield rig.revisit_all().revisit_all()
    finally:
        site.stop()


@pytest.fixture
def lake(rig):
    return rig.lake.location


def command(lake, *words, status=0):
    result = CliRunner().invoke(main, [*map(str, words), "--lake", str(lake)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def feed(lake, after=0):
    return {
        batch.number: [(c.url.split("/")[3], c.change, c.document and c.document.title) for c in batch.changes()]
        for batch in list(crawlhouse.read_changes(lake, CRAWL, after=after))
    }


def test_a_reader_gets_each_later_batch_once_and_in_order(lake):
    added = [("", "added", "On home"), ("edited", "added", "On old"), ("gone", "added", "On gone")]
    later = [(3, [("edited", "changed", "On new"), ("gone", "removed", None)]), (4, [])]
    assert list(feed(lake).items()) == [(1, added), *later]
    assert list(feed(lake, after=1).items()) == list(feed(lake, after=2).items()) == later
    assert feed(lake, after=4) == {}


def test_a_lake_on_s3_is_read_alike(lake, bucket):
    store = Rig(bucket, ["http://example.org/"]).lake.store
    for path in filter(Path.is_file, Path(lake).rglob("*")):
        store.put(str(path.relative_to(lake)), path)
    assert feed(bucket, after=1) == feed(lake, after=1)
    assert f"'{bucket}/documents/**/*.parquet'" in command(bucket, "sql", "--print-views")


def test_a_document_comes_with_its_signals(lake):
    home = next(next(crawlhouse.read_changes(lake, CRAWL)).changes()).document.columns
    assert (home["link_count"], home["outside_links"], home["stop_words"]) == (2, 0, 1)
    assert "stop_words" in home["gopher_failures"]


@pytest.mark.parametrize(
    ("folder", "crawl", "after", "message"),
    [("", CRAWL, 5, "from 0 to 4"), ("", "python-tutorials", 0, f"Did you mean {CRAWL}"), ("x", CRAWL, 0, "no lake")],
)
def test_a_readers_mistake_is_named_at_once(lake, folder, crawl, after, message):
    with pytest.raises(crawlhouse.UserError, match=message):
        crawlhouse.read_changes(Path(lake, folder), crawl, after=after)


def test_importing_the_package_loads_no_library():
    script = "import sys, crawlhouse; assert not {'duckdb', 'pyarrow', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_example_dag_keeps_its_place(lake, tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWLHOUSE_LAKE", lake)
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    words = [sys.executable, "-c", RUN_THE_EXAMPLE_TWICE, ROOT / "dags" / "example_consumer.py"]
    printed = subprocess.check_output(words, text=True)
    assert re.findall(r"^(\d \w+|kept \d)", printed, re.M) == [*["1 added"] * 3, "3 changed", "3 removed", "kept 4"]


def test_the_documented_sql_gives_the_same_events(lake, monkeypatch):
    monkeypatch.chdir(lake)
    text = (ROOT / "docs" / "lake.md").read_text()
    (script,) = (block for block in re.findall(r"```sql\n(.*?)```", text, re.S) if "last_read" in block)
    rows = duckdb.connect().execute(script.replace("'lake/", "'").replace("= 41", "= 1")).fetchall()
    assert [(row[0], row[2]) for row in rows] == [(3, "changed"), (3, "removed")]


def test_the_views_can_be_asked_for_as_of_a_batch(lake):
    query = "SELECT title FROM pages ORDER BY url"
    assert command(lake, "sql", query, "--as-of", 1, "--format", "csv").split()[2::2] == ["home", "old", "gone"]
    with crawlhouse.connect(lake, as_of=3) as db:
        assert db.sql(query).fetchall() == [("On home",), ("On new",)]


def test_a_batch_number_needs_its_crawl_when_there_are_several(lake, tmp_path):
    copy = shutil.copytree(lake, tmp_path / "lake")
    Rig(copy, ["http://example.org/"], name="other").crawl.log.update("gap", lambda head: head.but(last_batch=1))
    assert "--crawl" in command(copy, "sql", "FROM pages", "--as-of", 1, status=2)
    assert "3" in command(copy, "sql", "SELECT count(*) FROM pages", "--as-of", 1, "--crawl", CRAWL)


@pytest.mark.parametrize("as_of", [None, 1])
def test_the_printed_views_give_the_same_rows_in_a_plain_duckdb(lake, as_of):
    plain = duckdb.connect().execute(command(lake, "sql", "--print-views", *(["--as-of", as_of] if as_of else [])))
    plain.execute("SET TimeZone = 'UTC'")
    with crawlhouse.connect(lake, as_of=as_of) as ours:
        for name in [*PUBLISHED, "pages", "corpus", "current_links"]:
            rows = [db.sql(f"FROM {name} ORDER BY ALL").to_arrow_table().to_pylist() for db in (plain, ours)]
            assert rows[0] == rows[1] != []


def test_the_printed_views_hide_a_batch_that_is_published_in_part(lake, tmp_path):
    copy = shutil.copytree(lake, tmp_path / "lake")
    for partition in list(copy.glob("batches/*/*/batch=[34]")):
        shutil.rmtree(partition)
    plain = duckdb.connect().execute(command(copy, "sql", "--print-views"))
    assert plain.sql("SELECT batch, count(*) FROM pages GROUP BY ALL").fetchall() == [(1, 3)]


def test_an_export_takes_its_format_from_its_name(lake, tmp_path):
    query = "SELECT '=1+1' AS a, 'é' AS a, -1 AS n, tags FROM pages LIMIT 1"
    command(lake, "export", query, "--out", tmp_path / "rows.CSV")
    with open(tmp_path / "rows.CSV", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [["\ufeffa", "a", "n", "tags"], ["'=1+1", "é", "-1", "[]"]]
    command(lake, "export", query, "--out", tmp_path / "rows", "--format", "jsonl")
    assert list(json.loads((tmp_path / "rows").read_text()).values()) == ["=1+1", "é", -1, []]
    command(lake, "export", "corpus", "--out", tmp_path / "rows.parquet", "--as-of", 1)
    assert pyarrow.parquet.read_table(tmp_path / "rows.parquet")["batch"].to_pylist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("SELECT if(range < 2000000, 1, error('late')) FROM range(2000001)", "old.parquet", "late"),
        ("corpse", "old.parquet", "corpse"),
        ("pages", "rows.xlsx", "--format"),
        ("pages", "missing/rows.csv", "no such file"),
        ("pages", "{lake}/documents/rows.parquet", "inside"),
    ],
)
def test_a_failed_export_leaves_everything_as_it_was(lake, tmp_path, source, out, message):
    (tmp_path / "old.parquet").write_text("old")
    assert message in command(lake, "export", source, "--out", tmp_path / out.format(lake=lake), status=2)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.parquet": "old"}


@pytest.mark.parametrize("table", PUBLISHED)
def test_other_libraries_read_the_partitions_as_they_are(rig, table, monkeypatch):
    monkeypatch.chdir(rig.lake.location)
    expected = rig.column(f"SELECT batch FROM {table}")
    assert sorted(pyarrow.dataset.dataset(table, partitioning="hive").to_table()["batch"].to_pylist()) == expected
    assert sorted(pandas.read_parquet(table)["batch"]) == expected
    assert sorted(polars.read_parquet(f"{table}/**/*.parquet", hive_partitioning=True)["batch"]) == expected
    assert sorted(polars.read_parquet(table)["batch"]) == expected


def test_the_warc_files_pass_warcio_check(lake, capsys):
    with pytest.raises(SystemExit) as ended:
        warcio(["check", "--verbose", *map(str, Path(lake).rglob("*.warc.gz"))])
    assert ended.value.code == 0
    assert capsys.readouterr().out.count("digest pass") >= 4
