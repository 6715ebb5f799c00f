"""Finds the parts of a page's body that can name its author and date, and tells them from comments and teasers."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from turbohtml import Document, Element, Node

from crawlhouse.parsing.html.metadata.declared import key_of
from crawlhouse.parsing.html.metadata.snippets import Snippet, line_of, marks_of, snippets_in

MAX_LINE = 160  # a longer line is prose
_MAX_PROSE = 500  # room for a standfirst between the headline and the byline
_MAX_NODES = 400
_MAX_SNIPPETS = 60
_MAX_SNIPPETS_ABOVE = 8
_MAX_DEPTH = 40
_MAX_MARKED = 12
_MAX_RARE = 3
_MAX_TEASER_DEPTH = 5
_MIN_TEASER_BYTES = 24  # in bytes, so that fewer Chinese characters suffice
_MASTHEAD = "header, [role=banner], #header, .header"
_CHROME_TAGS = frozenset({"nav", "aside", "footer", "dialog"})
_FOREIGN = re.compile(
    r"(?<![a-z])(?:comments?(?:list)?|repl(?:y|ies)|related|recommended|recent|latest|popular|trending|teaser|sidebar"
    r"|testimonials?|reviews?|footer|masthead|site-header|topbar|top-bar|cookie|last-?post|caption|credit)(?![a-z])"
)
_ENTRY_FOOTER = re.compile(r"(?:entry|post|article)[-_]*footer|(?:has|with|no)-[a-z-]+|(?:category|tag)-\S+")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5")
_TEASER_TEXT = ":is(h2, h3, h4) > a[href], a[href] > :is(h2, h3, h4)"
_PROFILE_LINK = re.compile(
    r"/(?:authors?|auteurs?|autor|autoren|writers?|contributors?|profiles?|users?|members?|u|by)/[^/]|/@\w"
)


def is_profile_link(element: Element) -> bool:
    link = element.closest("a[href]")
    return bool(link and _PROFILE_LINK.search(link.attr("href") or ""))


def is_in_masthead(element: Element) -> bool:
    return bool(element.closest(_MASTHEAD)) and not element.closest("article, main")


class Byline:
    """Everything here is read on demand, since most pages that have an author and a date also declare them."""

    def __init__(self, tree: Document, heading: Element | None, headline: str | None) -> None:
        self._tree = tree
        self._heading = heading
        self._teasers: dict[Element, bool] = {}
        self._headline = key_of(headline or "")
        self._start = heading or tree.select_one("main") or tree.select_one("article")
        # An element that holds the headline is no teaser or comment, whatever it is called.
        self._around_headline = {self._start, *self._start.ancestors} if self._start else set()

    @property
    def is_in_article(self) -> bool:
        return bool(self._heading and self._heading.closest("article"))

    @cached_property
    def below(self) -> list[Snippet]:
        """From the headline to where the prose, or a list of other pages, has begun."""
        if not self._start:
            return []
        snippets: list[Snippet] = []
        prose = 0
        roots = _following(self._heading) if self._heading else [self._start]
        for snippet in islice(snippets_in(roots, _MAX_NODES), _MAX_SNIPPETS):
            if snippet.element.matches(_TEASER_TEXT) and self._names_another_page(snippet.element):
                break
            snippets.append(snippet)
            prose += len(snippet.text) if snippet.line.length > MAX_LINE else 0
            if prose > _MAX_PROSE:
                break
        return snippets

    @cached_property
    def above(self) -> list[Snippet]:
        """The last few snippets before the headline, within the element that opens the content."""
        snippets: list[Snippet] = []
        if not self._heading:
            return snippets
        levels = 3 if self._heading.closest("article, main") else 1
        for holder in (self._heading, *islice(self._heading.ancestors, levels)):
            if holder.matches("article, main, body, html") or (holder.parent and holder.parent.matches("body")):
                break
            for sibling in islice(holder.previous_siblings, _MAX_SNIPPETS_ABOVE):
                found = list(snippets_in([sibling], _MAX_SNIPPETS))
                if len(found) + len(snippets) > _MAX_SNIPPETS_ABOVE:
                    return snippets
                snippets[:0] = found
        return snippets

    def properties(self, name: str) -> list[Element]:
        """The elements that give a microdata property of the page's own item, which in a thread is the first post."""
        found = self._tree.select(f"[itemprop~={name}]") if self._has_microdata else []
        own = [element for element in found[:_MAX_MARKED] if self.is_own(element) and _describes_a_post(element)]
        return [element for element in own if _item_of(element) == _item_of(own[0])]

    def marked(self, selector: str) -> Iterator[Element]:
        """The page's own elements among the first that match, wherever they are."""
        return filter(self.is_own, self._tree.select(selector)[:_MAX_MARKED])

    def rare(self, selector: str) -> list[Element]:
        """The page's own elements that match, unless so many do that they belong to a list."""
        found = self._tree.select(selector)
        return list(filter(self.is_own, found)) if len(found) <= _MAX_RARE else []

    def is_own(self, element: Element) -> bool:
        """Whether the element speaks of this page, and is not in its chrome, a comment or a teaser."""
        path: list[Element] = []
        node: Node | None = element
        while isinstance(node, Element) and node not in self._around_headline and node.tag != "body":
            if len(path) == _MAX_DEPTH:
                return False
            path.append(node)
            node = node.parent
        return not any(map(_is_chrome, path)) and not any(map(self._is_teaser, path[:_MAX_TEASER_DEPTH]))

    def _is_teaser(self, holder: Element) -> bool:
        if holder not in self._teasers:
            headings = islice(holder.iter_elements(_HEADINGS), 2)
            link = next(filter(None, (h if h.closest("a[href]") else h.find("a", href=True) for h in headings)), None)
            self._teasers[holder] = bool(link and self._names_another_page(link, is_card=holder.tag == "article"))
        return self._teasers[holder]

    def _names_another_page(self, link: Element, *, is_card: bool = False) -> bool:
        """A short text is more likely a name or a section, and a forum repeats the headline above each post."""
        text = line_of(link)
        is_short = len(text.encode()) < _MIN_TEASER_BYTES
        if (
            (is_short and not (is_card and link.closest("h1, h2, h3")))
            or is_profile_link(link)
            or link.closest("a[href^='#']")
        ):
            return False
        return not (self._headline and self._headline in key_of(text))

    @cached_property
    def _has_microdata(self) -> bool:
        return self._tree.select_one("[itemprop]") is not None


def _following(element: Element) -> Iterator[Node]:
    for holder in (element, *element.ancestors):
        yield from holder.next_siblings


def _is_chrome(element: Element) -> bool:
    if element.tag in _CHROME_TAGS and not element.closest("article"):
        return True
    if element.matches(_MASTHEAD) and is_in_masthead(element):
        return True
    marks = marks_of(element)
    return bool(_FOREIGN.search(marks) and _FOREIGN.search(_ENTRY_FOOTER.sub("", marks)))


def _item_of(element: Element) -> Element | None:
    return element.parent.closest("[itemscope]") if element.parent else None


def _describes_a_post(element: Element) -> bool:
    item = _item_of(element)
    return not (item and re.search(r"Comment|Answer|Review|Object|Product|Book|Movie", item.attr("itemtype") or ""))
