"""Tells a table of data from one that lays out a page, and writes its rows."""

from collections.abc import Iterator

from turbohtml import Element

from crawlhouse.parsing.html.blocks.numbering import integer_in

_MAX_SPAN = 20
_MAX_CELL = 1000
_MAX_NESTED = 300
_MIN_PROSE = 100
_MAX_CODE_LINES = 3


def is_data_table(table: Element) -> bool:
    if table.attr("role") in ("presentation", "none") or next(table.iter_elements(("h1", "nav", "main")), None):
        return False
    rows = list(_rows_of(table))
    cells = [cell for row in rows for cell in row]
    if len(cells) <= len(rows):
        return False
    if table.attr("role") and _has_text_outside(table, cells):  # only a table made of roles can
        return False
    if any(cell.tag == "th" for cell in cells):
        if len(rows) <= 2 and any(pre.text.count("\n") > _MAX_CODE_LINES for pre in table.iter_elements("pre")):
            return False  # listings side by side
        has_sections = next(table.iter_elements(("table", "h2", "h3")), None) is not None
        return not has_sections or all(len(cell.text) <= _MAX_CELL for cell in cells)
    if len(rows) < 2 or (table.select_one("h2, h3") and any(len(cell.text) > _MIN_PROSE for cell in cells)):
        return False
    return all(map(_is_small, cells)) and not any(map(_has_menu_beside_text, rows))


def _has_text_outside(table: Element, cells: list[Element]) -> bool:
    parts = [*cells, *table.select(":scope > caption")]
    return sum(len("".join(part.text.split())) for part in parts) < len("".join(table.text.split()))


def _has_menu_beside_text(row: list[Element]) -> bool:
    links = [[link.text for link in cell.select("a[href]")] for cell in row]
    texts = ["".join(cell.text.split()) for cell in row]
    menus = [
        len(own) > 1 and len("".join("".join(own).split())) > 0.8 * len(text)
        for own, text in zip(links, texts, strict=True)
    ]
    return any(menus) and any(
        len(text.encode(errors="replace")) > _MIN_PROSE and not menu for text, menu in zip(texts, menus, strict=True)
    )


def _is_small(cell: Element) -> bool:
    text = cell.text.strip()
    match next((inner.tag for inner in cell.iter_elements(("table", "pre"))), None):
        case "pre":
            return "\n" not in text  # lines of code read better outside a table
        case "table":
            return len(text) <= _MAX_NESTED
    return len(text) <= _MAX_CELL


def grid_of(table: Element) -> list[list[Element | None]]:
    """The cells by row, with None wherever a span covers one of the first columns."""
    grid = []
    covered_until: dict[int, int] = {}
    for number, row in enumerate(_rows_of(table)):
        cells: list[Element | None] = []
        for cell in row:
            while covered_until.get(len(cells), 0) > number:
                cells.append(None)
            column = len(cells)
            cells.append(cell)
            if column < _MAX_SPAN and cell.attrs:
                cells += [None] * (min(integer_in(cell, "colspan", 1), _MAX_SPAN) - 1)
                covered_until |= dict.fromkeys(range(column, len(cells)), number + integer_in(cell, "rowspan", 1))
        grid.append(cells)
    return grid


def has_header(table: Element) -> bool:
    """Whether its first row names the columns. In a list of properties or of links, it is a row like the others."""
    cells = [cell for cell in next(_rows_of(table), []) if cell.text.strip()]
    if all(cell.tag == "th" or cell.select_one("b, strong") or cell.closest("thead") for cell in cells):
        return True
    return len(cells) > 2 and not any(cell.tag == "th" or cell.select_one("a[href]") for cell in cells)


def write_table(rows: list[list[str]]) -> str:
    width = max(map(len, rows))
    rows = [rows[0] + [""] * (width - len(rows[0])), *rows[1:]]  # Markdown drops the cells that the first row lacks
    lines = [" | ".join([cell.replace("|", "\\|") for cell in row]) for row in rows]
    lines.insert(1, " | ".join(["---"] * width))
    return "| " + " |\n| ".join(lines) + " |"


def _rows_of(table: Element) -> Iterator[list[Element]]:
    for row in sorted(_outermost(table, ("tr",)), key=lambda row: getattr(row.parent, "tag", None) == "tfoot"):
        yield list(_outermost(row, ("td", "th")))


def _outermost(parent: Element, tags: tuple[str, ...]) -> Iterator[Element]:
    """A table's own rows or cells, and not those of a table within it. One made of roles may have wrappers."""
    pending = [iter(parent)]
    while pending:
        for node in pending[-1]:
            if type(node) is Element:
                if node.tag in tags:
                    yield node
                elif node.tag != "table":
                    pending.append(iter(node))
                    break
        else:
            pending.pop()
