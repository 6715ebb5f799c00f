"""Implements the console's `ports` inside Airflow's API server."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from airflow.configuration import conf
from airflow.models import DagModel, Pool
from fastapi import Request
from pydantic import SecretStr

from crawlhouse.config.definition import AirflowSettings, Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.console import audit_log
from crawlhouse.console.dag_state import read_dag
from crawlhouse.console.dispatcher import RunDispatcher, transaction, trigger, trigger_finish
from crawlhouse.console.pools import pool_faults
from crawlhouse.console.ports import AuditEvent, Dag, User
from crawlhouse.orchestration import connections
from crawlhouse.orchestration.names import crawl_dag_id, revisit_dag_id

if TYPE_CHECKING:
    from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod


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
    def __init__(self, deployment: Deployment) -> None:
        self._dispatcher = RunDispatcher(deployment)

    @property
    def secret(self) -> str:
        return conf.get_mandatory_value("api", "secret_key")

    async def user(self, request: Request) -> User:
        return _User(await get_user(request, None, await bearer_scheme(request)))

    def dag(self, crawl: str) -> Dag | None:
        with transaction() as session:
            return read_dag(session, crawl)

    def run(self, crawl: str, author: str) -> None:
        self._dispatcher.start(crawl, author)

    def waiting_start(self, crawl: str) -> str | None:
        return self._dispatcher.waiting_start(crawl)

    def cancel_start(self, crawl: str) -> None:
        self._dispatcher.cancel_start(crawl)

    def finish(self, crawl: str, author: str) -> bool:
        with transaction() as session:
            return trigger_finish(session, crawl, author)

    def revisit(self, crawl: str, author: str) -> None:
        with transaction() as session:
            trigger(session, revisit_dag_id(crawl), author, conf={"all": True})

    def pool_faults(self, settings: AirflowSettings) -> list[str]:
        return pool_faults(settings, {str(pool.pool): pool.slots for pool in Pool.get_pools()})

    def with_connections(self, deployment: Deployment, definition: Definition) -> Deployment:
        return connections.with_connections(deployment, definition)

    def channel_url(self, deployment: Deployment, name: str) -> SecretStr | None:
        return connections.channel_url(deployment, name)

    def record(self, crawl: str, author: str, action: str, detail: str) -> None:
        with transaction() as session:
            audit_log.record(session, crawl, author, action, detail)

    def history(self, crawl: str, most: int) -> list[AuditEvent]:
        with transaction() as session:
            return audit_log.history(session, crawl, most)
