"""A crawl's two assets. Their events have no partition key: one that did would not wake `schedule=[asset]`."""

from airflow.sdk import Asset

from crawlhouse.orchestration.names import batches_uri, pending_uri


def batches_asset(crawl: str) -> Asset:
    """Has one event for each published batch, with `crawl`, `batch`, `paths` and `rows` in its `extra`."""
    return Asset(name=f"{crawl}.batches", uri=batches_uri(crawl), group="crawlhouse")


def pending_asset(crawl: str) -> Asset:
    """An event says that the crawl has work, and starts its DAG. Events that pile up start one run between them."""
    return Asset(name=f"{crawl}.pending", uri=pending_uri(crawl), group="crawlhouse")
