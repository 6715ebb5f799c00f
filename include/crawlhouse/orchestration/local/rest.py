"""A small client of Airflow's REST API."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import requests
from pydantic import BaseModel, Field

from crawlhouse.errors import CrawlhouseError

_TIMEOUT_SECONDS = 60
_TRIES = 3


class Run(BaseModel):
    dag_id: str
    run_id: str = Field(alias="dag_run_id")
    run_type: str
    state: str

    @property
    def is_over(self) -> bool:
        return self.state in ("success", "failed")

    @property
    def path(self) -> str:
        return f"/dags/{self.dag_id}/dagRuns/{quote(self.run_id)}"


class TaskInstance(BaseModel):
    task_id: str
    map_index: int
    state: str | None
    try_number: int


class RestApi:
    def __init__(self, address: str) -> None:
        self._address = address
        self._session = requests.Session()
        self._session.trust_env = False
        # The server drops a connection after an error, which would fail the next request on it.
        self._session.headers["Connection"] = "close"

    def is_scheduling(self) -> bool:
        try:
            return bool(self.call("GET", "/monitor/health")["scheduler"]["status"] == "healthy")
        except CrawlhouseError:
            return False

    def log_in(self, username: str, password: str) -> None:
        answer = self._send("POST", "/auth/token", json={"username": username, "password": password})
        self._session.headers["Authorization"] = f"Bearer {answer['access_token']}"

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Any endpoint under /api/v2, JSON in and out."""
        return self._send(method, f"/api/v2{path}", json=body, params=query)

    def items(self, path: str, key: str, **query: Any) -> list[Any]:
        """Every page of a collection."""
        found: list[Any] = []
        while True:
            page = self.call("GET", path, offset=len(found), limit=100, **query)
            found += page[key]
            if not page[key] or len(found) >= page["total_entries"]:
                return found

    def dag_ids(self) -> set[str]:
        return {dag["dag_id"] for dag in self.items("/dags", "dags")}

    def import_errors(self) -> list[str]:
        return [error["stack_trace"] for error in self.items("/importErrors", "import_errors")]

    def unpause(self, dag_id: str) -> None:
        self.call("PATCH", f"/dags/{dag_id}", {"is_paused": False})

    def trigger(self, dag_id: str, params: Mapping[str, Any] | None = None) -> Run:
        body = {"logical_date": None, "conf": params or {}}
        return Run.model_validate(self.call("POST", f"/dags/{dag_id}/dagRuns", body))

    def runs(self, dag_id: str) -> list[Run]:
        """Oldest first."""
        return [Run.model_validate(run) for run in self.items(f"/dags/{dag_id}/dagRuns", "dag_runs", order_by="id")]

    def tasks(self, run: Run) -> list[TaskInstance]:
        return [TaskInstance.model_validate(task) for task in self.items(f"{run.path}/taskInstances", "task_instances")]

    def ensure_pool(self, name: str, slots: int) -> None:
        if name not in {pool["name"] for pool in self.items("/pools", "pools")}:
            self.call("POST", "/pools", {"name": name, "slots": slots})

    def _send(self, method: str, path: str, **options: Any) -> Any:
        """A request that fails with a database error has been rolled back, and is sent again.

        Airflow writes its audit log on the server's event loop. If another request then holds SQLite's write lock, it
        cannot commit until that write has timed out, so a longer timeout would not help.
        """
        for _ in range(_TRIES):
            try:
                response = self._session.request(method, self._address + path, timeout=_TIMEOUT_SECONDS, **options)
            except requests.RequestException as error:
                raise CrawlhouseError(f"Airflow did not answer {method} {path}: {error}") from None
            if response.status_code != 500 or "Database error" not in response.text:
                break
        if not response.ok:
            raise CrawlhouseError(f"Airflow answered {method} {path} with {response.status_code}: {response.text}")
        return response.json() if response.content else None
