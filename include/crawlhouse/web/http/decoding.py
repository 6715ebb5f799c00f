"""Decompresses a body by its Content-Encoding, and stops as soon as the output passes a limit."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import brotli

from crawlhouse.web.http.outcome import FetchError, Outcome

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPT_ENCODING = "gzip, deflate, br, zstd"

_MAX_CODINGS = 5
_PIECE_BYTES = 16 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def decode(body: bytes, content_encoding: str, max_bytes: int, *, truncate: bool = False) -> bytes:
    """The decoded body. With `truncate`, what passes `max_bytes` at any step is cut off instead of refused."""
    codings = [name for token in content_encoding.lower().split(",") if (name := token.strip()) in _DECODERS]
    if len(codings) > _MAX_CODINGS:
        raise FetchError(Outcome.bad_encoding, f"the body is compressed over {_MAX_CODINGS} times")
    cut = False
    while True:
        if len(body) > max_bytes:
            if not truncate:
                raise too_large(max_bytes)
            body, cut = body[:max_bytes], True
        if not codings or not body:
            return body
        coding = codings.pop()
        try:
            body, whole = _DECODERS[coding](body, max_bytes + 1)
        except (zlib.error, brotli.error, zstd.ZstdError) as error:
            raise FetchError(Outcome.bad_encoding, f"the body is not valid {coding}: {error}") from None
        if not whole and not cut and len(body) <= max_bytes:
            raise FetchError(Outcome.truncated, f"the {coding} stream ends early")


def too_large(max_bytes: int) -> FetchError:
    return FetchError(Outcome.too_large, f"the body is over {max_bytes} bytes")


def _frames(start: Callable[[], Any], magics: tuple[bytes, ...], data: bytes, limit: int) -> tuple[bytes, bool]:
    """Decodes frames that follow one another, and ignores junk after them. Also says whether the last was whole."""
    output, position, decoder = bytearray(), 0, start()
    while position < len(data) and len(output) < limit:
        if decoder.eof:
            if not data.startswith(magics, position):
                break
            decoder = start()
        piece = data[position : position + _PIECE_BYTES]  # each frame's end copies the rest of its input
        output += decoder.decompress(piece, limit - len(output))
        position += len(piece) - len(decoder.unused_data)
    return bytes(output), decoder.eof


def _gzip(data: bytes, limit: int) -> tuple[bytes, bool]:
    return _frames(partial(zlib.decompressobj, _GZIP_OR_ZLIB), (_GZIP_MAGIC,), data, limit)


def _deflate(data: bytes, limit: int) -> tuple[bytes, bool]:
    try:
        return _gzip(data, limit)
    except zlib.error:  # many servers leave out the zlib wrapper
        return _frames(partial(zlib.decompressobj, -zlib.MAX_WBITS), (), data, limit)


def _brotli(data: bytes, limit: int) -> tuple[bytes, bool]:
    decoder = brotli.Decompressor()
    return decoder.process(data, output_buffer_limit=limit), decoder.is_finished()


def _zstd(data: bytes, limit: int) -> tuple[bytes, bool]:
    skippable = (bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60))
    return _frames(zstd.ZstdDecompressor, (b"\x28\xb5\x2f\xfd", *skippable), data, limit)


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
