"""Removes what the markup itself puts around the content. That is a third of all blocks, which the model is spared."""

import re

from turbohtml import Element

from crawlhouse.parsing.html.selectors import outermost

_LANDMARKS = "nav, header, footer, [role=navigation], [role=banner], [role=contentinfo]"
_MAY_ASK_CONSENT = ", ".join(
    f"[{name}*={word} i]" for name in ("id", "class") for word in ("cookie", "consent", "gdpr")
)
_CONSENT_TOOLS = "#onetrust-consent-sdk, #onetrust-banner-sdk, .cc-window, .cc-banner, cookie-banner, cookie-consent"
_BANNER_NAME = re.compile(
    r"(?:cookie|gdpr)\S{0,12}(?:banner|bar|noti|popup|modal|window|law|message|dialog|consent)", re.I
)
_ACCEPT_CONTROL = (
    "button, input[type=submit], input[type=button], [role=button], a[href='#'], a:not([href], [name], [id])"
)
_CONTENT = "main, article, [role=main]"
_MAX_SHARE = 0.4
_SMALL = 600


def remove_frame(body: Element) -> None:
    """Markup is often wrong, so an element stays if it has much of the page's prose, or is all that there is."""
    found = body.select(f"{_LANDMARKS}, {_CONSENT_TOOLS}, {_MAY_ASK_CONSENT}")
    parts = outermost([part for part in found if _is_frame(part)])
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


def _is_frame(part: Element) -> bool:
    if part.parent is None or part.matches(_CONTENT) or part.select_one(f"h1, {_CONTENT}"):
        return False
    if _BANNER_NAME.search(f"{part.attr('id')} {part.attr('class')}") or part.matches(_CONSENT_TOOLS):
        return True
    if part.parent.closest(_CONTENT):
        return False
    if part.tag in ("header", "footer") and not part.attr("role"):  # a post or a quotation may have its own
        is_outermost = part.matches("body > *") and (part.tag == "footer" or not part.find("p"))
        return is_outermost or _linked_length(part) >= _length_of(part) / 3
    # A recipe may be named after cookies too, but asks for no click.
    return part.matches(f"{_LANDMARKS}, [role*=dialog]") or bool(
        part.select_one(_ACCEPT_CONTROL) and not part.find("h2")
    )


def _length_of(element: Element) -> int:
    return sum(map(len, element.stripped_strings))


def _linked_length(element: Element) -> int:
    return sum(map(_length_of, element.iter_elements("a")))
