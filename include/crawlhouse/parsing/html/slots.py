"""Puts content where a browser shows it: declarative shadow DOM, and the parts that React's server streams in."""

import re
from itertools import islice

from turbohtml import Comment, Document, Element, Node, Text

# $RC completes a Suspense boundary and names its placeholder first. $RS completes a segment and names it last.
_STREAM_CALL = re.compile(r'\$R([CSR])\(\s*"([^"]{1,80})"\s*,\s*"([^"]{1,80})"')
_MAX_FALLBACK = 100
_BOUNDARY_STARTS = {"$", "$?", "$!", "$~"}


def fill(tree: Document) -> None:
    if any(":" in (template.attr("id") or "") for template in show_shadow_roots(tree)):
        _place_streamed_parts(tree)


def show_shadow_roots(tree: Document) -> list[Element]:
    """Gives back every <template> that the tree had."""
    templates = list(tree.iter_elements("template"))
    for template in reversed(templates):  # inner ones first
        if template.attr("shadowrootmode") or template.attr("shadowroot"):
            _show_shadow_root(template)
    return templates


def _show_shadow_root(template: Element) -> None:
    """The host shows its shadow tree, in which each <slot> stands for the host's children that name it."""
    host = template.parent
    if not isinstance(host, Element):
        return
    assigned: dict[str, list[Node]] = {}
    for child in host.children:
        if child != template and not (isinstance(child, Text) and not child.data.strip() and "" not in assigned):
            assigned.setdefault((child.attr("slot") or "") if isinstance(child, Element) else "", []).append(child)
    slots = list(template.iter_elements("slot"))
    shown = [node for fragment in template.children for node in fragment.children]
    host.clear()
    host.extend(shown)
    for slot in slots:
        if nodes := assigned.pop(slot.attr("name") or "", None):
            slot.clear()
            slot.extend(nodes)
        slot.tag = "span"  # so that an outer host does not take it for its own


def _place_streamed_parts(tree: Document) -> None:
    by_id = {element.attr("id"): element for element in tree.select("[id*=':']")}
    for script in tree.select("script:not([src])"):
        for call, first, second in _STREAM_CALL.findall(script.text):
            place_id, part_id = (second, first) if call == "S" else (first, second)
            place, part = by_id.pop(place_id, None), by_id.pop(part_id, None)
            if place and part and place.parent and place != part and part not in place.ancestors:
                if call != "S":
                    _remove_fallback(place)
                place.insert_before(*part.extract().children)


def _remove_fallback(placeholder: Element) -> None:
    """What is shown while the part loads stands between the placeholder and the comment that ends its boundary."""
    fallback: list[Node] = []
    depth = 0
    for node in islice(placeholder.next_siblings, _MAX_FALLBACK):
        if isinstance(node, Comment):
            depth += (node.data in _BOUNDARY_STARTS) - (node.data == "/$")
        if depth < 0:
            for shown in fallback:
                shown.extract()
            return
        fallback.append(node)
