"""Applies a site's `keep` and `drop` selectors."""

from collections.abc import Iterable

from turbohtml import Document, Element

from crawlhouse.parsing.blocks import blocks_of, to_markdown
from crawlhouse.parsing.content import ReadOptions


class Selection:
    """Matches against the page as it came, so that `:nth-child` and `+` mean what they do in a browser."""

    def __init__(self, tree: Document, options: ReadOptions) -> None:
        self._dropped = _matches(tree, options.drop)
        kept = _matches(tree, options.keep)
        dropped = set(self._dropped)
        covering = dropped.union(kept)
        self._kept = [match for match in kept if match not in dropped and covering.isdisjoint(match.ancestors)]

    def drop(self) -> None:
        for element in self._dropped:
            element.extract()

    def kept_text(self) -> str | None:
        """Takes the matches out of the tree. None if there are none."""
        if not self._kept:
            return None
        holders = (Element("div", children=[match.extract()]) for match in self._kept)
        return to_markdown(block for holder in holders for block in blocks_of(holder))


def _matches(tree: Document, selectors: Iterable[str]) -> list[Element]:
    selector = ", ".join(selectors)
    return tree.select(selector) if selector else []
