"""The DAG that queues a crawl's due pages, and starts the crawl's DAG to fetch them."""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.orchestration import metrics
from crawlhouse.orchestration.assets import pending_asset
from crawlhouse.orchestration.crawl_dag import timetable
from crawlhouse.orchestration.definitions import own_definition
from crawlhouse.orchestration.failures import terminal_errors
from crawlhouse.orchestration.names import revisit_dag_id

_DOC = """\
### Queues the pages that are due

It fetches nothing. If any URL waits for a revisit, its event on `crawlhouse://<crawl>/pending` starts the crawl's DAG.

**If the task was skipped**, nothing waits, the crawl is paused or has never run, or the run is a backfill.
Its log says which.
"""


def revisit_dag(definition: Definition, deployment: Deployment) -> DAG:
    @task(
        outlets=[pending_asset(definition.name)], execution_timeout=timedelta(seconds=definition.airflow.task_timeout)
    )
    @terminal_errors()
    def revisit() -> int:
        """Says how many URLs wait. With none it is skipped, as any task that succeeds emits its event."""
        context = get_current_context()
        if context["dag_run"].run_type == "backfill":
            raise AirflowSkipException("A backfill queues nothing: the web of a past date cannot be crawled.")

        from crawlhouse.lake.lake import Lake
        from crawlhouse.stages import revisit as stage

        lake = Lake(deployment.lake)
        if not lake.exists() or not (head := lake.crawl(definition.name).log.read()).last_batch:
            raise AirflowSkipException("The crawl has never run.")
        if head.paused:
            raise AirflowSkipException("The crawl is paused.")
        with metrics.timed(definition.name, "revisit"):
            current = own_definition(deployment.crawls, definition.name)
            waiting = stage.revisit(lake, current, everything=context["params"]["all"])
        if not waiting:
            raise AirflowSkipException("No page is due.")
        return waiting

    everything = Param(
        False,
        type="boolean",
        title="Every page",
        description="Queue every live page, due or not, and read robots.txt again.",
    )
    with DAG(
        revisit_dag_id(definition.name),
        description=f"Queues the pages of {definition.name} that are due for a revisit",
        doc_md=_DOC,
        tags={"crawlhouse"},
        schedule=timetable(definition.revisit.schedule),  # type: ignore[arg-type, unused-ignore]
        start_date=datetime(2020, 1, 1, tzinfo=UTC),
        catchup=False,
        max_active_runs=1,
        params={"all": everything},
        default_args={"retries": definition.airflow.retries, "retry_delay": timedelta(minutes=1)},
        auto_register=False,
    ) as dag:
        revisit()
    return dag
