"""The one real Airflow that tests share, and the crawls that it starts with."""

import json
import time
from contextlib import ExitStack

import pytest
import yaml

from crawlhouse.config.deployment import Deployment
from crawlhouse.orchestration.local.launcher import local_airflow
from inbox import Inbox
from loopback import NETWORK, Server, article, branching, single_page_app
from statsd_listener import StatsdListener

SLICE = 2
DATED = {"table": "documents", "type": "expect_column_values_to_not_be_null", "arguments": {"column": "published_at"}}
_running = ExitStack()


def shares_airflow(item):
    return item is not None and "airflow" in item.fixturenames


def stop_airflow_between(item, nextitem):
    """Even an idle Airflow keeps a core partly busy, so its tests run together and it stops after the last."""
    if shares_airflow(item) and not shares_airflow(nextitem):
        _running.close()


@pytest.fixture(scope="session")
def airflow_sites():
    def outlast_the_slice(_):
        time.sleep(SLICE + 0.5)
        return article("slow", ["/later"])

    servers = {
        "slow": Server({"/": outlast_the_slice, "/later": article("later")}),
        "quick": Server(branching("quick", 5)),
        "revisited": Server(branching("revisited", 1)),
        "held": Server(branching("held", 2)),
        "watched": Server(branching("watched", 1)),
        "rendered": Server(single_page_app(["guide"], "#/")),
        "inbox": Inbox(),
        "untouched": Server(branching("untouched", 2)),
        "python-tutorial": Server(branching("tutorial", 2)),
    }
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture(scope="session")
def airflow_deployment(tmp_path_factory, airflow_sites):
    sites = airflow_sites
    folder = tmp_path_factory.mktemp("deployment")
    crawls = {
        "chained": {
            "seeds": [sites["slow"].url(), sites["quick"].url()],
            "batch": {"shards": 1},
            "airflow": {"retries": 0, "fetch_pool": "network"},
        },
        "revisited": {"seeds": [sites["revisited"].url()], "revisit": {"schedule": None}},
        "held": {"seeds": [sites["held"].url()], "batch": {"one_per_tick": True}},
        "watched": {
            "seeds": [sites["watched"].url()],
            "batch": {"shards": 1, "one_per_tick": True},
            "alerts": [{"when": ["added", "trouble"], "to": "ops"}],
            "quality": {"expectations": [DATED]},
        },
        "rendered": {"seeds": [sites["rendered"].url()], "batch": {"shards": 1}, "render": "auto"},
        # The crawl that the example DAGs follow:
        "python-tutorial": {"seeds": [sites["python-tutorial"].url()], "extract": {"chunks": {"size": 500}}},
        "yearly": {"seeds": [sites["untouched"].url()], "schedule": "@yearly"},
        "seedless": {"seeds": "missing.csv", "airflow": {"retries": 3}},
        "misspelt": {"seeds": [sites["untouched"].url()], "{{ scoop }}": {}},
    }
    for name, settings in crawls.items():
        common = {"schedule": None, "politeness": {"delay": 0, "delay_factor": 0}, "airflow": {"retries": 0}}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump({"name": name, **common, **settings}))
    lake = str(tmp_path_factory.mktemp("lake"))
    return Deployment(lake=lake, crawls=str(folder), allow_networks=NETWORK, browser_sandbox="false")


@pytest.fixture(scope="session")
def statsd():
    return _running.enter_context(StatsdListener())


@pytest.fixture(scope="session")
def airflow(airflow_deployment, airflow_sites, statsd, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in statsd.settings.items():
            patch.setenv(f"AIRFLOW__METRICS__{name}", value)
        channel = {"conn_type": "generic", "password": airflow_sites["inbox"].channel}
        patch.setenv("AIRFLOW_CONN_CRAWLHOUSE_CHANNEL_OPS", json.dumps(channel))
        return _running.enter_context(local_airflow(airflow_deployment, tmp_path_factory.mktemp("shared airflow")))
