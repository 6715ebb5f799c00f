"""Where pages and style sheets refer to other files. A crawl finds its assets by this, and a mirror rewrites them."""

from turbohtml import Document

from crawlhouse.parsing.links import resolve
from crawlhouse.parsing.references.css import decode_sheet, rewrite_css
from crawlhouse.parsing.references.markup import Purpose, rewrite_page

MAX_ASSETS = 10_000  # of one page or style sheet


def page_assets(tree: Document, base: str) -> list[str]:
    """The distinct URLs of a page's assets, in normal form with their whole queries. The tree is left as it is."""
    found = _Found(base, tree.encoding)
    rewrite_page(tree, Purpose.asset, found.add)
    return list(found.urls)


def sheet_assets(body: bytes, content_type: str | None, url: str) -> list[str]:
    """The same for a style sheet. `url` is where it was served, after any redirect."""
    css, charset = decode_sheet(body, content_type)
    found = _Found(url, charset)
    rewrite_css(css, found.add)
    return list(found.urls)


def is_within_the_page(href: str) -> bool:
    """Whether it is empty, or only names an element, as in `url(#shadow)`."""
    return href.lstrip()[:1] in ("", "#")


class _Found:
    def __init__(self, base: str, charset: str | None) -> None:
        self._base, self._charset = base, charset
        self.urls: dict[str, None] = {}

    def add(self, href: str) -> None:
        is_wanted = len(self.urls) < MAX_ASSETS and not is_within_the_page(href)
        if is_wanted and (url := resolve(href, self._base, self._charset)):
            self.urls[url] = None
