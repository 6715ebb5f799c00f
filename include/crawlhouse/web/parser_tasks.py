"""What is read out of one body. This is all that an extracting child process runs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from crawlhouse.parsing.document import EXTRACTOR, Document, ReadOptions, count_words, hash_text, read_document
from crawlhouse.parsing.html.links import LinkSignals
from crawlhouse.parsing.scan import Scan, scan
from crawlhouse.parsing.text.signals import TextSignals, measure_text
from crawlhouse.parsing.text.topic import Topic, relevance
from crawlhouse.system.sandbox_child import loading
from crawlhouse.tables import Hash
from crawlhouse.urls import host_of
from crawlhouse.web.warc import Draft, read_record


@dataclass(slots=True)
class Extracted(TextSignals, LinkSignals):
    """The fields are columns of `documents`, but for the last four."""

    url: str
    warc_record_offset: int
    extractor: str
    extract_error: str | None = None
    title: str | None = None
    text: str | None = None
    description: str | None = None
    language: str | None = None
    language_confidence: float | None = None
    published_at: float | None = None
    canonical: str | None = None
    word_count: int | None = None
    text_hash: str | None = None
    signature: list[Hash] = field(default_factory=list)
    relevance: float | None = None
    is_shell: bool | None = None
    markup_faults: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)
    # The links of formats that are too slow to read while fetching:
    targets: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    link_kinds: list[str] = field(default_factory=list)
    is_portable: bool = False  # the same bytes at another URL of the site would give the same row


def extract_record(warc: str, offset: int, length: int, options: ReadOptions, topic: Topic | None) -> Extracted:
    with open(warc, "rb") as file:
        file.seek(offset)
        stored = read_record(file.read(length))
    document = read_document(stored.url, stored.body, stored.headers.get("Content-Type"), options)
    row, host = row_of(stored.url, document, topic), host_of(stored.url)
    resolved = filter(None, (row.canonical, *row.frames, *row.targets))
    row.warc_record_offset = offset
    row.is_portable = all(host_of(url) != host or url.encode() in stored.body for url in resolved)
    return row


def row_of(url: str, document: Document, topic: Topic | None = None) -> Extracted:
    """Its offset is left to whoever knows where the body lies."""
    return Extracted(
        url=url,
        warc_record_offset=0,
        extractor=EXTRACTOR,
        title=document.title,
        text=document.text,
        description=document.description,
        language=document.language,
        language_confidence=document.language_confidence if document.language else None,
        published_at=document.published_at.timestamp() if document.published_at else None,
        canonical=document.canonical,
        word_count=None if document.text is None else document.word_count,
        text_hash=document.text_hash,
        signature=_signature(document.text),
        relevance=relevance(topic, document.text) if topic and document.text is not None else None,
        is_shell=document.is_shell,
        markup_faults=list(document.markup_faults),
        frames=list(document.frames),
        targets=document.links.targets,
        anchors=document.links.anchors,
        link_kinds=document.links.kinds,
        **vars(measure_text(document.text, document.language)),
        **vars(document.link_signals),
    )


def with_text(row: Extracted, text: str) -> Extracted:
    """The row with another text, and all that follows from it."""
    row = replace(row, **vars(measure_text(text, row.language)))
    return replace(row, text=text, word_count=count_words(text), text_hash=hash_text(text), signature=_signature(text))


def _signature(text: str | None) -> list[int]:
    if not text:
        return []
    with loading():  # numpy is not needed without text
        from crawlhouse.parsing.text.minhash import signature
    return signature(text)


def first_look(draft: Draft, url: str, body: bytes, *scan_arguments: Any) -> tuple[Scan, bytes]:
    """What the body shows, and its WARC record."""
    return scan(url, body, *scan_arguments), draft.record(body)
