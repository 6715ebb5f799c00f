"""Finds the records of other tools' WARC and WACZ files, and reads on after a damaged one.

warcio parses each record. Its iterator is not used, as it refuses a file that is gzipped as a whole, accepts a bad
checksum, and stops at the first damage.
"""

from __future__ import annotations

import hashlib
import re
import shutil
import struct
import uuid
import zipfile
import zlib
from base64 import b32encode, b64encode, urlsafe_b64encode
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeaders

from crawlhouse.errors import UserError

BLANK_LINE = re.compile(rb"\r?\n\r?\n")

_GZIP = 31
_GZIP_START = re.compile(rb"\x1f\x8b\x08")
_RECORD_START = re.compile(rb"WARC/(?:1\.[01]|0\.1[78])\r?\n[A-Za-z-]{1,40}:")
_TARGET = re.compile(rb"(?im)^WARC-Target-URI: *<?([^\r\n>]{1,2000})")
_RECODED = re.compile(rb"(?im)^(?:transfer|content)-encoding:")
_IN_A_WACZ = re.compile(r"(?i)(?!__MACOSX/).*\.(?:warc|warc\.gz|wacz)")
_PIECE = 16 * 1024
_HEADER_BYTES = 256 * 1024
_FIRST_RECORD_WITHIN = 1024**2
_IN_MEMORY = 16 * 1024**2
_MAX_NESTING = 2  # a collection is a WACZ of WACZ files
_CUT_SHORT = "it is cut short"
_LOADER = ArcWarcRecordLoader()


@dataclass(frozen=True, slots=True)
class WarcFile:
    """A range of a local file: all of it, or one entry of a WACZ."""

    name: str
    path: Path
    start: int
    end: int
    is_gzipped: bool = False


@dataclass(frozen=True, slots=True)
class WarcRecord:
    fields: StatusAndHeaders
    head: bytes  # the same, as written
    block: bytes | None  # None if it is over the limit
    offset: int  # of the record or, in a gzipped file, of its member
    unpacked_offset: int | None = None  # within a member that holds other records too


@dataclass(frozen=True, slots=True)
class Damage:
    offset: int
    url: str | None
    cause: str
    unpacked_offset: int | None = None


def warc_files(name: str, scratch: Path) -> list[WarcFile]:
    """The file itself, or the WARC files in a WACZ. Raises UserError for anything else."""
    path = Path(name)
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise UserError(f"{name} is {kind}. Name WARC or WACZ files." if path.exists() else f"There is no file {name}.")
    try:
        return list(_within(WarcFile(name, path, 0, path.stat().st_size), scratch, 0))
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror or error}.") from None


def _within(whole: WarcFile, scratch: Path, nesting: int) -> Iterator[WarcFile]:
    with whole.path.open("rb") as file:
        start = _read(file, whole.start, min(_PIECE, whole.end - whole.start))
        if start.startswith(b"PK") and nesting < _MAX_NESTING:
            yield from (each for entry in _entries(whole, scratch) for each in _within(entry, scratch, nesting + 1))
            return
        near = min(whole.end, whole.start + _FIRST_RECORD_WITHIN)
        plain, gzipped = _next_record(file, whole.start, near), _next_member(file, whole.start, near)
    if min(plain, gzipped) < near or nesting:  # in a WACZ, it is then named as damaged
        yield replace(whole, is_gzipped=gzipped < plain or bool(_GZIP_START.match(start)))
    elif (_inflated_start(start) or start).startswith(b"filedesc:"):
        raise UserError(f"{whole.name} is in the old ARC format. Convert it to WARC with `warcio recompress`.")
    else:
        raise UserError(f"{whole.name} is {'not a WARC or a WACZ file' if start else 'empty'}.")


def _entries(wacz: WarcFile, scratch: Path) -> list[WarcFile]:
    """A WARC file is read where it lies, unless the zip has compressed it."""
    found = []
    try:
        with zipfile.ZipFile(wacz.path) as archive, wacz.path.open("rb") as file:
            for entry in archive.infolist():
                if not _IN_A_WACZ.fullmatch(entry.filename):
                    continue
                name = f"{wacz.name}/{entry.filename}"
                with archive.open(entry) as content:  # which checks the entry's header
                    if entry.compress_type == zipfile.ZIP_STORED and not entry.filename.lower().endswith(".wacz"):
                        lengths = struct.unpack("<HH", _read(file, entry.header_offset + 26, 4))
                        start = entry.header_offset + 30 + sum(lengths)
                        found.append(WarcFile(name, wacz.path, start, start + entry.file_size))
                    else:
                        with (path := scratch / uuid.uuid4().hex).open("wb") as copy:
                            shutil.copyfileobj(content, copy)
                        found.append(WarcFile(name, path, 0, entry.file_size))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{wacz.name} is not a whole WACZ file: {error}.") from None
    if not found:
        raise UserError(f"{wacz.name} is a zip file with no WARC file in it.")
    return found


def read_records(warc: WarcFile, max_bytes: int, offset: int = 0) -> Generator[WarcRecord | Damage, None, None]:
    """The records from `offset` on. That and theirs count from the start of `warc`."""
    with warc.path.open("rb") as file:
        read = _gzipped_records if warc.is_gzipped else _plain_records
        for item in read(file, warc.start + offset, warc.end, max_bytes):
            yield replace(item, offset=item.offset - warc.start)


def _gzipped_records(file: IO[bytes], at: int, end: int, max_bytes: int) -> Iterator[WarcRecord | Damage]:
    while (at := _skip(file, at, end, b"\0")) < end:
        with SpooledTemporaryFile(_IN_MEMORY) as content:
            after, fault = _inflate(file, at, end, content)
            size = content.tell()
            if fault and _next_record(content, 1, size) == size:
                yield Damage(at, _url_in(_read(content, 0, _PIECE)), fault)
            else:
                items = _plain_records(content, 0, size, max_bytes, is_checked=not fault, doubt=fault)
                yield from _of_member(items, at, size, fault)
        at = after


def _of_member(
    items: Iterator[WarcRecord | Damage], offset: int, size: int, fault: str | None
) -> Iterator[WarcRecord | Damage]:
    last, is_alone = next(items, None), True
    if last is None:
        return
    for item in items:
        yield replace(last, offset=offset, unpacked_offset=last.offset)
        last, is_alone = item, False
    yield replace(last, offset=offset, unpacked_offset=None if is_alone else last.offset)
    if fault and not isinstance(last, Damage):
        yield Damage(offset, None, fault, size)


def _inflate(file: IO[bytes], at: int, end: int, content: IO[bytes]) -> tuple[int, str | None]:
    """Writes a member to `content`, with any that continue its last record. Gives where to go on, and any fault."""
    inflater, member, tail = zlib.decompressobj(_GZIP), at, b""
    while piece := _read(file, at, min(_PIECE, end - at)):
        before = inflater.copy()
        try:
            content.write(output := inflater.decompress(piece))
        except zlib.error as error:
            with suppress(zlib.error):  # what precedes the error names the record
                for place in range(0, len(piece), 4):
                    content.write(before.decompress(piece[place : place + 4]))
            return _next_member(file, member + 1, end), f"its gzip data is corrupt ({str(error).rpartition(': ')[2]})"
        at, tail = at + len(piece) - len(inflater.unused_data), (tail + output[-4:])[-4:]
        if inflater.eof:
            if tail == b"\r\n\r\n" or _inflated_start(_read(file, at, min(_PIECE, end - at)))[:5] in (b"", b"WARC/"):
                return at, None
            inflater, member = zlib.decompressobj(_GZIP), at
    return _next_member(file, member + 1, end), _CUT_SHORT


def _plain_records(
    file: IO[bytes], at: int, end: int, max_bytes: int, *, is_checked: bool = False, doubt: str | None = None
) -> Iterator[WarcRecord | Damage]:
    """`is_checked` says that gzip's checksum has vouched for these bytes, and `doubt` why it has not."""
    while (at := _skip(file, at, end, b"\r\n\0")) < end:
        try:
            record, after = _record_at(file, at, end, max_bytes)
        except ValueError as error:
            after = _next_record(file, at + 1, end)
            yield Damage(at, _url_in(_read(file, at, min(_PIECE, after - at))), str(error))
        else:
            fault = _digest_fault(record, is_checked, None if doubt == _CUT_SHORT else doubt)
            yield Damage(at, _url_in(record.head), fault) if fault else record
        at = after


def _record_at(file: IO[bytes], at: int, end: int, max_bytes: int) -> tuple[WarcRecord, int]:
    """The record, and where its block ends. Raises ValueError if it is damaged."""
    head = _read(file, at, min(2048, end - at))
    if not _RECORD_START.match(head):
        raise ValueError(_CUT_SHORT if b"WARC/".startswith(head[:5]) and len(head) < 50 else "it is no WARC record")
    if not BLANK_LINE.search(head):
        head = _read(file, at, min(_HEADER_BYTES, end - at))
    if not (blank := BLANK_LINE.search(head)) or _RECORD_START.search(head, 1, blank.end()):
        raise ValueError(_CUT_SHORT)
    head = head[: blank.end()]
    fields = _LOADER.parse_record_stream(BytesIO(head), known_format="warc", no_record_parse=True).rec_headers
    if not re.fullmatch("[0-9]{1,18}", length := fields.get("Content-Length", "")):
        raise ValueError("it has no valid Content-Length")
    start, after = at + len(head), at + len(head) + int(length)
    if after > end:
        raise ValueError(_CUT_SHORT)
    following = _read(file, after, min(64, end - after))
    if not (following.startswith(b"\r\n\r\n") or b"WARC/".startswith(following.lstrip(b"\r\n")[:5])):
        raise ValueError("it does not end where its Content-Length says")
    return WarcRecord(fields, head, _read(file, start, int(length)) if int(length) <= max_bytes else None, at), after


def _digest_fault(record: WarcRecord, is_checked: bool, doubt: str | None) -> str | None:
    """Tools disagree on what the digests of a revisit or an encoded payload cover, so those prove no damage."""
    if record.block is None or record.fields.get("WARC-Type") not in ("response", "conversion"):
        return None
    if is_block_right := has_digest(record.block, record.fields.get("WARC-Block-Digest")):
        return None
    head, *payload = BLANK_LINE.split(record.block, 1)
    is_payload_right = has_digest(b"".join(payload), record.fields.get("WARC-Payload-Digest"))
    if is_block_right is False and not (is_checked and is_payload_right):
        return "it does not match its WARC-Block-Digest"
    is_whole = head.startswith(b"HTTP/") and not (_RECODED.search(head) or "WARC-Truncated" in record.fields)
    if is_payload_right is False and is_whole and not is_checked and "WARC-Segment-Number" not in record.fields:
        return "it does not match its WARC-Payload-Digest"
    return None if is_payload_right else doubt


def has_digest(data: bytes, stated: str | None) -> bool | None:
    """None if no digest is stated, or its algorithm is unknown."""
    label, _, value = (stated or "").partition(":")
    if (name := label.lower().replace("-", "")) not in ("md5", "sha1", "sha256", "sha512"):
        return None
    digest = hashlib.new(name, data, usedforsecurity=False).digest()
    forms = (digest.hex().encode(), b32encode(digest), b64encode(digest), urlsafe_b64encode(digest))
    return value.strip().rstrip("=").lower() in (form.decode().rstrip("=").lower() for form in forms)


def _next_record(file: IO[bytes], at: int, end: int) -> int:
    return _search(file, at, end, _RECORD_START, lambda _: True)


def _next_member(file: IO[bytes], at: int, end: int) -> int:
    """Of those that start a record."""
    return _search(file, at, end, _GZIP_START, lambda at: _inflated_start(_read(file, at, _PIECE))[:5] == b"WARC/")


def _search(file: IO[bytes], at: int, end: int, pattern: re.Pattern[bytes], accepts: Callable[[int], bool]) -> int:
    """The offset of the first match that is accepted, or `end`."""
    for start in range(at, end, _PIECE):
        for match in pattern.finditer(_read(file, start, min(_PIECE + 64, end - start))):
            if accepts(start + match.start()):
                return start + match.start()
    return end


def _skip(file: IO[bytes], at: int, end: int, padding: bytes) -> int:
    while (piece := _read(file, at, min(256, end - at))) and not piece.lstrip(padding):
        at += len(piece)
    return at + len(piece) - len(piece.lstrip(padding)) if piece else end


def _inflated_start(data: bytes) -> bytes:
    try:
        return zlib.decompressobj(_GZIP).decompress(data, 16)
    except zlib.error:
        return b""


def _url_in(head: bytes) -> str | None:
    return match[1].decode(errors="replace") if (match := _TARGET.search(head)) else None


def _read(file: IO[bytes], at: int, size: int) -> bytes:
    file.seek(at)
    return file.read(size)
