"""Finds the id that takes a browser to each heading. It needs the page as it came, with its permalinks."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from turbohtml import Document, Element, Node, Text

from crawlhouse.parsing.html.blocks.block import Block
from crawlhouse.parsing.html.blocks.markup import HEADINGS

_HEADINGS = f"{', '.join(HEADINGS)}, [role=heading]"
_CALLOUTS = ".admonition, .callout, .alert, [role=note], [role=alert]"
_MAY_BE_CALLOUTS = ".note, .tip, .warning, .caution, .important"
_MARKERS = "a, span, [class*=anchor i], [class*=target i]"  # unlike an empty box that a script will fill
_NO_SECTIONS = "html, body, main, [role=main], [hidden]"  # React streams a part in a hidden box, and then drops that
_MAX_STEPS = 40
_MAX_LABEL = 60  # what may stand above the heading of a <section>
_MAX_ID = 300


class HeadingIds:
    def __init__(self, tree: Document) -> None:
        # As in a browser, the first element with an id has it, and a link's name counts only if no element does.
        self._targets: dict[str | None, Element] = {a.attr("name"): a for a in reversed(tree.select("a[name]"))}
        self._targets |= {element.attr("id"): element for element in reversed(tree.select("[id]"))}
        self._ids: dict[Element, str | None] = {}
        self._by_letters: dict[str, str | None] = {}
        later: list[Element] = []
        for heading in reversed(tree.select(_HEADINGS)):
            if is_callout_title(heading):
                continue
            while later and _level_of(later[-1]) > _level_of(heading):
                later.pop()
            found = self._ids[heading] = self._find(heading, later[-1] if later else None)
            letters = _letters_of(heading.text)
            self._by_letters[letters] = None if letters in self._by_letters else found
            later.append(heading)

    def of(self, block: Block) -> str | None:
        return self._ids.get(block.element)

    def of_copy(self, block: Block) -> str | None:
        """For a block of another tree, such as trafilatura's. It has an id only if no other heading has its words."""
        return self._by_letters.get(_letters_of(block.words))

    def _find(self, heading: Element, next_peer: Element | None) -> str | None:
        inner = [element for element in islice(heading.iter_elements(), _MAX_STEPS) if not element.closest("svg")]
        places = [heading, *inner, *filter(_is_sign_link, _element_after(heading))]  # as GitHub's permalink is
        outer = set(heading.ancestors)
        for element, gap in _just_before(heading):
            if element in outer:
                if (not gap or element.tag == "section") and _is_section(element, next_peer):
                    places.append(element)
            elif not gap and element.matches(_MARKERS):
                places.append(element)
        for link in places:  # the page's own permalink knows best, if it does lead here
            target = self._targets.get(name := _fragment_of(link))
            if target is not None and _is_usable(name):
                is_own_box = target in outer and _is_sign_link(link) and target.select_one(_HEADINGS) == heading
                if target in places or (is_own_box and not target.matches(_NO_SECTIONS)):
                    return name
        names = ((place, place.attr(attribute)) for place in places for attribute in ("id", "name"))
        return next((name for place, name in names if _is_usable(name) and self._targets.get(name) == place), None)


def is_callout_title(heading: Element) -> bool:
    """Such as DocBook's <h3>Note</h3>, after whose box the section goes on."""
    if not isinstance(box := heading.parent, Element) or heading.attr("id"):
        return False
    return box.matches(_CALLOUTS) or (box.matches(_MAY_BE_CALLOUTS) and len(heading.text.split()) == 1)


def _just_before(heading: Element) -> Iterator[tuple[Element, int]]:
    """The elements that open before it, nearest first, each with the length of what a reader sees in between."""
    node: Node | None = heading
    gap = 0
    for _ in range(_MAX_STEPS):
        if (node := _previous(node)) is None:
            return
        if isinstance(node, Text):
            gap += len(_letters_of(node.data[-4 * _MAX_LABEL :]))
        elif isinstance(node, Element):
            if node.matches(_HEADINGS):
                return
            yield node, gap
        if gap > _MAX_LABEL:
            return


def _previous(node: Node | None) -> Node | None:
    if node is None or (before := node.previous_sibling) is None:
        return node and node.parent
    while isinstance(before, Element) and before.tag not in ("script", "style", "svg") and (inner := before.children):
        before = inner[-1]
    return before


def _element_after(heading: Element) -> list[Element]:
    return [node for node in islice(heading.next_siblings, 2) if isinstance(node, Element)][:1]


def _is_sign_link(link: Element) -> bool:
    """Such as a permalink's ¶ or its icon."""
    return link.tag == "a" and bool(_fragment_of(link)) and not _letters_of(link.text)


def _fragment_of(link: Element) -> str:
    return unquote((link.attr("href") or "").partition("#")[2])


def _is_section(box: Element, next_peer: Element | None) -> bool:
    """Whether the box is about its first heading, and is not a column or the page that happens to start with it."""
    if box.matches(_NO_SECTIONS) or box.find("main") is not None:
        return False
    return box.tag == "section" or next_peer is None or box not in next_peer.ancestors


def _is_usable(name: str | None) -> bool:
    return bool(name and len(name) <= _MAX_ID and name.isprintable())


def _level_of(heading: Element) -> int:
    return int(heading.tag[1]) if heading.tag in HEADINGS else 2


def _letters_of(text: str) -> str:
    return "".join(filter(str.isalnum, text))
