"""Splits an HTML tree into blocks of text, and writes blocks as Markdown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from turbohtml import Element, Text

from crawlhouse.parsing.text.strings import clean, one_line

_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_LISTS = {"ul", "ol", "menu", "dir"}
_BLOCK_TAGS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li", "main", "nav"),
    *("p", "pre", "section", "summary", "table", "td", "th", "tr", *_HEADINGS, *_LISTS),
}
_BREAKING_TAGS = {*_BLOCK_TAGS, "br"}
_MAX_DEPTH = 200  # deeper elements are flattened, which keeps recursion within Python's limit
_MAX_INDENT = 24
_MAX_SPAN = 20
_MAX_CELL = 1000
_BACKTICKS = re.compile("`{3,}")
_CODE_LANGUAGE = re.compile(r"\blang(?:uage)?-([\w+#-]{1,20})", re.ASCII)


class BlockKind(Enum):
    PARAGRAPH = auto()
    HEADING = auto()
    ITEM = auto()
    CODE = auto()
    TABLE = auto()


@dataclass(slots=True)
class Block:
    """`text` is what a reader sees, `linked` how many of its characters are in links, and `element` what holds it."""

    kind: BlockKind
    text: str
    markdown: str
    linked: int
    element: Element


def blocks_of(root: Element) -> list[Block]:
    splitter = _BlockSplitter(root)
    splitter.walk(root, 0)
    splitter.end_block()
    return splitter.blocks


def to_markdown(blocks: Iterable[Block]) -> str:
    parts: list[str] = []
    previous = None
    for block in blocks:
        parts += ("\n" if previous is block.kind is BlockKind.ITEM else "\n\n", block.markdown)
        previous = block.kind
    return "".join(parts[1:])


class _BlockSplitter:
    def __init__(self, root: Element) -> None:
        self.blocks: list[Block] = []
        self._holder = root
        self._lines: list[list[str]] = [[]]
        self._linked = 0
        self._in_link = False
        self._indent = ""
        self._bullet = ""  # waits for its item's first block
        self._number: int | None = None

    def walk(self, parent: Element, depth: int) -> None:
        if depth > _MAX_DEPTH:
            self._lines[-1].append(" ".join(parent.strings))
            return
        for node in parent:
            if type(node) is Text:
                self._lines[-1].append(node.data)
                if self._in_link:
                    self._linked += len(node.data.strip())
            elif type(node) is Element:
                tag = node.tag
                if tag in _BLOCK_TAGS:
                    self._walk_block(node, tag, depth + 1)
                elif tag == "br":
                    self._lines.append([])
                elif tag == "a" and not self._in_link and node.attr("href") is not None:
                    self._in_link = True
                    self.walk(node, depth + 1)
                    self._in_link = False
                else:
                    self.walk(node, depth + 1)

    def end_block(self) -> None:
        if self._lines == [[]]:
            return
        text = "\n".join([one_line("".join(line)) for line in self._lines]).strip()
        linked, self._lines, self._linked = self._linked, [[]], 0
        if not text:
            return
        if marks := _HEADINGS.get(self._holder.tag):
            self._bullet = ""
            self.blocks.append(Block(BlockKind.HEADING, text, f"{marks} {one_line(text)}", linked, self._holder))
            return
        for paragraph in filter(None, map(str.strip, text.split("\n\n"))):  # two <br> in a row end a paragraph
            kind = BlockKind.ITEM if self._bullet else BlockKind.PARAGRAPH
            self._add(kind, paragraph, paragraph, linked * len(paragraph) // len(text))

    def _walk_block(self, element: Element, tag: str, depth: int) -> None:
        self.end_block()
        outer, self._holder = self._holder, element
        if tag == "pre":
            self._add_code(element)
        elif tag == "table" and _is_data_table(element):
            self._add_table(element)
        elif tag in _LISTS:
            number, self._number = self._number, _number_in(element, "start") if tag == "ol" else None
            self.walk(element, depth)
            self._number = number
        elif tag == "li":
            self._walk_item(element, depth)
        else:
            self.walk(element, depth)
        self.end_block()
        self._holder = outer

    def _walk_item(self, item: Element, depth: int) -> None:
        marker = "- "
        if self._number is not None:
            marker = f"{self._number}. "
            self._number += 1
        indent = self._indent
        self._bullet = indent + marker
        self._indent = (indent + " " * len(marker))[:_MAX_INDENT]
        self.walk(item, depth)
        self.end_block()
        self._indent, self._bullet = indent, ""

    def _add(self, kind: BlockKind, text: str, markdown: str, linked: int) -> None:
        if self._indent:
            markdown = (self._bullet or self._indent) + markdown.replace("\n", "\n" + self._indent)
            self._bullet = ""
        self.blocks.append(Block(kind, text, markdown, linked, self._holder))

    def _add_code(self, pre: Element) -> None:
        for line_break in list(pre.iter_elements("br")):
            line_break.replace_with(Text("\n"))
        for line in list(pre.iter_elements("div")):  # some highlighters give each line an element
            if line.parent and line.next_sibling and type(line.next_sibling) is Element and line.text[-1:] != "\n":
                line.append(Text("\n"))
        if code := clean(pre.text).replace("\xa0", " ").lstrip("\n").rstrip():
            fence = "`" * max((len(run) + 1 for run in _BACKTICKS.findall(code)), default=3)
            classes = " ".join(element.attr("class") or "" for element in (pre, pre.find("code")) if element)
            language = match[1] if (match := _CODE_LANGUAGE.search(classes)) else ""
            # Never indented under a list item, so that the code stays exactly as it was.
            self.blocks.append(Block(BlockKind.CODE, code, f"{fence}{language}\n{code}\n{fence}", 0, pre))

    def _add_table(self, table: Element) -> None:
        for element in table.select(", ".join(_BREAKING_TAGS - {"table", "tr", "td", "th"})):
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))
        if (caption := table.find("caption")) and (title := one_line(caption.text)):
            self._add(BlockKind.PARAGRAPH, title, title, 0)
        if rows := [row for row in _grid_of(table) if any(row)]:
            width = max(map(len, rows))
            rows[0] += [""] * (width - len(rows[0]))  # Markdown drops the cells that the first row lacks
            lines = [" | ".join([cell.replace("|", "\\|") for cell in row]) for row in rows]
            lines.insert(1, " | ".join(["---"] * width))
            linked = sum(len(link.text.strip()) for link in table.iter_elements("a"))
            self._add(BlockKind.TABLE, "\n".join(map(" ".join, rows)), "| " + " |\n| ".join(lines) + " |", linked)


def _is_data_table(table: Element) -> bool:
    """Whether this is a table to a reader, and not a way to lay out a page."""
    if table.attr("role") == "presentation" or next(table.iter_elements(("table", "h1", "h2", "h3")), None):
        return False
    has_header = next(table.iter_elements("th"), None) is not None
    cells = rows = 0
    for element in table.iter_elements(("tr", "td", "th", "pre")):
        if element.tag == "tr":
            rows += 1
        elif element.tag == "pre":
            if "\n" in element.text.strip():  # a cell cannot hold lines of code
                return False
        elif not has_header and len(element.text) > _MAX_CELL:
            return False
        else:
            cells += 1
    return cells > rows and (has_header or rows > 1)


def _grid_of(table: Element) -> list[list[str]]:
    """The cells' text by row, with an empty cell wherever a span covers one of the first columns."""
    rows: list[list[str]] = []
    covered_until: dict[int, int] = {}
    for number, row in enumerate(table.iter_elements("tr")):
        cells: list[str] = []
        for cell in row.iter_elements(("td", "th")):
            while covered_until.get(len(cells), 0) > number:
                cells.append("")
            column = len(cells)
            cells.append(one_line(cell.text))
            if column < _MAX_SPAN and cell.attrs:
                cells += [""] * (min(_number_in(cell, "colspan"), _MAX_SPAN) - 1)
                covered_until |= dict.fromkeys(range(column, len(cells)), number + _number_in(cell, "rowspan"))
        rows.append(cells)
    return rows


def _number_in(element: Element, attribute: str) -> int:
    value = (element.attr(attribute) or "").strip()[:9]
    return int(value) if value.isdecimal() else 1
