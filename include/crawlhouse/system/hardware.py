"""This machine's cache folder, and the cores and memory that this process may use."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_ROOT = Path("/")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crawlhouse"


def cores(root: Path = _ROOT) -> int:
    """The least of the CPU affinity and the cgroups' quotas, rounded up."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _cgroups(root, "cpu"):
        match _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period] if quota > 0 and period > 0:
                limits.append(math.ceil(quota / period))
    return min(limits)


def memory_bytes(root: Path = _ROOT) -> int:
    """The least of the machine's memory and the cgroups' limits."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _cgroups(root, "memory"):
        limits += _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup, v1 or v2, and of those above it. A container may see only the top one."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                mount, path = root / "sys/fs/cgroup" / (controllers and controller), PurePosixPath(name.lstrip("/"))
                yield from (mount / each for each in (path, *path.parents))


def _numbers(*files: Path) -> list[int]:
    """Empty if a file is missing or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for file in files for word in file.read_text().split()]
    return []
