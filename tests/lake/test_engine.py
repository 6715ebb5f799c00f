import pytest

from crawlhouse.frontier.visit import QueuedUrl, Visit, found_at
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.rows import read_rows, write_rows
from crawlhouse.lake.state import HostRecord, OriginRecord, UrlKind, UrlState
from crawlhouse.urls import host_of, key_of


@pytest.mark.parametrize("url", ["http://a.org/", "https://a.org:8443/x:1?y=/", "http://[::1]/", "http://[::1]:80/a"])
def test_the_sql_macros_agree_with_python(url):
    with Engine() as engine:
        row = engine.db.execute("SELECT host_of($1), key_of($1), found_at(1700000000.25, 7)", [url]).fetchone()
    assert row == (host_of(url), key_of(url), found_at(1700000000.25, 7))


def test_rows_come_back_as_they_were_written(tmp_path):
    visit = Visit(QueuedUrl("u", "s", UrlKind.FEED), 1.5, UrlState.BLOCKED, fingerprint=2**64 - 1, targets=["t"])
    host = HostRecord("h", "s", origins=[OriginRecord("o", "rules")], partners=["p"])
    (read,) = read_rows(write_rows(tmp_path / "visits", Visit, [visit]), Visit)
    assert read == visit
    assert read.queued.kind is UrlKind.FEED
    assert list(read_rows(write_rows(tmp_path / "hosts", HostRecord, [host]), HostRecord)) == [host]
