import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crawlhouse.config.deployment import Deployment
from crawlhouse.orchestration.local.home import Home, shipped

EXAMPLES = Path(__file__).parents[2] / "include" / "crawls"
SEEDS = "seeds: [https://example.org/]\n"
DEFINITIONS = {
    "plain.yaml": f"name: plain\n{SEEDS}",
    "once.yaml": f"name: once\n{SEEDS}schedule: '@once'",
    "tuned.yaml": f"name: tuned\n{SEEDS}schedule: 5 4 * * *\nbatch: {{one_per_tick: true}}\n"
    "airflow: {fetch_pool: network, extract_pool: cores, retries: 5}\nrevisit: {schedule: 7 3 * * *}",
    "misspelt.yaml": f"name: misspelt\n{SEEDS}politness: {{delay: 2}}",
    "not yaml (copy).yaml": "name: [",
}


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dagbag")
    crawls = shutil.copytree(EXAMPLES, folder / "crawls")
    for name, text in DEFINITIONS.items():
        (crawls / name).write_text(text)
    environment = Home(folder).environment(Deployment(lake=str(folder / "lake"), crawls=str(crawls)), port=0)
    script = Path(__file__).with_name("describe_dags.py")
    subprocess.run([sys.executable, script, shipped("dags"), folder / "bag.json"], env=environment, check=True)
    return json.loads((folder / "bag.json").read_text())


def test_every_definition_has_a_dag_and_nothing_fails_to_import(bag):
    assert bag["errors"] == {}
    sound = {"plain", "once", "tuned", *(path.stem for path in EXAMPLES.glob("*.yaml"))}
    assert sum(dag_id.startswith("crawl_") for dag_id in bag["dags"]) == len(sound) + 2
    assert {dag_id for dag_id in bag["dags"] if dag_id.startswith("revisit_")} == {f"revisit_{name}" for name in sound}
    assert {"crawlhouse_maintenance", "crawlhouse_finish"} <= set(bag["dags"])


def test_the_stages_follow_one_another_with_a_pair_for_each_shard(bag):
    tasks = bag["dags"]["crawl_plain"]["tasks"]
    assert {name: task["upstream"] for name, task in tasks.items()} == {
        "plan": [],
        "shard.fetch": ["plan"],
        "shard.extract": ["plan", "shard.fetch"],
        "merge": ["plan", "shard.extract"],
        "check": ["merge", "plan"],
        "publish": ["check", "merge", "plan"],
        "chain": ["publish"],
    }
    assert {name for name, task in tasks.items() if task["mapped"]} == {"shard.fetch", "shard.extract"}
    assert {name: task["outlets"] for name, task in tasks.items() if task["outlets"]} == {
        "publish": ["crawlhouse://plain/batches"],
        "chain": ["crawlhouse://plain/pending"],
    }


def test_a_crawl_runs_one_batch_at_a_time_and_never_catches_up(bag):
    dag = bag["dags"]["crawl_plain"]
    assert (dag["max_active_runs"], dag["catchup"]) == (1, False)
    assert dag["params"] == {"duration": None, "shards": None, "adopt": False}
    assert "One run is one batch" in dag["doc"]


@pytest.mark.parametrize(
    ("crawl", "schedule"), [("plain", "Asset or 0 * * * *"), ("once", "Asset or @once"), ("tuned", "5 4 * * *")]
)
def test_the_schedule_is_the_definitions(bag, crawl, schedule):
    assert bag["dags"][f"crawl_{crawl}"]["schedule"] == schedule


def test_one_slice_a_tick_does_not_chain(bag):
    assert "chain" not in bag["dags"]["crawl_tuned"]["tasks"]


def test_pools_and_retries_are_the_definitions(bag):
    tasks = bag["dags"]["crawl_tuned"]["tasks"]
    pools = {name: task["pool"] for name, task in tasks.items() if task["pool"] != "default_pool"}
    assert pools == {"shard.fetch": "network", "shard.extract": "cores"}
    assert {task["retries"] for task in tasks.values()} == {5}


def test_every_task_has_a_timeout_and_fetch_has_its_slice_besides(bag):
    assert all(task["timeout"] for dag in bag["dags"].values() for task in dag["tasks"].values())
    tasks = bag["dags"]["crawl_plain"]["tasks"]
    assert (tasks["merge"]["timeout"], tasks["shard.fetch"]["timeout"]) == (6 * 3600, 6 * 3600 + 2 * 600)


def test_the_revisit_dag_has_its_own_schedule_and_wakes_the_crawl(bag):
    dag = bag["dags"]["revisit_tuned"]
    assert (dag["schedule"], bag["dags"]["revisit_plain"]["schedule"]) == ("7 3 * * *", "0 * * * *")
    assert (dag["max_active_runs"], dag["catchup"], dag["params"]) == (1, False, {"all": False})
    assert {name: task["outlets"] for name, task in dag["tasks"].items()} == {"revisit": ["crawlhouse://tuned/pending"]}


def test_a_broken_definition_shows_its_message(bag):
    dag = bag["dags"]["crawl_misspelt"]
    assert list(dag["tasks"]) == ["read_definition"]
    assert "politness" in dag["doc"]


@pytest.mark.parametrize("example", sorted(path.stem for path in EXAMPLES.glob("*.yaml")))
def test_an_example_is_sound_and_has_no_clock_to_start_it(bag, example):
    assert bag["dags"][f"crawl_{example}"]["schedule"] == "Asset"
    assert bag["dags"][f"revisit_{example}"]["schedule"] == "None"


def test_parsing_imports_no_stage_and_no_heavy_library(bag):
    assert not {"crawlhouse.stages", "duckdb", "great_expectations", "trafilatura", "boto3"} & set(bag["modules"])


def test_the_pinned_celery_suits_airflows_executor(bag):
    assert bag["celery_error"] is None
