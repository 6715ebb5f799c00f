"""Airflow never runs a task whose pool is missing or has no slots, and says so only in the scheduler's log."""

from __future__ import annotations

from collections.abc import Mapping

from crawlhouse.config.definition import AirflowSettings


def pool_fault(name: str, slots: Mapping[str, int]) -> str | None:
    if name not in slots:
        return f"Airflow has no pool called {name}. An administrator can add it under Admin, Pools."
    if slots[name] == 0:
        return f"The pool {name} has no slots. An administrator can add some under Admin, Pools."
    return None


def pool_faults(settings: AirflowSettings, slots: Mapping[str, int]) -> list[str]:
    named = {"fetch_pool": settings.fetch_pool, "extract_pool": settings.extract_pool}
    return [f"airflow.{key}: {fault}" for key, name in named.items() if name and (fault := pool_fault(name, slots))]
