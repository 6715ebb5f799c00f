"""Extracts a body into its row of `documents`, with the columns that are computed from its text."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from urllib.parse import urlsplit

import xxhash

from crawlhouse.parsing.formats import Format, detect
from crawlhouse.parsing.links import Links, resolve
from crawlhouse.parsing.readers import READERS
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.relations import finish_links, header_links
from crawlhouse.parsing.structured.stable import stable_hash
from crawlhouse.parsing.text.chunks import chunks_of, excerpts_of
from crawlhouse.parsing.text.language import identify_language
from crawlhouse.parsing.text.passages import Passage, PassageKind, paragraphs_in, passages_in
from crawlhouse.parsing.text.signals import measure_text
from crawlhouse.parsing.text.topic import Topic, relevance
from crawlhouse.system.sandbox_child import loading
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import MARKDOWN_TARGET

# Goes up whenever a change to this package alters what a body gives. The column `extractor` ends with it.
REVISION = 4
_HTML_PACKAGES = ("turbohtml", "trafilatura")  # whichever of them `extractor` names
_MARKDOWN_ENDINGS = (".md", ".markdown", ".mdx")

# Chinese and Japanese put no spaces between words, so each character counts as one, as word processors have it.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")
_WORD = re.compile(r"\w\S*")


def read_document(
    url: str,
    body: bytes,
    content_type: str | None,
    options: ReadOptions,
    topic: Topic | None = None,
    link_header: str | None = None,
) -> DocumentRow:
    """`text` is None if it was not asked for, and empty if there is none, as for a body in no readable format."""
    found_format = detect(body, content_type)
    row = READERS[found_format].read(url, body, content_type, options) if found_format else DocumentRow()
    if found_format and not READERS[found_format].is_scanned:  # the scan has found the other formats' links
        links = Links(row.targets, row.anchors, row.link_kinds, [False] * len(row.targets))
        links = finish_links(links, url, link_header, options.parameters)
        row.targets, row.anchors, row.link_kinds = links.targets, links.anchors, links.kinds
    if options.text and options.chunk_size and row.chunks is None:  # a reader that has blocks has made them
        text = row.text or ""
        passages = _passages_of(text, found_format, url, content_type)
        row.chunks = chunks_of(url, excerpts_of(text, passages, options.chunk_size))
    return complete(row, url, found_format, options, topic, link_header)


def _passages_of(text: str, found_format: Format | None, url: str, content_type: str | None) -> Iterable[Passage]:
    if found_format in (Format.pdf, Format.postscript):
        return paragraphs_in(text)
    if text and found_format is Format.json:
        return [Passage(PassageKind.DATA, 0, len(text))]
    is_markdown = "markdown" in (content_type or "").lower() or urlsplit(url).path.lower().endswith(_MARKDOWN_ENDINGS)
    return passages_in(text, is_markdown)


def extractor_of(found_format: Format | None, reader: str | None = None) -> str:
    """The value of the column `extractor`. `reader` is what chose the text, if that is not the format's own reader."""
    names = reader or (READERS[found_format].name if found_format else "none")
    return f"{'+'.join(map(_with_version, names.split('+')))}/{REVISION}"


@cache
def recipe_of(options: ReadOptions) -> str:
    """A hash of all that decides what a body gives. Two rows can be compared only if theirs is the same.

    `extractor` would not do: it leaves out the settings, and its names depend on the page.
    """
    packages = sorted(map(_with_version, {*_HTML_PACKAGES, *(reader.name for reader in READERS.values())}))
    for_text = options.text and (options.keep, options.drop, options.method, options.markdown, options.chunk_size)
    return xxhash.xxh3_64_hexdigest(repr((REVISION, packages, options.parameters.digest, for_text)).encode())


@cache
def _with_version(name: str) -> str:
    try:
        return f"{name}-{version(name)}"
    except PackageNotFoundError:
        return name


def complete(
    row: DocumentRow,
    url: str,
    found_format: Format | None,
    options: ReadOptions,
    topic: Topic | None = None,
    link_header: str | None = None,
) -> DocumentRow:
    """Add the columns that are worked out in the same way for every format.

    A reader sets only what the body states. Its `language` is the declared one, which the text may overrule.
    """
    in_header = (resolve(href, url, None) for href, kind in header_links(link_header) if kind == "canonical")
    if canonical := row.canonical or next(in_header, None):
        row.canonical = options.parameters.apply(canonical)
    row.frames = list(dict.fromkeys(map(options.parameters.apply, row.frames)))
    text = row.text or ""
    row.url, row.text = url, text if options.text else None
    row.markdown = (row.markdown or text) if options.text and options.markdown else None
    row.extractor, row.recipe = extractor_of(found_format, row.extractor), recipe_of(options)
    row.data_hash = stable_hash(json.loads(row.structured_data)) if row.structured_data else row.data_hash
    row.is_shell, row.rendered = bool(row.is_shell), options.is_rendered
    row.language, confidence = identify_language(text, row.language)
    row.language_confidence = confidence if row.language else None
    if options.text:
        row.relevance = relevance(topic, text) if topic else None
        describe_text(row)
    return row


def describe_text(row: DocumentRow) -> None:
    """Set the columns that follow from the text and the markdown. `merge` does so again for a frameset."""
    text = row.text or ""
    row.word_count, row.text_hash = count_words(text), hash_text(text)
    row.markdown_parts = hash_parts(row.markdown) if row.markdown else []
    if text:
        row.signature = _load_signature()(text)
        measure_text(row)


@cache
def _load_signature() -> Callable[[str], list[int]]:
    with loading():  # numpy is not needed without text
        from crawlhouse.parsing.text.minhash import signature
    return signature


def hash_parts(markdown: str) -> list[int]:
    """A hash of all but the links' targets, and then of each target's path and each of its parameters.

    So a token that ticks in one part hides no change in another.
    """
    pieces = MARKDOWN_TARGET.split(markdown)
    parts = ["".join(pieces[::2]), *(part for target in pieces[1::2] for part in re.split("[?&#]", target))]
    return [xxhash.xxh3_64_intdigest(part.encode(errors="replace")) for part in parts]


def count_words(text: str) -> int:
    """Punctuation and Markdown's marks are not words."""
    spaced, characters = _UNSPACED.subn(" ", text)
    return characters + _WORD.subn("", spaced)[1]


def hash_text(text: str) -> str | None:
    """The same for texts that differ only in case, white space or Unicode form. None for no text."""
    text = text.replace("\xa0", " ").replace("…", "...")  # as NFKC does, which is quick if it finds nothing more to do
    normal = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return xxhash.xxh3_128_hexdigest(normal.encode()) if normal else None
