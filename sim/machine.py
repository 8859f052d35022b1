"""Finds the cores and the memory that this process may use, within the limits of its container."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

MEMBERSHIPS = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")
MEMORY_FILES = (  # the limit, the use, and the prefix of the statistics, in versions 2 and 1 of Linux's control groups
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def cores() -> int:
    """Counts the cores that this process can keep busy."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return within_cpu_quota(allowed)


def within_cpu_quota(threads: int) -> int:
    """Lowers a number of threads to the whole cores that the container's share of processor time is worth."""
    quota = min([threads, *_cpu_quotas()])
    return max(1, math.floor(quota))


def free_memory() -> int:
    """Gives the bytes that can still be taken, before either the machine or the container runs out."""
    return max(0, min([psutil.virtual_memory().available, *_memory_left()]))


def _cpu_quotas() -> Iterator[float]:
    """Yields each limit in cores. A group with no limit has no such file, or "max" or −1 in it."""
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                if quota > 0:
                    yield quota / period


def _memory_left() -> Iterator[int]:
    """Yields the bytes that are left under each limit. Cached files count as free, since the kernel can drop them."""
    for group in _groups("memory"):
        for limit_file, use_file, prefix in MEMORY_FILES:
            with suppress(OSError, ValueError):
                limit = int((group / limit_file).read_text())
                used = int((group / use_file).read_text())
                yield limit - used + _cached_bytes(group, prefix)


def _cached_bytes(group: Path, prefix: str) -> int:
    try:
        statistics = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    except OSError:
        return 0
    return sum(int(statistics.get(f"{prefix}{name}", 0)) for name in ("active_file", "inactive_file"))


def _groups(controller: str) -> Iterator[Path]:
    """Yields the folder of this process's control group and of each group above it, since all their limits apply."""
    try:
        memberships = MEMBERSHIPS.read_text().splitlines()
    except OSError:  # only Linux has control groups
        return
    for membership in memberships:
        _, controllers, name = membership.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = CONTROL_GROUPS / controller if controllers else CONTROL_GROUPS
            group = Path(name.lstrip("/"))
            yield from (root / path for path in (group, *group.parents))
