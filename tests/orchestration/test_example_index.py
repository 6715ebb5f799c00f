"""dags/example_index.py, in the real Airflow and under a kill."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

from crawlhouse.orchestration.local.home import shipped
from crawlhouse.orchestration.local.runs import crawl_to_the_end
from harness import Rig
from loopback import Response, article, branching, paragraphs

CRAWL = "python-tutorial"
RUN_WITH_A_MODEL = """
import os, runpy, sys
(task,) = runpy.run_path(sys.argv[1])["example_index"]().tasks
calls = iter(range(int(sys.argv[2])))
def embed(texts):
    if next(calls, None) is None:
        os.kill(os.getpid(), 9)
    print("embedded", len(texts), flush=True)
    return [text.encode() for text in texts]
task.python_callable.__globals__["embed"] = embed
task.python_callable()
"""


def ask(home, query):
    with closing(sqlite3.connect(home / f"{CRAWL}.index.db")) as db:
        db.execute("INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")  # raises if it is out of step
        return sorted(db.execute(query))


def indexed(home):
    return ask(home, "SELECT url, position, chunk_id FROM chunks")


def in_the_corpus(rig):
    query = "SELECT url, c.position, c.chunk_id FROM (SELECT url, unnest(chunks) AS c FROM corpus WHERE crawl = ?)"
    return sorted(rig.sql(query, CRAWL))


def test_a_published_batch_wakes_the_index(airflow, airflow_deployment, airflow_sites):
    site = airflow_sites[CRAWL]
    airflow.api.unpause("example_index")
    list(crawl_to_the_end(airflow, CRAWL))
    [run] = airflow.wait_for("the index", lambda: [run for run in airflow.api.runs("example_index") if run.is_over])
    assert (run.run_type, run.state) == ("asset_triggered", "success")
    assert indexed(airflow.home.path) == in_the_corpus(Rig(airflow_deployment.lake, [site.url()], CRAWL))
    query = "SELECT url FROM words JOIN chunks ON id = words.rowid WHERE words MATCH 'tutorial1'"
    assert ask(airflow.home.path, query) == [(site.url("/p1"),)]


def test_the_index_outlasts_a_kill_and_embeds_each_chunk_once(serve, tmp_path, monkeypatch):
    def update(calls=100, status=0):
        words = [sys.executable, "-c", RUN_WITH_A_MODEL, shipped("dags") / "example_index.py", str(calls)]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return sum(int(line.split()[1]) for line in done.stdout.splitlines() if line.startswith("embedded"))

    site = serve(branching("page", 4) | {"/p3": article("page2")})
    rig = Rig(tmp_path / "lake", [site.url()], CRAWL, extract__chunks={"size": 500}).run()
    monkeypatch.setenv("CRAWLHOUSE_LAKE", rig.lake.location)
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    assert update(calls=1, status=-signal.SIGKILL) + update() == len(before := in_the_corpus(rig))
    assert indexed(tmp_path) == before
    assert site.url("/p3") not in {url for url, *_ in before}  # a duplicate

    site.routes["/p1"] = article(
        "page1", text=[*paragraphs("news", 1), *paragraphs("page1")[:1], *paragraphs("page1")[2:]]
    )
    site.routes["/p2"] = Response("", 410)
    after = in_the_corpus(rig.revisit_all())
    assert update() == len({row[2] for row in after} - {row[2] for row in before}) < len(after) / 2
    assert indexed(tmp_path) == after
    assert {url for url, *_ in after} == {site.url(), site.url("/p1"), site.url("/p3")}
    assert ask(tmp_path, "SELECT DISTINCT CAST(vector AS TEXT) = text FROM chunks") == [(1,)]
