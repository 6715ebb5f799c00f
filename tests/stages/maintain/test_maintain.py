"""Most batches here are made up, and go through the real commit: dozens of crawled ones would take minutes."""

from itertools import count

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawlhouse.config.locations import s3_client
from crawlhouse.errors import StoreError
from crawlhouse.lake import upkeep
from crawlhouse.lake.batch import commit, finish_copying
from crawlhouse.lake.head import Commit, Files, OpenBatch, Owner, Staged, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.snapshots import loose_commits
from crawlhouse.lake.state import URLS
from crawlhouse.lake.upkeep import compaction, snapshot
from crawlhouse.lake.upkeep.compaction import first_to_merge
from crawlhouse.lake.views import open_views
from crawlhouse.stages.maintain import maintain
from crawlhouse.tables import PUBLISHED

OWNER = Owner(id="test")


def stored(crawl, key, table, rows):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, table.schema), sink)
    crawl.store.put(key, sink.getvalue().to_pybytes())
    return Files(keys=[key], rows=len(rows))


def open_batch(crawl, documents=1):
    """It has documents, and sets the depth of one URL to its own number."""
    head = crawl.log.read()
    number, folder = head.last_batch + 1, crawl.new_folder("staging", head.last_batch + 1)
    rows = {"documents": [{"title": str(number)}] * documents, "batches": [{}]}
    tables = {name: stored(crawl, f"{folder}/{name}", table, rows.get(name, [])) for name, table in PUBLISHED.items()}
    url = {"host_key": 1, "url_key": 1, "url": "http://a.example/", "depth": number, "version": head.version + 1}
    state = {"urls": stored(crawl, f"{crawl.new_folder('state', head.version + 1)}/urls.parquet", URLS, [url])}
    staged = Staged(tables=tables, state=state, warcs=[], counts={}, usage=[])
    batch = OpenBatch(number=number, opened_at=0, owner=OWNER, folder=folder, shards=0, staged=staged)
    crawl.log.update("open", lambda now: now.but(open=batch, last_batch=number))
    return batch


def close(crawl, batch):
    commit(crawl, Ticket(crawl=crawl.name, batch=batch.number, owner=OWNER, shards=0), batch.staged.tables["batches"])
    return finish_copying(crawl)


def crawl_with(location, *sizes):
    crawl = Lake(str(location)).crawl("test")
    for documents in sizes:
        close(crawl, open_batch(crawl, documents))
    return crawl


def seen(crawl, **window):
    with open_views(crawl.lake, **window) as views:
        query = "SELECT batch, count(*) FROM documents WHERE title = batch::TEXT AND crawl = 'test' GROUP BY ALL"
        return dict(views.db.sql(query).fetchall())


def depths(crawl, **window):
    with open_views(crawl.lake, **window) as views:
        return [depth for (depth,) in views.db.sql("SELECT depth FROM urls").fetchall()]


def test_the_views_show_the_same_batches_after_maintenance(location):
    crawl = crawl_with(location, 1, 1001, 2)
    assert (seen(crawl, after=1, as_of=2), depths(crawl, as_of=2)) == ({2: 1001}, [2])

    counts = maintain(crawl.lake, "test", grace=0)

    assert (counts["layers_compacted"], counts["batches_gathered"], counts["files_deleted"]) == (3, 3, 3)
    close(crawl, open_batch(crawl))
    assert (seen(crawl), depths(crawl)) == ({1: 1, 2: 1001, 3: 2, 4: 1}, [4])
    assert (seen(crawl, after=1, as_of=2), depths(crawl, as_of=3)) == ({2: 1001}, [3])
    with pytest.raises(duckdb.Error, match="as of batch 2"):
        depths(crawl, as_of=2)


@pytest.fixture(scope="module")
def never_maintained(tmp_path_factory):
    crawl = crawl_with(tmp_path_factory.mktemp("lake"))
    for _ in range(62):
        upkeep.run_upkeep(crawl, close(crawl, open_batch(crawl)))
    return crawl


def test_a_crawl_keeps_its_own_log_entries_small(never_maintained):
    crawl, head = never_maintained, never_maintained.log.read()
    assert [done.batch for done in head.commits] == list(range(41, 63))
    assert (len(loose_commits(head)), len(head.snapshots)) == (2, 1)
    assert len(head.state["urls"]) <= upkeep.MAX_LAYERS
    assert (seen(crawl), depths(crawl)) == (dict.fromkeys(range(1, 63), 1), [62])


def test_ten_thousand_small_batches_leave_few_snapshots():
    snapshots, most = [], 0
    for first in range(1, 10_001, upkeep.MAX_LOOSE_COMMITS):
        numbers = range(first, first + upkeep.MAX_LOOSE_COMMITS)
        commits = [Commit(batch=number, date="", version=0, parts={}, rows={"documents": 10}) for number in numbers]
        snapshots = snapshot.next_snapshots(snapshots, commits, "")
        most = max(most, len(snapshots))
    assert [number for each in snapshots for number in range(each.first, each.last + 1)] == list(range(1, 10_001))
    assert most <= 8


def test_requests_on_s3_follow_the_snapshots_and_not_the_batches(never_maintained, bucket):
    local, remote, sent = never_maintained.store, Lake(bucket).store, []
    for file in (*local.files("_crawls"), *local.files("documents")):
        remote.put(file.key, local.get(file.key))

    def note(request, **_):
        sent.append(request)

    def requests(only_for):
        sent.clear()
        with open_views(Lake(bucket), only_for=only_for) as views:
            assert views.count("pages") == 62
        return len(sent)

    s3_client().meta.events.register("before-send.s3", note)
    try:
        # Five find the crawl's head. Then come the snapshot's index and documents, and the last two batches'.
        assert 0 < requests("FROM pages") <= 9
        assert requests(None) <= 10 + upkeep.MAX_LAYERS
    finally:
        s3_client().meta.events.unregister("before-send.s3", note)


def test_a_small_delta_does_not_rewrite_a_large_base():
    assert first_to_merge([100_000_000, 1_000_000, 500, 500]) == 2
    assert first_to_merge([100_000_000, 20_000_000, 6_000_000]) == 0


def test_only_abandoned_files_go_and_only_after_the_grace(tmp_path):
    crawl = crawl_with(tmp_path, 1, 1)
    crawl.log.update("discard", lambda now: now.but(last_batch=3))
    batch = open_batch(crawl)
    abandoned = [f"{crawl.warc_folder(3)}/a.warc.gz", f"{crawl.folder}/staging/3-a/plan", "_scratch/draft"]
    needed = [f"{crawl.warc_folder(2)}/a.warc.gz", f"{crawl.warc_folder(4)}/a.warc.gz", *crawl.log.read().state_keys()]
    for key in (*abandoned, *needed[:2]):
        crawl.store.put(key, b"content")

    assert maintain(crawl.lake, "test")["files_deleted"] == 0
    maintain(crawl.lake, "test", grace=0)

    assert [key for key in (*abandoned, *needed) if crawl.store.get(key)] == needed
    close(crawl, batch)
    assert (seen(crawl), depths(crawl)) == ({1: 1, 2: 1, 4: 1}, [4])


@pytest.mark.parametrize(("module", "step"), [(snapshot, "_write"), (compaction, "current_rows")])
def test_a_batch_and_another_maintenance_may_overtake_it(tmp_path, monkeypatch, module, step):
    crawl, real = crawl_with(tmp_path, 1, 1), getattr(module, step)

    def overtaken(*arguments):
        monkeypatch.undo()
        close(crawl, open_batch(crawl))
        maintain(crawl.lake, "test")
        return real(*arguments)

    monkeypatch.setattr(module, step, overtaken)
    maintain(crawl.lake, "test")
    assert (seen(crawl), depths(crawl)) == ({1: 1, 2: 1, 3: 1}, [3])


def test_maintenance_may_die_after_any_write(tmp_path, monkeypatch):
    def dying(write, calls, last):
        def call(*arguments):
            result = write(*arguments)
            if next(calls) >= last:
                raise StoreError("The machine is gone.")
            return result

        return call

    for last in count():
        crawl, calls = crawl_with(tmp_path / str(last), 1, 1), count()
        with monkeypatch.context() as patch:
            for name in ("put", "create", "delete"):
                patch.setattr(crawl.store, name, dying(getattr(crawl.store, name), calls, last))
            try:
                maintain(crawl.lake, "test", grace=0)
                break
            except StoreError:
                pass
        maintain(crawl.lake, "test", grace=0)
        assert (seen(crawl), depths(crawl)) == ({1: 1, 2: 1}, [2])
    assert last > 5
