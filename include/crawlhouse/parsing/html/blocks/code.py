"""Reads a listing's lines and its language."""

import re
from itertools import islice

from turbohtml import Element, Text

from crawlhouse.parsing.html.blocks.markup import BLOCK_TAGS

_NAME = r"([a-z][\w+#-]{0,19})(?![\w+#-])"
_IN_CLASS = re.compile(
    rf"(?:^| )(?:lang(?:uage)?-|highlight-(?:source-|text-)?|mw-highlight-lang-|src-|brush: ?"
    rf"|(?:sourcecode|hljs|highlight|syntaxhighlighter) (?!\S*-)){_NAME}"
)
_BARE_NAMES = {"bash", "c", "cpp", "css", "go", "html", "java", "javascript", "json", "python", "ruby", "rust", "sql"}
_BARE_NAMES |= {"csharp", "js", "kotlin", "php", "shell", "swift", "toml", "typescript", "xml", "yaml"}
_NO_LANGUAGE = {"default", "none", "text", "plain", "plaintext", "txt", "undefined", "notranslate", "hljs", "highlight"}
_NO_LANGUAGE |= {"box", "block", "container", "wrap", "wrapper", "de", "en", "es", "fr", "ja", "ru", "zh"}
_MAX_WRAPPERS = 4


def code_of(element: Element) -> str:
    """Changes `element`, to end each line that a highlighter gave an element of its own."""
    for line_break in list(element.iter_elements("br")):
        line_break.replace_with(Text("\n"))
    for line in reversed(element.select("div, p, li, tr, .line, .code-line, .token-line, [data-line]")):
        after = line.next_sibling
        is_followed = type(after) is Element or (
            type(after) is Text and line.tag in BLOCK_TAGS and after.data[:1] != "\n"
        )
        if is_followed and not line.text.endswith("\n"):
            line.append(Text("\n"))
    return element.text


def language_of(pre: Element) -> str:
    inner = pre.find("code")
    wrappers = (box for box in islice(pre.ancestors, _MAX_WRAPPERS) if isinstance(box, Element) and box.tag != "body")
    for element in (*([inner] if inner else ()), pre, *wrappers):
        names = (element.attr("class") or "").lower()
        stated = [element.attr("data-language"), element.attr("data-lang"), *_IN_CLASS.findall(names)]
        if element in (pre, inner):
            stated += [name for name in (element.attr("lang"), *names.split()) if name in _BARE_NAMES]
        elif len(list(islice(element.iter_elements("p"), 1))):
            break  # no longer a wrapper, so its `lang-en` is about the prose
        for name in map(str.lower, filter(None, stated)):
            if re.fullmatch(_NAME, name, re.ASCII) and name not in _NO_LANGUAGE:
                return name
    return ""
