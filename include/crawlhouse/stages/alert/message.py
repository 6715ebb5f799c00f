"""A message, and its text: cut to a service's limit, with the crawled parts made harmless.

Apprise escapes a plain text for the services that take HTML or Markdown. But it passes it as it is to others that still
read markup and mentions in it, such as Discord, Mattermost and Zulip. So crawled text is defused for every service.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

MAX_LINES = 8  # of an item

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

    def cuts(self) -> list[int]:
        """The numbers of lines that may be shown. An old value is never parted from its new one."""
        signs = "".join(sign for sign, _ in self.lines)
        sizes = range(min(len(signs), MAX_LINES) + 1)
        return [n for n in sizes if n in (0, len(signs)) or (signs[n - 1] != " " and signs[n - 1 : n + 1] != "-+")]

    def text(self, lines: int, *, exact_urls: bool) -> str:
        """No line starts with crawled text, or with a sign that Markdown would turn into a bullet."""
        shown = [f"({sign if sign != ' ' else '='}) {defuse(text)}" for sign, text in self.lines[:lines]]
        cut = ["(…)"] if shown and lines < len(self.lines) else []
        return "\n".join([f"{self.label}: {self.address if exact_urls else defuse_url(self.address)}", *shown, *cut])


@dataclass(frozen=True)
class Message:
    title: str  # ours, as it becomes a header
    summary: str
    items: list[MessageItem] = field(default_factory=list)
    total: int = 0  # of items, with those that are not listed
    is_trouble: bool = False

    def body(self, fits: Callable[[str], bool], *, exact_urls: bool = False) -> str:
        """The summary, as many items as fit, and the number of the others.

        Each item first gets one difference, and then they take turns, so that a long diff crowds out no other page.
        """

        def whole(sizes: dict[int, int]) -> str:
            parts = [self.items[n].text(size, exact_urls=exact_urls) for n, size in sizes.items()]
            more = self.total - len(parts)
            return "\n\n".join([summary, *parts, *([f"And {more:,} more."] if more and parts else [])])

        summary = self.summary
        while len(summary) > 1 and not fits(summary):
            summary = summary[: len(summary) * 9 // 10 - 1] + "…"
        cuts = [item.cuts() for item in self.items]
        first = [(n, size) for n, sizes in enumerate(cuts) for size in sizes[:2]]
        later = sorted((turn, n, size) for n, sizes in enumerate(cuts) for turn, size in enumerate(sizes[2:]))
        shown: dict[int, int] = {}  # how many lines of each item
        for n, size in [*first, *((n, size) for _, n, size in later)]:
            if fits(whole(shown | {n: size})):
                shown[n] = size
        return whole(shown)
