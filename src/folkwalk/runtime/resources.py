"""How much memory and CPU this process can ever have, in a container too."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def memory_limit(root: Path = Path("/")) -> float:
    """Bytes: the machine's memory, or a control group's lower limit. Infinite if unknown."""
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for words in _settings(root, "memory", "memory.max", "memory.limit_in_bytes"):
        limits += [int(word) for word in words if word.isdecimal()]
    return min(limits)


def cpu_quota(root: Path = Path("/")) -> float:
    """How many CPUs' worth of time a control group allows. Infinite if none says."""
    settings = _settings(root, "cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    quotas = (int(words[0]) / int(words[1]) for words in settings if "".join(words).isdecimal())
    return min(quotas, default=math.inf)


def _settings(root: Path, controller: str, unified: str, *older: str) -> Iterator[list[str]]:
    """The words in these files, for the process's group and each above it, since all of them bind.

    A group with no limit has no such file, or says "max" or -1.
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            mount, names = (controller, older) if controllers else ("", (unified,))
            own = PurePosixPath(group.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / mount / each for each in (own, *own.parents)):
                with suppress(OSError):
                    yield [word for name in names for word in (folder / name).read_text().split()]
