"""How large and how deeply nested input may be. docs/data.md states each figure."""

from folkwalk.errors import FolkwalkError

MEGABYTE = 1 << 20

FILE_BYTES = 8192 * MEGABYTE
FILES = 100_000
# Real tables shrink about tenfold. Small ones may shrink as much as they like.
UNPACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 64 * MEGABYTE
LINE_BYTES = 16 * MEGABYTE
CELL_BYTES = MEGABYTE
COLUMNS = 10_000
ATTRIBUTES = 100
# A few stray cells can span a vast, empty grid, and a parser allocates all of it.
SPARSE_CELLS = 50_000_000
PARQUET_ROWS = 1_000_000_000
JSON_DEPTH = 64


def unpacking_allowance(packed_bytes: int, among: int = 1) -> int:
    """The most that a file of this size, one `among` so many in an archive, may unpack to."""
    return min(FILE_BYTES, max(ALWAYS_UNPACKED_BYTES // among, UNPACKING_RATIO * packed_bytes))


def check(where: str, amount: int, limit: int, unit: str, cure: str) -> None:
    """Refuse an amount that is past its limit."""
    if amount > limit:
        raise FolkwalkError(f"{where}: past the limit of {limit:,} {unit}. {cure}")
