"""Parquet, whose columns keep their types."""

import polars as pl

from folkwalk.data.dates import without_zone
from folkwalk.data.frames import any_time_zone
from folkwalk.data.readers import limits
from folkwalk.data.readers.raw_table import RawTable, Request
from folkwalk.errors import FolkwalkError


@any_time_zone()
def read_parquet(content: bytes, request: Request) -> list[RawTable]:
    try:
        file = pl.scan_parquet(content)
        names = file.collect_schema().names()
        rows = file.select(pl.len()).collect().item()
        limits.check(request.label, rows, limits.PARQUET_ROWS, "rows", "Take a sample.")
        positions = request.match(names)
        cells = file.select(pl.nth(at).alias(name) for name, at in positions.items()).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise FolkwalkError(
            f"{request.label} is not sound Parquet ({reason}). Copy or export it again."
        ) from error
    cells = pl.DataFrame(list(map(without_zone, cells)))
    return [RawTable(request, names, positions, "Parquet", cells, lambda row: f"row {row + 1}")]
