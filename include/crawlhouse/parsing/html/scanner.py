"""Scans an HTML page at fetch time. Without text, this is all that reads it."""

from itertools import islice

from turbohtml import Document

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.dom import parse_page
from crawlhouse.parsing.html.links import base_of, find_links, refresh_target
from crawlhouse.parsing.html.markup_faults import find_faults
from crawlhouse.parsing.html.metadata import read_metadata
from crawlhouse.parsing.html.selectors import INVISIBLE
from crawlhouse.parsing.html.shells import is_shell
from crawlhouse.parsing.links import resolve
from crawlhouse.parsing.reading import ReadOptions, Scan
from crawlhouse.parsing.references import page_assets
from crawlhouse.tables import DocumentRow

# The scan's own, cheap idea of chrome. Stored digests depend on it.
_BOILERPLATE = "nav, footer, aside, body > header, [role=banner], [role=contentinfo], div#footer, div.footer"
_MAX_FRAMES = 1000


def scan(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> Scan:
    tree = parse_page(body, content_type, options.is_rendered)
    base = base_of(tree, url)
    found = Scan(charset=tree.encoding, links=find_links(tree, base, options.is_rendered), is_shell=is_shell(tree))
    metas = [(meta.attr("name"), meta.attr("content")) for meta in tree.select("meta[name]")]
    found.metas = tuple((name, content or "") for name, content in metas if name)
    if refresh_target(tree, base):  # Only a parser that runs scripts sees exactly where <noscript> ends, so it decides.
        found.refresh_to = refresh_target(parse_html(body, content_type, scripting=True), base)
    if options.finds_assets:
        found.assets = page_assets(tree, base)
    if not options.text:
        found.document = describe(tree, base, options.is_rendered, found.is_shell)
    found.visible_text = " ".join(tree.remove(INVISIBLE).stripped_strings)
    found.own_text = " ".join(tree.remove(_BOILERPLATE).stripped_strings)
    found.images = [image.attr("data-src") or image.attr("src") or "" for image in tree.iter_elements("img")]
    return found


def describe(tree: Document, base: str, is_rendered: bool, shell: bool) -> DocumentRow:
    """A row with all that the markup shows, the text aside. Leaves `tree` as it is."""
    row = read_metadata(tree, base, is_rendered)
    row.markup_faults, row.is_shell = list(find_faults(tree)), shell
    sources = (frame.attr("src") for frame in islice(tree.iter_elements("frame"), _MAX_FRAMES))
    row.frames = list(dict.fromkeys(filter(None, (resolve(src, base, tree.encoding) for src in sources if src))))
    return row
