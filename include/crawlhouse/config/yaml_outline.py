"""A definition's YAML as plain values, with the line of each key."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

KeyPath = tuple[str | int, ...]

MAX_VALUES = 200_000
MAX_NESTING = 20

_TAG = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class Fault:
    line: int | None
    path: KeyPath
    message: str

    def __str__(self) -> str:
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{_shown(part)}" for part in self.path)
        return ": ".join(filter(None, [f"line {self.line}" if self.line else "", key.removeprefix("."), self.message]))


class InvalidYaml(Exception):
    """The text is not YAML that can be read to its end."""

    def __init__(self, line: int | None, message: str) -> None:
        self.fault = Fault(line, (), message)


class YamlOutline:
    """The values in a YAML text. Only null, true and false are typed, so `010` is not 8 and `no` can be a name."""

    def __init__(self, text: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        self.faults: list[Fault] = []
        self._values_left = MAX_VALUES
        root = _compose(text.replace("\xa0", " "))  # pasting from a web page gives no-break spaces
        self.values = None if root is None else self._value(root, ())

    def line_of(self, path: KeyPath) -> int | None:
        """The line of a key, or of the nearest key around it."""
        return next((self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines), None)

    def _check_limits(self, node: yaml.Node, depth: int) -> None:
        self._values_left -= 1
        if self._values_left < 0:
            raise InvalidYaml(None, f"has more than {MAX_VALUES:,} values, with its aliases expanded")
        if depth > MAX_NESTING:
            raise InvalidYaml(_line(node), "is nested too deeply, or has an alias inside its own anchor")

    def _value(self, node: yaml.Node, path: KeyPath) -> object:
        self._check_limits(node, len(path))
        if not node.tag.startswith(_TAG) or node.tag.startswith(_TAG + "python"):
            raise InvalidYaml(_line(node), "a value that starts with ! needs quotes")
        if isinstance(node, yaml.SequenceNode):
            self.lines.update(((*path, n), _line(item)) for n, item in enumerate(node.value))
            return [self._value(item, (*path, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for key, value in self._pairs(node, path, len(path)):
                self.lines[*path, key.value] = _line(key)
                mapping[key.value] = self._value(value, (*path, key.value))
            return mapping
        return _scalar(node)

    def _pairs(self, node: yaml.Node, path: KeyPath, depth: int) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        """A mapping's pairs: those merged in with `<<` come first, so that the mapping's own keys override them."""
        self._check_limits(node, depth)
        if not isinstance(node, yaml.MappingNode):
            raise InvalidYaml(_line(node), "only a mapping can be merged in with <<")
        own, seen = [], dict[str, int]()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InvalidYaml(_line(key), "a key should be a word; a value that starts with { or [ needs quotes")
            if key.tag == _TAG + "merge":
                for merged in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    yield from self._pairs(merged, path, depth + 1)
                continue
            if key.value in seen:
                self.faults.append(Fault(_line(key), (*path, key.value), f"is already set on line {seen[key.value]}"))
            seen.setdefault(key.value, _line(key))
            own.append((key, value))
        yield from own


def _scalar(node: yaml.Node) -> object:
    text: str = node.value
    kind = node.tag.removeprefix(_TAG)
    if kind == "null":
        return None
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    # Numbers stay text, which the models convert: a pattern such as 2024 must not become a number.
    return text


def _compose(text: str) -> yaml.Node | None:
    try:
        documents = [node for node in yaml.compose_all(text, yaml.SafeLoader) if node.tag != _TAG + "null"]
    except yaml.MarkedYAMLError as error:
        raise _explain_error(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InvalidYaml(line, f"holds the control character U+{error.character:04X}") from None
    except RecursionError:
        raise InvalidYaml(None, "is nested too deeply") from None
    except (ValueError, OverflowError) as error:
        raise InvalidYaml(None, f"is not valid YAML: {error}") from None
    if len(documents) > 1:
        raise InvalidYaml(_line(documents[1]), "a second document starts here; give each crawl a file of its own")
    return documents[0] if documents else None


def _explain_error(error: yaml.MarkedYAMLError, text: str) -> InvalidYaml:
    mark = error.problem_mark or error.context_mark
    problem, context = error.problem or "", error.context or ""
    found = text[mark.index : mark.index + 1] if mark else ""
    if found == "\t":
        message = "holds a tab; YAML takes only spaces"
    elif found in ("@", "`", "%"):
        message = f'a value that starts with {found} needs quotes, as in "@hourly"'
    elif "alias" in context + problem:
        message = 'a value that starts with * needs quotes, as in "*/5 * * * *"'
    elif "escape" in problem:
        message = "a backslash in double quotes starts an escape; use single quotes round patterns and paths"
    else:
        began = f" ({context}, from line {error.context_mark.line + 1})" if context and error.context_mark else ""
        message = f"is not valid YAML: {problem}{began}"
    return InvalidYaml(mark.line + 1 if mark else None, message)


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _shown(key: str) -> str:
    return key if re.fullmatch(r"[\w. -]{1,80}", key) else repr(key[:80])
