"""The full reading of a page: its text, and what is known about it."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

import xxhash

from crawlhouse.parsing.content import Content, ReadOptions
from crawlhouse.parsing.formats import detect
from crawlhouse.parsing.html.links import LinkSignals
from crawlhouse.parsing.links import Links
from crawlhouse.parsing.readers import READERS
from crawlhouse.parsing.text.language import identify_language

__all__ = ["EXTRACTOR", "Document", "ReadOptions", "count_words", "document_of", "hash_text", "read_document"]

# The last number goes up whenever a change to this package alters the text that a page gives.
EXTRACTOR = f"trafilatura-{version('trafilatura')}/1"

# Chinese and Japanese put no spaces between words, so each character counts as one, as word processors have it.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")
_WORD = re.compile(r"\w\S*")


@dataclass(frozen=True, slots=True)
class Document:
    """`text` is None when it was not asked for, and empty when there is none."""

    title: str | None
    text: str | None
    language: str | None
    language_confidence: float
    published_at: datetime | None
    description: str | None
    canonical: str | None
    word_count: int
    text_hash: str | None
    is_shell: bool
    frames: tuple[str, ...]
    markup_faults: tuple[str, ...]
    links: Links
    link_signals: LinkSignals


def read_document(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Document:
    """A body in no readable format gives an empty document."""
    found_format = detect(body, content_type)
    content = READERS[found_format].read(url, body, content_type, options) if found_format else Content()
    return document_of(content, has_text=options.text)


def document_of(content: Content, *, has_text: bool) -> Document:
    language, confidence = identify_language(content.text, content.declared_language)
    return Document(
        title=content.title,
        text=content.text if has_text else None,
        language=language,
        language_confidence=confidence,
        published_at=content.published_at,
        description=content.description,
        canonical=content.canonical,
        word_count=count_words(content.text),
        text_hash=hash_text(content.text),
        is_shell=content.is_shell,
        frames=content.frames,
        markup_faults=content.markup_faults,
        links=content.links,
        link_signals=content.link_signals if content.text else LinkSignals(),
    )


def count_words(text: str) -> int:
    """Punctuation and Markdown's marks are not words."""
    spaced, characters = _UNSPACED.subn(" ", text)
    return characters + _WORD.subn("", spaced)[1]


def hash_text(text: str) -> str | None:
    """The same for texts that differ only in case, white space or Unicode form. None for no text."""
    normal = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return xxhash.xxh3_128_hexdigest(normal.encode()) if normal else None
