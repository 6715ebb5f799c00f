import os
import time
import uuid

import pytest
from hypothesis import settings

from first_crawls import first_crawl  # noqa: F401
from inbox import Inbox
from loopback import Server
from shared_airflow import (  # noqa: F401
    airflow,
    airflow_deployment,
    airflow_sites,
    shares_airflow,
    statsd,
    stop_airflow_between,
)
from shared_chromium import chromium, stop_chromium_before  # noqa: F401

for name in [name for name in os.environ if name.startswith(("AWS_", "CRAWLHOUSE_", "AIRFLOW"))]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Tests that share Airflow, or a fixture of their module, go to one worker, so that it is set up only once.

    Airflow's tests start first, as they take longest.
    """
    for item in items:
        if shares_airflow(item):
            item.add_marker(pytest.mark.xdist_group("airflow"))
        elif any(each[-1].scope == "module" for each in item._fixtureinfo.name2fixturedefs.values()):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition(".py")[0].replace("/", ".")))
    yield
    items.sort(key=lambda item: not shares_airflow(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    try:
        return (yield)
    finally:
        stop_chromium_before(nextitem)
        stop_airflow_between(item, nextitem)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def serve():
    """Starts a `loopback.Server`, which stops when the test ends."""
    servers = []

    def start(routes, **options):
        servers.append(Server(routes, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def inbox():
    yield (server := Inbox())
    server.is_answering.set()
    server.stop()


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some seconds."""

    def move_on(seconds):
        earlier = time.time
        monkeypatch.setattr(time, "time", lambda: earlier() + seconds)

    return move_on


@pytest.fixture
def no_brief_backoff(monkeypatch):
    monkeypatch.setattr("crawlhouse.web.politeness.delays._BRIEF_BACKOFFS", (0,) * 6)


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    os.environ["AWS_ENDPOINT_URL"] = "http://{}:{}".format(*server.get_host_and_port())
    yield
    server.stop()


@pytest.fixture
def bucket(s3_server):
    """The s3:// address of a new, empty bucket."""
    import boto3

    name = f"test-{uuid.uuid4().hex[:12]}"
    boto3.client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(params=["folder", "s3"])
def location(request, tmp_path):
    """Where to put a lake: the test runs once for each kind of store."""
    return str(tmp_path / "lake") if request.param == "folder" else request.getfixturevalue("bucket") + "/lake"
