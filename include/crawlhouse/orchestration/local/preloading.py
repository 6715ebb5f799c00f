"""Runs an Airflow command after importing what the processes that it forks would each import.

The DAG processor forks for every reading of a DAG file, and the scheduler's workers fork for every task. Imports are
most of what those cost. Only imports may happen here, as a connection or a thread pool does not survive a fork.
"""

import gc
import importlib
import multiprocessing
import sys

_DAGS = ("dags", "maintenance_dag")
_STAGES = ("plan", "fetch", "extract", "merge", "check.gate", "publish", "alert", "revisit")
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000  # Airflow's start makes millions of objects, and next to no garbage


def _import_for(command: str) -> None:
    if command in ("dag-processor", "scheduler"):
        for name in _DAGS:
            importlib.import_module(f"crawlhouse.orchestration.{name}")
    if command == "scheduler":
        from crawlhouse.stages.check.validation import preload

        for name in _STAGES:
            importlib.import_module(f"crawlhouse.stages.{name}")
        preload()
    gc.freeze()  # or a forked process would copy all these objects when it looks for garbage


if __name__ == "__main__":
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    from airflow.__main__ import main

    if multiprocessing.get_all_start_methods()[0] == "fork":  # the default, except on macOS and from Python 3.14
        _import_for(sys.argv[1])
    main()
