"""Implements the console's `ports` inside Airflow's API server."""

from __future__ import annotations

import json
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from airflow.api.common.trigger_dag import trigger_dag
from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from airflow.configuration import conf
from airflow.models import DagModel, DagRun, Log, Pool
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from fastapi import Request
from pydantic import SecretStr
from sqlalchemy import select, update

from crawlhouse.config.definition import AirflowSettings, Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.console.pools import pool_faults
from crawlhouse.console.ports import AuditEvent, Dag, User
from crawlhouse.orchestration import connections
from crawlhouse.orchestration.names import crawl_dag_id, revisit_dag_id

if TYPE_CHECKING:
    from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod

_EVENT = "crawlhouse."
_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class _User:
    identity: Any

    @property
    def name(self) -> str:
        return str(self.identity.get_name())

    def may_read(self, crawl: str) -> bool:
        return self._may("GET", crawl)

    def may_change(self, crawl: str) -> bool:
        return self._may("PUT", crawl)

    def may_trigger(self, crawl: str) -> bool:
        return self._may("POST", crawl, DagAccessEntity.RUN)

    def may_create(self) -> bool:
        return get_auth_manager().is_authorized_dag(method="PUT", user=self.identity)

    def _may(self, method: ResourceMethod, crawl: str, entity: DagAccessEntity | None = None) -> bool:
        details = DagDetails(id=crawl_dag_id(crawl), team_name=DagModel.get_team_name(crawl_dag_id(crawl)))
        return get_auth_manager().is_authorized_dag(
            method=method, access_entity=entity, details=details, user=self.identity
        )


class ThisAirflow:
    @property
    def secret(self) -> str:
        return conf.get_mandatory_value("api", "secret_key")

    async def user(self, request: Request) -> User:
        return _User(await get_user(request, None, await bearer_scheme(request)))

    def dag(self, crawl: str) -> Dag | None:
        dag_id = crawl_dag_id(crawl)
        paused = select(DagModel.is_paused).where(DagModel.dag_id == dag_id, ~DagModel.is_stale)
        last_run = select(DagRun.state).where(DagRun.dag_id == dag_id).order_by(DagRun.id.desc()).limit(1)
        with create_session() as session:
            is_paused = session.scalar(paused)
            return None if is_paused is None else Dag(is_paused, session.scalar(last_run))

    def run(self, crawl: str, author: str) -> None:
        if self.dag(crawl):
            self._trigger(crawl, author)
        else:
            threading.Thread(target=self._run_once_read, args=(crawl, author), daemon=True).start()

    def pool_faults(self, settings: AirflowSettings) -> list[str]:
        return pool_faults(settings, {pool.pool: pool.slots for pool in Pool.get_pools()})

    def with_connections(self, deployment: Deployment, definition: Definition) -> Deployment:
        return connections.with_connections(deployment, definition)

    def channel_url(self, deployment: Deployment, name: str) -> SecretStr | None:
        return connections.channel_url(deployment, name)

    def record(self, crawl: str, author: str, action: str, detail: str) -> None:
        extra = json.dumps({"detail": detail})
        with create_session() as session:
            session.add(Log(event=(_EVENT + action)[:60], owner=author, dag_id=crawl_dag_id(crawl), extra=extra))

    def history(self, crawl: str, most: int) -> list[AuditEvent]:
        ours = select(Log).where(Log.dag_id == crawl_dag_id(crawl), Log.event.startswith(_EVENT))
        with create_session() as session:
            return [
                AuditEvent(
                    row.dttm, row.owner or "", row.event.removeprefix(_EVENT), json.loads(row.extra or "")["detail"]
                )
                for row in session.scalars(ours.order_by(Log.id.desc()).limit(most))
                if row.dttm
            ]

    def _run_once_read(self, crawl: str, author: str) -> None:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(1)
            if self.dag(crawl):
                self._trigger(crawl, author)
                return
        self.record(crawl, author, "start failed", "Airflow has not read the definition. See its import errors.")

    def _trigger(self, crawl: str, author: str) -> None:
        both = [crawl_dag_id(crawl), revisit_dag_id(crawl)]
        with create_session() as session:
            session.execute(update(DagModel).where(DagModel.dag_id.in_(both)).values(is_paused=False))
        trigger_dag(crawl_dag_id(crawl), triggered_by=DagRunTriggeredByType.UI, triggering_user_name=author)
