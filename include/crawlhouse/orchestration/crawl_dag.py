"""The DAG whose run is one batch of a crawl."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import DAG, AssetOrTimeSchedule, CronTriggerTimetable, TriggerRule, task, task_group
from airflow.sdk.bases.timetable import BaseTimetable
from airflow.sdk.definitions.timetables.simple import OnceTimetable

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.orchestration.assets import batches_asset, pending_asset
from crawlhouse.orchestration.definitions import DIGEST_KEY, dag_digest
from crawlhouse.orchestration.names import CHAIN_TASK, crawl_dag_id
from crawlhouse.orchestration.params import crawl_params
from crawlhouse.orchestration.tasks import TICKET_KEY, CrawlTasks, fetch_timeout


def crawl_dag(definition: Definition, deployment: Deployment, doc: str | None) -> DAG:
    stages, settings = CrawlTasks(definition.name, deployment), definition.airflow
    with DAG(
        crawl_dag_id(definition.name),
        description=f"Crawls {definition.name}, one batch a run",
        doc_md=doc,
        tags={"crawlhouse"},
        schedule=_schedule(definition),
        start_date=datetime(2020, 1, 1, tzinfo=UTC),  # `@once` needs one
        catchup=False,
        max_active_runs=1,
        # Shards that wait for a slot would stretch the slice. Pools are the way to limit them.
        max_active_tasks=1024,
        params=crawl_params(),
        default_args={
            DIGEST_KEY: dag_digest(definition),
            "retries": settings.retries,
            "execution_timeout": timedelta(seconds=settings.task_timeout),
            "retry_delay": timedelta(seconds=15),
            "retry_exponential_backoff": 2.0,
            "max_retry_delay": timedelta(minutes=10),
        },
        auto_register=False,
    ) as dag:
        shards = _task(stages.plan)()
        ticket = shards[TICKET_KEY]

        @task_group(group_id="shard")
        def pair(shard: int) -> None:
            """One shard, whose extraction need not wait for the other shards' fetching."""
            fetched = _task(stages.fetch, pool=settings.fetch_pool, execution_timeout=fetch_timeout(definition))(
                ticket, shard
            )
            fetched >> _task(stages.extract, pool=settings.extract_pool)(ticket, shard)

        # This rule runs a batch that has no shards, and still skips a run whose plan was skipped.
        merged = _task(stages.merge, trigger_rule=TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS)(ticket)
        published = _task(stages.publish, outlets=[batches_asset(definition.name)])(ticket, merged)
        pair.expand(shard=shards) >> merged >> _task(stages.check)(ticket) >> published
        if not definition.batch.one_per_tick:
            published >> _task(stages.chain, task_id=CHAIN_TASK, outlets=[pending_asset(definition.name)])()
    return dag


def _task(work: Callable[..., object], **options: Any) -> Any:
    """A task whose counts are one XCom, where Airflow would make one of each key."""
    return task(multiple_outputs=False, **options)(work)


def _schedule(definition: Definition) -> Any:
    ticks = timetable(definition.schedule)
    if definition.batch.one_per_tick:
        return ticks
    pending = [pending_asset(definition.name)]
    return AssetOrTimeSchedule(timetable=ticks, assets=pending) if ticks else pending


def timetable(schedule: str | None) -> BaseTimetable | None:
    if schedule is None:
        return None
    return OnceTimetable() if schedule == "@once" else CronTriggerTimetable(schedule, timezone="UTC")
