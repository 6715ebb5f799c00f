"""Finds the URLs in a Flash file. It has no text."""

import io
import lzma
import re
import struct
import zlib
from collections.abc import Iterator

from crawlhouse.parsing.files.limits import MAX_UNPACKED_BYTES, Unreadable, check_limit
from crawlhouse.parsing.files.plain_text import row_of
from crawlhouse.parsing.files.properties import Properties
from crawlhouse.parsing.links import LinkCollector
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.tables import DocumentRow

_HEADER_BYTES = 8
_END, _METADATA, _DO_ABC = 0, 77, 82
_LONG_TAG = 0x3F
_URL = re.compile(rb"https?://[\w.~:/?#@!$&()*+,;=%\[\]-]+")
# The action's code and length, then a URL that may be relative, then a window's name.
_GET_URL = re.compile(rb"\x83(..)([!-~]{1,2000})\0([ -~]{0,100})\0", re.DOTALL)
_NAMESPACE = re.compile(rb"https?://(?:(?:www\.)?adobe\.com/(?:AS3|20\d\d)/|ns\.adobe\.com/|www\.w3\.org/\d{4}/)")


def read(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    collector = LinkCollector(url)
    try:
        for code, tag in _tags_of(_unpack(body)):
            for target in _urls_in(code, tag):
                if not _NAMESPACE.match(target):
                    collector.add(target.decode(), "script")
    except (zlib.error, lzma.LZMAError, struct.error, IndexError):
        raise Unreadable("the Flash file is corrupt") from None
    return row_of("", Properties(), collector, options)


def _unpack(body: bytes) -> bytes:
    """What follows the header, unpacked no further than the length that the header states."""
    (length,) = struct.unpack_from("<I", body, 4)
    check_limit(MAX_UNPACKED_BYTES, length, "unpacked bytes")
    length = max(length - _HEADER_BYTES, 1)  # to zlib, 0 is no limit
    if body.startswith(b"CWS"):
        return zlib.decompressobj().decompress(body[_HEADER_BYTES:], length)
    if body.startswith(b"ZWS"):  # an .lzma stream, less the size that follows its five bytes of properties
        stream = body[12:17] + b"\xff" * 8 + body[17:]
        return lzma.LZMADecompressor(lzma.FORMAT_ALONE, MAX_UNPACKED_BYTES).decompress(stream, length)
    return body[_HEADER_BYTES:]


def _tags_of(movie: bytes) -> Iterator[tuple[int, bytes]]:
    frame_size_bits = 5 + 4 * (movie[0] >> 3)
    position = (frame_size_bits + 7) // 8 + 4  # the frame rate and count follow
    while position < len(movie):
        code, length = divmod(struct.unpack_from("<H", movie, position)[0], 64)
        position += 2
        if code == _END:
            return
        if length == _LONG_TAG:
            (length,) = struct.unpack_from("<I", movie, position)
            position += 4
        yield code, movie[position : position + length]
        position += length


def _urls_in(code: int, tag: bytes) -> Iterator[bytes]:
    if code == _DO_ABC:
        for string in _abc_strings(tag):
            yield from _URL.findall(string)
    elif code != _METADATA:
        for action in _GET_URL.finditer(tag):
            if int.from_bytes(action[1], "little") == len(action[2]) + len(action[3]) + 2:
                yield action[2]
        yield from _URL.findall(tag)


def _abc_strings(tag: bytes) -> Iterator[bytes]:
    """ActionScript 3's constants. They have no terminator, so a byte search would join adjacent strings."""
    stream = io.BytesIO(tag)
    stream.seek(tag.find(b"\0", 4) + 5)  # past flags, a name and a version
    for _signed_then_unsigned in range(2):
        for _ in range(_number(stream) - 1):
            _number(stream)
    stream.seek(8 * max(_number(stream) - 1, 0), io.SEEK_CUR)  # floating-point numbers
    for _ in range(_number(stream) - 1):
        yield stream.read(_number(stream))


def _number(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 35, 7):
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number
