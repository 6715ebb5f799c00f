"""Decodes the text files that users save: definitions, seed tables and secrets."""

from __future__ import annotations

import codecs
import json
import re
from contextlib import suppress
from typing import NamedTuple

# The detector often takes a few Western letters for Baltic ones: `Tromsø` for `Tromsų`.
_NEVER_GUESSED = frozenset({"windows-1257", "ISO-8859-4", "ISO-8859-13"})
_POUNDS = re.compile(rb"(?<![\x80-\xff])\xa3(?=\d)")  # it would take `£5` for the Polish `Ł5`, so it is shown `€5`
# Python lists these as text codecs, but they are escape schemes, and no editor saves a file in them.
_ESCAPE_CODECS = frozenset({"idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7"})
_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)


class SavedText(NamedTuple):
    """`text` has `\\n` for line ends, no byte order marks, and U+FFFD in place of invalid bytes."""

    text: str
    guessed_encoding: str | None


def decode_saved(data: bytes, legacy_encoding: str | None = None) -> SavedText:
    """Unicode is always read as Unicode. Any other file is read in `legacy_encoding`, or else in a guessed one."""
    text, guessed_encoding = _decode(data, legacy_encoding)
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Text pasted from a chat or a README may have a code fence. Its lines are emptied, so line numbers stay right.
    return SavedText(_CODE_FENCE.sub("", text) if "```" in text else text, guessed_encoding)


def check_encoding(name: str) -> str:
    """Raises ValueError unless `name` is one of Python's text encodings."""
    with suppress(LookupError, ValueError):
        if "a".encode(name) and codecs.lookup(name).name not in _ESCAPE_CODECS:
            return name
    raise ValueError("should be the name of a text encoding, such as windows-1250 or cp932")


def _decode(data: bytes, legacy_encoding: str | None) -> tuple[str, str | None]:
    with suppress(UnicodeDecodeError):
        return data.decode(json.detect_encoding(data)), None  # UTF-8, -16 or -32, with or without a byte order mark
    from turbohtml.detect import Detection, detect

    lines = {line: _is_utf8(line) for line in data.splitlines(keepends=True)}
    sample = b"".join(line for line, is_utf8 in lines.items() if not is_utf8)
    if not (match := detect(data[:4])).bom:
        match = detect(_POUNDS.sub(b"\x80", sample), Detection(excluded=_NEVER_GUESSED))
    if legacy_encoding and not match.bom:
        return data.decode(legacy_encoding, "replace"), None
    codec, guess = match.codec or "utf-8", None if match.bom else match.encoding or "UTF-8"
    if guess == "windows-1252":  # which older programs append to a UTF-8 file
        return "".join(line.decode("utf-8" if lines[line] else codec) for line in data.splitlines(keepends=True)), guess
    return data.decode(codec, "replace"), guess


def _is_utf8(line: bytes) -> bool:
    return "\ufffd" not in line.decode(errors="replace")
