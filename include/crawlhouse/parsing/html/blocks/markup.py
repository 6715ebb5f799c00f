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
VERBATIM = "crawlhouse-verbatim"  # its text is Markdown already
LINE_START = "crawlhouse-line"  # a line break, unless a line has just begun

_SPECIAL = re.compile(r"[\\`*\[\]<]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!$")
_BLOCK_START = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=>|(?:#{1,6}|[+-])(?: |$)|[-=]+$|~~~))", re.MULTILINE)
_BACKTICKS = re.compile("`+")
_UNSAFE_IN_URL = {ord(character): f"%{ord(character):02X}" for character in " ()<>\\|`"}


class Style(NamedTuple):
    link: str | None = None
    strong: bool = False
    emphasis: bool = False
    code: bool = False
    verbatim: bool = False


def write_line(runs: Iterable[tuple[str, Style]]) -> str:
    parts = []
    for link, linked in groupby(runs, lambda run: run[1].link):
        words = "".join(_styled("".join(t for t, _ in same), style) for style, same in groupby(linked, lambda r: r[1]))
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


def _styled(text: str, style: Style) -> str:
    if style.code and not style.verbatim:
        text = text.replace(text.strip(), write_code_line(text.strip()), 1)
    elif not style.verbatim:
        text = _escape(text)
    marks = "*" * (2 * style.strong + style.emphasis)
    return _around(text, marks, marks) if marks and any(map(str.isalnum, text)) else text


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _around(text: str, opening: str, closing: str) -> str:
    """Markdown's marks have to touch the words."""
    words = text.strip()
    return f"{' ' * text[:1].isspace()}{opening}{words}{closing}{' ' * text[-1:].isspace()}" if words else text
