"""From seeds to published tables."""

from collections import Counter

import duckdb
import pyarrow.parquet as pq
import pytest

from crawlhouse.errors import Busy, Quarantined, Superseded
from crawlhouse.lake.head import Owner
from crawlhouse.stages.check import check
from crawlhouse.stages.fetch import fetch
from crawlhouse.stages.merge import merge
from crawlhouse.stages.plan import Idle
from crawlhouse.stages.publish import publish
from crawlhouse.tables import PUBLISHED
from harness import Rig
from loopback import Response, article, branching, text_file

FIRST, SECOND = Owner.airflow("dag", "first"), Owner.airflow("dag", "second")


def test_every_page_is_asked_for_once_and_published_once(serve, location):
    sites = [serve(branching(f"site{n}x", 15)) for n in range(3)]
    rig = Rig(location, [site.url() for site in sites], batch__shards=2)
    rig.run()
    assert all(Counter(site.pages_asked()) == Counter(list(site.routes)) for site in sites)
    assert rig.column("SELECT url FROM pages") == sorted(site.url(path) for site in sites for path in site.routes)
    page = sites[0].url("/p4")
    ((title, language, depth, text),) = rig.sql("SELECT title, language, depth, text FROM pages WHERE url = ?", page)
    assert (title, language, depth) == ("On site0x4", "en", 2)
    assert "all about site0x4" in text
    assert "Small print" not in text
    assert rig.sql("SELECT source, anchor FROM current_links WHERE target = ?", page) == [
        (sites[0].url("/p1"), "go on")
    ]
    assert rig.sql("SELECT batch, added, shards FROM batches") == [(1, 45, 2)]
    assert rig.sql("SELECT DISTINCT status, pages FROM hosts") == [("exhausted", 15)]


def test_plain_duckdb_reads_a_lake_whose_every_table_has_a_part(serve, tmp_path):
    site = serve({"/": Response("No", 404)})
    rig = Rig(tmp_path / "it's [a] lake", [site.url()])
    published = rig.batch()
    for name, table in PUBLISHED.items():
        (part,) = tmp_path.glob(f"*/{name}/crawl=test/date=*/batch=1/part-00000.parquet")
        assert published.paths[name] == [str(part)]
        assert (part.parent / "_SUCCESS").exists()
        assert pq.read_schema(part).names == table.schema.names
    plain = f"read_parquet('{tmp_path}/*/fetches/**/*.parquet', hive_partitioning = true)"
    assert duckdb.sql(f"SELECT batch, status FROM {plain} WHERE kind = 'page'").fetchall() == [(1, 404)]
    assert rig.sql("SELECT count(*) FROM documents") == [(0,)]


def test_with_nothing_due_nothing_is_written(serve, location):
    rig = Rig(location, [serve(branching("a", 2)).url()]).run()
    before = rig.lake.store.files("_crawls")
    assert rig.plan(FIRST) == Idle(None)
    assert rig.lake.store.files("_crawls") == before


def test_a_slice_ends_on_time_and_later_ones_go_on(serve, tmp_path):
    site = serve(branching("a", 10), latency=0.1)
    rig = Rig(tmp_path, [site.url()], batch__duration=0.7).run()
    assert Counter(site.pages_asked()) == Counter(list(site.routes))
    assert len(rig.sql("FROM batches")) > 1
    assert len(rig.texts()) == 10


def test_the_first_copy_is_the_original(serve, tmp_path):
    first = serve({"/": article("story")})
    second = serve({"/": article("index", ["/copy"]), "/copy": article("story", footer="Other small print")})
    rig = Rig(tmp_path, [first.url()]).run().set(seeds=[first.url(), second.url()]).run()
    marked = rig.sql("SELECT url, duplicate_of, duplicate_kind FROM pages WHERE duplicate_of IS NOT NULL")
    assert marked == [(second.url("/copy"), first.url(), "exact")]
    assert rig.column("SELECT url FROM corpus") == sorted([first.url(), second.url()])


def test_without_text_rows_links_and_bodies_are_kept(serve, tmp_path):
    site = serve({"/": article("home", ["/notes"]), "/notes": text_file("Some notes")})
    rig = Rig(tmp_path, [site.url()], extract__text=False).run()
    assert rig.texts() == {site.url(): None, site.url("/notes"): None}
    assert rig.column("SELECT target FROM links") == [site.url("/notes")]
    assert all((tmp_path / name).exists() for name in rig.column("SELECT warc_filename FROM pages"))


def test_one_batch_is_open_at_a_time_and_an_adopted_one_is_lost_to_its_old_owner(serve, location):
    site = serve(branching("a", 3))
    rig = Rig(location, [site.url()])
    ticket = rig.plan(FIRST)
    assert rig.plan(FIRST) == ticket
    with pytest.raises(Busy, match="dag/first"):
        rig.plan(SECOND)
    rig.fetch_and_extract(ticket)
    merge(rig.lake, ticket)
    check(rig.lake, ticket)
    adopted = rig.plan(SECOND, is_gone=lambda owner: owner == FIRST)
    with pytest.raises(Superseded):
        publish(rig.lake, ticket)
    with pytest.raises(Superseded):
        fetch(rig.lake, ticket, 0, rig.deployment)
    assert rig.finish(adopted) == publish(rig.lake, adopted)
    assert len(site.pages_asked()) == len(rig.sql("FROM documents")) == 3


def test_a_batch_that_breaks_its_schema_is_not_published(serve, tmp_path):
    rig = Rig(tmp_path, [serve(branching("a", 3)).url()])
    ticket = rig.plan(FIRST)
    rig.fetch_and_extract(ticket)
    merge(rig.lake, ticket)
    staged = tmp_path / rig.crawl.log.read().open.staged.tables["documents"].keys[0]
    pq.write_table(pq.read_table(staged).take([0, 1, 1]), staged)
    for stage in (check, publish):
        with pytest.raises(Quarantined, match="the key is unique"):
            stage(rig.lake, ticket)
    with pytest.raises(Quarantined):
        rig.plan(SECOND)
    assert not (tmp_path / "documents").exists()
