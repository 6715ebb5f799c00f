"""A message, and its text: cut to a service's limit, with the crawled parts made harmless.

Apprise escapes a plain text for the services that take HTML or Markdown. But it passes it as it is to others that still
read markup and mentions in it, such as Discord, Mattermost and Zulip. So crawled text is defused for every service.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LOOKALIKES = str.maketrans("<*`\\_", "\uff1c\uff0a\uff40\uff3c\uff3f")  # their full-width forms
_MARKUP = re.compile(r"[<*`\\]|(?<![^\W_])_|_(?![^\W_])")
# A zero-width space after the first character breaks a mention, a tag, a link, an entity, an emoji or a paired mark.
_JOINTS = re.compile(r"@|[#~](?=\S)|\](?=[(\[:])|&(?=#?\w{1,32};)|:(?=[a-z][\w+-]{0,40}:)|([|$])(?=\1)", re.IGNORECASE)
_UNSAFE_IN_URL = re.compile(r"[@<>*`\\|\s]|~(?=~)|_(?=_)|\](?=[(\[])")


def defuse(text: str) -> str:
    """One line that reads the same, and in which no service finds markup or a mention."""
    text = _MARKUP.sub(lambda mark: mark[0].translate(_LOOKALIKES), _INVISIBLE.sub(" ", text))
    return _JOINTS.sub(lambda joint: joint[0] + "\u200b", text)


def defuse_url(url: str) -> str:
    """Percent-encodes instead, so that the link still works."""
    return _UNSAFE_IN_URL.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), url)


@dataclass(frozen=True)
class MessageItem:
    """A page or a host. Only `label` is ours: the rest comes from a site."""

    label: str
    address: str
    lines: list[tuple[str, str]] = field(default_factory=list)  # each a sign (`-`, `+` or a space) and a text
    has_more_lines: bool = False

    def text(self, lines: int, *, exact_urls: bool) -> str:
        """No line starts with crawled text, or with a sign that Markdown would turn into a bullet."""
        shown = [f"({sign if sign != ' ' else '='}) {defuse(text)}" for sign, text in self.lines[:lines]]
        cut = ["(…)"] if shown and (self.has_more_lines or lines < len(self.lines)) else []
        return "\n".join([f"{self.label}: {self.address if exact_urls else defuse_url(self.address)}", *shown, *cut])


@dataclass(frozen=True)
class Message:
    title: str  # ours, as it becomes a header
    summary: str
    items: list[MessageItem] = field(default_factory=list)
    total: int = 0  # of items, with those that are not listed
    is_trouble: bool = False

    def body(self, fits: Callable[[str], bool], *, exact_urls: bool = False) -> str:
        """The summary, as many items as fit, and the number of the others. The last item may lose lines to fit."""

        def whole(parts: list[str]) -> str:
            more = self.total - len(parts)
            return "\n\n".join([summary, *parts, *([f"And {more:,} more."] if more and parts else [])])

        summary = self.summary
        parts: list[str] = []
        while len(summary) > 1 and not fits(summary):
            summary = summary[: len(summary) * 9 // 10 - 1] + "…"
        for item in self.items:
            forms = (item.text(lines, exact_urls=exact_urls) for lines in range(len(item.lines), -1, -1))
            if form := next((each for each in forms if fits(whole([*parts, each]))), None):
                parts.append(form)
        return whole(parts)
