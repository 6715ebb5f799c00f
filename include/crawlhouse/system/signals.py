"""Treats SIGTERM and Ctrl-C alike, as a request to stop and keep what has been done."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_stop_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` at the first signal. A later Ctrl-C interrupts, and a later SIGTERM does not: wrappers repeat it."""
    is_stopping = False

    def handle(*_: object) -> None:
        nonlocal is_stopping
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if not is_stopping:
            is_stopping = True
            stop()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
