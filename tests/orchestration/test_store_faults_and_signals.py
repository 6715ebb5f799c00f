import json
import signal
import subprocess
import sys
import threading
import time

import pytest

from crawlhouse.config import loading
from crawlhouse.errors import StoreError, UserError
from crawlhouse.lake.head import Owner
from crawlhouse.orchestration import definitions
from crawlhouse.orchestration.definitions import all_definitions, definition_for_task, own_definition
from crawlhouse.orchestration.local.home import Home
from harness import Rig
from loopback import branching

FETCH_TASK = """
import json, sys
from airflow.sdk.execution_time.timeout import timeout
from crawlhouse.config.deployment import Deployment
from crawlhouse.orchestration import tasks
from crawlhouse.orchestration.dags import crawl_dags

tasks.with_connections = lambda deployment, _: deployment  # which needs Airflow's supervisor
dags = crawl_dags(Deployment.from_environment())
assert set(dags) == {"crawl_test", "revisit_test"}
with timeout(300):
    dags["crawl_test"].get_task("shard.fetch").python_callable(json.loads(sys.argv[1]), 0)
    assert tasks.signal.getitimer(tasks.signal.ITIMER_REAL)[0] > 6 * 3600
"""


@pytest.fixture
def crawls(tmp_path):
    for file, name in {"a.yaml": "a", "b.yaml": "b", "other name.yaml": "c"}.items():
        (tmp_path / file).write_text(f"name: {name}\nseeds: [https://example.org/]\nairflow: {{retries: 7}}")
    (tmp_path / "broken.yaml").write_text("name: [")
    return str(tmp_path)


def down(*_):
    raise StoreError("The store is down.")


@pytest.mark.parametrize("call", ["list_files", "read_bytes"])
def test_a_store_fault_leaves_the_definitions_as_they_were_but_no_batch_is_planned_by_them(crawls, monkeypatch, call):
    before = all_definitions(crawls)
    monkeypatch.setattr(loading, call, down)
    assert all_definitions(crawls) == before
    assert definition_for_task(crawls, "c").name == "c"
    with pytest.raises(StoreError):
        own_definition(crawls, "c")


def test_a_store_that_hangs_is_not_waited_for(crawls, monkeypatch):
    before, over = all_definitions(crawls), threading.Event()
    monkeypatch.setattr(definitions, "READ_TIMEOUT", 0)
    monkeypatch.setattr(loading, "list_files", lambda _: over.wait() and [])
    assert all_definitions(crawls) == before
    over.set()


def test_a_deleted_definition_is_not_remembered(crawls, tmp_path, monkeypatch):
    all_definitions(crawls)
    (tmp_path / "a.yaml").unlink()
    all_definitions(crawls)
    with pytest.raises(UserError, match="no usable definition"):
        own_definition(crawls, "a")
    monkeypatch.setattr(loading, "list_files", down)
    assert [each.name for each in all_definitions(crawls)] == ["b", "broken", "c"]


def test_a_task_reads_only_its_own_definition(crawls, monkeypatch):
    read, real = [], loading.read_bytes
    monkeypatch.setattr(loading, "read_bytes", lambda location, limit: read.append(location) or real(location, limit))
    assert definition_for_task(crawls, "b").airflow.retries == 7
    assert read == [f"{crawls}/b.yaml"]
    all_definitions(crawls)
    read.clear()
    assert definition_for_task(crawls, "c").airflow.retries == 7
    assert read == [f"{crawls}/other name.yaml"]


def test_a_fetch_task_keeps_what_it_has_at_sigterm(serve, crawls, tmp_path):
    site = serve(branching("a", 500), latency=0.1)
    rig = Rig(tmp_path / "lake", [site.url()])
    rig.save(crawls)
    ticket = rig.plan(Owner.airflow("crawl_test", "run"))
    environment = Home(tmp_path).environment(rig.deployment.model_copy(update={"crawls": crawls}), port=0)
    environment |= {"_AIRFLOW_PARSING_CONTEXT_DAG_ID": "crawl_test", "_AIRFLOW_PARSING_CONTEXT_TASK_ID": "shard.fetch"}
    with subprocess.Popen([sys.executable, "-c", FETCH_TASK, json.dumps(ticket.model_dump())], env=environment) as task:
        while len(site.pages_asked()) < 3 and task.poll() is None:
            time.sleep(0.05)
        task.send_signal(signal.SIGTERM)
    assert task.returncode == 0
    rig.finish(ticket)
    assert 3 <= len(rig.texts()) == len(site.pages_asked()) < 500
