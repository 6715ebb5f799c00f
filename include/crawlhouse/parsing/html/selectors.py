"""Selects parts of a page: those that are never shown, and those of a site's `keep` and `drop` selectors."""

from collections.abc import Iterable

from turbohtml import Document, Element

INVISIBLE = "script, style, template, iframe, noembed, noframes, svg"


class SiteSelectors:
    """Matches selectors against the unchanged page, so that `:nth-child` and `+` mean what they do in a browser."""

    def __init__(self, tree: Document, keep: Iterable[str], drop: Iterable[str]) -> None:
        self._dropped = _matches(tree, drop)
        self.kept = outermost(_matches(tree, keep), self._dropped)

    def drop(self) -> None:
        for element in self._dropped:
            element.extract()


def outermost(matches: list[Element], dropped: Iterable[Element] = ()) -> list[Element]:
    """The matches that are within no other, and are not dropped."""
    gone = set(dropped)
    covering = gone.union(matches)
    return [match for match in matches if match not in gone and covering.isdisjoint(match.ancestors)]


def _matches(tree: Document, selectors: Iterable[str]) -> list[Element]:
    selector = ", ".join(selectors)
    return tree.select(selector) if selector else []
