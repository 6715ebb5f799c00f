"""The index by which a replay tool finds a URL's records: sorted CDXJ lines, in gzipped blocks (ZipNum).

The keys must be those that pywb computes with the package `surt`. That package is under the AGPL, which an
installation of crawlhouse should not bring along, and a URL in our normal form needs only a few of its rules.
"""

from __future__ import annotations

import gzip
import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit

from crawlhouse.lake.engine import Engine, glob_literal

LINES_IN_A_BLOCK = 1000

_UNESCAPED = "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~"
_WWW = re.compile(r"^www\d*\.")
_SESSION_IN_PATH = re.compile(r"(?<=/)\((?:[0-9a-z]{24}|(?:[a-z]\([0-9a-z]{24}\))+)\)/(?=[^?]+\.aspx)")
_SESSION_IN_QUERY = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


class Capture(NamedTuple):
    """What the index says of a response."""

    url: str
    time: datetime
    status: str
    mime: str
    digest: str
    length: int  # of its record, without a DOM that follows it

    def line(self, filename: str, offset: int) -> str:
        fields = {"url": self.url, "mime": self.mime, "status": self.status, "digest": self.digest}
        fields |= {"length": str(self.length), "offset": str(offset), "filename": filename}
        return f"{surt(self.url)} {self.time:%Y%m%d%H%M%S} {json.dumps(fields)}\n"


def surt(url: str) -> str:
    """The key of a URL, such as `org,example)/docs?a=1&b=2`. Several spellings of a URL have the same key."""
    parts = urlsplit(url)
    host = ",".join(reversed(_WWW.sub("", (parts.hostname or "").strip(".")).split(".")))
    port = f":{parts.port}" if parts.port else ""
    segments: list[str] = []
    for segment in _canonical(parts.path).split("/")[1:]:
        if segment == ".." and segments:
            segments.pop()
        elif segment != ".":
            segments.append(segment)
    path = _SESSION_IN_PATH.sub("", "/" + "/".join(filter(None, segments)))
    pairs = _SESSION_IN_QUERY.sub("", _canonical(parts.query)).split("&")
    query = "&".join(sorted(pairs, key=lambda pair: pair.split("=", 1)))
    return f"{host}{port}){path}{'?' if query else ''}{query}"


def _canonical(text: str) -> str:
    """In lower case, with every layer of escapes undone, and only what is not plain ASCII escaped again."""
    plain = text.encode()
    while (inner := unquote_to_bytes(plain)) != plain:
        plain = inner
    return quote(plain, _UNESCAPED).lower()


def index_blocks(engine: Engine, lines: Path) -> Iterator[tuple[str, bytes]]:
    """The lines of a file in order, as gzipped blocks, each with its first line's key and time."""
    rows = engine.select("query/archive/sorted_lines", path=glob_literal(lines))
    for batch in rows.to_arrow_reader(LINES_IN_A_BLOCK):
        block = batch["line"].to_pylist()
        yield " ".join(block[0].split(" ", 2)[:2]), gzip.compress("\n".join([*block, ""]).encode(), mtime=0)
