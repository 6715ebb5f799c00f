"""Extracts an HTML page: its metadata, and then its text."""

from functools import partial

from turbohtml import Document, Element

from crawlhouse.parsing.html.blocks import Block, HeadingIds, Resolver, blocks_of, to_chunks, to_markdown, to_text
from crawlhouse.parsing.html.content import main_blocks, manuals
from crawlhouse.parsing.html.content.claims import Claims, claims_of
from crawlhouse.parsing.html.content.model import BlockModel, shipped_model
from crawlhouse.parsing.html.content.second_opinion import extracted_by_trafilatura
from crawlhouse.parsing.html.dom import parse_page
from crawlhouse.parsing.html.links import base_of, link_signals
from crawlhouse.parsing.html.scanner import describe
from crawlhouse.parsing.html.selectors import SiteSelectors
from crawlhouse.parsing.html.shells import is_shell
from crawlhouse.parsing.html.visible import compose, simplify
from crawlhouse.parsing.links import absolute
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.tables import DocumentRow


def read(
    url: str, body: bytes, content_type: str | None, options: ReadOptions, model: BlockModel | None = None
) -> DocumentRow:
    """`model` is for measuring one that has not seen the page."""
    tree = parse_page(body, content_type, options.is_rendered)
    base = base_of(tree, url)
    row = describe(tree, base, options.is_rendered, is_shell(tree))
    if not options.text:
        return row
    # These need what the next step removes:
    selectors = SiteSelectors(tree, options.keep, options.drop)
    claims = claims_of(tree, row) if options.method == "model" and not selectors.kept else None
    ids = HeadingIds(tree) if options.chunk_size else None
    compose(tree)
    signals = link_signals(tree, url, base, options.is_rendered)  # before the next steps change the tree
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
        row.chunks = to_chunks(url, blocks, options.chunk_size, anchor_of)
    row.text, row.markdown = text, to_markdown(blocks) if resolver else None
    row.link_count, row.outside_links, row.outside_sites, row.anchor_word_share = signals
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
