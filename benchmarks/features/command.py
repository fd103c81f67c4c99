"""The command line: a new process each time."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from statistics import median

from benchmarks.common import seconds

BESIDE = "a bare start, and the same work in Python"


def _run(module: str, arguments: Sequence[object], cold: bool) -> float:
    line = [sys.executable, "-m", module, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as empty:
        settings = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
        return seconds(partial(subprocess.run, line, check=True, capture_output=True, env=settings))


def folkwalk(arguments: Sequence[object], cold: bool = False) -> float:
    return _run("folkwalk", arguments, cold)


def bare_start(cold: bool = False) -> float:
    return median(_run("benchmarks.features.bare", [], cold) for _ in range(1 if cold else 3))
