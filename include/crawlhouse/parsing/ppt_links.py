"""The hyperlinks of a PowerPoint 97-2003 file, which anydoc leaves out."""

import struct
from collections.abc import Iterator

from crawlhouse.parsing.containers import OLE_SIGNATURE, open_ole

_STREAM = "PowerPoint Document"
_HEADER = struct.Struct("<HHI")
# The records that hold one another, down to a link's strings: document, external objects, hyperlink, string.
_PATH = (0x03E8, 0x0409, 0x0FD7, 0x0FBA)
_IS_TARGET = 0x0010  # the other strings are the link's name and its place within the target


def ppt_links(body: bytes) -> list[str]:
    """Empty for a file of any other kind."""
    if not body.startswith(OLE_SIGNATURE):
        return []
    try:
        with open_ole(body) as storage:
            stream = storage.openstream(_STREAM).read() if storage.exists(_STREAM) else b""
    except OSError:  # damage that the text survived
        return []
    return list(_targets_in(stream, _PATH))


def _targets_in(records: bytes, path: tuple[int, ...]) -> Iterator[str]:
    end = 0
    while end + _HEADER.size <= len(records):
        instance, kind, length = _HEADER.unpack_from(records, end)
        start, end = end + _HEADER.size, end + _HEADER.size + length
        if kind == path[0] and path[1:]:
            yield from _targets_in(records[start:end], path[1:])
        elif kind == path[0] and instance == _IS_TARGET:
            yield records[start:end].decode("utf-16-le", "ignore")
