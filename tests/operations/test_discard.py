import time

import pytest
from click.testing import CliRunner

from console_rig import Console
from crawlhouse.cli.main import main
from crawlhouse.console.ports import Dag
from crawlhouse.errors import Busy, OutOfMemory, Superseded
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.head import Owner
from crawlhouse.lake.owners import local_owner
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.merge import merge
from harness import Rig
from loopback import Response, article


@pytest.fixture
def site(serve):
    return serve({"/": article("home", ["/a"]), "/a": article("a")})


@pytest.fixture
def rig(site, tmp_path):
    return Rig(tmp_path / "lake", [site.url()])


def discard(rig, *flags, status=0):
    result = CliRunner().invoke(main, ["batch", "discard", "test", "--lake", rig.lake.location, *flags])
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize("stages", [0, 1, 2], ids=["planned", "extracted", "merged"])
def test_a_dead_owners_batch_is_discarded_at_any_stage(rig, site, stages):
    with local_owner() as owner:
        ticket = rig.plan(owner)
        for stage in (rig.fetch_and_extract, lambda ticket: merge(rig.lake, ticket))[:stages]:
            stage(ticket)
        assert "--force" in discard(rig, status=1)
    with pytest.raises(Busy, match="crawlhouse batch discard test"):
        purge(rig.crawl, Target.typed("host", "example.org", rig.crawl), author="ada")
    discard(rig)
    assert rig.lake.store.files("warc") == rig.lake.store.files("_crawls/test/staging") == []
    assert rig.run().texts().keys() == {site.url(), site.url("/a")}


def test_a_merge_that_runs_out_of_memory_names_the_ways_out_and_a_hosts_wait_is_kept(rig, site, monkeypatch):
    site.routes["/a"] = Response("Slow down", 429, {"Retry-After": "3000"})
    rig.fetch_and_extract(ticket := rig.plan(Owner.airflow("dag", "run")))
    with monkeypatch.context() as patch:
        patch.setenv("CRAWLHOUSE_DUCKDB_MEMORY", "2MB")
        with pytest.raises(OutOfMemory, match=r"2 MB.*CRAWLHOUSE_DUCKDB_MEMORY.*crawlhouse batch discard"):
            merge(rig.lake, ticket)
    assert "Airflow run" in discard(rig, status=1)
    discard(rig, "--force")
    with pytest.raises(Superseded):
        merge(rig.lake, ticket)
    assert rig.column("SELECT next_allowed FROM state_hosts")[0] > time.time() + 2000
    assert rig.sql("SELECT url, state FROM urls") == [(site.url(), "queued")]


def test_a_host_that_a_running_shard_may_have_asked_gets_its_delay(rig):
    ticket = rig.set(politeness__delay=500, fetch__timeout=100).plan(Owner(id="a", machine="elsewhere/1"))
    BatchContext(rig.lake, ticket).shard_log(0).update("claim", lambda shard: shard.but(attempts=[ticket.owner]))
    before = time.time()
    discard(rig, "--force")
    assert rig.column("SELECT next_allowed FROM state_hosts")[0] > before + 600


def test_a_damaged_segment_does_not_prevent_a_discard(rig):
    with local_owner() as owner:
        rig.fetch_and_extract(ticket := rig.plan(owner))
        rig.lake.store.put(BatchContext(rig.lake, ticket).shards()[0].segments[0].hosts, b"damaged")
    discard(rig)
    assert len(rig.run().texts()) == 2


def test_the_console_discards_a_batch_once_its_run_has_ended(rig, tmp_path):
    console = Console(rig.lake.location, tmp_path)
    rig.plan(Owner.airflow("crawl_test", "run"))
    for last_run, has_ended in (("running", False), ("failed", True)):
        console.airflow.dag = lambda _, last_run=last_run: Dag(False, last_run)
        assert ("batches/1/discard" in console.get("/crawls/test/batches/1").text) == has_ended
        assert console.post("/crawls/test/batches/1/discard").status_code == (200 if has_ended else 409)
    assert rig.crawl.log.read().open is None
