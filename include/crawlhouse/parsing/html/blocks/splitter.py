"""Walks a tree once, and ends a block wherever a browser would."""

import re
from collections.abc import Callable

from turbohtml import Element, Text

from crawlhouse.parsing.html.blocks import markup, tables
from crawlhouse.parsing.html.blocks.block import Block, BlockKind
from crawlhouse.parsing.html.blocks.code import code_of, language_of
from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS, HEADINGS, LINE_START, LISTS, VERBATIM, Style
from crawlhouse.parsing.html.blocks.numbering import Numbering, numbering_of
from crawlhouse.parsing.text.strings import clean, one_line

Resolver = Callable[[str], str | None]

_MAX_DEPTH = 800  # in Python's frames. Deeper elements are flattened, which keeps recursion within its limit.
_MAX_INDENT = 24
_STYLE_OF_TAG = {"strong": "strong", "b": "strong", "em": "emphasis", "i": "emphasis", VERBATIM: "verbatim"}
_STYLE_OF_TAG |= dict.fromkeys(("code", "kbd", "samp", "tt"), "code")
_LINE_BREAK = re.compile(r"(?:  )?\n *")
_CLOSING_MARKS = re.compile("(?<= )#+$")
_BREAK_HINTS = dict.fromkeys(map(ord, "\xad\u200b\u2060"))  # where a line may break or not, which nobody sees


def blocks_of(root: Element, resolve: Resolver | None = None) -> list[Block]:
    """With `resolve`, which makes an address absolute, the blocks get their `markdown` too."""
    return _Splitter(root, resolve).split(0)


class _Splitter:
    def __init__(self, root: Element, resolve: Resolver | None, is_cell: bool = False) -> None:
        self._blocks: list[Block] = []
        self._resolve = resolve
        self._is_cell = is_cell
        self._holder = root
        self._opener: Element | None = None
        self._lines: list[list[str]] = [[]]
        self._runs: list[list[tuple[str, Style]]] = [[]]  # the same lines, for Markdown
        self._style = Style()
        self._linked = 0
        self._in_link = False
        self._indent = ""
        self._bullet = ""  # waits for its item's first block
        self._numbering: Numbering | None = None

    def split(self, depth: int) -> list[Block]:
        self._walk(self._holder, depth)
        self._end_block()
        return self._blocks

    def _walk(self, parent: Element, depth: int) -> None:
        for node in parent if depth < _MAX_DEPTH else [Text(" ".join(parent.strings))]:
            if type(node) is Text:
                text = node.data
                if self._opener is None:
                    if text.isspace():
                        continue
                    self._opener = parent
                self._lines[-1].append(text)
                if self._in_link:
                    self._linked += len(text.strip())
                if self._resolve:
                    self._runs[-1].append((text, self._style))
            elif type(node) is Element:
                tag = node.tag
                if tag in BLOCK_TAGS:
                    self._walk_block(node, tag, depth + 3)
                elif tag == "br" or (tag == LINE_START and "".join(self._lines[-1]).strip()):
                    self._lines.append([])
                    self._runs.append([])
                elif tag == "a" or self._resolve:
                    self._walk_inline(node, tag, depth + 2)
                else:
                    self._walk(node, depth + 2)

    def _walk_inline(self, element: Element, tag: str, depth: int) -> None:
        outer = self._in_link, self._style
        href = element.attr("href") if tag == "a" else None
        self._in_link = self._in_link or href is not None
        if self._resolve:
            if href is not None:
                self._style = self._style._replace(link=self._resolve(href))
            elif tag in _STYLE_OF_TAG:
                self._style = self._style._replace(**{_STYLE_OF_TAG[tag]: True})  # type: ignore[arg-type]
            elif tag == "img" and (source := _source_of(element)) and (url := self._resolve(source)):
                image = markup.write_image(element.attr("alt") or "", url)
                self._runs[-1].append((image, Style(link=self._style.link, image=True)))
        self._walk(element, depth)
        self._in_link, self._style = outer

    def _walk_block(self, element: Element, tag: str, depth: int) -> None:
        self._end_block()
        if (tag == "pre" or tag in LISTS) and self._number():  # an item that has no words of its own to carry it
            self._append(BlockKind.ITEM, self._number(), self._bullet.rstrip(), self._bullet.rstrip(), 0)
            self._bullet = ""
        outer, self._holder = self._holder, element
        if tag == "pre":
            self._add_code(element)
        elif tag == "table" and (self._is_cell or tables.is_data_table(element)):
            self._add_table(element, depth)
        elif tag in LISTS:
            numbering, self._numbering = self._numbering, numbering_of(element)
            self._walk(element, depth)
            self._numbering = numbering
        elif tag == "li":
            self._walk_item(element, depth)
        else:
            self._walk(element, depth)
        self._end_block()
        self._holder = outer

    def _walk_item(self, item: Element, depth: int) -> None:
        marker = self._numbering.marker_of(item) if self._numbering else "- "
        indent = self._indent
        self._bullet = indent + marker
        self._indent = (indent + " " * len(marker))[:_MAX_INDENT]
        self._walk(item, depth)
        self._end_block()
        self._indent, self._bullet = indent, ""

    def _number(self) -> str:
        return self._bullet.strip().removeprefix("-")

    def _end_block(self) -> None:
        if self._opener is None and not (self._resolve and any(self._runs)):
            return
        lines = [_visible("".join(line)) for line in self._lines]
        written = [_visible(markup.write_line(runs)) for runs in self._runs] if self._resolve else lines
        linked, length, start = self._linked, sum(map(len, lines)) or 1, 0
        if marks := None if self._is_cell else HEADINGS.get(self._holder.tag):
            if words := one_line(" ".join(lines)):
                marks, self._bullet = f"{marks} {self._number()}".rstrip(), ""
                markdown = _CLOSING_MARKS.sub(r"\\\g<0>", one_line(" ".join(written))) if self._resolve else ""
                self._append(BlockKind.HEADING, words, f"{marks} {words}", f"{marks} {markdown}", linked)
        elif len(lines) == 1:
            self._add_paragraph(lines, written, linked / length)
        else:
            for end in (*(n for n, line in enumerate(lines) if not line), len(lines)):  # two <br> end a paragraph
                self._add_paragraph(lines[start:end], written[start:end], linked / length)
                self._add_paragraph([], written[end : end + 1], 0)  # images on a line of their own
                start = end + 1
        self._lines, self._runs, self._linked, self._opener = [[]], [[]], 0, None

    def _add_paragraph(self, lines: list[str], written: list[str], link_share: float) -> None:
        if any(written):
            words = "\n".join(lines)
            markdown = markup.escape_line_starts("  \n".join(written)) if self._resolve else ""
            kind = BlockKind.ITEM if self._bullet and words else BlockKind.PARAGRAPH
            self._add(kind, words, words, markdown, round(link_share * len(words)))

    def _add(self, kind: BlockKind, words: str, text: str, markdown: str, linked: int) -> None:
        if self._indent and words:
            start, self._bullet = self._bullet or self._indent, ""
            text = start + text.replace("\n", "\n" + self._indent)
            markdown = markdown and start + markdown.replace("\n", "\n" + self._indent)
        self._append(kind, words, text, markdown, linked)

    def _append(self, kind: BlockKind, words: str, text: str, markdown: str, linked: int) -> None:
        opener = self._holder if self._opener is None else self._opener
        self._blocks.append(Block(kind, words, text, markdown, linked, self._holder, opener))

    def _add_code(self, pre: Element) -> None:
        if not (code := clean(code_of(pre)).replace("\xa0", " ").lstrip("\n").rstrip()):
            return
        if self._is_cell:  # a row is one line, so this is how Markdown keeps lines in a cell
            lines = code.split("\n")
            written = map(markup.write_code_line, lines)
            self._append(BlockKind.CODE, code, "<br>".join(lines), "<br>".join(written), 0)
        else:  # never indented under a list item, so that the code stays exactly as it was
            fence = markup.fence_for(code, 3)
            fenced = f"{fence}{language_of(pre)}\n{code}\n{fence}"
            self._append(BlockKind.CODE, code, fenced, fenced, 0)

    def _add_table(self, table: Element, depth: int) -> None:
        for caption in (node for node in table if type(node) is Element and node.tag == "caption"):
            self._walk_block(caption, "caption", depth + 3)
        grid = (
            [self._read_cell(cell, depth + 6) if cell else ("", "") for cell in row] for row in tables.grid_of(table)
        )
        rows = [row for row in grid if any(text for text, _ in row)]
        if not rows:
            return
        texts, markdowns = ([[cell[version] for cell in row] for row in rows] for version in (0, 1))
        write = _write_within_cell if self._is_cell else tables.write_table
        linked = sum(len(link.text.strip()) for link in table.iter_elements("a"))
        words = "\n".join(" ".join(filter(None, row)) for row in texts)
        self._add(BlockKind.TABLE, words, write(texts), write(markdowns) if self._resolve else "", linked)

    def _read_cell(self, cell: Element, depth: int) -> tuple[str, str]:
        """Its text and its Markdown, each on one line."""
        if not self._resolve and next(cell.iter_elements(), None) is None:
            return _visible(cell.text), ""
        blocks = _Splitter(cell, self._resolve, is_cell=True).split(depth)
        text, markdown = " ".join(b.text for b in blocks if b.words), " ".join(b.markdown for b in blocks)
        return _LINE_BREAK.sub(" ", text).strip(), _LINE_BREAK.sub(" ", markdown).strip()


def _write_within_cell(rows: list[list[str]]) -> str:
    return "; ".join(" ".join(filter(None, row)) for row in rows)


def _visible(text: str) -> str:
    line = text.strip()
    if "  " not in line and line.isprintable():  # the space is the only white space that is printable
        return line
    line = " ".join(line.split())
    return line if line.isprintable() else one_line(line.translate(_BREAK_HINTS))


def _source_of(image: Element) -> str | None:
    """A page that loads its images late keeps a stand-in in `src`. An image of one pixel only counts visits."""
    if image.attr("width") in ("0", "1") or image.attr("height") in ("0", "1"):
        return None
    candidates = (image.attr(name) or "" for name in ("data-src", "data-lazy-src", "data-original", "src", "srcset"))
    source = next((source for source in candidates if source.strip() and not source.startswith("data:")), None)
    return source.split()[0].rstrip(",") if source and source == image.attr("srcset") else source
