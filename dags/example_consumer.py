"""
### An incremental reader

Runs whenever the example crawl `python-tutorial` publishes a batch, and prints what has changed. Copy it, and put your
own work, such as updating a search index, in place of the `print`.

All that it keeps is the number of the last batch that it has read, in the asset's state store. The events only wake
it, so it misses nothing while it is paused. If it fails within a batch, it reads that batch again.
"""

import os
from datetime import timedelta
from typing import Any

from airflow.sdk import dag, task

import crawlhouse
from crawlhouse.orchestration.assets import batches_asset

CRAWL = "python-tutorial"
LAST_BATCH = "example_consumer.last_batch"  # each reader of an asset needs a key of its own
batches = batches_asset(CRAWL)


@dag(schedule=[batches], max_active_runs=1, doc_md=__doc__, tags=["example"])
def example_consumer() -> None:
    @task(inlets=[batches], execution_timeout=timedelta(hours=1))
    def read_new_batches(asset_state_store: Any = None) -> None:
        lake, kept = os.environ["CRAWLHOUSE_LAKE"], asset_state_store[batches]
        for batch in crawlhouse.read_changes(lake, CRAWL, after=kept.get(LAST_BATCH, 0)):
            for event in batch.changes():
                print(batch.number, event.change, event.url, event.document and repr(event.document.title))
            kept.set(LAST_BATCH, batch.number)

    read_new_batches()


example_consumer()
