"""Rewrites a page or a style sheet so that it works from a folder. This runs in a parser process."""

from __future__ import annotations

import re
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import turbohtml
from ada_url import join_url
from turbohtml import Doctype, Document, Element
from turbohtml.detect import detect

from crawlhouse.parsing.charset import charset_of_bom, declared_charset, parse_html
from crawlhouse.parsing.html.dom import resolve_aliases
from crawlhouse.parsing.html.links import base_of
from crawlhouse.parsing.links import encode_query, resolve
from crawlhouse.parsing.references import is_within_the_page
from crawlhouse.parsing.references.css import decode_sheet, rewrite_css
from crawlhouse.parsing.references.markup import LAZY_SETS, LAZY_SOURCES, Purpose, rewrite_page
from crawlhouse.query.mirror.catalog import Catalog, MirrorFile
from crawlhouse.query.mirror.names import UNKNOWN
from crawlhouse.urls import ParameterRules, route_of, without_route

NOWHERE = "about:invalid"
MAX_NESTING = 10  # of `srcdoc` and <noscript>, each level of which is parsed again
MAX_GROWTH = 50_000_000  # a long <base> is repeated in every link that keeps its web address
_BOM = "\ufeff"
_PRESCAN = 1024  # the bytes in which a browser looks for a page's charset
_CHARSET_RULE = re.compile(r'\A@charset "[^"]*";')
_ON_DISK = re.compile("(?:file|[a-z]):")
_ANCHOR_IN_ROUTE = re.compile(r"(?:#|[?&]id=)([^&#]+)")
_SELF_CLOSED = re.compile(
    rb"<(?!(?:area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr)\b)"
    rb"""([\w:-]++)((?:[^<>"'/]++|"[^<"]*+"|'[^<']*+')*+)/>"""
)
# These would block the mirror's own files, name a charset that it no longer has, or contact the site for nothing.
_OUTDATED = ", ".join(
    [
        "meta[charset]",
        *(f"meta[http-equiv*={name} i]" for name in ("content-type", "content-security-policy")),
        *(f"link[rel~={rel} i]:not([rel~=stylesheet i])" for rel in ("preconnect", "dns-prefetch", "prefetch")),
        *(f"link[rel~={rel} i]" for rel in ("prerender", "manifest")),
    ]
)
_SCRIPTS = "script:not([type='application/ld+json']), link[rel~=modulepreload i], link[as=script i]"
_NO_SCRIPTS = {"http-equiv": "Content-Security-Policy", "content": "script-src 'none'"}


class Rewritten(NamedTuple):
    body: bytes
    uses: list[int]  # the ids of the files that it refers to
    lacks_assets: bool = False


def needs_rewriting(file: MirrorFile) -> bool:
    return file.path.endswith((".html", ".htm", ".css", ".js", ".mjs", ".txt"))


def rewrite(
    catalog_path: Path, parameters: ParameterRules, file: MirrorFile, body: bytes, content_type: str | None
) -> Rewritten:
    if not file.path.endswith((".html", ".htm", ".css")):
        return Rewritten(_in_utf8(body, file.charset or declared_charset(b"", content_type)), [])
    with closing(Catalog(catalog_path, parameters)) as catalog:
        catalog.begin_reading()
        linker = _Linker(catalog, file)
        text = (_page if file.is_page else _sheet)(linker, body, content_type)
    return Rewritten(text.encode(errors="replace"), sorted(linker.uses), linker.lacks_assets)


def link_between(source: str, target: str) -> str:
    """The relative URL from one path of the mirror to another."""
    shared = source.rfind("/") + 1
    while not target.startswith(source[:shared]):
        shared = source.rfind("/", 0, shared - 1) + 1
    return "../" * source.count("/", shared) + quote(target[shared:], "/@=!+")


class _Linker:
    """Gives each reference of one file its new form, and notes the files that they lead to."""

    def __init__(self, catalog: Catalog, file: MirrorFile) -> None:
        self._catalog, self.file = catalog, file
        self.base = without_route(file.url)
        self.charset: str | None = None
        self.uses: set[int] = set()
        self.lacks_assets = False
        self._growth = 0
        self._found: dict[tuple[str, str], tuple[MirrorFile, str] | None] = {}

    def replace(self, purpose: Purpose, href: str) -> str | None:
        new = self._new_form(purpose, href)
        self._growth += len(new or href) - len(href)
        if self._growth > MAX_GROWTH:
            raise ValueError(f"its links would grow by more than {MAX_GROWTH // 10**6} MB")
        return new

    def _new_form(self, purpose: Purpose, href: str) -> str | None:
        href = href.strip(" \t\n\f\r")
        if not href or href[:5].lower() == "data:" or self._stays_in_the_page(purpose, href):
            return None
        start, mark, fragment = href.partition("#")
        found = None if purpose is Purpose.server else self._find(start, route_of(href))
        if found is None or (purpose is Purpose.link and found[0].path.endswith(UNKNOWN) and not found[0].is_page):
            address = self._web_address(start, mark + fragment)
            self.lacks_assets |= purpose is Purpose.asset and address is not None
            return address
        target, link = found
        self.uses.add(target.id)
        if target.is_rendered and fragment.startswith(("/", "!")):  # the route has chosen the file
            anchor = _ANCHOR_IN_ROUTE.search(fragment)
            mark, fragment = ("#", anchor[1]) if anchor else ("", "")
        return link + mark + fragment

    def _stays_in_the_page(self, purpose: Purpose, href: str) -> bool:
        if not is_within_the_page(href):
            return False
        if purpose is not Purpose.link:
            return True
        if self.file.is_rendered:
            return not href.startswith(("#/", "#!"))
        return self.base == self.file.url and not route_of(href)

    def _find(self, start: str, route: str) -> tuple[MirrorFile, str] | None:
        if (start, route) not in self._found:
            url = resolve(start, self.base, self.charset)
            target = self._file_at(url, route) if url else None
            self._found[start, route] = target and (target, link_between(self.file.path, target.path))
        return self._found[start, route]

    def _file_at(self, url: str, route: str) -> MirrorFile | None:
        if route and (routed := self._catalog.find(url + route)):
            return routed
        bare = self._catalog.find(url)
        if not (route and bare):
            return bare
        # A route outlasts a redirect. A page that still has its scripts can show a route that was not stored.
        return self._catalog.find(without_route(bare.url) + route) or (None if bare.is_rendered else bare)

    def _web_address(self, start: str, fragment: str) -> str | None:
        """None for another scheme. What a browser refuses on the web must not reach the reader's disk instead."""
        try:
            url: str = join_url(self.base, encode_query(start, self.charset) + fragment)
        except ValueError:
            return None if start.lower().startswith(("http://", "https://", "javascript:")) else NOWHERE
        return url if url.startswith(("http:", "https:")) else NOWHERE if _ON_DISK.match(url) else None


def _sheet(linker: _Linker, body: bytes, content_type: str | None) -> str:
    css, linker.charset = decode_sheet(body, content_type)
    css = rewrite_css(_CHARSET_RULE.sub("", css), partial(linker.replace, Purpose.asset))
    return css if css.isascii() else f'@charset "utf-8";{css}'


def _page(linker: _Linker, body: bytes, content_type: str | None) -> str:
    if "xhtml+xml" in (content_type or ""):  # it becomes HTML, where <script/> would never end
        body = _SELF_CLOSED.sub(rb"<\1\2></\1>", body)
    tree = parse_html(body, content_type, scripting=True)
    linker.base, linker.charset = base_of(tree, linker.base), tree.encoding
    if linker.file.is_rendered:
        _freeze(tree)
    _relink(tree, linker)
    head = tree.find("head")
    assert head is not None  # the parser makes one
    if linker.file.is_rendered:
        head.insert(0, Element("meta", _NO_SCRIPTS))  # for event handlers and `javascript:` links
    head.insert(0, Element("meta", {"charset": "utf-8"}))
    html = _serialized(tree)
    return html if b'<meta charset="utf-8">' in html[:_PRESCAN].encode(errors="replace")[:_PRESCAN] else _BOM + html


def _freeze(tree: Document) -> None:
    """Takes the scripts out of a rendered page, as they would draw it again without their data."""
    resolve_aliases(tree)
    tree.remove(_SCRIPTS)
    for element in tree.iter_elements(("img", "source", "iframe")):  # those that waited to be scrolled to
        for name, lazy_names in (("src", LAZY_SOURCES), ("srcset", LAZY_SETS)):
            if value := next(filter(None, map(element.attr, lazy_names)), None):
                element.attrs[name] = value


def _relink(tree: Document | Element, linker: _Linker, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"it has documents nested more than {MAX_NESTING} deep")
    tree.remove(_OUTDATED)
    for base in tree.select("base[href]"):
        del base.attrs["href"]  # its `target` stays
    for purpose in Purpose:
        rewrite_page(tree, purpose, partial(linker.replace, purpose))
    for element in tree.select("[integrity], [crossorigin]"):
        # Either has a file on disk refused, which has no origin.
        if not (element.attr("src") or element.attr("href") or "").startswith(("http:", "https:")):
            for name in {"integrity", "crossorigin"} & set(element.attrs):
                del element.attrs[name]
    for element in tree.select("noscript"):
        if all(not isinstance(child, Element) for child in element.children) and "<" in element.text:
            _relink(inner := turbohtml.parse_fragment(element.text), linker, depth + 1)
            element.text = inner.inner_html
    for element in tree.select("iframe[srcdoc]"):
        inner_page = turbohtml.parse(element.attr("srcdoc") or "", scripting=True, allow_declarative_shadow_roots=False)
        _relink(inner_page, linker, depth + 1)
        element.attrs["srcdoc"] = _serialized(inner_page)


def _serialized(tree: Document) -> str:
    """With the doctype's identifiers, which turbohtml leaves out. They decide whether the page is in quirks mode."""

    def doctype(node: Doctype) -> str:
        kind = " PUBLIC" if node.public_id is not None else " SYSTEM" if node.system_id is not None else ""
        identifiers = "".join(f' "{each}"' for each in (node.public_id, node.system_id) if each is not None)
        return f"<!DOCTYPE {node.name}{kind}{identifiers}>"

    return "".join(doctype(node) if isinstance(node, Doctype) else node.serialize() for node in tree.children)


def _in_utf8(body: bytes, charset: str | None) -> bytes:
    """A script or a text file, which on disk has no header to name its charset."""
    if charset_of_bom(body):
        return body
    charset = charset or ("UTF-8" if body.isascii() else detect(body).encoding) or "UTF-8"
    if charset.upper() == "UTF-8" or (text := body.decode(f"whatwg-{charset}", "replace")).encode() == body:
        return body
    return (_BOM + text).encode()
