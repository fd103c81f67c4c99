"""How much memory this process can ever have."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# For the controller that a line of /proc/self/cgroup names: its mount, and the file with its limit.
_LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def memory_limit(root: Path = Path("/")) -> float:
    """Bytes: the machine's memory, or a control group's lower limit. Infinite if unknown."""
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # a group with no limit has no file, or says "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """Those of the process's own group and of every group above it, since each one binds."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            if controller in _LIMIT_FILES:
                mount, name = _LIMIT_FILES[controller]
                own = PurePosixPath(group.lstrip("/"))
                yield from (root / mount / folder / name for folder in (own, *own.parents))
