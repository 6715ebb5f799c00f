"""The elements that shape text, and how a run of text is written in the `markdown` column."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from crawlhouse.parsing.text.strings import one_line

HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
LISTS = {"ul", "ol", "menu", "dir"}
BLOCK_TAGS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li", "main"),
    *("nav", "noscript", "p", "pre", "search", "section", "summary", "table", "td", "th", "tr", *HEADINGS, *LISTS),
}
# Two elements of our own, which `visible` puts into the tree:
VERBATIM = "crawlhouse-verbatim"  # a formula or a checkbox, whose text is not escaped
LINE_START = "crawlhouse-line"  # a line break, unless a line has just begun

_SPECIAL = re.compile(r"[\\`*\[\]<]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_BLOCK_START = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=>|(?:#{1,6}|[+-])(?: |$)|[-=|:][-=|: ]*$|~~~))", re.MULTILINE)
_PUNCTUATION = re.compile(r"^[^\w\s]*")
_ACTIVE = re.compile(r"[<*`]|\]\(|&#?\w+;")
_BACKTICKS = re.compile("`+")
_UNSAFE_IN_URL = {ord(character): f"%{ord(character):02X}" for character in " ()<>\\|`"}


class Style(NamedTuple):
    link: str | None = None
    strong: bool = False
    emphasis: bool = False
    code: bool = False
    verbatim: bool = False
    image: bool = False


Piece = tuple[str, Style]


def write_line(pieces: Iterable[Piece]) -> str:
    parts = [""]
    for link, linked in groupby(pieces, lambda piece: piece[1].link):
        words = _emphasised(list(linked), ("strong", "emphasis"))
        if link and parts[-1].endswith("!"):  # which would make the link an image
            parts[-1] = parts[-1][:-1] + "\\!"
        parts.append(_around(words, "[", f"]({link.translate(_UNSAFE_IN_URL)})") if link else words)
    return one_line("".join(parts))


def write_code_line(line: str) -> str:
    """With its indentation."""
    fence, gap = fence_for(line, 1), " " * ("`" in line)
    return f"{fence}{gap}{line.rstrip()}{gap}{fence}" if line.strip() else ""


def write_image(description: str, url: str) -> str:
    return f"![{_escape(one_line(description))}]({url.translate(_UNSAFE_IN_URL)})"


def escape_line_starts(markdown: str) -> str:
    """So that a line of the page that begins like a heading, a list or a quotation stays a plain line."""
    return _BLOCK_START.sub(r"\1\\", markdown)


def fence_for(code: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(code))])


def _emphasised(pieces: list[Piece], kinds: tuple[str, ...]) -> str:
    """Nests the marks of the first kind of emphasis around those of the others."""
    if not kinds:
        same = groupby(pieces, lambda piece: (piece[1].code, piece[1].verbatim, piece[1].image))
        return "".join(_literal("".join(text for text, _ in group), *style) for style, group in same)
    groups = [
        (on, _emphasised(list(group), kinds[1:])) for on, group in groupby(pieces, lambda p: getattr(p[1], kinds[0]))
    ]
    texts = ["", *(text for _, text in groups), ""]
    marks = "**" if kinds[0] == "strong" else "*"
    return "".join(_marked(texts[n], text, texts[n + 2], marks) if on else text for n, (on, text) in enumerate(groups))


def _marked(before: str, text: str, after: str, marks: str) -> str:
    """Markdown ignores a mark that stands between punctuation and a letter, so there the punctuation moves out."""
    start = _PUNCTUATION.findall(text)[0] if before[-1:].isalnum() else ""
    end = _PUNCTUATION.findall(text[::-1])[0][::-1] if after[:1].isalnum() else ""
    if not any(map(str.isalnum, text)) or re.search(r"[*`\\[\]]", start + end):  # which is markup, and cannot move
        return text
    return start + _around(text.removeprefix(start).removesuffix(end), marks, marks) + end


def _literal(text: str, is_code: bool, is_verbatim: bool, is_image: bool) -> str:
    if is_image:
        return text
    if is_verbatim and not _ACTIVE.search(text):
        return text
    if is_verbatim:  # TeX that Markdown would take for its own goes into a code span, which is how GitHub reads it
        tex = text.strip(" $")
        return text.replace(tex, write_code_line(tex), 1)
    return text.replace(text.strip(), write_code_line(text.strip()), 1) if is_code else _escape(text)


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _around(text: str, opening: str, closing: str) -> str:
    """Markdown's marks have to touch the words."""
    words = text.strip()
    return f"{' ' * text[:1].isspace()}{opening}{words}{closing}{' ' * text[-1:].isspace()}" if words else text
