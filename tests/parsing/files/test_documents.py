import shutil
import struct
import subprocess
import sys
import time
import zlib
from datetime import UTC, date, datetime
from operator import attrgetter
from typing import get_args

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sample_documents as samples
from crawlhouse.config.extract import DocumentType
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.files import limits
from crawlhouse.parsing.files.limits import Unreadable
from crawlhouse.parsing.files.office import writer
from crawlhouse.parsing.files.pdf import reader as pdf
from crawlhouse.parsing.formats import Format, detect, has_unwanted_extension, might_be_wanted
from crawlhouse.parsing.readers import READERS
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.text.strings import clean
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from sample_documents import LINK, SENTENCE, TITLE, WRITTEN, saved

URL = "https://example.org/files/report"
needs_ghostscript = pytest.mark.skipif(not shutil.which("gs"), reason="Ghostscript is not installed")


DOCUMENTS = {
    "pdf": ("pdf", samples.pdf()),
    "doc": ("word", saved("report.doc")),
    "docx": ("word", samples.docx()),
    "odt": ("word", samples.odf("text")),
    "rtf": ("word", samples.rtf()),
    "ppt": ("slides", saved("report.ppt")),
    "pptx": ("slides", samples.pptx()),
    "odp": ("slides", samples.odf("presentation")),
    "xlsx": ("sheet", samples.xlsx()),
    "ods": ("sheet", samples.odf("spreadsheet")),
    "epub": ("ebook", samples.epub()),
    "ps": ("postscript", samples.postscript()),
}
FLASH = {signature: samples.flash(signature) for signature in ("FWS", "CWS", "ZWS")}


def read(body, content_type=None, text=True):
    return read_document(URL, body, content_type, ReadOptions(text=text))


def test_every_type_in_the_settings_is_a_format_with_a_reader():
    assert set(get_args(DocumentType)) == set(Format) == set(READERS)


@pytest.mark.parametrize("name", [pytest.param(n, marks=[needs_ghostscript] * (n == "ps")) for n in DOCUMENTS])
def test_a_document_gives_its_text_title_date_and_links_whatever_its_label(name):
    kind, body = DOCUMENTS[name]
    assert {detect(body, label) for label in (None, "text/html", "application/pdf", "application/msword")} == {kind}
    document, without_text = read(body), read(body, text=False)
    assert SENTENCE in document.text
    assert (document.title, document.published_at.date()) == (TITLE, date(2021, 3, 4))
    assert LINK in document.targets
    links = attrgetter("targets", "anchors", "link_kinds")
    assert (without_text.text, links(without_text)) == (None, links(document))


def test_a_pdf_gives_linked_and_written_urls_and_its_date_in_utc():
    document = read(b"Warning: stray output\n" + samples.pdf(), "application/pdf")
    assert (document.targets, document.anchors) == ([LINK, WRITTEN], [SENTENCE, ""])
    assert document.published_at == datetime(2021, 3, 4, 5, 6, 7, tzinfo=UTC)


def test_a_title_that_is_only_a_file_name_gives_way_to_the_first_line():
    assert read(samples.pdf().replace(TITLE.encode("latin-1"), b"draft07.doc")).title == SENTENCE


def test_markdown_marks_only_headings_lists_code_and_tables():
    html = """<h2>Fees</h2><p><b>Bold</b> a_b &lt;i&gt; <a href="https://example.org/">link</a></p>
        <ol><li>one<ul><li>two</li></ul></li></ol><pre>a\n  b</pre>
        <table><tr><th>Boat</th><th>Fee</th></tr><tr><td>a|b</td><td>3</td></tr></table>"""
    assert read(samples.epub(html)).text.endswith(
        "## Fees\n\nBold a_b <i> link\n\n1. one\n   - two\n\n```\na\n  b\n```\n\n"
        "| Boat | Fee |\n| --- | --- |\n| a\\|b | 3 |"
    )


@pytest.mark.parametrize("signature", FLASH)
def test_flash_gives_its_urls_and_no_text(signature):
    document = read(FLASH[signature])
    assert (document.text, document.targets) == ("", ["https://example.org/files/next.html", WRITTEN, LINK])


def test_flash_is_unpacked_no_further_than_it_states():
    movie = FLASH["FWS"][8:]
    assert len(read(b"CWS\x0d" + struct.pack("<I", 13) + zlib.compress(movie)).targets) == 0


@pytest.mark.parametrize(
    ("body", "expected"),
    [(samples.zipped({"a.docx": samples.docx()}), None), (b"CWS is a company", "text"), (b"See %PDF-1.4 x", "text")],
    ids=["zip-of-documents", "like-flash", "about-pdf"],
)
def test_look_alikes_are_not_taken_for_documents(body, expected):
    assert detect(body, None) == expected


def renamed_stream(body, old, new):
    """An OLE directory entry holds a name in 64 bytes, and then the name's length."""
    old, new = (f"{name}\0".encode("utf-16-le") for name in (old, new))
    start = body.index(old)
    return body[:start] + new.ljust(64, b"\0") + struct.pack("<H", len(new)) + body[start + 66 :]


def claiming_size(body, size):
    position = body.rindex(b"PK\x01\x02") + 24
    return body[:position] + struct.pack("<I", size) + body[position + 4 :]


LOCK = f"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"
REFUSED = {
    "locked-pdf": (samples.pdf(trailer=LOCK), "the PDF is encrypted"),
    "cut-pdf": (samples.pdf()[:60], "the PDF is corrupt"),
    "long-pdf": (samples.pdf(limits.MAX_PAGES + 1), "5,000 pages"),
    "locked-docx": (renamed_stream(saved("report.doc"), "WordDocument", "EncryptedPackage"), "encrypted"),
    "cut-docx": (samples.docx()[:300], "corrupt"),
    "cut-doc": (saved("report.doc")[:600], "corrupt"),
    "zip-bomb": (claiming_size(samples.docx(), 10**9), "200,000,000 unpacked bytes"),
    "many-parts": (samples.zipped({str(number): "" for number in range(limits.MAX_PARTS + 1)}), "10,000 parts"),
    "vast-sheet": (samples.xlsx(last_cell="CZ5000"), "500,000 table cells"),
    "flash-bomb": (b"CWS\x0d" + struct.pack("<I", 3 * 10**8), "200,000,000 unpacked bytes"),
    "corrupt-flash": (FLASH["CWS"][:8] + b"not zlib", "corrupt"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_locked_corrupt_or_oversize_document_is_refused_with_its_reason(name):
    body, reason = REFUSED[name]
    with pytest.raises(Unreadable, match=reason):
        read(body, "application/msword")


@pytest.mark.parametrize(("reader", "body"), [(pdf, samples.pdf()), (writer, samples.docx())], ids="ab")
def test_too_much_text_is_refused(reader, body, monkeypatch):
    monkeypatch.setattr(reader, "MAX_CHARACTERS", 10)
    with pytest.raises(Unreadable, match="10 characters"):
        read(body)


def test_postscript_without_ghostscript_says_so(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unreadable, match="needs Ghostscript"):
        read(samples.postscript())


@needs_ghostscript
@pytest.mark.parametrize("mode", ["r", "w"])
def test_postscript_cannot_open_files_even_in_the_temporary_folder(mode, tmp_path):
    (path := tmp_path / "note").write_text("kept")
    with pytest.raises(Unreadable, match="has an error"):
        read(samples.postscript(f"({path}) ({mode}) file pop"))
    assert path.read_text() == "kept"


@needs_ghostscript
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only the limit on CPU time ends it")
def test_endless_postscript_ends_with_its_sandbox(monkeypatch, tmp_path):
    wrapper = tmp_path / "gs"
    wrapper.write_text(f'#!/bin/sh\necho $$ > {tmp_path}/pid\nexec {shutil.which("gs")} "$@"\n')
    wrapper.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    with Sandbox(1, timeout=1.5) as sandbox, pytest.raises(ParseFailure, match="timed out"):
        sandbox.call(read_document, URL, samples.postscript("{} loop"), None, ReadOptions())
    pid, deadline = int((tmp_path / "pid").read_text()), time.monotonic() + 10
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(pid)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_look_at_fetch_time_loads_no_document_library():
    program = """import sys
from crawlhouse.parsing.scan import scan
assert scan("https://example.org/", sys.stdin.buffer.read(), {}, "bot").format == "word"
assert not {"anydoc", "pypdfium2"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", program], input=samples.docx(), check=True)


@pytest.mark.parametrize(
    ("extension", "media_type", "kind"),
    [
        ("PDF?page=2", "application/pdf", "pdf"),
        ("docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document", "word"),
        ("ppt", "application/vnd.ms-powerpoint", "slides"),
        ("ods", "application/vnd.oasis.opendocument.spreadsheet", "sheet"),
        ("epub", "application/zip", "ebook"),
        ("ps", "application/postscript", "postscript"),
        ("swf", "application/x-shockwave-flash", "flash"),
    ],
)
def test_a_format_is_fetched_only_if_it_is_kept(extension, media_type, kind):
    url = f"{URL}.{extension}"
    assert (has_unwanted_extension(url, [kind]), might_be_wanted(media_type, [kind])) == (False, True)
    assert (has_unwanted_extension(url, ["html"]), might_be_wanted(media_type, ["html"])) == (True, False)


def test_what_may_hold_links_is_always_fetched():
    assert all(might_be_wanted(label, ["pdf"]) for label in ("text/html", "text/xml", "application/gzip", "text/plain"))
    assert not any(has_unwanted_extension(f"{URL}.{ending}", ["pdf"]) for ending in ("html", "xml", "xml.gz", "txt"))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    body=st.sampled_from(
        [body for kind, body in DOCUMENTS.values() if kind != "postscript"]
        + list(FLASH.values())
        + [saved(f"pond.{ending}") for ending in ("doc", "ppt", "xls", "pdf")]
    ),
    edits=st.lists(st.tuples(st.integers(0, 999), st.binary(min_size=1, max_size=4)), min_size=1, max_size=5),
    is_cut=st.booleans(),
)
def test_a_mutated_file_gives_clean_text_or_a_reason(body, edits, is_cut):
    mutated = bytearray(body)
    for thousandths, replacement in edits:
        start = len(body) * thousandths // 1000
        mutated[start : start + len(replacement)] = replacement
    try:
        document = read(bytes(mutated[:start] if is_cut else mutated), "application/msword")
    except Unreadable:
        return
    for string in (document.text, document.title or "", *document.targets, *document.anchors):
        assert string == clean(string)
