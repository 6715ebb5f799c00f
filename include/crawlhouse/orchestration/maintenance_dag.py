"""The DAG that looks after every crawl in the lake, those with no definition included."""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, task

from crawlhouse.config.deployment import Deployment
from crawlhouse.orchestration import metrics
from crawlhouse.orchestration.crawl_dag import timetable
from crawlhouse.orchestration.failures import terminal_errors
from crawlhouse.orchestration.names import MAINTENANCE_DAG
from crawlhouse.orchestration.tasks import CrawlTasks


def maintenance_dag(deployment: Deployment, doc: str | None = None) -> DAG:
    @task(execution_timeout=timedelta(minutes=30))
    @terminal_errors()
    def list_crawls() -> list[str]:
        from crawlhouse.lake.lake import Lake

        return [crawl.name for crawl in Lake(deployment.lake).crawls()]

    @task(
        multiple_outputs=False,
        execution_timeout=timedelta(hours=23),
        map_index_template="{{ task.op_kwargs['crawl'] }}",
    )
    @terminal_errors()
    def maintain(crawl: str) -> dict[str, int]:
        from crawlhouse.lake.lake import Lake
        from crawlhouse.stages import maintain as stage

        CrawlTasks(crawl, deployment).alert()
        with metrics.timed(crawl, "maintain"):
            counts = stage.maintain_as_defined(deployment, Lake(deployment.lake).crawl(crawl))
        metrics.count(crawl, "maintain", counts)
        return counts

    with DAG(
        MAINTENANCE_DAG,
        description="Compacts, snapshots and clears up each crawl of the lake",
        doc_md=doc,
        tags={"crawlhouse"},
        schedule=timetable("@daily"),  # type: ignore[arg-type, unused-ignore]
        start_date=datetime(2020, 1, 1, tzinfo=UTC),
        catchup=False,
        max_active_runs=1,
        max_active_tasks=2,
        default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
        auto_register=False,
    ) as dag:
        maintain.expand(crawl=list_crawls())
    return dag
