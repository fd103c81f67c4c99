"""The `folkwalk` command.

Help must appear at once, so whatever needs polars, numpy or numba is imported where it is used.
"""

from folkwalk.cli.entry import main

__all__ = ["main"]
