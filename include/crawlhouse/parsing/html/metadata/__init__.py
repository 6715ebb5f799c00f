"""Reads what an HTML page says about itself: titles, authors, dates, language, canonical URL and structured data."""

from turbohtml import Document

from crawlhouse.parsing.html.metadata.authors import authors_of
from crawlhouse.parsing.html.metadata.byline import Byline
from crawlhouse.parsing.html.metadata.declared import Declared
from crawlhouse.parsing.html.metadata.page_dates import dates_of
from crawlhouse.parsing.html.metadata.titles import headline_of, title_of
from crawlhouse.parsing.links import resolve
from crawlhouse.parsing.structured.column import StructuredData
from crawlhouse.parsing.text.strings import one_line
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import with_route

_MAX_DESCRIPTION = 2000


def read_metadata(tree: Document, base: str, is_rendered: bool = False) -> DocumentRow:
    """Leaves `tree` as it is."""
    declared = Declared(tree, base)
    headline, heading, depends_on_slug = headline_of(tree, declared)
    byline = Byline(tree, heading, headline)
    published_at, modified_at = dates_of(declared, byline)
    canonical = tree.select_one("link[rel~=canonical i][href]")
    href = (canonical.attr("href") or "") if canonical else ""
    canonical_url = resolve(href, base, tree.encoding) if canonical else None
    has_relative_canonical = canonical is not None and not href.startswith(("https://", "http://"))
    description = declared.metas.get("description") or declared.metas.get("og:description", "")
    structured = StructuredData(tree, base, declared.json_ld, declared.all_metas)
    return DocumentRow(
        title=title_of(tree, declared),
        headline=headline,
        description=one_line(description, _MAX_DESCRIPTION) or None,
        language=declared.language,
        author="; ".join(authors_of(declared, byline)) or None,
        published_at=published_at,
        modified_at=modified_at,
        canonical=with_route(canonical_url, href) if canonical_url and is_rendered else canonical_url,
        structured_data=structured.text,
        depends_on_url=depends_on_slug or has_relative_canonical or structured.has_relative_urls,
    )
