import gzip
import random
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from crawlhouse.stages.amend.blanking import response_urls
from crawlhouse.web.http.client import Response
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.warc import info_record, read_record, response_record

URL = "https://a.test/b?c"


def record(body, headers):
    return response_record(Response(URL, Outcome.ok, 200, headers=headers, body=body, address="127.0.0.1"))


@given(st.binary() | st.just(b"\r\n\r\nWARC/1.1\r\n\r\n"), st.text(st.characters(codec="utf-8", min_codepoint=32)))
@example(b"", " \xa0a: b\x85 ")
def test_a_response_comes_back_exactly(body, value):
    stored = read_record(record(body, {"X-Note": value}))
    assert (stored.url, stored.headers["x-note"], stored.body) == (URL, value, body)


def test_stored_headers_fit_the_decoded_body_and_hold_no_cookie():
    sent = {"content-encoding": "gzip", "Transfer-Encoding": "chunked", "content-length": "1", "SET-COOKIE": "id=7"}
    assert dict(read_record(record(b"hello", {**sent, "ETag": "x"})).headers) == {"ETag": "x", "Content-Length": "5"}


def test_a_file_of_records_passes_warcio_check(tmp_path):
    path = tmp_path / "a.warc.gz"
    path.write_bytes(info_record(path.name, {"software": "a\r\nb"}) + record(b"hi", {"A": "é"}) + record(b"", {}))
    command = [sys.executable, "-m", "warcio.cli", "check", "-v", path]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.count("digest pass") == 2


@pytest.mark.parametrize("member", [record(b"hello", {})[:-9], info_record("a", {}), b""], ids=["cut", "info", "empty"])
def test_anything_but_a_whole_response_record_is_refused(member):
    with pytest.raises(ValueError, match="WARC"):
        read_record(member)


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


WHOLE = record(random.Random(0).randbytes(50_000), {})
DAMAGED = {
    "start": flipped(WHOLE, 0),
    "middle": flipped(WHOLE, 30_000),
    "checksum": flipped(WHOLE, len(WHOLE) - 6),
    "cut-in-the-gzip-header": WHOLE[:5],
    "cut-in-the-body": WHOLE[:30_000],
    "cut-in-the-trailer": WHOLE[:-1],
    "not-warc": gzip.compress(b"hello"),
}


@pytest.mark.parametrize("damage", DAMAGED)
@pytest.mark.parametrize("after", [b"", WHOLE], ids=["last", "not-last"])
def test_a_damaged_record_is_refused_alone_and_in_a_file(tmp_path, damage, after):
    with pytest.raises(ValueError, match="WARC"):
        read_record(DAMAGED[damage])
    (path := tmp_path / "a.warc.gz").write_bytes(WHOLE + DAMAGED[damage] + after)
    crawl = SimpleNamespace(store=SimpleNamespace(local=lambda key, scratch: path))
    with pytest.raises(ValueError, match="WARC"):
        list(response_urls(crawl, path.name))
