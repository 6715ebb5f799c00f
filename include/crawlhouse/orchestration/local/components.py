"""Servers as child processes, each writing to its own log, and each stopped with everything that it started."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from crawlhouse.errors import CrawlhouseError

_GRACE_SECONDS = 10
_LOG_LINES_SHOWN = 15


@dataclass(frozen=True)
class Component:
    name: str
    log: Path
    process: subprocess.Popen[bytes]

    def failure(self) -> CrawlhouseError:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:])
        return CrawlhouseError(
            f"The process {self.name} stopped with status {self.process.returncode}. The end of {self.log}:\n{tail}"
        )

    def kill(self) -> None:
        """Kills the process and its descendants, with no chance to clean up."""
        _kill(_process_tree(self.process))


@contextlib.contextmanager
def running(
    name: str, command: Sequence[str], environment: Mapping[str, str], log: Path, **popen_options: Any
) -> Iterator[Component]:
    """Runs a command in a session of its own, so that Ctrl-C leaves the order of stopping to us."""
    log.parent.mkdir(exist_ok=True)
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **popen_options,
        )
    try:
        with _watched(process):
            yield Component(name, log, process)
    finally:
        _stop(process)


@contextlib.contextmanager
def _watched(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """If this process is killed, a watchdog process sees its stdin close, and kills the command too."""
    command = [sys.executable, "-P", "-m", __name__, str(process.pid)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True) as watcher:
        try:
            yield
        finally:
            watcher.kill()


def _watch(pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        sys.stdin.read()
        _kill([root, *root.children(recursive=True)])


def _stop(process: subprocess.Popen[bytes]) -> None:
    # Tasks have process groups of their own, so the process tree is listed before its root ends.
    processes = _process_tree(process)
    try:
        for member in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.terminate()
        _wait_for(processes)
    finally:
        _kill([*processes, *_process_tree(process)])
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # the workers of a component that died by itself
        process.wait()


def _kill(processes: Sequence[psutil.Process]) -> None:
    for member in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()


def _process_tree(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    if process.poll() is not None:
        return []
    try:
        root = psutil.Process(process.pid)
        return [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _wait_for(processes: Sequence[psutil.Process]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)


def _is_alive(member: psutil.Process) -> bool:
    try:
        return bool(member.is_running() and member.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    _watch(int(sys.argv[1]))
