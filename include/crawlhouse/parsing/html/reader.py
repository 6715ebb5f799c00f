"""Scans and extracts HTML pages, detects empty JavaScript shells, and applies a site's `keep` and `drop` selectors."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice

from turbohtml import Document, Element

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.blocks import Block, Resolver, blocks_of, to_markdown, to_text
from crawlhouse.parsing.html.links import base_of, find_links, refresh_target, with_link_signals
from crawlhouse.parsing.html.main_text import main_text
from crawlhouse.parsing.html.markup_faults import find_faults
from crawlhouse.parsing.html.metadata import read_metadata
from crawlhouse.parsing.html.visible import INVISIBLE, compose, simplify
from crawlhouse.parsing.links import absolute, resolve
from crawlhouse.parsing.records import ReadOptions, Scan
from crawlhouse.tables import DocumentRow

_BOILERPLATE = "nav, footer, aside, body > header, [role=banner], [role=contentinfo], div#footer, div.footer"
_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, app-root, [ng-app], [ng-view], [data-reactroot]"
_MAX_WORDS_IN_A_SHELL = 25
_MAX_FRAMES = 1000


def scan(url: str, body: bytes, content_type: str | None, wants_text: bool) -> Scan:
    tree = parse_html(body, content_type)
    base = base_of(tree, url)
    links = find_links(tree, base)
    metas = tuple(
        (name, meta.attr("content") or "") for meta in tree.iter_elements("meta") if (name := meta.attr("name"))
    )
    # Only a parser that runs scripts sees exactly where <noscript> ends, so that parser decides.
    refresh_to = refresh_target(tree, base) and refresh_target(parse_html(body, content_type, scripting=True), base)
    row = (
        None if wants_text else _describe(read_metadata(tree, base)[0], tree, base, lambda tree: tree.remove(INVISIBLE))
    )
    found = Scan(charset=tree.encoding, links=links, refresh_to=refresh_to, document=row, metas=metas)
    found.visible_text = " ".join((tree if row else tree.remove(INVISIBLE)).stripped_strings)
    found.own_text = " ".join(tree.remove(_BOILERPLATE).stripped_strings)
    found.images = [image.attr("data-src") or image.attr("src") or "" for image in tree.iter_elements("img")]
    return found


def read(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    tree = parse_html(body, content_type)
    base = base_of(tree, url)
    (row, page_type), selectors = read_metadata(tree, base), SiteSelectors(tree, options)
    row = _describe(row, tree, base, compose)
    if not options.text:
        return row
    measured = with_link_signals(row, tree, url, base)  # before text extraction changes the tree
    selectors.drop()
    if tree.root:
        simplify(tree.root)
    resolver = partial(absolute, base=base, charset=tree.encoding) if options.markdown else None
    if (kept := selectors.kept_blocks(resolver)) is not None:
        text, measured.markdown = to_text(kept), to_markdown(kept)
    else:
        text = main_text(tree, row, page_type) or _visible_text(parse_html(body, content_type), options)
    return replace(measured, text=text) if text else row


def _describe(row: DocumentRow, tree: Document, base: str, reveal: Callable[[Document], object]) -> DocumentRow:
    """Add what the markup shows, the text aside. This leaves in `tree` only what a reader sees."""
    row.markup_faults = list(find_faults(tree))
    sources = (frame.attr("src") for frame in islice(tree.iter_elements("frame"), _MAX_FRAMES))
    row.frames = list(dict.fromkeys(filter(None, (resolve(src, base, tree.encoding) for src in sources if src))))
    has_scripts = tree.select_one("script:not([type*=json])") is not None
    reveal(tree)
    row.is_shell = has_scripts and not row.frames and _is_empty(tree)
    return row


def _visible_text(tree: Document, options: ReadOptions) -> str:
    SiteSelectors(tree, options).drop()
    shown = tree.remove(f"{INVISIBLE}, noscript").find("body")
    return to_text(blocks_of(shown)) if shown else ""


def _is_empty(tree: Document) -> bool:
    """Whether the page shows nothing without its scripts, or only a few words around the place that they fill."""
    body = tree.find("body")
    words = 0
    for block in body.iter_elements("p") if body else ():  # most pages are settled by their first paragraphs
        words += 0 if block.closest("noscript") else len(block.text.split())
        if words > _MAX_WORDS_IN_A_SHELL:
            return False
    if body is None:
        return False
    notices = sum(len(notice.text.split()) for notice in body.iter_elements("noscript"))
    if notices > 4 * _MAX_WORDS_IN_A_SHELL:  # too long for an "enable JavaScript" notice, so it is content
        return False
    words = len(body.text.split(maxsplit=6 * _MAX_WORDS_IN_A_SHELL)) - notices
    if words <= 0:
        return body.select_one("img:not(noscript *), video, object, embed") is None
    mount = body.select_one(_MOUNT_POINTS)
    return words <= _MAX_WORDS_IN_A_SHELL and mount is not None and len(mount.text.strip()) < 20


class SiteSelectors:
    """Matches selectors against the unchanged page, so that `:nth-child` and `+` mean what they do in a browser."""

    def __init__(self, tree: Document, options: ReadOptions) -> None:
        self._dropped = _matches(tree, options.drop)
        kept = _matches(tree, options.keep)
        dropped = set(self._dropped)
        covering = dropped.union(kept)
        self._kept = [match for match in kept if match not in dropped and covering.isdisjoint(match.ancestors)]

    def drop(self) -> None:
        for element in self._dropped:
            element.extract()

    def kept_blocks(self, resolver: Resolver | None) -> list[Block] | None:
        """Takes the matches out of the tree. None if there are none."""
        if not self._kept:
            return None
        holders = (Element("div", children=[match.extract()]) for match in self._kept)
        return [block for holder in holders for block in blocks_of(holder, resolver)]


def _matches(tree: Document, selectors: Iterable[str]) -> list[Element]:
    selector = ", ".join(selectors)
    return tree.select(selector) if selector else []
