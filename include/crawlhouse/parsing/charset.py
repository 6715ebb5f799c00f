"""Chooses a body's charset in the HTML standard's order: byte order mark, header, declaration, then detection.

turbohtml does the detection and the decoding. This module adds the two steps of the standard that turbohtml lacks: the
`charset` of the Content-Type header, and the XML declaration.
"""

import re
from functools import lru_cache

import turbohtml
from turbohtml.detect import detect

from crawlhouse.parsing.text.strings import clean

_IN_HEADER = re.compile(r"""charset\s*=\s*["']?\s*([\w:.-]+)""", re.IGNORECASE | re.ASCII)
_IN_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w:.-]+)""")


def parse_html(body: bytes, content_type: str | None, *, scripting: bool = False) -> turbohtml.Document:
    """The page's tree, whose `encoding` names the charset that was used."""

    def parse(charset: str | None) -> turbohtml.Document:
        return turbohtml.parse(
            body,
            encoding=charset,
            detect_encoding=charset is None,
            positions=False,
            scripting=scripting,
            allow_declarative_shadow_roots=False,
        )

    tree = parse(_charset_of_header(content_type))
    if tree.encoding_confidence == "tentative" and (declaration := _IN_XML_DECLARATION.match(body)):
        declared = _charset_named(declaration[1].decode())
        # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        if declared and declared != tree.encoding and not declared.startswith("UTF-16"):
            return parse(declared)
    return tree


def decode_text(body: bytes, content_type: str | None) -> tuple[str, str]:
    """The clean text of a plain text file, and its charset."""
    charset = charset_of_bom(body) or _charset_of_header(content_type) or detect(body).encoding or "windows-1252"
    return clean(body.decode(f"whatwg-{charset}")), charset  # turbohtml.detect registers these codecs


def declared_charset(xml: bytes, content_type: str | None) -> str | None:
    """The charset that the header, or else the XML declaration, names. The caller has ruled out UTF-16."""
    declaration = _IN_XML_DECLARATION.match(xml.lstrip())
    charset = _charset_of_header(content_type) or (_charset_named(declaration[1].decode()) if declaration else None)
    return None if charset and charset.startswith("UTF-16") else charset


def charset_of_bom(body: bytes) -> str | None:
    match = detect(body[:3])
    return match.encoding.removesuffix("-SIG") if match.bom and match.encoding else None


@lru_cache(maxsize=256)
def _charset_of_header(content_type: str | None) -> str | None:
    return next(filter(None, map(_charset_named, _IN_HEADER.findall(content_type or ""))), None)


def _charset_named(label: str) -> str | None:
    """The standard's name for `label`: latin1 is windows-1252, gb2312 is GBK, and utf-9 is nothing."""
    try:
        return turbohtml.parse(b"", encoding=label).encoding
    except LookupError:
        return None
