"""What a format's reader finds. `scan` and `read_document` derive the rest, in the same way for every format."""

from dataclasses import dataclass, field
from datetime import datetime

from crawlhouse.parsing.html.links import LinkSignals
from crawlhouse.parsing.links import Links


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """`keep` and `drop` are CSS selectors: for the main content, and for what is never part of the text."""

    text: bool = True
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Content:
    """The full reading. `links` are only those that the survey could not afford to find."""

    text: str = ""
    title: str | None = None
    description: str | None = None
    declared_language: str | None = None
    published_at: datetime | None = None
    canonical: str | None = None
    is_shell: bool = False
    frames: tuple[str, ...] = ()
    markup_faults: tuple[str, ...] = ()
    link_signals: LinkSignals = field(default_factory=LinkSignals)
    links: Links = field(default_factory=Links)


@dataclass(frozen=True, slots=True)
class Survey:
    """The quick look at fetch time. `metas` are pairs of name and content."""

    visible_text: str = ""
    charset: str | None = None
    links: Links = field(default_factory=Links)
    metas: tuple[tuple[str, str], ...] = ()
    refresh_to: str | None = None
    content: Content | None = None  # if no text is wanted, and the rest costs little more
