"""The text of a file that a person saved, whichever encoding their editor or spreadsheet chose."""

from __future__ import annotations

import codecs
import re

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE_BYTES = 65536
_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)


def decode_saved(data: bytes) -> str:
    """The text, with `\\n` for line ends and no byte order marks. Bytes that make no character become U+FFFD."""
    text = _decode(data).replace("\ufeff", "").rstrip("\0\x1a")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Text pasted from a chat or a README brings its code fence along. Its lines stay, to keep the numbering.
    return _FENCE.sub("", text) if "```" in text else text


def _decode(data: bytes) -> str:
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return data.decode(encoding, "replace")
    sample = data[:_SAMPLE_BYTES].rstrip(b"\0")
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if abs(even - odd) > len(sample) / 8:
        return data.decode("utf-16-be" if even > odd else "utf-16-le", "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        pass
    # Line by line, because a UTF-8 file may have been added to by an older program.
    lines = data.splitlines(keepends=True)
    legacy = [not _is_utf8(line) for line in lines]
    encoding = _legacy_encoding(b"".join(line for line, old in zip(lines, legacy, strict=True) if old)[:_SAMPLE_BYTES])
    if encoding != "cp1252":
        return data.decode(encoding, "replace")
    return "".join(
        line.decode(encoding if old else "utf-8", "replace") for line, old in zip(lines, legacy, strict=True)
    )


def _is_utf8(line: bytes) -> bool:
    try:
        line.decode()
    except UnicodeDecodeError:
        return False
    return True


def _legacy_encoding(sample: bytes) -> str:
    # Detection is poor on a few accented letters, but good on other scripts, whose bytes come in runs.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if 2 * sum(run for run in runs if run >= 3) <= sum(runs):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=["cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "big5"]).best()
    return best.encoding if best else "cp1252"
