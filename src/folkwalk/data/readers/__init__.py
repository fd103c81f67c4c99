"""Files in, one Dataset out.

`files` finds the files, a module for each format turns one into a `RawTable`, `roles` sorts its
rows into saves, tags, friends and items, and `reader` joins those of all files.
"""

from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.readers.reader import read

__all__ = ["ReadOptions", "read"]
