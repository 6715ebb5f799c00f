"""What the console needs from Airflow. `in_airflow` provides it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from fastapi import Request
from pydantic import SecretStr

from crawlhouse.config.definition import AirflowSettings, Definition
from crawlhouse.config.deployment import Deployment

ACTIVE = ("queued", "running")  # the states of a run that is not over


class User(Protocol):
    """A crawl's rights are those on its DAG."""

    @property
    def name(self) -> str: ...

    def may_read(self, crawl: str) -> bool: ...

    def may_change(self, crawl: str) -> bool: ...

    def may_trigger(self, crawl: str) -> bool: ...

    def may_create(self) -> bool:
        """Whether the user may change every DAG."""


@dataclass(frozen=True)
class Dag:
    is_paused: bool
    last_run: str | None  # its state, or "quarantined". The crawl's runs of the finish DAG count too.
    are_revisits_paused: bool = False
    is_finishing: bool = False  # a run of the finish DAG is active
    failure: str | None = None  # why that run failed, or why one of its tasks will be tried again
    stall: str | None = None  # why that run is active, but cannot go on
    unread: str | None = None  # why Airflow no longer has the DAG, and keeps only its runs
    revisit_failure: str | None = None  # why the last run of the revisit DAG failed


@dataclass(frozen=True)
class AuditEvent:
    at: datetime
    author: str
    action: str
    detail: str


class Airflow(Protocol):
    @property
    def secret(self) -> str:
        """Shared by all API servers."""

    async def user(self, request: Request) -> User:
        """Raises HTTPException unless the request is logged in."""

    def dag(self, crawl: str) -> Dag | None:
        """None until Airflow has read the definition for the first time."""

    def run(self, crawl: str, author: str) -> None:
        """Unpause the crawl's DAGs and trigger a run, now or as soon as Airflow has read the saved definition."""

    def waiting_start(self, crawl: str) -> str | None:
        """Why such a run has not been triggered yet. None if none waits."""

    def cancel_start(self, crawl: str) -> None: ...

    def finish(self, crawl: str, author: str) -> bool:
        """Trigger a run that does the crawl's work in `operations.finish`. False if Airflow has no DAG for that."""

    def revisit(self, crawl: str, author: str) -> None:
        """Trigger a run of the revisit DAG that queues every live page."""

    def pool_faults(self, settings: AirflowSettings) -> list[str]:
        """Why tasks with these settings would never run."""

    def with_connections(self, deployment: Deployment, definition: Definition) -> Deployment:
        """The deployment, with the definition's secrets and the proxy that Airflow's Connections hold."""

    def channel_url(self, deployment: Deployment, name: str) -> SecretStr | None:
        """The deployment's own, or else a Connection's."""

    def record(self, crawl: str, author: str, action: str, detail: str) -> None: ...

    def history(self, crawl: str, most: int) -> list[AuditEvent]:
        """What was recorded, newest first."""
