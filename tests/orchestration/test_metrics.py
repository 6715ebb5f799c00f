"""What a run through the scheduler does not show. See test_scheduler.py for the rest."""

import os
import subprocess
import sys

import pytest

from crawlhouse.errors import Quarantined
from crawlhouse.lake.head import Owner
from harness import Rig
from loopback import article
from statsd_listener import StatsdListener

# Importing Airflow changes a process's logging for good, so this runs in one of its own.
SCRIPT = """
import json, sys
from airflow.sdk.observability import stats
from airflow.sdk.observability.metrics.stats_utils import get_stats_factory
from crawlhouse.config.deployment import Deployment
from crawlhouse.orchestration.tasks import CrawlTasks

stats.initialize(factory=get_stats_factory(), export_legacy_names=False)
tasks = CrawlTasks("a.b", Deployment.from_environment())
tasks.check(json.loads(sys.argv[1]))
"""
DATED = {"table": "documents", "type": "expect_column_values_to_not_be_null", "arguments": {"column": "published_at"}}


def test_a_quarantine_is_counted_and_not_timed(serve, tmp_path):
    rig = Rig(tmp_path / "lake", [serve({"/": article("home")}).url()], name="a.b", quality__expectations=[DATED])
    ticket = rig.plan(Owner.airflow("dag", "run"))
    with pytest.raises(Quarantined):
        rig.finish(ticket)
    with StatsdListener() as statsd:
        settings = {f"AIRFLOW__METRICS__{name}": value for name, value in statsd.settings.items()}
        environment = {**os.environ, **settings, **rig.deployment.environment(), "AIRFLOW_HOME": str(tmp_path)}
        command = [sys.executable, "-c", SCRIPT, ticket.model_dump_json()]
        task = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "AirflowFailException: Batch 1 of a.b is quarantined" in task.stderr
    assert statsd.under("airflow.crawlhouse.") == {"a__b.check.quarantines": [1]}
