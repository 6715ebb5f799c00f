import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from crawlhouse.cli.main import main
from crawlhouse.errors import Busy, Quarantined, UserError
from crawlhouse.lake.head import Owner
from crawlhouse.operations import quarantine
from crawlhouse.stages.check import check
from crawlhouse.stages.merge import merge
from harness import Rig
from loopback import article, text_file

RUN = Owner.airflow("dag", "run")
DATED = {"table": "documents", "type": "expect_column_values_to_not_be_null", "arguments": {"column": "published_at"}}


@pytest.fixture
def site(serve):
    routes = {"/": article("home"), "/listed": article("listed")}
    site = serve(routes)
    site.routes |= {
        "/robots.txt": text_file(f"Sitemap: {site.url('/map.txt')}"),
        "/map.txt": text_file(site.url("/listed")),
    }
    return site


@pytest.fixture
def rig(site, tmp_path):
    """With a batch that an Airflow run has left in quarantine."""
    rig = Rig(tmp_path / "lake", [site.url()], quality__expectations=[DATED])
    with pytest.raises(Quarantined, match=r"published_at.*crawlhouse batch retry\|accept\|discard test"):
        rig.finish(rig.plan(RUN))
    return rig


def command(rig, *words, status=0):
    result = CliRunner().invoke(main, ["batch", *words], env=rig.deployment.environment(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_a_retry_uses_the_new_settings_and_asks_no_site(rig, site):
    with pytest.raises(Quarantined):
        rig.batch()
    asked = len(site.log)
    quarantine.retry(rig.crawl, rig.set(quality__expectations=[], extract__text=False).definition, author="ann")
    ticket = rig.plan(Owner.airflow("dag", "later"))
    with pytest.raises(Busy):
        rig.batch()
    assert rig.finish(ticket).batch == 1
    assert rig.texts() == {site.url(): None, site.url("/listed"): None}
    assert len(site.log) == asked


def test_an_accepted_batch_is_published_with_its_findings(rig):
    assert "Batch 1 of test is quarantined" in command(rig, "show", "test")
    assert rig.texts() == {}
    command(rig, "accept", "test")
    assert len(rig.texts()) == 2
    shown = command(rig, "show", "test", "1")
    assert all(words in shown for words in ("is published", "2 of 2 rows fail", "accepted by"))
    assert "no quarantined batch" in command(rig, "discard", "test", status=2)
    assert "no published batch 7" in command(rig, "show", "test", "7", status=2)


def test_a_discard_keeps_the_queue_and_the_hosts_rest(rig, site):
    staged = rig.crawl.log.read().open
    command(rig, "discard", "test")
    assert rig.lake.store.files(staged.folder) == rig.lake.store.files("warc") == []
    assert rig.column("SELECT next_allowed FROM state_hosts")[0] > staged.opened_at
    assert set(rig.set(quality__expectations=[]).run().texts()) == {site.url(), site.url("/listed")}
    assert 1 not in rig.column("SELECT batch FROM batches")


def test_doubled_rows_cannot_be_accepted(site, tmp_path):
    rig = Rig(tmp_path / "lake", [site.url()])
    ticket = rig.plan(RUN)
    rig.fetch_and_extract(ticket)
    merge(rig.lake, ticket)
    path = rig.lake.store.local(rig.crawl.log.read().open.staged.tables["changes"].keys[0], tmp_path)
    first = pq.ParquetFile(path).read().slice(0, 1)
    pq.write_table(pa.concat_tables([first, first]), path)
    with pytest.raises(Quarantined):
        check(rig.lake, ticket)
    with pytest.raises(UserError, match=r"cannot be accepted.*the key is unique"):
        quarantine.accept(rig.crawl, author="ann")
