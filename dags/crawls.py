"""
### One run is one batch

| Task | What it does |
|---|---|
| `plan` | Reads the seed table, opens a batch and gives each site to one shard. |
| `shard.fetch` | Fetches politely into WARC files, following links, until the slice's time is up. |
| `shard.extract` | Turns those files into documents. |
| `merge` | Finds the unseen URLs and the duplicates. |
| `check` | The quality gate. Nothing is published from a batch that fails it. |
| `publish` | Commits the batch. Its event on `crawlhouse://<crawl>/batches` lists the Parquet files. |
| `chain` | Starts the next run while work remains, unless the crawl asks for one slice a tick. |

**If every task was skipped**, nothing was due, someone else has a batch open, or the run is a backfill.
The log of `plan` says which.

**If a run failed**, nothing is lost. Clear the failed task, or leave it: the next run takes its batch over.

The trigger form's values hold for one run. Lasting changes belong in the crawl's definition.
"""

from crawlhouse.deployment import Deployment
from crawlhouse.orchestration.dags import crawl_dags

# Airflow finds a DAG among the globals of a file that has both those words in it.
globals().update(crawl_dags(Deployment.from_environment(), doc=__doc__))
