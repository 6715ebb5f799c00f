import os
import subprocess
import sys

# Importing Airflow changes a process's logging for good, so this runs in one of its own. Its database has no tables.
SCRIPT = """
import itertools, sys, types
from crawlhouse.config.deployment import Deployment
from crawlhouse.console import dispatcher

rounds = itertools.count()
dispatcher.time = types.SimpleNamespace(sleep=lambda _: next(rounds) < 5 or sys.exit())
dispatcher.RunDispatcher(Deployment()).run_for_ever()
"""


def test_a_lasting_fault_is_logged_once_and_does_not_end_the_dispatcher(tmp_path):
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{tmp_path}/airflow.db",
    }
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (done.stdout + done.stderr).count("It will be tried again.") == 1
