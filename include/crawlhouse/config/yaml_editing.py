"""Changes one setting in a definition's text, and leaves its comments and layout as they are."""

from __future__ import annotations

import re
from collections.abc import Sequence

import yaml


def with_setting(text: str, path: Sequence[str], word: str) -> str:
    """Sets the key at `path` to a plain word. Check the result: through an alias, other keys may change with it."""
    node = yaml.compose(text.replace("\xa0", " "), yaml.SafeLoader)
    while path and isinstance(node, yaml.MappingNode):
        inner = next((value for key, value in node.value if key.value == path[0]), None)
        if inner is None:
            return _with_key(text, node, path, word)
        node, path = inner, path[1:]
    start, end = node.start_mark.index, node.end_mark.index
    return f"{text[:start]}{' ' * (start == end)}{_flow(path, word)}{text[end:]}"


def end_of(node: yaml.Node, text: str) -> int:
    """Where a value's own text ends. The end mark of a block collection lies after the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return len(text[: node.end_mark.index].rstrip())


def _with_key(text: str, mapping: yaml.MappingNode, path: Sequence[str], word: str) -> str:
    if mapping.flow_style:
        at = text.index("{", mapping.start_mark.index) + 1
        return f"{text[:at]}{_flow(path, word)[1:-1]}{', ' * bool(mapping.value)}{text[at:]}"
    newline, indent = "\r\n" if "\r\n" in text else "\n", mapping.value[0][0].start_mark.column
    lines = "".join(f"{newline}{' ' * (indent + 2 * depth)}{_key(key)}:" for depth, key in enumerate(path))
    end = end_of(mapping, text)
    end += len(text[end:].partition(newline)[0])  # past a comment on that line
    return f"{text[:end]}{lines} {word}{text[end:]}"


def _flow(path: Sequence[str], word: str) -> str:
    return f"{{{_key(path[0])}: {_flow(path[1:], word)}}}" if path else word


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w.-]+", name) else f'"{name}"'
