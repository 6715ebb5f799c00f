"""When a slice ends."""

from __future__ import annotations

import time

MAX_WAIT_FOR_OTHER_CRAWLS = 600


class SliceClock:
    """If other crawls hold up a slice's first request, its time counts from that request. So its batch is not empty."""

    def __init__(self, seconds: float, task_timeout: float) -> None:
        self.deadline = time.time() + seconds
        self._seconds, self._latest = seconds, self.deadline + min(MAX_WAIT_FOR_OTHER_CRAWLS, task_timeout / 2)
        self._is_running = False

    def note_holdup(self) -> None:
        if not self._is_running:
            self.deadline = self._latest

    def note_request(self, now: float) -> None:
        if not self._is_running:
            self._is_running, self.deadline = True, min(self.deadline, now + self._seconds)
