"""Removes the characters that cannot be stored from crawled text, and collapses white space."""

import re

_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff\ufeff\ufffe\uffff]")


def clean(text: str) -> str:
    """`text` without NULs, other control characters, byte order marks and lone surrogates."""
    return _UNSTORABLE.sub("", text)


def one_line(text: str, limit: int | None = None) -> str:
    """Clean `text` with its white space collapsed, in at most `limit` characters."""
    line = text.strip()
    if "  " in line or not line.isprintable():  # the space is the only white space that is printable
        line = " ".join(line.split())
        if not line.isprintable():
            line = " ".join(clean(line).split())
    return line if limit is None or len(line) <= limit else line[:limit].rstrip()
