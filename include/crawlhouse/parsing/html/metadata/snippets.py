"""Reads the text that a reader sees in a small part of a page, at a cost that does not depend on the page's size."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from turbohtml import Element, Node, Text

from crawlhouse.parsing.text.strings import one_line

_MAX_TEXT = 1000
_MAX_MARKS = 300
_MAX_NODES_IN_AN_OPENING = 40
_UNSEEN = frozenset({"script", "style", "template", "svg", "select", "textarea", "iframe", "rt", "rp"})
_AROUND_THE_TEXT = _UNSEEN | {"nav", "figcaption", "blockquote", "pre", "dialog"}
_TWO_LINES = re.compile("[a-z][A-Z][a-z]* ")
_INLINE = frozenset(
    {"a", "abbr", "b", "bdi", "cite", "code", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup"}
    | {"time", "u", "wbr", "img", "meta", "link", "ins", "kbd", "var", "tt", "ruby", "q", "s"}
)
_CONTROLS = (
    "button, [hidden], [aria-hidden=true]:not(:only-child), [role=tooltip], .headerlink, .hash-link, .mw-editsection"
)


@dataclass(slots=True)
class Line:
    length: int = 0


@dataclass(frozen=True, slots=True)
class Snippet:
    """A text node, or the `datetime` attribute of an element."""

    text: str
    element: Element
    line: Line

    @property
    def is_attribute(self) -> bool:
        return self.element.attr("datetime") == self.text

    @property
    def marks(self) -> str:
        """What the markup calls this text: the classes and roles of its element and of the two around that."""
        marks: list[str] = []
        element: Node | None = self.element
        while isinstance(element, Element) and len(marks) < 3 and element.tag not in ("body", "article", "main"):
            marks.append(marks_of(element))
            element = element.parent
        return " ".join(marks)


def marks_of(element: Element) -> str:
    names = ("class", "id", "itemprop", "rel", "data-testid")
    return " ".join([value[:_MAX_MARKS] for name in names if (value := element.attr(name))]).lower()


def snippets_in(roots: Iterable[Node], max_nodes: int) -> Iterator[Snippet]:
    """In document order. A line's length is final once the next line has begun."""
    line = Line()
    stack: list[tuple[Iterator[Node], bool]] = [(iter(roots), False)]
    while stack and max_nodes:
        node = next(stack[-1][0], None)
        if node is None:
            line = Line() if stack.pop()[1] else line
            continue
        max_nodes -= 1
        if isinstance(node, Text):
            data = node.data
            if (
                not data.isspace()
                and (text := one_line(data[:_MAX_TEXT]))
                and isinstance(parent := node.parent, Element)
            ):
                line.length += len(text)
                yield Snippet(text, parent, line)
        elif isinstance(node, Element) and (tag := node.tag) not in _AROUND_THE_TEXT:
            is_block = tag not in _INLINE
            line = Line() if is_block else line
            if (value := node.attr("datetime")) and tag not in ("ins", "del"):
                yield Snippet(one_line(value[:_MAX_TEXT]), node, line)
            stack.append((iter(node), is_block))


def opening_of(node: Node) -> list[Snippet]:
    return list(snippets_in([node], _MAX_NODES_IN_AN_OPENING))[:4]


def line_of(element: Element) -> str:
    """The text of a heading or a name, without the controls in it, such as a permalink."""
    parts: list[str] = []
    stack: list[Iterator[Node | str]] = [iter(element)]
    for _ in range(_MAX_TEXT):
        node = next(stack[-1], None)
        if node is None:
            stack.pop()
            if not stack:
                break
        elif isinstance(node, str | Text):
            parts.append(node if isinstance(node, str) else node.data[:_MAX_TEXT])
        elif isinstance(node, Element) and node.tag not in _UNSEEN and not node.matches(_CONTROLS):
            if node.tag not in _INLINE:
                parts.append(" ")
                stack.append(iter(" "))
            elif node.tag == "span" and len(left := "".join(parts[-1:])) > 8 and _TWO_LINES.match(left[-1] + node.text):
                parts.append(" ")  # a subtitle, which a style sheet puts on a line of its own
            stack.append(iter(node))
    return one_line("".join(parts).replace("\xad", "")).rstrip("¶§🔗\u200b ").removesuffix(" #")
