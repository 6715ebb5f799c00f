"""What a crawl's DAG, tasks and assets are called. Needs no Airflow, so that its clients can use it too."""

BROKEN_TASK = "read_definition"
CHAIN_TASK = "chain"
FAILURE_KEY = "failure"  # of the XCom in which a task leaves the reason why it failed
QUARANTINED = "quarantined"  # such a reason. The crawl's log has the rest, until somebody decides.
MAINTENANCE_DAG = "crawlhouse_maintenance"


def crawl_dag_id(crawl: str) -> str:
    return f"crawl_{crawl}"


def revisit_dag_id(crawl: str) -> str:
    return f"revisit_{crawl}"


def crawl_of(dag_id: str) -> str | None:
    """The crawl that a crawl DAG or a revisit DAG belongs to."""
    crawl = dag_id.partition("_")[2]
    return crawl if dag_id in (crawl_dag_id(crawl), revisit_dag_id(crawl)) else None


def batches_uri(crawl: str) -> str:
    return f"crawlhouse://{crawl}/batches"


def pending_uri(crawl: str) -> str:
    return f"crawlhouse://{crawl}/pending"
