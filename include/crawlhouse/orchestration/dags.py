"""All the DAGs of a deployment. A fault in one definition stays in that crawl's DAG."""

import textwrap

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException

from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import BrokenDefinition, list_definitions
from crawlhouse.orchestration.crawl_dag import crawl_dag
from crawlhouse.orchestration.names import crawl_dag_id
from crawlhouse.orchestration.revisit_dag import revisit_dag


def crawl_dags(deployment: Deployment, doc: str | None = None) -> dict[str, DAG]:
    """A crawl DAG and a revisit DAG for each definition, by id."""
    dags = []
    for found in list_definitions(deployment.crawls):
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
        @task(retries=0)
        def read_definition() -> None:
            raise AirflowFailException(message)

        read_definition()
    return dag
