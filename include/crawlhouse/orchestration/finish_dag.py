"""The DAG that does a crawl's work which needs no request to a site, whether or not the crawl's own DAGs are paused."""

from datetime import timedelta

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, AssetAlias, Param, get_current_context, task

from crawlhouse.config.deployment import FINISH_DAG, Deployment
from crawlhouse.orchestration.assets import batches_asset
from crawlhouse.orchestration.failures import terminal_errors
from crawlhouse.orchestration.tasks import CrawlTasks

_DOC = """\
### Finishes what was asked for in the console, and fetches nothing

One run publishes one batch of one crawl: a batch that was retried or accepted, a stopped batch whose own run could not
go on, or a re-extraction. It leaves the crawl's DAGs as they are, and emits the usual event on the crawl's batches.

It has no schedule. While it is paused, that work waits.
"""


def finish_dag(deployment: Deployment) -> DAG:
    batches = AssetAlias("crawlhouse.finished_batches", group="crawlhouse")

    @task.short_circuit(outlets=[batches], retries=2, retry_delay=timedelta(seconds=15))
    @terminal_errors()
    def finish() -> bool:
        """Says whether more waits. That needs another run, as a task emits its events only if it succeeds."""
        context = get_current_context()
        stages = CrawlTasks(crawl := context["params"]["crawl"], deployment)
        if published := stages.finish():
            context["outlet_events"][batches].add(batches_asset(crawl), extra=published)
        return published is not None and stages.has_more_to_finish()

    with DAG(
        FINISH_DAG,
        description="Re-extracts pages, and publishes retried, accepted or stopped batches",
        doc_md=_DOC,
        tags={"crawlhouse"},
        schedule=None,
        is_paused_upon_creation=False,
        params={"crawl": Param("", type="string", title="Crawl", description="The crawl's name.")},
        default_args={"execution_timeout": timedelta(hours=23)},
        auto_register=False,
    ) as dag:
        finish() >> TriggerDagRunOperator(
            task_id="again",
            trigger_dag_id=FINISH_DAG,
            conf={"crawl": "{{ params.crawl }}"},
            logical_date=None,
        )
    return dag
