"""A lake on S3, through a proxy that behaves as real stores do."""

import os
import random
import shutil
import ssl
import tarfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import trustme

import crawlhouse
from crawlhouse.config import s3_client as client
from crawlhouse.errors import StoreError
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Head
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.log import Log
from crawlhouse.lake.views import open_views
from crawlhouse.query.results import user_query
from crawlhouse.query.view_script import view_script
from crawlhouse.tables import PUBLISHED
from s3_proxy import S3Proxy

NUMBERS = pa.table({"n": random.Random(0).sample(range(1 << 60), 100_000)})  # larger than a file's tail


@pytest.fixture
def through(bucket, monkeypatch):
    """Starts a proxy, and gives it with a store that uses it."""
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(client, "_outages", {})
    with ExitStack() as stack:

        def start(**options):
            proxy = S3Proxy(os.environ["AWS_ENDPOINT_URL"], **options)
            stack.callback(proxy.stop)
            monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
            client.s3_client.cache_clear()
            return proxy, Lake(bucket).store

        yield start
    client.s3_client.cache_clear()


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parent / "formats/lake-1.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return next(folder.rglob("_lake.json")).parent


def upload(folder, location):
    store = Lake(location).store
    for path in filter(Path.is_file, folder.rglob("*")):
        store.put(path.relative_to(folder).as_posix(), path)
    return location


def put_numbers(store, rows=NUMBERS):
    pq.write_table(rows, sink := pa.BufferOutputStream(), row_group_size=10_000, use_dictionary=False)
    store.put("numbers", sink.getvalue().to_pybytes())


def numbers(store):
    with Engine() as engine:
        return engine.db.sql(f"FROM {engine.stored(store, ['numbers'], NUMBERS.schema)}").to_arrow_table()


def test_a_query_has_the_clients_certificates_region_and_checksums(through, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    proxy, store = through(tls=tls, region="eu-west-2")
    put_numbers(store)
    assert numbers(store) == NUMBERS
    store.delete(["numbers"])
    writes = [each for each in proxy.requests if each.command != "GET"]
    assert {each.command for each in writes if each.headers["Content-MD5"]} == {"PUT", "POST"}
    assert not [each for each in proxy.requests if "checksum" in (sent := str(each.headers)) or "chunked" in sent]


def test_the_users_own_checksum_setting_holds(through, monkeypatch):
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    proxy, store = through()
    store.put("a", b"a")
    assert "x-amz-checksum-crc32" in proxy.requests[0].headers


def test_an_open_connection_renews_expiring_credentials(through, monkeypatch, tmp_path):
    def issue(key):
        fields = f'"AccessKeyId": "{key}", "SecretAccessKey": "s", "Expiration": "{soon:%FT%TZ}"'
        (tmp_path / "keys").write_text(f'{{"Version": 1, {fields}}}')

    soon = datetime.now(UTC) + timedelta(minutes=5)
    (tmp_path / "config").write_text(f"[default]\ncredential_process = cat {tmp_path / 'keys'}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    issue("first")
    proxy, store = through()
    put_numbers(store, NUMBERS[:3])
    with Engine() as engine:
        rows = engine.stored(store, ["numbers"], NUMBERS.schema)
        issue("second")
        assert engine.count(rows) == 3
    assert "Credential=second/" in proxy.requests[-1].headers["Authorization"]


@pytest.mark.parametrize("fault", [503, "cut", "half the body"])
def test_an_outage_is_ridden_out(through, fault, tmp_path):
    proxy, store = through()
    put_numbers(store)
    content = store.get("numbers")
    for read, expected in (
        (lambda: store.get("numbers"), content),
        (lambda: store.local("numbers", tmp_path).read_bytes(), content),
        (lambda: store.files("none"), []),
    ):
        proxy.fail_next(fault, fault)
        assert read() == expected
    proxy.fail_next(fault, None, fault, fault)
    assert numbers(store) == NUMBERS


def test_a_put_if_absent_whose_answer_is_lost_counts_once(through):
    proxy, store = through()
    faults = iter(["lose the answer", 503])
    proxy.fault = lambda request: next(faults, None) if request.command == "PUT" else None
    assert Log(store, "log", Head()).update("count", lambda head: head.but(version=head.version + 1)).version == 1
    assert Log(store, "log", Head()).read().version == 1


def test_a_store_that_never_answered_is_not_waited_for(through):
    proxy, store = through()
    proxy.fail_next("cut")
    with pytest.raises(StoreError):
        store.get("a")


def test_a_long_outage_is_waited_for_once(through, monkeypatch):
    monkeypatch.setattr(client, "OUTAGE_SECONDS", 0.5)
    proxy, store = through()
    store.put("a", b"a")
    proxy.fault = lambda request: 503
    with pytest.raises(StoreError, match="S3 has been failing"):
        store.get("a")
    proxy.fail_next(503)
    with pytest.raises(StoreError, match="S3 has been failing"):
        store.get("a")
    assert store.get("a") == b"a"
    proxy.fail_next(503)
    assert store.get("a") == b"a"


def test_a_file_that_is_replaced_while_it_is_read_is_an_error(through):
    _, store = through()
    put_numbers(store)
    file = store.remote().open("numbers")
    put_numbers(store, NUMBERS[1:])
    with pytest.raises(StoreError, match="replaced"):
        file.read(100)


def test_an_outage_under_a_query_is_a_store_error(through, bucket, released, monkeypatch):
    monkeypatch.setattr(client, "OUTAGE_SECONDS", 0)
    upload(released, bucket)
    proxy, _ = through()
    lake = Lake(bucket)
    assert f"ENDPOINT '127.0.0.1:{proxy.server_port}', URL_STYLE 'path', USE_SSL false" in view_script(lake)
    proxy.fault = lambda request: 503 if "Range" in request.headers and "documents" in request.path else None
    with pytest.raises(StoreError, match="S3 has been"), crawlhouse.connect(bucket) as db:
        db.sql("FROM pages").fetchall()
    with (
        pytest.raises(StoreError, match="S3 has been"),
        open_views(lake) as views,
        user_query(views, "FROM pages") as rows,
    ):
        rows.read_all()
    with pytest.raises(StoreError, match="S3 has been"):
        list(next(crawlhouse.read_changes(bucket, lake.crawls()[0].name)).changes())


def test_a_lake_reads_the_same_below_any_folder(released, bucket, tmp_path):
    def rows(db):
        db.execute("SET TimeZone = 'UTC'")
        return [db.sql(f"FROM {name} ORDER BY ALL").to_arrow_table().to_pylist() for name in PUBLISHED]

    below = "site=emea/crawl=x/date=never/batch=7/lake"
    folder = shutil.copytree(released, tmp_path / below)
    with crawlhouse.connect(released) as db:
        expected = rows(db)
    assert all(expected)
    for location in (folder, upload(released, f"{bucket}/{below}")):
        with crawlhouse.connect(location) as db:
            assert rows(db) == expected
    assert rows(duckdb.connect().execute(view_script(Lake(str(folder))))) == expected


def test_arrow_reads_a_remote_file_as_the_word_index_does(through):
    _, store = through()
    put_numbers(store)
    with pq.ParquetFile(store.remote().open("numbers"), pre_buffer=False) as file:
        assert file.read_row_groups([1, 9], use_threads=False) == NUMBERS.take(
            [*range(10_000, 20_000), *range(90_000, 100_000)]
        )
