"""Writes an OLE file. olefile can only replace a stream with one of the same length."""

import struct

from crawlhouse.parsing.files.containers import OLE_SIGNATURE

_SIGNATURE = OLE_SIGNATURE + b"\xa1\xb1\x1a\xe1"
_SECTOR = 4096
_ENTRY = struct.Struct("<64sHBBIII36xIQ")
_NONE, _LAST, _TABLE = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD
_TABLES_IN_HEADER = 109  # enough for 450 MB
_STREAM, _ROOT, _BLACK = 2, 5, 1


def write_ole(streams: dict[str, bytes]) -> bytes:
    """Short streams are padded with zeros to a sector, which saves writing the table of small streams."""
    names = sorted(streams, key=lambda name: (len(name), name.upper()))
    sectors: list[bytes] = []
    chain: list[int] = []

    def add(content: bytes) -> int:
        start, count = len(chain), max(-(-len(content) // _SECTOR), 1)
        sectors.append(content.ljust(count * _SECTOR, b"\0"))
        chain.extend([*range(start + 1, start + count), _LAST])
        return start

    directory = _entry("Root Entry", _ROOT, _NONE, 1, _LAST, 0)
    for number, name in enumerate(names, 1):
        following = number + 1 if number < len(names) else _NONE
        directory += _entry(name, _STREAM, following, _NONE, add(streams[name]), max(len(streams[name]), _SECTOR))
    unused = _ENTRY.pack(b"", 0, 0, 0, _NONE, _NONE, _NONE, 0, 0)
    directory_start = add((directory + unused * (_SECTOR // _ENTRY.size))[:_SECTOR])
    tables = range(len(chain), len(chain) + len(chain) // (_SECTOR // 4 - 1) + 1)
    chain += [_TABLE] * len(tables)
    table = struct.pack(f"<{len(chain)}I", *chain).ljust(len(tables) * _SECTOR, b"\xff")
    header = _SIGNATURE + struct.pack(
        "<16x5H6x9I", 0x3E, 4, 0xFFFE, 12, 6, 1, len(tables), directory_start, 0, _SECTOR, _LAST, 0, _LAST, 0
    )
    header += struct.pack(f"<{len(tables)}I", *tables).ljust(4 * _TABLES_IN_HEADER, b"\xff")
    return b"".join([header.ljust(_SECTOR, b"\0"), *sectors, table])


def _entry(name: str, kind: int, following: int, child: int, start: int, size: int) -> bytes:
    return _ENTRY.pack(name.encode("utf-16-le"), 2 * len(name) + 2, kind, _BLACK, _NONE, following, child, start, size)
