"""Progress on standard error: a live line in a terminal, and a line now and then in a log."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from typing import Self

from rich.console import Console
from rich.text import Text

from crawlhouse.cli.output import printable

_LOG_EVERY = 10


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Goes quiet, where rich would end the process."""
        self.quiet = True


class Display(logging.Handler):
    """Also shows the stages' log messages, each only once, since every batch repeats a seed table's faults."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._console = _Console(stderr=True, soft_wrap=True)
        self._status = self._console.status("")
        self._logged_at = time.monotonic()
        self._said: set[str] = set()

    def __enter__(self) -> Self:
        logger = logging.getLogger("crawlhouse")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        if self._console.is_terminal:
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._status.stop()
        logging.getLogger("crawlhouse").removeHandler(self)

    def show(self, activity: str) -> None:
        if self._console.is_terminal:
            self._status.update(Text(activity))
        elif time.monotonic() - self._logged_at > _LOG_EVERY:
            self.say(activity)

    def say(self, message: str) -> None:
        self._logged_at = time.monotonic()
        with suppress(OSError):  # such as a log on a full disk
            self._console.print(Text(printable(message, lines=True)))

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            self.say(message)
