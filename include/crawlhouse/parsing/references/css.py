"""The URLs in CSS: `url()`, `@import` and `image-set()`. turbohtml's tokenizer finds and replaces them."""

import re
from collections.abc import Callable

from turbohtml import Element, Text

from crawlhouse.parsing.charset import charset_of_bom, declared_charset

Replace = Callable[[str], str | None]  # given a URL as it is written; None leaves it so

_CHARSET_RULE = re.compile(rb'@charset "([^"]{1,100})";')
_STRING = r""" "(?:[^"\\\n]++|\\.)*+"?+ | '(?:[^'\\\n]++|\\.)*+'?+ """
_FLAGS = re.IGNORECASE | re.DOTALL | re.VERBOSE
# No part of these can fail once it has begun, so each character is read once.
_ARGUMENT = re.compile(rf"{_STRING} | \((?:{_STRING}|[^()\"']++)*+\)?+", _FLAGS)
_IMAGE_SET = re.compile(rf"(?<=image-set\()(?:{_ARGUMENT.pattern}|[^()\"']++)*+", _FLAGS)
_COMMENT_IN_IMPORT = re.compile(r"(@import)\s*+/\*[^*]{0,200}+\*/", _FLAGS)
_NAMESPACE = re.compile(r"""(@namespace\s++(?:[\w-]++\s++)?) url\(\s*+["']?+([^"'()\s]*+)["']?+\s*+\)""", _FLAGS)


def decode_sheet(body: bytes, content_type: str | None) -> tuple[str, str]:
    """A style sheet's text, and its charset: by its byte order mark, its header or its `@charset`, or else UTF-8."""
    rule = _CHARSET_RULE.match(body)
    charset = (
        charset_of_bom(body)
        or declared_charset(b"", content_type)
        or (rule and declared_charset(b"", f"charset={rule[1].decode('latin-1')}"))
        or "UTF-8"
    )
    return body.decode(f"whatwg-{charset}", "replace").removeprefix("\ufeff"), charset


def rewrite_css(css: str, replace: Replace) -> str:
    """A style sheet, or the declarations of a `style` attribute, with its URLs replaced."""
    prepared = _as_turbohtml_reads_it(css)
    sheet = Element("style", children=[Text(prepared)])
    sheet.rewrite_links(replace)
    return css if (rewritten := sheet.text) == prepared else rewritten


def _as_turbohtml_reads_it(css: str) -> str:
    """CSS that means the same, without the forms that turbohtml misreads.

    It takes a namespace's `url()` for a link, and misses a string in `image-set()` or after a comment in `@import`.
    """
    if "image-set(" in css.lower():
        css = _IMAGE_SET.sub(lambda found: _ARGUMENT.sub(_as_url, found[0]), css)
    return _NAMESPACE.sub(r'\1"\2"', _COMMENT_IN_IMPORT.sub(r"\1 ", css))


def _as_url(argument: re.Match[str]) -> str:
    return argument[0] if argument[0].startswith("(") else f"url({argument[0]})"
