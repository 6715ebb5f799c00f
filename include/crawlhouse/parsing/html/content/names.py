"""What an element's tag, class, id and role suggest that it holds."""

import re
from functools import cache, lru_cache, reduce
from itertools import groupby
from operator import itemgetter, or_
from typing import NamedTuple

# A word that ends in * also stands for the words that begin with it. <tags> and [roles] are marked as such.
_GROUPS = {
    "main": "<main> [main]",
    "article": "<article> [article]",
    "nav": "<nav> [navigation] [menu] [menubar] [search] <search>",
    "aside": "<aside> [complementary]",
    "header": "<header> [banner]",
    "footer": "<footer> [contentinfo]",
    "form": "<form> <fieldset> form forms login signin search*",
    "figure": "<figure> gallery image img photo* media video* thumb*",
    "caption": "<figcaption> caption* credit credits cutline",
    "quote": "<blockquote> quote* blockquote pullquote tweet",
    "list": "<ul> <ol> <dl>",
    "table": "<table>",
    "panel": "<details> accordion* collaps* tab tabs [tabpanel] faq* question* answer*",
    "control": "<button> [button] [tab] btn* button*",
    "hidden": "[hidden] hidden hide",
    "noscript": "<noscript>",
    "dialog": "<dialog> [dialog] [alertdialog] modal* popup* overlay drawer tooltip* popover dropdown* flyout",
    "menu": "nav* menu* topnav subnav sidenav megamenu submenu toolbar topbar breadcrumb* pagination pager skip",
    "masthead": "header masthead banner hero",
    "foot": "footer* copyright colophon legal disclaimer disclosure",
    "sidebar": "sidebar* aside rail side",
    "consent": "cookie* consent gdpr onetrust cmplz cky privacy",
    "comments": "comment comments commentlist commentbody disqus respond",
    "related": "related* recommend* similar popular trending recent* latest teaser* upsell* outbrain taboola yarpp",
    "sharing": "share shares sharebar sharedaddy sharethis sharing social* follow addtoany",
    "promotion": "ad ads advert* adsbygoogle sponsor* promo* newsletter* subscri* signup cta optin",
    "byline": "author* byline* bio avatar",
    "meta": "meta date* time <time> tags tag categor* published timestamp",
    "contents": "toc [doc-toc]",
    "body": "content entry body prose markdown richtext rte wysiwyg articlebody story",
    "post": "post message* reply replies thread topic cooked bbcode postbody",
    "signature": "signature reaction* vote* likes user*",
    "product": "product* price* sku",
    "description": "description desc* spec specs specification* detail* feature* overview summary intro*",
    "reviews": "review* rating* testimonial*",
    "card": "card* item tile result* listing* grid",
    "slider": "carousel* slider swiper slick slide",
    "filter": "filter* facet* sort* refine* cart",
    "note": "note* footnote* endnote* warning tip admonition callout recipe [note] [doc-endnotes] [doc-footnote]",
}
GROUPS = tuple(_GROUPS)
_MEMBERS = {(word, 1 << bit) for bit, words in enumerate(_GROUPS.values()) for word in words.split()}
_BITS_OF_WORD = {word: sum(bit for _, bit in found) for word, found in groupby(sorted(_MEMBERS), itemgetter(0))}
_MAX_STEM = 15
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Blog software adds a class for each of a post's tags and categories, whose words say nothing about the layout.
# Nor is a box of the class `has-sidebar` a sidebar.
_TOPIC_CLASS = re.compile(r"(?:^| )(?:tag|category|product_cat|product_tag|tone|has|no|with|without)-\S+")
_DIGITS = re.compile("[0-9]+")
_MAX_LENGTH = 300


class Name(NamedTuple):
    words: tuple[str, ...]
    groups: int  # a bit for each of GROUPS
    style: str  # the same for elements that look alike


@lru_cache(maxsize=32768)
def name_of(tag: str, classes: str | None, identifier: str | None, purpose: str | None, role: str | None) -> Name:
    classes = _TOPIC_CLASS.sub("", classes[:_MAX_LENGTH]) if classes else ""
    others = f"{identifier or ''} {purpose or ''} {tag if '-' in tag else ''}"[:_MAX_LENGTH]
    roles = [f"[{word}]" for word in role.split()[:3]] if role else []
    words = tuple(dict.fromkeys([f"<{tag}>", *roles, *map(str.lower, _WORD.findall(f"{classes} {others}"))]))
    return Name(words, reduce(or_, map(_groups_of, words)), f"{tag}.{_DIGITS.sub('', classes.partition(' ')[0])}")


@cache
def bits_of(*groups: str) -> int:
    return sum(1 << GROUPS.index(group) for group in groups)


@lru_cache(maxsize=8192)
def _groups_of(word: str) -> int:
    stems = [word, *[f"{word[:end]}*" for end in range(3, min(len(word), _MAX_STEM) + 1)]]
    return reduce(or_, filter(None, map(_BITS_OF_WORD.get, stems)), 0)
