"""The text of a PDF's page, and of its pages together."""

import re

from pypdfium2 import PdfPage, PdfTextPage

from crawlhouse.parsing.files.pdf.accents import join_accents, settle_soft_hyphens
from crawlhouse.parsing.files.pdf.annotations import read_annotations
from crawlhouse.parsing.files.pdf.columns import in_reading_order
from crawlhouse.parsing.files.pdf.drawings import Drawings
from crawlhouse.parsing.files.pdf.forms import with_flattened_values, with_values
from crawlhouse.parsing.files.pdf.hidden import visible
from crawlhouse.parsing.files.pdf.layer import BROKEN_WORD, Layer
from crawlhouse.parsing.files.pdf.lines import lines_of, mark_struck, write

_SPELLED = dict(zip("ﬀﬁﬂﬃﬄﬅﬆ\u200b\f\r", ("ff", "fi", "fl", "ffi", "ffl", "st", "st", "", "", " "), strict=True))
_TO_SPELL = re.compile(f"[{''.join(_SPELLED)}]")
_LAST_HYPHEN = re.compile(rf"(?:-(?<=[^\W\d_]-)|{BROKEN_WORD})\n(?=\w)")
_WORD = re.compile(r"\w{1,40}")
_PUNCTUATION = ".,;:!?()[]\"'“”‘’"


def page_text(page: PdfPage, characters: PdfTextPage) -> str:
    layer, drawings = Layer(characters), Drawings(page)
    values = read_annotations(page, drawings)
    join_accents(layer)
    settle_soft_hyphens(layer)
    lines = in_reading_order(lines_of(visible(layer.runs(), page, drawings)))
    if drawings.rules:
        lines = [mark_struck(line, layer, drawings) for line in lines]
    lines = with_flattened_values(lines, layer)
    if values:
        lines = with_values(lines, values, layer)
    return "\n".join([write(line, drawings) for line in lines])


def joined(pages: list[str]) -> str:
    """The pages with a blank line between them, ligatures spelled out, and words that a line's end broke made whole."""
    text = "\n\n".join(filter(None, pages))
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")  # surrogates may come one by one
    text = _TO_SPELL.sub(lambda found: _SPELLED[found[0]], text)
    words = {word.strip(_PUNCTUATION) for word in set(_LAST_HYPHEN.sub(BROKEN_WORD, text).lower().split())}

    def mend(hyphen: re.Match[str]) -> str:
        """The hyphen stays if it belongs to the word, as far as the rest of the file tells."""
        head = _WORD.match(text[max(hyphen.start() - 40, 0) : hyphen.start()][::-1])
        tail = _WORD.match(text, hyphen.end())
        if not (head and tail):
            return "-\n"
        first, second = head[0][::-1].lower(), tail[0].lower()
        if first + second in words:
            return ""
        is_new_word = tail[0][0].isdigit() or (tail[0][0].isupper() and not head[0].isupper()) or tail[0].istitle()
        is_pair = min(len(first), len(second)) > 3 and first in words and second in words
        return "-" if is_new_word or is_pair or f"{first}-{second}" in words else ""

    return _LAST_HYPHEN.sub(mend, text).replace(BROKEN_WORD, "-")
