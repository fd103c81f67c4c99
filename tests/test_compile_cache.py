"""Kernels that different processes compiled can be loaded side by side."""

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


def test_two_widths_from_two_processes_do_not_stand_in_for_each_other(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for widths in (["48"], ["64"], ["48", "64"]):
        command = [sys.executable, "-c", SOLVE, *widths]
        run = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
    assert "Compiling" not in run.stderr
