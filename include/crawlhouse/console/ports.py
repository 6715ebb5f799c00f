"""What the console needs from Airflow. `in_airflow` provides it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from fastapi import Request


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
    last_run: str | None  # its state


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
        """None until Airflow has read the definition."""

    def run(self, crawl: str, author: str) -> None:
        """Unpause the crawl's DAGs and trigger a run, now or as soon as Airflow has read the definition."""

    def record(self, crawl: str, author: str, action: str, detail: str) -> None: ...

    def history(self, crawl: str, most: int) -> list[AuditEvent]:
        """What was recorded, newest first."""
