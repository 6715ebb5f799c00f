"""Tells what a page's markup says that it is."""

import re
from enum import Enum, auto
from typing import Any

from turbohtml import Document

_MIN_IN_A_LISTING = 4
_ARTICLE_TYPE = re.compile(r"(?<!Tech)Article|BlogPosting")
_THREAD_TYPE = re.compile(r"DiscussionForumPosting|QAPage")
# Programs that make forums, wikis and manuals, and often call each of their pages an article.
_NO_NEWS_GENERATOR = re.compile(
    r"discourse|phpbb|vbulletin|xenforo|flarum|nodebb|wiki|sphinx|docutils|mkdocs|docusaurus|docbook|doxygen|gitbook"
    r"|antora|asciidoctor|vitepress|starlight",
    re.IGNORECASE,
)


class PageType(Enum):
    """What the page's markup says that it is."""

    ARTICLE = auto()
    KEPT_WHOLE = auto()  # a thread, a wiki's page or a manual's
    UNKNOWN = auto()


def type_of(tree: Document, metas: dict[str, str], entities: list[dict[str, Any]]) -> PageType:
    types = [str(entity.get("@type")) for entity in entities]
    types += [item.attr("itemtype") or "" for item in tree.select("[itemtype]")]
    if any(map(_THREAD_TYPE.search, types)) or _NO_NEWS_GENERATOR.search(metas.get("generator", "")):
        return PageType.KEPT_WHOLE
    articles = sum(1 for name in types if _ARTICLE_TYPE.search(name))
    is_article = metas.get("og:type", "").lower() == "article" or 0 < articles < _MIN_IN_A_LISTING
    return PageType.ARTICLE if is_article else PageType.UNKNOWN
