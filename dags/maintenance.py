"""
### One task for each crawl in the lake

`maintain` finishes an interrupted purge, compacts the crawl's state, gathers small parts into snapshots, applies
`retention.raw_bodies`, and deletes files that nothing needs.

Readers and a running batch are not disturbed. **If a run failed**, nothing is lost: the next one does its work.
"""

from crawlhouse.deployment import Deployment
from crawlhouse.orchestration.maintenance_dag import maintenance_dag

# Airflow finds a DAG among the globals of a file that has both those words in it.
dag = maintenance_dag(Deployment.from_environment(), doc=__doc__)
