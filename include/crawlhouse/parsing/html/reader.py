"""Scans and extracts HTML pages."""

from dataclasses import replace
from functools import partial
from itertools import islice

from turbohtml import Document, Element

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.blocks import Block, HeadingIds, Resolver, blocks_of, to_chunks, to_markdown, to_text
from crawlhouse.parsing.html.content import main_blocks, manuals
from crawlhouse.parsing.html.content.claims import Claims, claims_of
from crawlhouse.parsing.html.content.model import BlockModel, shipped_model
from crawlhouse.parsing.html.content.second_opinion import extracted_by_trafilatura
from crawlhouse.parsing.html.dom import parse_dom
from crawlhouse.parsing.html.links import base_of, find_links, refresh_target, with_link_signals
from crawlhouse.parsing.html.markup_faults import find_faults
from crawlhouse.parsing.html.metadata import read_metadata
from crawlhouse.parsing.html.selectors import SiteSelectors
from crawlhouse.parsing.html.shells import is_shell
from crawlhouse.parsing.html.visible import INVISIBLE, compose, simplify
from crawlhouse.parsing.links import absolute, resolve
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.references import page_assets
from crawlhouse.tables import DocumentRow

# The scan's own, cheap idea of chrome. Stored digests depend on it.
_BOILERPLATE = "nav, footer, aside, body > header, [role=banner], [role=contentinfo], div#footer, div.footer"
_MAX_FRAMES = 1000


def scan(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Scan:
    is_rendered = options.is_rendered
    tree = parse_dom(body) if is_rendered else _parse(body, content_type)
    base = base_of(tree, url)
    links, shell = find_links(tree, base, is_rendered), is_shell(tree)
    metas = tuple(
        (name, meta.attr("content") or "") for meta in tree.iter_elements("meta") if (name := meta.attr("name"))
    )
    # Only a parser that runs scripts sees exactly where <noscript> ends, so that parser decides.
    refresh_to = refresh_target(tree, base) and refresh_target(parse_html(body, content_type, scripting=True), base)
    assets = page_assets(tree, base) if options.finds_assets else []
    row = None if options.text else _describe(read_metadata(tree, base, is_rendered), tree, base, shell)
    found = Scan(charset=tree.encoding, links=links, refresh_to=refresh_to, is_shell=shell, document=row, metas=metas)
    found.assets = assets
    found.visible_text = " ".join(tree.remove(INVISIBLE).stripped_strings)
    found.own_text = " ".join(tree.remove(_BOILERPLATE).stripped_strings)
    found.images = [image.attr("data-src") or image.attr("src") or "" for image in tree.iter_elements("img")]
    return found


def read(
    url: str, body: bytes, content_type: str | None, options: ReadOptions, model: BlockModel | None = None
) -> DocumentRow:
    """`model` is for measuring one that has not seen the page."""
    tree = parse_dom(body) if options.is_rendered else _parse(body, content_type)
    base = base_of(tree, url)
    row, selectors = read_metadata(tree, base, options.is_rendered), SiteSelectors(tree, options.keep, options.drop)
    # Both need what the next step removes:
    claims = claims_of(tree, row) if options.text and options.method == "model" and not selectors.kept else None
    ids = HeadingIds(tree) if options.chunk_size else None
    row = _describe(row, tree, base, is_shell(tree))
    if not options.text:
        return row
    compose(tree)
    measured = with_link_signals(row, tree, url, base, options.is_rendered)  # before the next steps change the tree
    selectors.drop()
    resolver = partial(absolute, base=base, charset=tree.encoding) if options.markdown else None
    if selectors.kept:
        blocks, row.extractor = _blocks_in(selectors.kept, resolver), "keep-selectors"
    elif claims is None:
        blocks, row.extractor = _chosen_by_trafilatura(tree, resolver), "trafilatura"
    else:
        blocks, row.extractor = _chosen_by_us(tree, claims, resolver, model)
    if not (text := to_text(blocks)):
        return row
    if ids and options.chunk_size:
        anchor_of = ids.of_copy if row.extractor == "trafilatura" else ids.of
        measured.chunks = to_chunks(url, blocks, options.chunk_size, anchor_of)
    return replace(measured, text=text, markdown=to_markdown(blocks) if resolver else None, extractor=row.extractor)


def _parse(body: bytes, content_type: str | None) -> Document:
    tree = parse_html(body, content_type)
    # An <iframe/> in a tracker's <noscript> never ends, and hides the rest of the page from all but browsers.
    is_swallowed = any(
        "</noscript>" in frame.text and frame.closest("noscript") for frame in tree.iter_elements("iframe")
    )
    return parse_html(body, content_type, scripting=True).remove("noscript") if is_swallowed else tree


def _describe(row: DocumentRow, tree: Document, base: str, shell: bool) -> DocumentRow:
    """Add what the markup shows, the text aside."""
    row.markup_faults, row.is_shell = list(find_faults(tree)), shell
    sources = (frame.attr("src") for frame in islice(tree.iter_elements("frame"), _MAX_FRAMES))
    row.frames = list(dict.fromkeys(filter(None, (resolve(src, base, tree.encoding) for src in sources if src))))
    return row


def _chosen_by_us(
    tree: Document, claims: Claims, resolver: Resolver | None, model: BlockModel | None
) -> tuple[list[Block], str]:
    if layout := manuals.layout_of(tree):
        return _blocks_in(manuals.content_of(tree, layout), resolver), f"{layout.name}-layout"
    if (body := tree.find("body")) is None:
        return [], "block-model"
    return main_blocks(body, claims, model or shipped_model(), resolver)


def _chosen_by_trafilatura(tree: Document, resolver: Resolver | None) -> list[Block]:
    if (body := tree.find("body")) is None:
        return []
    simplify(body)
    extracted = extracted_by_trafilatura(body)
    return blocks_of(extracted, resolver) if extracted else []


def _blocks_in(parts: list[Element], resolver: Resolver | None) -> list[Block]:
    """Takes `parts` out of their tree."""
    whole = Element("div", children=[Element("div", children=[part.extract()]) for part in parts])
    simplify(whole)
    return blocks_of(whole, resolver)
