import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest

from crawlhouse.web.http.decoding import decode, zstd
from crawlhouse.web.http.outcome import FetchError

TEXT = random.Random(1).randbytes(40_000).hex().encode()
CODERS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data)[2:-4]),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
    ("GZIP, identity, zstd", lambda data: zstd.compress(gzip.compress(data))),
]
each_coding = pytest.mark.parametrize(("coding", "squeeze"), CODERS)


def refusal(*arguments):
    with pytest.raises(FetchError) as caught:
        decode(*arguments)
    return caught.value.outcome


@each_coding
def test_a_body_decodes_up_to_the_limit_exactly(coding, squeeze):
    assert decode(squeeze(TEXT), coding, len(TEXT)) == TEXT
    assert refusal(squeeze(TEXT), coding, len(TEXT) - 1) == "too_large"
    assert decode(squeeze(TEXT), coding, 60_000, truncate=True) == TEXT[:60_000]
    assert decode(b"", coding, 10) == b""


@each_coding
def test_a_cut_stream_is_not_taken_for_a_whole_one(coding, squeeze):
    assert refusal(squeeze(TEXT)[:-100], coding, len(TEXT)) == "truncated"


@each_coding
def test_a_bomb_is_stopped_early(coding, squeeze):
    bomb = squeeze(bytes(20_000_000))
    tracemalloc.start()
    outcome = refusal(bomb, coding, 100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome == "too_large"
    assert peak < 2_000_000


@pytest.mark.parametrize(("coding", "squeeze"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_frames_are_joined_and_junk_after_them_is_ignored(coding, squeeze):
    assert decode(squeeze(TEXT) + squeeze(b"end") + b"\n<!-- cached -->", coding, 100_000) == TEXT + b"end"


def test_unknown_codings_are_ignored_and_endless_stacks_refused():
    assert decode(b"plain", "none, utf-8", 10) == b"plain"
    assert refusal(b"plain", "gzip," * 6, 10) == "bad_encoding"
