"""Detects a page that is an empty shell without its scripts."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Document, Element, Node, Text

from crawlhouse.parsing.html.selectors import INVISIBLE

_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #q-app, #svelte, #react-root, #swagger-ui, #redoc-container, redoc, "
    "app-root, [ng-app], [ng-view], [ui-view], [data-reactroot], [v-cloak]"
)
_UNSEEN = frozenset({*INVISIBLE.split(", "), "noscript"})
_CHROME = frozenset({"nav", "header", "footer"})
_MAX_WORDS = 25
_MAX_NOTICE_WORDS = 100  # more than an "enable JavaScript" notice has, so it is content
_WAIT = "(?:loading|please wait|initiali[sz]ing|chargement|cargando|carregando|caricamento|lädt|geladen|загрузка)"
_WAITING = re.compile(
    rf"\W*+{_WAIT}(?:\W++\w++){{0,4}}\W*+|\W*+(?:\w++\W++){{1,4}}{_WAIT}\W*+"
    r"|.{0,8}(?:加载中|載入中|読み込み中|로딩).{0,8}"
    r"|.*\b(?:enable|requires?|turn on) javascript\b.*|.*\bjavascript (?:is required|is disabled|must be enabled)\b.*",
    re.IGNORECASE,
)
_SPINNER = re.compile(r"load(?:ing|er)|spinner|splash|throbber", re.IGNORECASE)
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}")  # about a word of Thai, Japanese or Chinese


def is_shell(tree: Document) -> bool:
    """Whether the page shows nothing without its scripts, or only its menus and a few words around what they fill.

    It takes the tree as it was parsed, and leaves it so. Most pages are settled by their first paragraphs.
    """
    if (body := tree.find("body")) is None or _has_prose(body):
        return False
    if tree.select_one("script:not([type*=json])") is None or len(own := _first_words(body, _CHROME)) > _MAX_WORDS:
        return False
    if sum(len(notice.text.split()) for notice in body.iter_elements("noscript")) > _MAX_NOTICE_WORDS:
        return False
    words, mount = _first_words(body), body.select_one(_MOUNT_POINTS)
    if len(_UNSPACED.findall("".join(own))) > _MAX_WORDS:
        return False
    if not words:
        return all(map(_is_spinner, body.select("img:not(noscript *), video, object, embed")))
    if mount is not None and _is_unfilled(mount):
        return True
    return _is_notice(own) or (not own and any(map(_is_empty_component, body.select("body > *, main > *"))))


def _has_prose(body: Element) -> bool:
    words = 0
    for paragraph in body.iter_elements("p"):
        if not paragraph.closest("noscript, template, nav, header, footer") and not paragraph.select_one(INVISIBLE):
            words += len(paragraph.text.split(maxsplit=_MAX_WORDS))
            if words > _MAX_WORDS:
                return True
    return False


def _first_words(root: Element, skipped: frozenset[str] = frozenset()) -> list[str]:
    """What a reader sees, up to one word more than a shell has."""
    return list(islice(_words(root, _UNSEEN | skipped), _MAX_WORDS + 1))


def _words(root: Element, skipped: frozenset[str]) -> Iterator[str]:
    stack: list[Node] = [root]
    while stack:
        if isinstance(node := stack.pop(), Text):
            yield from node.data.split(maxsplit=_MAX_WORDS)
        elif not isinstance(node, Element) or node.tag not in skipped or node.attr("shadowrootmode"):
            stack += reversed(node.children)


def _is_notice(words: list[str]) -> bool:
    return _WAITING.fullmatch(" ".join(words)[:500]) is not None


def _is_unfilled(mount: Element) -> bool:
    text = " ".join(words := _first_words(mount))
    return len(text) < 20 or "{{" in text or _is_notice(words)


def _is_spinner(media: Element) -> bool:
    boxes = [box for box in (media, media.parent) if isinstance(box, Element)]
    names = (box.attr(name) or "" for box in boxes for name in ("src", "alt", "id", "class"))
    return media.tag == "img" and (media.closest(_MOUNT_POINTS) is not None or any(map(_SPINNER.search, names)))


def _is_empty_component(element: Element) -> bool:
    return "-" in element.tag and not _first_words(element)
