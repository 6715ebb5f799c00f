"""The console's events in Airflow's audit log, which are those of the crawl's DAG."""

from __future__ import annotations

import json

from airflow.models import Log
from sqlalchemy import select
from sqlalchemy.orm import Session

from crawlhouse.console.ports import AuditEvent
from crawlhouse.orchestration.names import crawl_dag_id

_EVENT = "crawlhouse."


def record(session: Session, crawl: str, author: str, action: str, detail: str) -> None:
    extra = json.dumps({"detail": detail})
    session.add(Log(event=(_EVENT + action)[:60], owner=author, dag_id=crawl_dag_id(crawl), extra=extra))


def history(session: Session, crawl: str, most: int) -> list[AuditEvent]:
    ours = select(Log).where(Log.dag_id == crawl_dag_id(crawl), Log.event.startswith(_EVENT))
    return [
        AuditEvent(row.dttm, row.owner or "", row.event.removeprefix(_EVENT), json.loads(row.extra or "")["detail"])
        for row in session.scalars(ours.order_by(Log.id.desc()).limit(most))
        if row.dttm
    ]
