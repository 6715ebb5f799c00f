import json
import os
import subprocess
import sys

# Importing Airflow changes a process's logging for good, so this runs in one of its own.
SCRIPT = """
import json
from airflow.sdk._shared.secrets_masker import redact
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.orchestration.connections import with_connections

sites = {"a.test": {"secrets": ["wiki", "api", "own", "db"]}}
definition = Definition(name="test", seeds=["http://a.test/"], sites=sites)
completed = with_connections(Deployment.from_environment(), definition)
secrets = {name: [s.origin, s.all_headers(), s.cookies] for name, s in completed.named_secrets().items()}
proxy = completed.parsed_proxy()
print(json.dumps([secrets, [proxy.host, proxy.port, proxy.password], redact("YW5uOnB3 crumb-1 own-token p@ss/word")]))
"""


def test_only_prefixed_connections_are_read_and_their_values_are_masked(tmp_path):
    api = {"conn_type": "http", "schema": "https", "host": "api.a.test", "password": "api-token"}
    environment = {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW_CONN_CRAWLHOUSE_SECRET_WIKI": "https://ann:pw@a.test:8443",
        "AIRFLOW_CONN_CRAWLHOUSE_SECRET_API": json.dumps({**api, "extra": {"cookies": {"c": "crumb-1"}}}),
        "AIRFLOW_CONN_CRAWLHOUSE_PROXY": "http://ann:p%40ss%2Fword@proxy.test:3128",
        "AIRFLOW_CONN_DB": "https://root:not-for-crawls@a.test",
        "CRAWLHOUSE_SECRETS": json.dumps({"own": {"origin": "http://a.test", "bearer": "own-token"}}),
    }
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    secrets, proxy, logged = json.loads(done.stdout.splitlines()[-1])
    assert secrets == {
        "wiki": ["https://a.test:8443", {"Authorization": "Basic YW5uOnB3"}, {}],
        "api": ["https://api.a.test", {"Authorization": "Bearer api-token"}, {"c": "crumb-1"}],
        "own": ["http://a.test", {"Authorization": "Bearer own-token"}, {}],
    }
    assert proxy == ["proxy.test", 3128, "p@ss/word"]
    assert logged == "*** *** *** ***"
