"""Finds the errors in a page's HTML that affect readers or search engines."""

from turbohtml import Doctype, Document

FAULTS = {
    "no_doctype": "No doctype, so browsers lay it out in quirks mode.",
    "no_charset": "Neither the header nor the page names its encoding.",
    "no_title": "No title, or an empty one.",
    "no_lang": "The html element names no language.",
    "duplicate_id": "Two elements have the same id.",
    "image_without_alt": "An image has no alt attribute.",
    "duplicate_attribute": "A tag has the same attribute twice.",
    "malformed_tag": "A tag has a stray quote or sign, or lacks a space or a value.",
    "cut_off": "The page ends inside a tag or a comment.",
}
# The HTML standard's parse errors. Those that are left out, such as a bare & in a URL, do no harm.
_BY_PARSE_ERROR = {
    "duplicate-attribute": "duplicate_attribute",
    "end-tag-with-attributes": "malformed_tag",
    "missing-attribute-value": "malformed_tag",
    "missing-end-tag-name": "malformed_tag",
    "missing-whitespace-between-attributes": "malformed_tag",
    "unexpected-character-in-attribute-name": "malformed_tag",
    "unexpected-equals-sign-before-attribute-name": "malformed_tag",
    "unexpected-solidus-in-tag": "malformed_tag",
    "eof-in-comment": "cut_off",
    "eof-in-tag": "cut_off",
}


def find_faults(tree: Document) -> tuple[str, ...]:
    """In the order of FAULTS. The tree has to be as it was parsed."""
    ids = tree.xpath("//@id")
    title = tree.select_one("title:not(svg *)")
    found = {
        "no_doctype": not any(isinstance(node, Doctype) for node in tree.children),
        "no_charset": tree.encoding_confidence == "tentative",
        "no_title": title is None or not title.text.strip(),
        "no_lang": not (tree.root and (tree.root.attr("lang") or tree.root.attr("xml:lang"))),
        "duplicate_id": isinstance(ids, list) and len(set(ids)) < len(ids),
        "image_without_alt": tree.select_one("img:not([alt])") is not None,
    }
    parse_faults = {_BY_PARSE_ERROR.get(error.code) for error in tree.errors}
    return tuple(fault for fault in FAULTS if found.get(fault) or fault in parse_faults)
