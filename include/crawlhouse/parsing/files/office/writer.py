"""Rewrites anydoc's model of a document as HTML, so that its text is formatted like a page's."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import compress, groupby

from anydoc import Block, Document, Inline, List, Style, Table

from crawlhouse.parsing.files.limits import MAX_CELLS, MAX_CHARACTERS, check_limit
from crawlhouse.parsing.files.office.marks import END, LOWERED, RAISED, STRUCK, TICKED, UNTICKED, checkbox
from crawlhouse.parsing.html.blocks.markup import VERBATIM
from crawlhouse.parsing.links import LinkCollector

Span = tuple[tuple[str, ...], str]  # HTML, and the opening tags round it, outermost first

_MARK = re.compile(f"([{RAISED}{LOWERED}{STRUCK}{END}{TICKED}{UNTICKED}])")
_BOXES = {TICKED: f"<{VERBATIM}>[x]</{VERBATIM}> ", UNTICKED: f"<{VERBATIM}>[ ]</{VERBATIM}> "}
_MARK_TAGS = {STRUCK: "del", RAISED: "sup", LOWERED: "sub"}
_NESTING = ("del", "sup", "sub", "strong", "em", "code")
_LIST_TYPES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


class HtmlWriter:
    """Links also go to the collector."""

    def __init__(self, collector: LinkCollector) -> None:
        self._collector = collector
        self._characters = self._cells = 0
        self._notes: dict[str | None, int] = {}

    def write(self, document: Document) -> str:
        html = list(self._blocks(document.blocks))
        for note in document.notes:
            if text := "".join(self._blocks(note.blocks)):
                label = f"<{VERBATIM}>[^{self._notes[note.id]}]:</{VERBATIM}> " if note.id in self._notes else ""
                html.append(f"<p>{label}{text.removeprefix('<p>')}")
        return "".join(html)

    def _blocks(self, blocks: Iterable[Block]) -> Iterator[str]:
        for block in blocks:
            match block.kind:
                case "paragraph":
                    yield self._element("p", block.content)
                case "heading":
                    yield self._element(f"h{min(block.level or 1, 6)}", block.content)
                case "code_block":
                    yield f"<pre>{_nested(list(_split(self._escaped(block.text), [])))}</pre>"
                case "list" if listing := block.list:
                    yield from self._list(listing)
                case "table" if table := block.table:
                    yield from self._table(table)
                case "block_quote":
                    yield from self._blocks(block.blocks or ())
                case "math":
                    yield f'<p><math display="block" alttext="{self._escaped(block.text)}"></math></p>'

    def _list(self, listing: List) -> Iterator[str]:
        items = [(item.marker_label, "".join(self._blocks(item.blocks))) for item in listing.items]
        if listing.marker != "bullet" and any(label for label, _ in items):  # such as 2.1 or (a), which HTML lacks
            for number, (label, html) in enumerate(items, listing.start):
                yield f"<p>{self._escaped(label or f'{number}.')} {html.removeprefix('<p>')}"
            return
        tag = "ul" if listing.marker == "bullet" else "ol"
        yield f'<{tag} start="{listing.start}" type="{_LIST_TYPES.get(listing.marker, 1)}">'
        yield from (f"<li>{html}</li>" for _, html in items)
        yield f"</{tag}>"

    def _table(self, table: Table) -> Iterator[str]:
        grid = table.grid
        self._cells += sum(map(len, grid))
        check_limit(MAX_CELLS, self._cells, "table cells")
        yield "<table>" if table.kind == "data" else '<table role="presentation">'
        for row in grid:
            cells = ("".join(self._blocks(cell.blocks)) if (cell := slot.cell) else "" for slot in row)
            yield f"<tr><th>{'<th>'.join(cells)}</tr>"  # header cells, so that the table is never taken for layout
        yield "</table>"

    def _element(self, tag: str, inlines: Iterable[Inline] | None) -> str:
        spans = list(self._spans(inlines))
        if all("sup" in tags or "sub" in tags for tags, _ in spans):  # such as a dropped capital, which has no base
            spans = [(tuple(name for name in tags if name not in ("sup", "sub")), html) for tags, html in spans]
        return f"<{tag}>{_nested(spans)}</{tag}>"

    def _spans(self, inlines: Iterable[Inline] | None) -> Iterator[Span]:
        marks: list[str] = []
        for inline in inlines or ():
            match inline.kind:
                case "text":
                    html, tags = self._escaped(inline.text).replace("\n", "<br>"), _tags_of(inline.style)
                    yield from _split(html, marks, tags) if marks or _MARK.search(html) else [(tags, html)]
                case "checkbox":
                    yield from _split(checkbox(bool(inline.checked)), marks)
                case "line_break":
                    yield (), "<br>"
                case "math":
                    yield (), f'<math alttext="{self._escaped(inline.text)}"></math>'
                case "note_ref":
                    number = self._notes.setdefault(inline.note_id, len(self._notes) + 1)
                    yield (), f"<{VERBATIM}>[^{number}]</{VERBATIM}>"
                case "image" if (source := inline.source) and source.url:
                    yield (), f'<img src="{escape(source.url)}" alt="{self._escaped(inline.alt)}">'
                case "link":
                    yield from self._link(inline)

    def _link(self, link: Inline) -> Iterator[Span]:
        spans = list(self._spans(link.content))
        if (target := link.target) and target.kind != "anchor":
            self._collector.add(target.value, "anchor", _MARK.sub("", _words_of(link)))
            yield (), f'<a href="{escape(target.value)}">{_nested(spans)}</a>'
        else:
            yield from spans

    def _escaped(self, text: str | None) -> str:
        self._characters += len(text or "")
        check_limit(MAX_CHARACTERS, self._characters, "characters")
        return escape(text or "")


def _words_of(inline: Inline) -> str:
    return " " if inline.kind == "line_break" else inline.text or "".join(map(_words_of, inline.content or ()))


def _split(html: str, marks: list[str], own: tuple[str, ...] = ()) -> Iterator[Span]:
    """`marks` are those still open, and are kept up to date: anydoc may cut a marked stretch in several."""
    for piece in filter(None, _MARK.split(html)):
        if piece in (RAISED, LOWERED, STRUCK, END):
            marks[:] = [] if piece == END else [*marks[-1:], piece]
            continue
        tags = {*own, *(_MARK_TAGS[mark] for mark in marks)}
        yield tuple(tag for tag in _NESTING if tag in tags), _BOXES.get(piece, piece)


def _tags_of(style: Style | None) -> tuple[str, ...]:
    if not style:
        return ()
    return tuple(compress(("del", "strong", "em", "code"), (style.strike, style.bold, style.italic, style.code)))


def _nested(spans: list[Span]) -> str:
    """Neighbours share their tags, so that an exponent typed in three goes is still one exponent."""
    if len(spans) == 1 and not spans[0][0]:
        return spans[0][1]
    html = []
    for tag, group in groupby(spans, lambda span: span[0][0] if span[0] else None):
        if tag is None:
            html += [text for _, text in group]
        else:
            html.append(f"<{tag}>{_nested([(tags[1:], text) for tags, text in group])}</{tag}>")
    return "".join(html)
