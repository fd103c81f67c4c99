"""The compile cache saves time, and whatever state it is in, does nothing else."""

import os
import subprocess
import sys

SOLVE = """
import sys
import numpy as np
from folkwalk.kernels.factors import refine_rows
from folkwalk.kernels.lanes import aligned_zeros, as_block

for width in map(int, sys.argv[1:]):
    factors, gram, solution = (aligned_zeros(rows, width) for rows in (1, width, 1))
    factors[:], gram[:] = 1, np.eye(width)
    edges = np.array([0, 1]), np.array([0], np.int32), np.ones(1, np.float32)
    refine_rows(*edges, as_block(factors), as_block(gram), 3, as_block(solution))
    np.testing.assert_allclose(solution, 1 / (1 + width), rtol=1e-5)
"""


# Permissions do not stop root, so this stands in for a folder that cannot be written.
READ_ONLY = """
import os, tempfile
def refuse(*, dir):
    if dir.startswith(os.environ["NUMBA_CACHE_DIR"]):
        raise PermissionError
    return open(os.devnull)
tempfile.TemporaryFile = refuse
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"


def compiles(folder, *widths, first=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", first + SOLVE, *map(str, widths)]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return "Compiling" in run.stderr


def test_two_widths_from_two_processes_do_not_stand_in_for_each_other(tmp_path):
    assert compiles(tmp_path, 48) and compiles(tmp_path, 64)
    assert not compiles(tmp_path, 48, 64)


def test_a_cache_that_is_unwritable_or_damaged_is_only_slower(tmp_path):
    assert compiles(tmp_path, 112, first=FULL_DISK)
    assert not list(tmp_path.rglob("*.*"))
    assert compiles(tmp_path, 112)
    (file,) = tmp_path.rglob("*.nbc")
    whole = file.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + bytes(64) + whole[middle + 64 :]):
        file.write_bytes(damaged)
        assert compiles(tmp_path, 112)
    assert not compiles(tmp_path, 112, first=READ_ONLY)
