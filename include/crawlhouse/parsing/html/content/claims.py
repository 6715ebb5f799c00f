"""What a page's markup says that the page is."""

import re
from typing import NamedTuple

from turbohtml import Document

from crawlhouse.tables import DocumentRow

_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)')
_KINDS = (
    re.compile("Article|BlogPosting|^article"),
    re.compile("DiscussionForumPosting|QAPage|Discourse|phpBB|vBulletin|XenForo"),
    re.compile("Product|^product"),
    re.compile("CollectionPage|ItemList|SearchResultsPage"),
)


class Claims(NamedTuple):
    headline: str
    title: str
    description: str
    is_article: bool
    is_thread: bool
    is_product: bool
    is_listing: bool

    @property
    def is_story(self) -> bool:
        """Forums and shops call their pages articles too."""
        return self.is_article and not self.is_thread and not self.is_product


def claims_of(tree: Document, row: DocumentRow) -> Claims:
    stated: set[str] = set()
    for element in tree.select("meta[property='og:type'], meta[name=generator], script[type*='ld+json'], [itemtype]"):
        stated.update(_TYPE.findall(element.text) if element.tag == "script" else ())
        stated.add(element.attr("content") or (element.attr("itemtype") or "").rpartition("/")[2])
    kinds = (any(map(kind.search, stated)) for kind in _KINDS)
    return Claims(row.headline or "", row.title or "", row.description or "", *kinds)
