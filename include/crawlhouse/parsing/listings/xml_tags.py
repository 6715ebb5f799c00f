"""Picks chosen tags out of a stream of XML, however ill-formed, in linear time.

An XML parser would stop at the first bare ampersand, and many feeds have one. No DTD is read, so a document can
neither define an entity nor name another file.
"""

import html
import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from typing import NamedTuple

_MAX_TAG = 32 * 1024
_CLOSERS = {b"!--": b"-->", b"![cdata[": b"]]>"}
_MARKUP = rb"""<(?: (!-- | !\[CDATA\[)
                  | (/?) (?:([\w.-]++):)? (%b) (?=[\s/>]) ((?: [^<>"']++ | "[^<"]*+" | '[^<']*+' | ["'] )*+) > )"""
_ATTRIBUTE = re.compile(rb"""([\w:.-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")
# Only with the semicolon, or else `?a=1&copy=2` would gain a copyright sign.
_REFERENCE = re.compile(r"&(#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|\w{1,32});")


class Tag(NamedTuple):
    """`prefix` and `name` are in lower case, and `rest` is what follows them within the brackets."""

    prefix: bytes
    name: bytes
    rest: bytes
    is_end: bool

    @property
    def is_empty(self) -> bool:
        return self.rest.endswith(b"/")

    def attributes(self) -> dict[bytes, bytes]:
        """Their values are still escaped."""
        found = _ATTRIBUTE.findall(self.rest.removesuffix(b"/"))
        return {name.lower(): b"".join(value) for name, *value in found}


def tags_and_text(chunks: Iterable[bytes], names: Iterable[bytes]) -> Iterator[Tag | bytes]:
    """The tags with these local names, and the pieces of escaped text between them. Other tags count as text."""
    markup = re.compile(_MARKUP % b"|".join(sorted(names)), re.IGNORECASE | re.VERBOSE)
    unparsed, closer = b"", None
    for chunk in chunks:
        data, position = unparsed + chunk, 0
        while True:
            if closer:
                end = data.find(closer, position)
                stop = end if end >= 0 else max(position, len(data) - len(closer) + 1)
                if closer == b"]]>":
                    yield data[position:stop].replace(b"&", b"&amp;").replace(b"<", b"&lt;")
                if end < 0:
                    break
                position, closer = end + len(closer), None
            match = markup.search(data, position)
            if match is None:
                # The chunk may end within a tag.
                stop = data.rfind(b"<", max(position, len(data) - _MAX_TAG))
                stop = len(data) if stop < 0 else stop
                yield data[position:stop]
                break
            if match.start() > position:
                yield data[position : match.start()]
            position = match.end()
            opener, slash, prefix, name, rest = match.groups(b"")
            if opener:
                closer = _CLOSERS[opener.lower()]
            else:
                yield Tag(prefix.lower(), name.lower(), rest, bool(slash))
        unparsed = data[stop:]


def unescape(text: str) -> str:
    """Resolves character references and HTML's entities, and leaves any other ampersand alone."""
    return _REFERENCE.sub(_character_of, text) if "&" in text else text


def _character_of(reference: re.Match[str]) -> str:
    return html.unescape(reference[0]) if reference[1][0] == "#" else html5.get(f"{reference[1]};", reference[0])
