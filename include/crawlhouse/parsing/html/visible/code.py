"""Turns each highlighter's listing into a plain <pre>, without its line numbers."""

import re
from itertools import pairwise

from turbohtml import Element, Text

from crawlhouse.parsing.html.blocks.code import code_of

_NUMBER_NAME = re.compile(r"line-?_?(?:no|num)|gutter|(?<![a-z])(?:ln|lnt|lnr|lno)(?![a-z])|blob-num", re.IGNORECASE)
_CODE_NAME = re.compile("code|highlight|hljs|syntax|crayon", re.IGNORECASE)
_NUMBERS = re.compile(r"[\d\s.:|]*")
_MIN_UNNAMED_NUMBERS = 3


def remove_line_numbers(root: Element) -> None:
    for listing in root.select("div.fragment:has(> div.line)"):  # Doxygen, whose tooltips are in the listing too
        listing.remove(".ttc").tag = "pre"
    for table in list(root.iter_elements("table")):
        _unwrap_numbered_table(table)
    root.remove(".pre-numbering, .line-numbers-wrapper")
    for pre in list(root.iter_elements(("pre", "xmp", "listing"))):
        pre.tag = "pre"
        if _is_gutter(pre):
            pre.extract()
        else:
            _remove_numbers_within(pre)


def _is_gutter(pre: Element) -> bool:
    holder = pre.parent
    if not isinstance(holder, Element) or not _is_numbers(pre):
        return False
    is_named = _NUMBER_NAME.search(f"{pre.attr('class')} {holder.attr('class')}") is not None
    has_listing = pre.matches(":has(+ pre, + * pre)") or holder.matches(":has(+ * pre)")
    return is_named and has_listing and _count_up(re.findall(r"\d+", code_of(pre)))


def _unwrap_numbered_table(table: Element) -> None:
    """A listing laid out as a table has a column of line numbers and a column of code, in one row or one for each."""
    first = table.find("td")
    if first is None or not _is_numbers(first):
        return
    rows = [list(row.iter_elements(("td", "th"))) for row in table.iter_elements("tr")]
    if any(len(cells) != 2 or not _is_numbers(cells[0]) for cells in rows):
        return
    is_named = _NUMBER_NAME.search(first.attr("class") or "") or first.attr("data-line-number")
    holds_code = rows[0][1].find("pre") or _CODE_NAME.search(f"{table.attr('class')} {rows[0][1].attr('class')}")
    if not holds_code or not (is_named or (len(rows) == 1 and first.find("pre"))):
        return
    if len(rows) == 1 and (pre := rows[0][1].find("pre")):
        table.replace_with(pre)
    else:
        lines = (code_of(cells[1]).removesuffix("\n") for cells in rows)
        table.replace_with(Element("pre", {"class": table.attr("class") or ""}, [Text("\n".join(lines))]))


def _remove_numbers_within(pre: Element) -> None:
    unnamed: dict[str, list[Element]] = {}
    for element in list(pre.iter_elements(("span", "a", "div", "em"))):
        name = element.attr("class") or ""
        if _NUMBER_NAME.search(name) or "user-select:none" in (element.attr("style") or "").replace(" ", ""):
            if element.text.strip() and _is_numbers(element):
                element.extract()
        elif element.tag == "a" and (element.attr("href") or "").startswith("#") and element.text.strip().isdecimal():
            unnamed.setdefault(name, []).append(element)
    for links in unnamed.values():  # a link to each line, which counts up
        if len(links) >= _MIN_UNNAMED_NUMBERS and _count_up([link.text.strip() for link in links]):
            for link in links:
                link.extract()


def _count_up(numbers: list[str]) -> bool:
    return all(int(second[:9]) == int(first[:9]) + 1 for first, second in pairwise(numbers))


def _is_numbers(element: Element) -> bool:
    return all(map(_NUMBERS.fullmatch, element.strings))
