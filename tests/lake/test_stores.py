from concurrent.futures import ThreadPoolExecutor

import pytest

from crawlhouse.errors import StoreError, UserError
from crawlhouse.lake.head import Head, Owner
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.log import Log
from crawlhouse.lake.owners import is_dead, local_owner


@pytest.fixture
def store(location):
    return Lake(location).store


def test_files_are_written_listed_read_and_deleted(store, tmp_path):
    (tmp_path / "source").write_bytes(b"from a file")
    store.put("a/b/one", b"first")
    store.put("a/b/one", b"second")
    store.put("a/c=1/two", tmp_path / "source")
    store.put("ab/other", b"")
    assert [(file.key, file.size) for file in store.files("a")] == [("a/b/one", 6), ("a/c=1/two", 11)]
    assert store.folders("a") == ["b", "c=1"]
    assert store.get("a/b/one") == b"second"
    assert [store.get_range("a/b/one", offset, 3) for offset in (1, 4, 9)] == [b"eco", b"nd", b""]
    assert store.get_range("never/there", 0, 1) is None
    assert store.local("a/c=1/two", tmp_path / "cache").read_bytes() == b"from a file"
    store.delete(["a/b/one", "never/there"])
    assert (store.get("a/b/one"), store.folders("a"), store.files("never")) == (None, ["c=1"], [])
    with pytest.raises(StoreError, match="a/b/one"):
        store.local("a/b/one", tmp_path / "cache")


def test_of_many_racing_writers_one_creates_the_file(store):
    with ThreadPoolExecutor(8) as racers:
        won = list(racers.map(lambda n: store.create("prize", bytes([n])), range(8)))
    assert won.count(True) == 1
    assert store.get("prize") == bytes([won.index(True)])


def test_racing_updates_of_a_log_all_count(store):
    def count_up(_):
        Log(store, "log", Head()).update("count", lambda head: head.but(version=head.version + 1))

    with ThreadPoolExecutor(4) as racers:
        list(racers.map(count_up, range(12)))
    assert Log(store, "log", Head()).read().version == 12


def test_a_write_that_is_refused_because_of_its_own_success_counts_once(store, monkeypatch):
    create = store.create
    monkeypatch.setattr(store, "create", lambda key, content: create(key, content) and False)
    assert Log(store, "log", Head()).update("count", lambda head: head.but(version=head.version + 1)).version == 1


def test_a_store_that_ignores_put_if_absent_is_refused(location, monkeypatch):
    lake = Lake(location)
    monkeypatch.setattr(lake.store, "create", lambda key, content: lake.store.put(key, content) or True)
    with pytest.raises(UserError, match="put-if-absent"):
        lake.prepare()


def test_a_lake_of_a_newer_format_is_refused(location):
    lake = Lake(location)
    lake.store.put("_lake.json", b'{"format": 2}')
    lake.store.put("_crawls/x/log/0000000001.json", b'{"format": 2}')
    for attempt in (lake.prepare, lake.crawls, lake.crawl("x").log.read):
        with pytest.raises(UserError, match="format 2"):
            attempt()


def test_a_missing_bucket_is_the_users_mistake(s3_server):
    with pytest.raises(UserError, match="no-such-bucket"):
        Lake("s3://no-such-bucket/lake").prepare()


def test_an_owner_is_dead_only_when_that_is_certain():
    with local_owner() as owner:
        assert not is_dead(owner)
    assert is_dead(owner)
    assert not is_dead(owner.but(machine="elsewhere/1"))
    assert not is_dead(Owner.airflow("dag", "run"))
