"""What a task takes of its machine."""

from __future__ import annotations

import platform
import resource
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from crawlhouse.lake.head import Usage
from crawlhouse.system.hardware import cores, memory_bytes


class Meter:
    """Measures from when it is made, with the time of child processes."""

    def __init__(self, stage: str, shard: int | None = None) -> None:
        self._stage, self._shard = stage, shard
        self._began, self._cpu = time.monotonic(), _cpu_seconds()

    def read(self) -> Usage:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return Usage(
            stage=self._stage,
            shard=self._shard,
            machine=socket.gethostname(),
            processor=_processor(),
            cores=cores(),
            memory_bytes=memory_bytes(),
            seconds=time.monotonic() - self._began,
            cpu_seconds=_cpu_seconds() - self._cpu,
            peak_memory_bytes=peak if sys.platform == "darwin" else peak * 1024,
        )


def _cpu_seconds() -> float:
    seconds = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    for child in psutil.Process().children():  # the system counts only those that have ended
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:2])
    return seconds


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
