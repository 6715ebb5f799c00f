"""All the DAGs of a deployment. A fault in one definition stays in that crawl's DAG."""

import textwrap
from datetime import timedelta

from airflow.sdk import DAG, get_parsing_context, task
from airflow.sdk.exceptions import AirflowFailException

from crawlhouse.config.deployment import FINISH_DAG, Deployment
from crawlhouse.config.loading import BrokenDefinition
from crawlhouse.orchestration.crawl_dag import crawl_dag
from crawlhouse.orchestration.definitions import all_definitions, definition_for_task
from crawlhouse.orchestration.finish_dag import finish_dag
from crawlhouse.orchestration.names import BROKEN_TASK, crawl_dag_id, crawl_of
from crawlhouse.orchestration.revisit_dag import revisit_dag


def crawl_dags(deployment: Deployment, doc: str | None = None) -> dict[str, DAG]:
    """The finish DAG, and each definition's crawl and revisit DAG, by id. A task's process gets only its own."""
    context = get_parsing_context()
    if context.dag_id == FINISH_DAG:
        return {FINISH_DAG: finish_dag(deployment)}
    own = crawl_of(context.dag_id) if context.dag_id and context.task_id not in (None, BROKEN_TASK) else None
    dags = [] if own else [finish_dag(deployment)]
    for found in [definition_for_task(deployment.crawls, own)] if own else all_definitions(deployment.crawls):
        if isinstance(found, BrokenDefinition):
            dags.append(_broken_dag(found.name, found.message))
        else:
            dags += [crawl_dag(found, deployment, doc), revisit_dag(found, deployment)]
    return {dag.dag_id: dag for dag in dags}


def _broken_dag(crawl: str, message: str) -> DAG:
    """Replaces the crawl's DAG. It fails on a schedule, so that a running crawl does not stop unnoticed."""
    as_code = textwrap.indent("\n".join(message.splitlines()), "    ")
    with DAG(
        crawl_dag_id(crawl),
        description="This crawl's definition is broken",
        doc_md=f"### This crawl's definition is broken\n\n{as_code}\n\nMend it, and the crawl goes on where it was.",
        tags={"crawlhouse", "broken"},
        schedule="@hourly",
        catchup=False,
        max_active_runs=1,
        auto_register=False,
    ) as dag:
        # The message is no argument of the task, as Airflow would render that as a template.
        @task(task_id=BROKEN_TASK, retries=0, execution_timeout=timedelta(minutes=5))
        def read_definition() -> None:
            raise AirflowFailException(message)

        read_definition()
    return dag
