"""Removes what the markup itself puts around the content. That is a third of all blocks, which the model is spared."""

from turbohtml import Element

from crawlhouse.parsing.html.selectors import outermost

_LANDMARKS = "nav, header, footer, [role=navigation], [role=banner], [role=contentinfo]"
_CONSENT = ", ".join(f"[{name}*={word} i]" for name in ("id", "class") for word in ("cookie", "consent", "gdpr"))
_CONTENT = "main, article, [role=main]"
_MAX_SHARE = 0.4
_SMALL = 600


def remove_frame(body: Element) -> None:
    """Markup is often wrong, so an element stays if it has much of the page's prose, or is all that there is."""
    found = body.select(f"{_LANDMARKS}, :is(div, section, aside, dialog):is({_CONSENT})")
    parts = outermost([part for part in found if not _is_in_content(part) and not part.select_one(f"h1, {_CONTENT}")])
    lengths, whole = list(map(_length_of, parts)), _length_of(body)
    if sum(lengths) == whole:
        return
    prose = None
    for part, length in zip(parts, lengths, strict=True):
        if length > _SMALL and (length := length - _linked_length(part)) > _SMALL:
            prose = prose or whole - _linked_length(body)
            if length > _MAX_SHARE * prose:
                continue
        part.extract()


def _is_in_content(part: Element) -> bool:
    """A section, a quotation or a figure has a header and a footer of its own."""
    owners = ", section, blockquote, figure, li, td" if part.tag in ("header", "footer") else ""
    return part.parent is None or part.parent.closest(_CONTENT + owners) is not None


def _length_of(element: Element) -> int:
    return sum(map(len, element.stripped_strings))


def _linked_length(element: Element) -> int:
    return sum(map(_length_of, element.iter_elements("a")))
