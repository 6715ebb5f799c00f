"""A browser sends a link's query in the charset of the page that holds it, though its path is always in UTF-8."""

import codecs
import re
import string
from functools import cache
from urllib.parse import quote

import turbohtml.detect  # noqa: F401 (registers the whatwg-* codecs)

from crawlhouse.urls import MAX_URL_LENGTH, normalize

_SENT_AS_UTF8 = {"UTF-8", "UTF-16LE", "UTF-16BE", "replacement"}
# Python's nearest codecs. Every other charset has one byte a character.
_MULTIBYTE = {
    "big5": "cp950",
    "euc-jp": "euc_jp",
    "euc-kr": "cp949",
    "gb18030": "gb18030",
    "gbk": "gbk",
    "iso-2022-jp": "iso2022_jp",
    "shift_jis": "cp932",
}
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_LEFT_IN_A_QUERY = "".join(sorted(set(string.punctuation) - set("\"#<>'")))


def resolve(href: str, base: str, charset: str | None) -> str | None:
    """The normal form of a link in a page of this charset."""
    return normalize(encode_query(href, charset), base)


def encode_query(href: str, charset: str | None) -> str:
    """`href` with its query escaped in `charset`, where that differs from what the URL parser would do."""
    if charset is None or charset in _SENT_AS_UTF8 or href.isascii():
        return href
    start, mark, query = href.partition("#")[0].partition("?")
    if not query or len(query) > MAX_URL_LENGTH:
        return href
    return start + mark + _NOT_ASCII.sub(lambda run: _escaped(run[0], charset), query)


def _escaped(text: str, charset: str) -> str:
    """A character that the charset lacks is sent as an escaped `&#8364;`."""
    pieces = []
    run = ""
    for character in text:
        try:
            _encoded(character, charset)
            run += character
        except UnicodeEncodeError:
            pieces += [quote(_encoded(run, charset), _LEFT_IN_A_QUERY), f"%26%23{ord(character)}%3B"]
            run = ""
    return "".join(pieces) + quote(_encoded(run, charset), _LEFT_IN_A_QUERY)


def _encoded(text: str, charset: str) -> bytes:
    codec = _MULTIBYTE.get(charset.lower())
    return text.encode(codec) if codec else codecs.charmap_encode(text, "strict", _bytes_of(charset))[0]


@cache
def _bytes_of(charset: str) -> dict[int, int]:
    characters = bytes(range(256)).decode(f"whatwg-{charset}", "replace")
    return {ord(character): byte for byte, character in enumerate(characters) if character != "\ufffd"}
