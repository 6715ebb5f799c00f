import json
import os
import subprocess
import sys

# Importing Airflow changes a process's logging for good, so this runs in one of its own.
SCRIPT = """
import json
from airflow.sdk.log import mask_secret
from crawlhouse.errors import StoreError, UserError
from crawlhouse.orchestration.failures import reason_for

mask_secret("own-token")
errors = [UserError("own-token is refused"), StoreError("No http://ann:p@ss@s3.test/lake"), KeyError("hunter2")]
print(json.dumps([reason_for(error) for error in errors]))
"""


def test_a_failures_reason_holds_no_secret(tmp_path):
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == [
        "*** is refused",
        "No http://***@s3.test/lake",
        "A task met an unexpected error (KeyError). Its log in Airflow has the details.",
    ]
