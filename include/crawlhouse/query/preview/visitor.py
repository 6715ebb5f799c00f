"""What a stored and a fetched preview have in common."""

from __future__ import annotations

from dataclasses import dataclass

from crawlhouse.frontier.visit import Visit
from crawlhouse.parsing.reading import Scan
from crawlhouse.stages.fetch.visitor import Visitor


@dataclass(frozen=True)
class PreviewVisits:
    page: Visit
    requests: list[Visit]
    is_shell: bool


class PreviewVisitor(Visitor):
    """Notes whether the server's page is empty, which the row of a rendered page no longer shows."""

    can_render = True
    is_shell = False

    def _needs_browser(self, url: str, found: Scan) -> bool:
        self.is_shell = found.is_shell
        return self.can_render and super()._needs_browser(url, found)
