"""Removes what no reader ever sees as text. A hidden panel stays, since a tab or a button may open it."""

from turbohtml import Element, Text

from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS

HIDDEN = "[hidden], [style*='display:none' i], [style*='display: none' i]"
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
    ":is(h1, h2, h3, h4, h5, h6, dt, th, summary) *"
)
_PERMALINK_SIGNS = {"¶", "#", "§", "🔗", "◆", "\u200b", "⚓︎", "⚓"}
_MAX_KEY_BYTES = 40
_MAX_NOTICE = 200


def remove_unseen(root: Element) -> None:
    root.remove(_NEVER_TEXT)
    unseen = [
        *filter(_is_never_shown, root.select(HIDDEN)),
        *filter(_is_control, root.iter_elements("button")),
        *(notice for notice in root.iter_elements("noscript") if len(notice.text.strip()) < _MAX_NOTICE),
        *(link for link in root.select("a[href*='#']") if link.text.strip() in _PERMALINK_SIGNS),
    ]
    for element in unseen:
        element.extract()
    for label in root.select(_FOR_SCREEN_READERS):
        _settle_label(label)


def _is_never_shown(element: Element) -> bool:
    """A sort key or a value for machines, unlike the rest of a sentence that "read more" reveals."""
    if element.attr("itemprop") or element.attr("itemscope") is not None:
        return len(element.text) < _MAX_NOTICE or element.attr("itemprop") in ("author", "publisher", "image")
    if next(element.iter_elements(tuple(BLOCK_TAGS)), None):
        return False
    if element.tag in BLOCK_TAGS:
        holder = element.parent
        is_key = element.tag == "div" and isinstance(holder, Element) and holder.tag in ("td", "th")
        return is_key and len(element.text.split()) < 4
    return len(element.text.strip().encode(errors="replace")) < _MAX_KEY_BYTES or len(element.text.split()) == 1


def _is_control(button: Element) -> bool:
    """Such as "Copy" or "Add to cart", unlike the title of a panel, a card, or a button that a sentence names."""
    words = button.text.strip()
    if len(words.encode(errors="replace")) > _MAX_KEY_BYTES or words.endswith(("?", "？", "؟")):
        return False
    if any(isinstance(node, Text) and node.data.strip() for node in (button.previous_sibling, button.next_sibling)):
        return button.closest("pre") is not None
    return not button.matches(_OPENS_A_PANEL)


def _settle_label(label: Element) -> None:
    """A screen reader's label says what an icon means, or spells out the twin that is hidden from that reader."""
    holder = label.closest("a")
    if label.parent is None or label.tag in BLOCK_TAGS:
        return
    if holder and holder != label and len(holder.text.strip()) > len(label.text.strip()) and not _twin_of(label):
        label.extract()  # "opens in a new tab"
        return
    if twin := _twin_of(label):
        twin.extract()
    label.insert_before(Text(" "))
    label.insert_after(Text(" "))


def _twin_of(label: Element) -> Element | None:
    letters = "".join(filter(str.isalnum, label.text))
    for siblings in (label.next_siblings, label.previous_siblings):
        twin = next((node for node in siblings if isinstance(node, Element) or node.text.strip()), None)
        if isinstance(twin, Element) and twin.attr("aria-hidden") == "true":
            shown = "".join(filter(str.isalnum, twin.text))
            if shown and shown in letters:
                return twin
    return None
