"""Runs parsers in child processes, so that a page that hangs or crashes its parser affects no other page."""

from __future__ import annotations

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from crawlhouse.errors import CrawlhouseError
from crawlhouse.system.sandbox_child import Channel, Reply

T = TypeVar("T")

LOADING_TIMEOUT = 120.0
_LOWEST_PRIORITY = 19
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Or else glibc gives each page's memory back to the system, and the next page pays for it in page faults.
_KEEP_HEAP = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(32 * 1024**2))
# The package may be on the parent's path without being installed, as in an Airflow project's include/.
_PACKAGE_ROOT = str(Path(__file__).parents[2])
_BOOT = "import sys; sys.path.append(sys.argv[1]); from crawlhouse.system.sandbox_child import serve; serve()"


class ParseFailure(CrawlhouseError):
    """One call failed, and the message is a short reason. The sandbox goes on working."""

    def __init__(self, reason: str, *, is_transient: bool = False) -> None:
        super().__init__(reason)
        self.is_transient = is_transient  # the machine may be the cause, and not the page


class SandboxError(CrawlhouseError):
    """A child could not start or load its code. No page is at fault, and no other page would do better."""


class Sandbox:
    """Up to `workers` children, shared by any number of threads. A call gets `timeout` seconds and `memory` bytes.

    With no `memory`, only a child's time is limited. It is trusted as its parent is, with the lake and a browser.
    With `is_background`, the children run at the lowest priority.
    """

    def __init__(
        self, workers: int, *, timeout: float = 20, memory: int | None = 2 * 1024**3, is_background: bool = False
    ) -> None:
        self.timeout = timeout
        self._memory, self._is_background = memory, is_background
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._closed = False
        self.resize(workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def resize(self, workers: int) -> None:
        """Sets the number of workers, and ends the children beyond it. No call may be under way."""
        if workers < 1:
            raise ValueError(f"a sandbox needs at least one worker, not {workers}")
        self._turns: SimpleQueue[int] = SimpleQueue()  # a semaphore that is written in C
        for turn in range(workers):
            self._turns.put(turn)
        while len(self._idle) > workers:
            self._idle.pop(0).dispose()

    def call(self, function: Callable[..., T], *args: object) -> T:
        """The result of the module-level `function`, run in a child once one is free."""
        turn = self._turns.get()
        try:
            result: T = self._ask(pickle.dumps((_pickled(function), args), pickle.HIGHEST_PROTOCOL))
        finally:
            self._turns.put(turn)
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()  # its caller wakes up and disposes of it
            while self._idle:
                self._idle.pop().dispose()

    def _ask(self, request: bytes) -> Any:
        child = self._take()
        try:
            return child.ask(request, self.timeout)
        except ParseFailure:
            if self._closed:
                raise SandboxError("the sandbox was closed during a call") from None
            raise
        finally:
            self._give_back(child)

    def _take(self) -> _Child:
        with self._lock:
            if self._closed:
                raise SandboxError("the sandbox is closed")
            while self._idle and not self._idle[-1].is_alive():
                self._idle.pop().dispose()
            child = self._idle.pop() if self._idle else _Child(self._memory, self._is_background)
            self._busy.add(child)
            return child

    def _give_back(self, child: _Child) -> None:
        with self._lock:
            self._busy.remove(child)
            if child.is_reusable and not self._closed:
                self._idle.append(child)
                return
        child.dispose()


@contextmanager
def sandbox_for(warm: Sandbox | None, workers: int, timeout: float) -> Iterator[Sandbox]:
    """A new sandbox, or else one that a caller keeps from batch to batch, whose children have loaded their models."""
    with nullcontext(warm) if warm else Sandbox(workers) as sandbox:
        sandbox.timeout = timeout
        yield sandbox


class _Child:
    """One child process, and the parent's end of the channel to it."""

    def __init__(self, memory: int | None, is_background: bool) -> None:
        self.is_reusable = True
        self._has_started = False
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the child
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _BOOT, _PACKAGE_ROOT, str(theirs.fileno()), str(memory or 0)],
                    stdin=subprocess.PIPE,  # never written to: its closing tells the child that we are gone
                    stdout=subprocess.DEVNULL,
                    stderr=self._stderr,
                    pass_fds=[theirs.fileno()],
                    env=_child_environment() if memory else _trusted_environment(),
                    process_group=0,  # out of the reach of Ctrl-C, even while it starts
                )
            except OSError as error:
                self._channel.close()
                self._stderr.close()
                raise SandboxError(f"a parser process could not start: {error}") from error
        if is_background:
            os.setpriority(os.PRIO_PROCESS, self._process.pid, _LOWEST_PRIORITY)

    def ask(self, request: bytes, timeout: float) -> Any:
        self.is_reusable = False  # until it has answered in full
        if not self._has_started:
            self._await_loading()
            self._has_started = True
        try:
            self._channel.send(request)
            while (answer := pickle.loads(self._channel.receive(timeout)))[0] == Reply.LOADING:
                self._await_loading()
        except TimeoutError:
            raise ParseFailure(f"timed out after {timeout:g} s", is_transient=True) from None
        except (EOFError, OSError):
            raise ParseFailure(self._cause_of_death(), is_transient=True) from None
        reply, value = answer
        self.is_reusable = reply != Reply.EXHAUSTED
        if reply != Reply.RETURNED:
            raise ParseFailure(value)
        return value

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()

    def dispose(self) -> None:
        self.kill()
        self._process.communicate()
        self._channel.close()
        self._stderr.close()

    def _await_loading(self) -> None:
        try:
            reply, reason = pickle.loads(self._channel.receive(LOADING_TIMEOUT))
        except TimeoutError:
            reply, reason = Reply.RAISED, f"not ready after {LOADING_TIMEOUT:g} s"
        except (EOFError, OSError):
            reason = self._cause_of_death()
            self._stderr.seek(0)
            reply, reason = Reply.RAISED, f"{reason} {self._stderr.read()[-2000:].decode(errors='replace')}".strip()
        if reply != Reply.LOADED:
            raise SandboxError(f"a parser process could not start: {reason}")

    def _cause_of_death(self) -> str:
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        names = {-known.value: known.name for known in signal.Signals}
        return f"crashed ({names.get(status, f'exit status {status}')})"


@cache
def _pickled(function: Callable[..., object]) -> bytes:
    return pickle.dumps(function)


def _trusted_environment() -> dict[str, str]:
    """Airflow adds its folders to the path as it runs, and a user's functions may be in them."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def _child_environment() -> dict[str, str]:
    """A parser reads hostile input, and has no use for the deployment's keys."""
    private = ("CRAWLHOUSE_", "AWS_", "AIRFLOW")
    return (
        {name: value for name, value in os.environ.items() if not name.startswith(private)} | _ONE_THREAD | _KEEP_HEAP
    )
