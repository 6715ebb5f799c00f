"""Follows a crawl through a local Airflow, from a trigger to the end of the runs that it chains."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from crawlhouse.errors import CrawlhouseError
from crawlhouse.orchestration.local.launcher import LocalAirflow
from crawlhouse.orchestration.local.rest import Run, TaskInstance
from crawlhouse.orchestration.names import CHAIN_TASK, crawl_dag_id


def crawl_to_the_end(airflow: LocalAirflow, crawl: str, params: Mapping[str, Any] | None = None) -> Iterator[Run]:
    """Triggers the crawl and gives each run as it succeeds. A failed run raises, with its tasks' errors."""
    api, dag_id = airflow.api, crawl_dag_id(crawl)
    if dag_id not in api.dag_ids():
        raise CrawlhouseError("\n".join([f"Airflow has no DAG {dag_id}.", *api.import_errors()]))
    first = api.trigger(dag_id, params)
    api.unpause(dag_id)
    position = [run.run_id for run in api.runs(dag_id)].index(first.run_id)
    while True:
        run = airflow.wait_for(f"a run of {dag_id}", partial(_if_over, airflow, dag_id, position), timeout=900)
        tasks = api.tasks(run)
        if run.state == "failed":
            reasons = [_failure(airflow, run, task) for task in tasks if task.state == "failed"]
            raise CrawlhouseError("\n".join([f"The run {run.run_id} of {dag_id} failed.", *reasons]))
        yield run
        if not any(task.task_id == CHAIN_TASK and task.state == "success" for task in tasks):
            return
        position += 1


def _if_over(airflow: LocalAirflow, dag_id: str, position: int) -> Run | None:
    runs = airflow.api.runs(dag_id)
    return runs[position] if position < len(runs) and runs[position].is_over else None


def _failure(airflow: LocalAirflow, run: Run, task: TaskInstance) -> str:
    log = airflow.home.task_log(run.dag_id, run.run_id, task.task_id, task.map_index, task.try_number)
    if not log.exists():
        return f"{task.task_id} did not start. See {airflow.home.log('scheduler')}"
    entries = [json.loads(line) for line in log.read_bytes().splitlines() if b'"error_detail"' in line]
    errors = [entry["error_detail"][0]["exc_value"] for entry in entries if entry.get("error_detail")]
    return f"{task.task_id}: {errors[-1] if errors else 'ended without an error message'}\nIts log is {log}"
