"""Removes what no reader ever sees as text. A hidden panel stays, since a tab or a button may open it."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element, Node, Text

from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS

_NEVER_TEXT = (
    "select, textarea, datalist, audio, video, canvas, rp, rt, rtc, annotation, annotation-xml, input, "
    ".sortkey, .mw-editsection, .headerlink, .copiable-link"
)
_FOR_SCREEN_READERS = (
    ".sr-only, .a-offscreen, .show-for-sr, [class*=visually-hidden], [class*=visuallyhidden i], [class*=screen-reader-]"
)
_OPENS_A_PANEL = (
    "[aria-expanded], [aria-controls], [role=tab], [data-toggle], [data-bs-toggle], [data-state], "
    "[class*=accordion i], [class*=collaps i], [class*=faq i], [class*=question i], [class*=tablink i], "
    ":is(h1, h2, h3, h4, h5, h6, dt, th, summary, .accordion, .faq) *, :has(+ div[hidden])"
)
_PERMALINK_SIGNS = {"¶", "#", "§", "🔗", "◆", "\u200b", "⚓︎", "⚓"}
_SENTENCE_END = re.compile(r"\s\S+[.!?]$|[。！？]$")
_MAX_LABEL_BYTES = 40
_MAX_NOTICE = 200


def remove_unseen(root: Element) -> None:
    root.remove(_NEVER_TEXT)
    unseen = [
        *filter(_is_never_shown, root.select("[hidden]")),
        *filter(_is_control, root.iter_elements("button")),
        *(notice for notice in root.iter_elements("noscript") if len(notice.text.strip()) < _MAX_NOTICE),
        *(link for link in root.select("a[href*='#']") if _is_permalink(link)),
    ]
    for element in unseen:
        element.extract()
    for label in root.select(_FOR_SCREEN_READERS):
        _settle_label(label)


def _is_never_shown(element: Element) -> bool:
    """A sort key, a value for machines or a copy for small screens, unlike what "read more" or a tab reveals."""
    if element.tag in ("td", "th"):
        return True
    text = element.text.strip()
    if any(twin.text.strip() == text and twin.attr("hidden") is None for twin in _neighbours_of(element)):
        return True
    if _SENTENCE_END.search(text[-200:]) or next(element.iter_elements(("p", "li", "table", "h2", "h3", "h4")), None):
        return False
    if element.tag in BLOCK_TAGS and element.attr("itemprop") is None and element.attr("itemscope") is None:
        return isinstance(element.parent, Element) and element.parent.tag in ("td", "th") and len(text.split()) < 4
    return _is_label(text) or len(text.split()) == 1


def _is_control(button: Element) -> bool:
    """Such as "Copy" or "Add to cart", unlike the title of a panel, a card, or a button that a sentence names."""
    words = button.text.strip()
    if not _is_label(words) or words.endswith(("?", "？", "؟")) or button.matches(_OPENS_A_PANEL):
        return False
    phrase = button.closest("b, strong, em, i, kbd") or button
    if _is_words(phrase.previous_sibling) or _is_words(phrase.next_sibling):
        return button.closest("pre") is not None
    return True


def _is_permalink(link: Element) -> bool:
    is_in_a_sentence = _is_words(link.previous_sibling) and _is_words(link.next_sibling)
    return link.text.strip() in _PERMALINK_SIGNS and not is_in_a_sentence


def _is_label(text: str) -> bool:
    return len(text.encode(errors="replace")) <= _MAX_LABEL_BYTES  # bytes, since a Chinese character says more


def _is_words(node: Node | None) -> bool:
    return isinstance(node, Text) and bool(node.data.strip())


def _neighbours_of(element: Element) -> Iterator[Element]:
    for siblings in (element.next_siblings, element.previous_siblings):
        if isinstance(node := next((n for n in siblings if isinstance(n, Element) or _is_words(n)), None), Element):
            yield node


def _settle_label(label: Element) -> None:
    """A screen reader's label says what an icon means, or spells out the twin that is hidden from that reader."""
    holder = label.closest("a")
    if label.parent is None or label.tag in BLOCK_TAGS:
        return
    if holder and holder != label and _has_more_text(holder, label) and not _twin_of(label):
        label.extract()  # "opens in a new tab"
        return
    if twin := _twin_of(label):
        twin.extract()
    label.insert_before(Text(" "))
    label.insert_after(Text(" "))


def _has_more_text(holder: Element, label: Element) -> bool:
    return next(islice(holder.stripped_strings, len(list(label.stripped_strings)), None), None) is not None


def _twin_of(label: Element) -> Element | None:
    letters = "".join(filter(str.isalnum, label.text))
    for twin in _neighbours_of(label):
        if (
            twin.attr("aria-hidden") == "true"
            and (shown := "".join(filter(str.isalnum, twin.text)))
            and shown in letters
        ):
            return twin
    return None
