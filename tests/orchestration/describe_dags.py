"""Prints what a DagBag makes of a folder. A process of its own, since importing Airflow reconfigures logging."""

import json
import sys
from importlib import import_module
from pathlib import Path

from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.serialized_objects import DagSerialization


def describe(dag):
    timetable = DagSerialization.from_dict(DagSerialization.to_dict(dag)).timetable
    return {
        "schedule": timetable.summary,
        "doc": dag.doc_md,
        "max_active_runs": dag.max_active_runs,
        "catchup": dag.catchup,
        "params": dag.params.dump(),
        "tasks": {
            task.task_id: {
                "upstream": sorted(task.upstream_task_ids),
                "mapped": task.get_closest_mapped_task_group() is not None,
                "pool": task.pool,
                "retries": task.retries,
                "timeout": task.execution_timeout and task.execution_timeout.total_seconds(),
                "outlets": [getattr(asset, "uri", asset.name) for asset in task.outlets],
            }
            for task in dag.tasks
        },
    }


folder, output = sys.argv[1:]
bag = DagBag(folder)
dags = {dag_id: describe(dag) for dag_id, dag in bag.dags.items()}
found = {"errors": bag.import_errors, "dags": dags, "modules": list(sys.modules)}
try:
    import_module("airflow.providers.celery.executors.celery_executor")
    found["celery_error"] = None
except ImportError as error:
    found["celery_error"] = str(error)
Path(output).write_text(json.dumps(found))
