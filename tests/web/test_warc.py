import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.web.http.client import Response
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.warc import info_record, read_record, response_record

URL = "https://a.test/b?c"


def record(body, headers):
    return response_record(Response(URL, Outcome.ok, 200, headers=headers, body=body, address="127.0.0.1"))


@given(st.binary() | st.just(b"\r\n\r\nWARC/1.1\r\n\r\n"), st.text(st.characters(codec="utf-8", min_codepoint=32)))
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
