"""Rewrites a page's tree into what a reader sees, so that its text can be read off from start to end.

`compose` runs first, while the tree still has its scripts, styles and drawings. `simplify` runs on what is left.
"""

from turbohtml import Document, Element

from crawlhouse.parsing.html import slots
from crawlhouse.parsing.html.selectors import INVISIBLE
from crawlhouse.parsing.html.visible import code, formulas, gaps, hidden, icons, marks, sheets, styles


def compose(tree: Document) -> None:
    """Takes what the invisible elements add to the page, and then removes them."""
    slots.fill(tree)
    formulas.take_from_scripts(tree)
    icons.label_drawings(tree)
    sheets.apply_sheets(tree)
    tree.remove(INVISIBLE)


def simplify(root: Element) -> None:
    formulas.write_as_tex(root)
    code.remove_line_numbers(root)
    icons.write_meanings(root)
    styles.apply_styles(root)
    hidden.remove_unseen(root)
    marks.write_marks(root)
    gaps.guess_gaps(root)
