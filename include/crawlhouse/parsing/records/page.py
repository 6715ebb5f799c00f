"""A page as a user's function sees it. `crawlhouse` exports it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Page:
    """What a function in `extract.records` is given. A test of that function can make one too."""

    url: str
    body: bytes = field(default=b"", repr=False)
    html: str | None = field(default=None, repr=False)  # the decoded body; None unless it is HTML
    text: str | None = field(default=None, repr=False)  # as in `documents`
    structured_data: dict[str, Any] = field(default_factory=dict, repr=False)  # likewise, parsed; empty if it has none
