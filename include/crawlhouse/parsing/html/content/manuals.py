"""Knows where the programs that make manuals put a page's content, which is then kept whole.

A manual's index and its API tables are mostly links, so a model that has learned from the open web would thin them out.
"""

from typing import NamedTuple

from turbohtml import Document, Element

from crawlhouse.parsing.html.selectors import outermost

_MAX_PROSE_OUTSIDE = 2000


class ManualLayout(NamedTuple):
    name: str
    sign: str
    content: str
    navigation: str


def _generator(*names: str) -> str:
    return ", ".join(f"meta[name=generator i][content^='{name}' i]" for name in names)


_SPHINX = ".documentwrapper .body, .rst-content [itemprop=articleBody], #furo-main-content, article.bd-article"
_DOCSIFY = "section.content > article#main.markdown-section"
_DOCBOOK_ICONS = ":is(.note, .tip, .warning, .caution, .important) > table td[rowspan]"
_LAYOUTS = (
    ManualLayout("sphinx", _SPHINX, _SPHINX, ".viewcode-link, .viewcode-back, .related[role=navigation]"),
    ManualLayout(
        "docbook",
        "div.navheader > table, div.navfooter > table",
        ":is(div, body):has(> div.navheader, > div.navfooter)",
        f".navheader, .navfooter, {_DOCBOOK_ICONS}",
    ),
    ManualLayout(
        "docbook", _generator("DocBook"), "body", f"table.navigation, .footer, .docnav, #banner, {_DOCBOOK_ICONS}"
    ),
    ManualLayout(
        "doxygen",
        _generator("Doxygen") + ", link[href$='doxygen.css']",
        ".header > .headertitle, div.contents",
        ".ingroups, .permalink, .levels, .qindex, .arrow, .dynheader, .legend, div.toc",
    ),
    ManualLayout(
        "javadoc",
        _generator("javadoc") + ", a[name='navbar.top'], a[name=navbar_top], a[id='navbar.top']",
        "main, body:not(:has(main))",
        ".topNav, .subNav, .bottomNav, .legalCopy, .table-tabs, noscript",
    ),
    ManualLayout(
        "rustdoc",
        _generator("rustdoc"),
        "#main-content, #main",
        ".out-of-band, .rightside, .srclink, a.src, .hideme, .src-line-numbers, .test-arrow, .notable-traits, .tooltip",
    ),
    ManualLayout("texinfo", _generator("makeinfo", "texi2"), "body", ".header, .nav-panel, p:has(> a[accesskey])"),
    ManualLayout(
        "apache",
        "#page-header > p.apache",
        "#page-content, body:not(:has(#page-content))",
        "#page-header, #path, #footer, #quickview, .toplang, .bottomlang, div.top, div.up, #comments_thread",
    ),
    ManualLayout("asciidoc", _generator("AsciiDoc"), "body > :is(#header, #content, #footnotes)", "#toc"),
    ManualLayout("mdbook", "#page-wrapper > .page > #content > main, #mdbook-content > main", "main", ".buttons"),
    ManualLayout(
        "mkdocs", _generator("mkdocs"), ".md-content__inner", ".md-content__button, .md-feedback, .md-source-file"
    ),
    ManualLayout("docusaurus", _generator("Docusaurus"), ".theme-doc-markdown", ".hash-link"),
    ManualLayout("docsify", _DOCSIFY, f"section.cover.show, {_DOCSIFY}", ".docsify-pagination-container"),
    ManualLayout(
        "swagger-ui",
        ".swagger-ui .information-container",
        ".swagger-ui",
        ".topbar, .swagger-ui__skip-link, .version-stamp, .auth-wrapper, .try-out, .filter-container",
    ),
)
_ANY_SIGN = ", ".join(layout.sign for layout in _LAYOUTS)


def layout_of(tree: Document) -> ManualLayout | None:
    signs = tree.select(_ANY_SIGN)
    known = (layout for layout in _LAYOUTS if any(sign.matches(layout.sign) for sign in signs))
    return next((layout for layout in known if _holds_the_prose(tree, layout)), None)


def _holds_the_prose(tree: Document, layout: ManualLayout) -> bool:
    """A site's own theme may use the same names for other things."""
    parts = outermost(tree.select(layout.content))
    inside, whole = (sum(len(p.text) for box in boxes for p in box.iter_elements("p")) for boxes in (parts, [tree]))
    return bool(parts) and whole - inside <= max(inside, _MAX_PROSE_OUTSIDE)


def content_of(tree: Document, layout: ManualLayout) -> list[Element]:
    """Removes the navigation from `tree`."""
    parts = outermost(tree.select(layout.content))
    tree.remove(f"nav:not([role=doc-toc], .contents), {layout.navigation}")
    for grid in tree.select("div.summary-table"):
        _make_table(grid)
    return parts


def _make_table(grid: Element) -> None:
    """Javadoc's tables are a run of cells, which its style sheet sets in columns."""
    cells = [cell for cell in grid if isinstance(cell, Element)]
    if columns := sum(cell.has_class("table-header") for cell in cells):
        for number, cell in enumerate(cells):
            cell.tag = "th" if number < columns else "td"
        grid.extend([Element("tr", children=cells[start : start + columns]) for start in range(0, len(cells), columns)])
        grid.tag = "table"
