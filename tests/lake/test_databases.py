"""A job finds nothing of the job before it, although it may get the same database."""

import subprocess
import sys
from contextlib import suppress

import duckdb
import pyarrow as pa
import pytest

from crawlhouse.lake import databases
from crawlhouse.lake.engine import Engine

SPILLING = "CREATE TABLE large AS SELECT md5(range::VARCHAR) FROM range(2_000_000)"


@pytest.fixture
def started(monkeypatch):
    """Lists the databases that are started, once there is a spare one."""
    monkeypatch.setattr(databases, "_SMALL_JOB_SECONDS", 600)
    with Engine():
        connect, calls = duckdb.connect, []
    monkeypatch.setattr(duckdb, "connect", lambda **options: calls.append(options) or connect(**options))
    return calls


def one(engine, expression):
    return engine.db.execute(f"SELECT {expression}").fetchone()[0]


def test_a_database_is_used_again_with_nothing_left_in_it(started):
    with Engine() as first:
        first.db.execute("CREATE TABLE a (n INT); CREATE TEMP TABLE b (n INT); CREATE MACRO c() AS 1")
        first.db.execute("SET VARIABLE d = 1")
        first.db.register("e", pa.table({"n": [1]}))
        first.function("f", lambda text: "first", ["VARCHAR"])
        first.function("g", lambda text: "first", ["VARCHAR"])
    with Engine("256MiB") as second:
        for left in ("(FROM a)", "(FROM b)", "c()", "(FROM e)", "g('')"):
            with pytest.raises(duckdb.CatalogException):
                one(second, left)
        second.function("f", lambda text: "second", ["VARCHAR"])
        assert (one(second, "getvariable('d')"), one(second, "f('')")) == (None, "second")
        assert one(second, "current_setting('memory_limit')") == "256.0 MiB"
        assert one(second, "current_setting('temp_directory')") == str(second.scratch / "spill")
    assert started == []
    with pytest.raises(duckdb.ConnectionException):
        one(first, "1")


def test_jobs_at_the_same_time_have_a_database_each(started):
    with Engine() as outer, Engine() as inner:
        outer.db.execute("CREATE TABLE a AS SELECT 1")
        inner.db.execute("CREATE TABLE a AS SELECT 2")
        assert (one(outer, "(FROM a)"), len(started)) == (1, 1)


@pytest.mark.parametrize("statement", ["SET GLOBAL preserve_insertion_order = false", "SELECT error('no')", SPILLING])
def test_a_database_is_not_used_again_after_a_changed_setting_an_error_or_a_spill(started, statement):
    with suppress(duckdb.InvalidInputException), Engine("32MB") as engine:
        engine.db.execute(statement)
    with Engine():
        assert len(started) == 1


def test_a_database_for_a_users_sql_is_always_new(started):
    for _ in range(2):
        with Engine(memory=None) as engine:
            engine.db.execute("ATTACH ':memory:' AS mine")
    assert len(started) == 2


def test_a_forked_process_starts_its_own():
    script = """
import os
from crawlhouse.lake.engine import Engine
def count():
    with Engine() as engine:
        print(engine.count("range(1_000_000)"), flush=True)
count()
if os.fork():
    os.wait()
count()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.stdout.split(), done.returncode) == (["1000000"] * 3, 0)
