import gzip
import hashlib
import random
import zipfile

import pytest

from crawlhouse.errors import UserError
from crawlhouse.stages.amend.importing.files import Damage, read_records, warc_files
from crawlhouse.stages.amend.importing.responses import response_in
from foreign_archives import SITE, chunked, http, record, response, saved
from loopback import article

PAGE = article("barley").encode()
PLAIN = [response(f"/{n}", article(n), gzip=False) for n in range(4)]
GZIPPED = [gzip.compress(each) for each in PLAIN]


def items(path):
    return [item for file in warc_files(str(path), path.parent) for item in read_records(file, 100_000)]


def read(path):
    """A path for each whole record, and (offset, path, cause) for each damaged one."""
    return [
        (item.offset, item.url and item.url.removeprefix(SITE), item.cause)
        if isinstance(item, Damage)
        else item.fields["WARC-Target-URI"].removeprefix(SITE)
        for item in items(path)
    ]


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]


def zipped(path, entries, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as wacz:
        for name, content in entries.items():
            wacz.writestr(name, content)
    return path


WHOLE = b"".join(PLAIN)
LAYOUTS = {
    "plain": WHOLE,
    "gzipped by record": b"".join(GZIPPED),
    "gzipped as a whole": gzip.compress(WHOLE),
    "gzipped in blocks": b"".join(gzip.compress(WHOLE[at : at + 1000]) for at in range(0, len(WHOLE), 1000)),
    "padded": b"".join(GZIPPED) + bytes(5000),
    "with too few line breaks": b"".join(each[:-2] for each in PLAIN),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_records_alone_and_in_a_wacz(tmp_path, layout):
    paths = ["/0", "/1", "/2", "/3"]
    assert read(saved(tmp_path, LAYOUTS[layout])) == paths
    entries = {"datapackage.json": "{}", "archive/a.warc.gz": LAYOUTS[layout], "archive/b.warc": PLAIN[0]}
    stored = zipped(tmp_path / "stored.wacz", entries)
    assert read(stored) == read(zipped(tmp_path / "packed.wacz", entries, zipfile.ZIP_DEFLATED)) == [*paths, "/0"]
    assert read(zipped(tmp_path / "collection.wacz", {"one.wacz": stored.read_bytes()})) == [*paths, "/0"]


def with_length(change):
    head, rest = PLAIN[1].split(b"Content-Length: ", 1)
    length, rest = rest.split(b"\r\n", 1)
    return head + b"Content-Length: %s\r\n" % str(change(int(length))).encode() + rest


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (with_length(lambda length: length - 20), "does not end where"),
        (with_length(lambda length: length * 1000), "cut short"),
        (with_length(lambda length: "many"), "no valid Content-Length"),
        (flipped(PLAIN[1], 1500), "WARC-Block-Digest"),
        (b"JUNK" + PLAIN[1][4:], "no WARC record"),
        (PLAIN[1][: PLAIN[1].index(b"Content-Length")], "cut short"),
        (PLAIN[1][:-900], ""),
    ],
    ids=["short", "long", "no length", "a flipped bit", "no first line", "cut in its head", "cut in its block"],
)
def test_a_damaged_record_is_named_and_reading_goes_on(tmp_path, pack, damaged, cause):
    parts = [pack(each) for each in (PLAIN[0], damaged, *PLAIN[2:])]
    first, (offset, url, said), *rest = read(saved(tmp_path, *parts))
    assert (first, offset, url, rest) == ("/0", len(parts[0]), "/1", ["/2", "/3"])
    assert cause in said


def test_no_damage_to_a_gzip_member_passes_or_costs_another_record(tmp_path):
    member, path = GZIPPED[1], tmp_path / "a.warc.gz"
    for place in [0, 1, 2, *range(10, len(member), 7), len(member) - 1]:
        for damaged in (flipped(member, place), member[: place + 1][: len(member) - 1]):
            path.write_bytes(b"".join([GZIPPED[0], damaged, *GZIPPED[2:]]))
            first, (offset, _, _), *rest = read(path)
            assert (first, offset, rest) == ("/0", len(GZIPPED[0]), ["/2", "/3"]), place
    assert read(saved(tmp_path, flipped(member, len(member) - 6)))[0][1:] == (
        "/1",
        "its gzip data is corrupt (incorrect data check)",
    )


def test_a_file_that_is_gzipped_as_a_whole_gives_what_precedes_its_cut(tmp_path):
    noise = random.Random(1).randbytes(5000)
    *whole, (_, url, cause) = read(saved(tmp_path, gzip.compress(WHOLE + response("/4", noise, gzip=False))[:-2000]))
    assert (whole, url, cause) == (["/0", "/1", "/2", "/3"], "/4", "it is cut short")


def test_a_file_whose_first_record_is_damaged_is_still_an_archive(tmp_path):
    assert read(saved(tmp_path, bytes(40) + GZIPPED[0][40:], *GZIPPED[1:]))[1:] == ["/1", "/2", "/3"]


def test_a_payload_digest_guards_a_record_with_no_other(tmp_path):
    digest = f"sha256:{hashlib.sha256(PAGE).hexdigest()}"
    good = response("/a", PAGE, gzip=False, Payload_Digest=digest).replace(b"WARC-Block-Digest", b"X-Block")
    assert read(saved(tmp_path, good, flipped(good, 1500))) == [
        "/a",
        (len(good), "/a", "it does not match its WARC-Payload-Digest"),
    ]


def test_a_huge_record_is_passed_over_unread(tmp_path):
    huge, small = items(saved(tmp_path, response("/video", bytes(200_000)), GZIPPED[0]))
    assert huge.block is None
    assert small.block
    assert response_in(huge, SITE + "/video", 1, 100_000).outcome == "too_large"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (PAGE, "not a WARC or a WACZ"),
        (gzip.compress(PAGE), "not a WARC or a WACZ"),
        (gzip.compress(b"filedesc://a.arc 0.0.0.0 2005"), "ARC format"),
        (b"PK\x03\x04" + bytes(50), "not a whole WACZ"),
        (b"PK\x05\x06" + bytes(18), "no WARC file in it"),
    ],
    ids=["empty", "html", "gzipped html", "arc", "half a zip", "another zip"],
)
def test_what_is_no_archive_is_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        items(saved(tmp_path, content))


CHUNKED = {"Transfer-Encoding": "Chunked", "Content-Length": None}
GZIP = {"Content-Encoding": "gzip"}


def response_of(tmp_path, block, **fields):
    (found,) = items(saved(tmp_path, record("response", "/", block, **fields)))
    return response_in(found, SITE + "/", 1, 50_000)


@pytest.mark.parametrize(
    "block",
    [
        pytest.param(http(chunked(PAGE), 200, CHUNKED), id="chunked"),
        pytest.param(http(chunked(PAGE)[:-2] + b"Expires: 0\r\n\r\n", 200, CHUNKED), id="with a trailer"),
        pytest.param(http(chunked(gzip.compress(PAGE), 50), 200, CHUNKED | GZIP), id="chunked and gzipped"),
        pytest.param(http(PAGE, 200, CHUNKED | GZIP), id="stored decoded"),
        pytest.param(http(PAGE, 200, {"Content-Encoding": "br", "Content-Length": 9}), id="stored without brotli"),
        pytest.param(b"HTTP/1.1 100 Continue\r\n\r\n" + http(PAGE), id="after an interim response"),
        pytest.param(b"HTTP/2 200\ncontent-type:\n text/html\nnonsense\n\n" + PAGE, id="sloppy"),
    ],
)
def test_a_body_comes_out_as_its_server_meant_it(tmp_path, block):
    found = response_of(tmp_path, block)
    assert (found.outcome, found.content_type, found.body) == ("ok", "text/html", PAGE)


@pytest.mark.parametrize(
    ("block", "fields", "outcome"),
    [
        (http(PAGE), {"Truncated": "length"}, "truncated"),
        (http(PAGE)[:-5], {}, "truncated"),
        (http(chunked(PAGE)[:-300], 200, CHUNKED), {}, "truncated"),
        (http(gzip.compress(PAGE)[:-30], 200, GZIP), {}, "truncated"),
        (http(PAGE, 206, {"Content-Range": "bytes 0-9/99999"}), {}, "truncated"),
        (http(gzip.compress(bytes(10**7)), 200, GZIP), {}, "too_large"),
        (http(PAGE, 302, {"Location": "mailto:a@b.test"}), {}, "bad_redirect"),
        (http(PAGE, 200, {"cf-mitigated": "challenge"}), {}, "challenge"),
    ],
    ids=["said to be cut", "cut", "cut in a chunk", "cut in gzip", "a range", "a bomb", "to nowhere", "a challenge"],
)
def test_part_of_a_body_is_no_body(tmp_path, block, fields, outcome):
    found = response_of(tmp_path, block, **fields)
    assert (found.outcome, found.body) == (outcome, b"")
