"""The places in a page that hold a URL, and what the page wants from each."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto

from turbohtml import Document, Element

from crawlhouse.parsing.references.css import Replace, rewrite_css


class Purpose(Enum):
    asset = auto()  # an image, a style sheet, a script or a font
    link = auto()  # another page, a frame, a download, or sound or video
    server = auto()  # what only the site can answer or name: a form's target, or the page's canonical address


# Given a value and a way to replace one URL, it gives the new value.
Syntax = Callable[[str, Replace], str]

_CANDIDATE = re.compile(r"([^\t\n\f\r ,][^\t\n\f\r ]*+)((?<=,)|(?:[^,(]++|\([^)]*+\)?+)*+)")
_REFRESH = re.compile(r"(\s*+[\d.]++[\s;,]++)(?:url\s*+=\s*+)?+(.+)", re.IGNORECASE | re.DOTALL | re.ASCII)
_IMAGE_NAME = re.compile(r"[^?#]*\.(?:a?png|avif|bmp|gif|ico|jpe?g|svgz?|webp)\s*(?:[?#]|$)", re.IGNORECASE)
_ASSET_RELS = {"stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon", "modulepreload"}
_PRELOADED = {"image", "style", "script", "font"}


def _one_url(value: str, replace: Replace) -> str:
    return replace(value) or value


def _srcset(value: str, replace: Replace) -> str:
    """As the HTML standard parses it: a URL may have commas within it, and a descriptor within parentheses."""

    def candidate(found: re.Match[str]) -> str:
        url = found[1].rstrip(",")
        return (replace(url) or url) + found[0][len(url) :]

    return _CANDIDATE.sub(candidate, value)


def _refresh(value: str, replace: Replace) -> str:
    if not (found := _REFRESH.match(value)):
        return value
    url = found[2][1:].partition(found[2][0])[0] if found[2].startswith(("'", '"')) else found[2]
    return f"{found[1]}url={new}" if (new := replace(url)) else value


def _css_or_url(value: str, replace: Replace) -> str:
    return (rewrite_css if "url(" in value else _one_url)(value, replace)


# What lazy-loading scripts copy into `src` and `srcset`, or into the background of any element.
LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy")
LAZY_SETS = ("data-srcset", "data-lazy-srcset")
_LAZY_BACKGROUNDS = ("data-bg", "data-background-image")

_SETS = ("srcset", *LAZY_SETS)
_SVG_LINK = ("href", "xlink:href")
_ATTRIBUTES: dict[Purpose, dict[str, tuple[str, ...]]] = {
    Purpose.asset: {
        "img": ("src", *LAZY_SOURCES, *_SETS),
        "source": _SETS,
        "video": ("poster", "data-poster"),
        "script": ("src", *_SVG_LINK),
        **dict.fromkeys(("image", "use", "feImage"), _SVG_LINK),
        **dict.fromkeys(("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th"), ("background",)),
    },
    Purpose.link: {
        "a": _SVG_LINK,
        "area": ("href",),
        "iframe": ("src", "data-src"),
        **dict.fromkeys(("frame", "audio", "video", "source", "track"), ("src",)),
        **dict.fromkeys(("blockquote", "q", "ins", "del"), ("cite",)),
    },
    Purpose.server: {"form": ("action",), "button": ("formaction",), "input": ("formaction",)},
}
_SYNTAXES: dict[str | None, Syntax] = {
    **dict.fromkeys((*_SETS, "imagesrcset"), _srcset),
    **dict.fromkeys(_LAZY_BACKGROUNDS, _css_or_url),
    **dict.fromkeys(("style", None), rewrite_css),
    "content": _refresh,
}
_DEPENDING_ON_MORE = ("link", "input", "object", "embed", "meta", "style")
_STYLED = ", ".join(["[style*='(']", *(f"[{name}]" for name in _LAZY_BACKGROUNDS)])


def rewrite_page(tree: Document | Element, purpose: Purpose, replace: Replace) -> None:
    """Replaces, in the tree, each URL that has this purpose. `<base>` is the caller's to apply."""
    for element, attribute in list(_places(tree, purpose)):
        value = element.attr(attribute) if attribute else element.text
        if value and (new := _SYNTAXES.get(attribute, _one_url)(value, replace)) != value:
            if attribute:
                element.attrs[attribute] = new
            else:
                element.text = new


def _places(tree: Document | Element, purpose: Purpose) -> Iterator[tuple[Element, str | None]]:
    """Each element with an attribute's name, or with None for its text. Style sheets come before images."""
    for element in tree.iter_elements(_DEPENDING_ON_MORE):
        yield from ((element, name) for name, its in _purposes_in(element) if its is purpose)
    attributes = _ATTRIBUTES[purpose]
    for element in tree.iter_elements(attributes):
        yield from ((element, name) for name in attributes.get(element.tag, ()) if element.attr(name))
    if purpose is Purpose.asset:
        yield from ((element, name) for element in tree.select(_STYLED) for name in ("style", *_LAZY_BACKGROUNDS))


def _purposes_in(element: Element) -> list[tuple[str | None, Purpose]]:
    def said(name: str) -> str:
        return (element.attr(name) or "").strip().lower()

    match element.tag:
        case "style":
            return [(None, Purpose.asset)]
        case "link":
            rels = set(said("rel").split())
            if rels & _ASSET_RELS or ("preload" in rels and said("as") in _PRELOADED):
                return [("href", Purpose.asset), ("imagesrcset", Purpose.asset)]
            return [("href", Purpose.server if "canonical" in rels else Purpose.link)]
        case "input" if said("type") == "image":
            return [("src", Purpose.asset)]
        case "object" | "embed":
            name = "data" if element.tag == "object" else "src"
            is_image = said("type").startswith("image/") or _IMAGE_NAME.match(said(name))
            return [(name, Purpose.asset if is_image else Purpose.link)]
        case "meta" if said("http-equiv") == "refresh":
            return [("content", Purpose.link)]
    return []
