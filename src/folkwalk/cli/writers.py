"""A stream of frames as CSV, JSON or Parquet, with one frame in memory at a time."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from folkwalk.errors import CONTROL
from folkwalk.tables import escaped

Frames = Iterator[pl.DataFrame]

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NEGATIVE_NUMBER = r"^-(0|[1-9][0-9]*)(\.[0-9]+)?$"


def csv_texts(frames: Frames, on_terminal: bool) -> Iterator[str]:
    for place, frame in enumerate(frames):
        flat = frame.with_columns(
            *map(_as_json, frame.select(cs.nested()).columns),
            (cs.categorical() | cs.enum()).cast(pl.String),
        )
        texts = flat.select(cs.string())
        flat = flat.with_columns(map(_inert, texts.columns))
        yield (escaped(flat) if on_terminal else flat).write_csv(include_header=place == 0)


def _as_json(name: str) -> pl.Expr:
    wrapped = pl.struct(value=name).struct.json_encode()
    return wrapped.str.strip_prefix('{"value":').str.strip_suffix("}").alias(name)


def _inert(name: str) -> pl.Expr:
    """An apostrophe in front makes a spreadsheet show a cell as text, rather than run it."""
    cell = pl.col(name)
    is_formula = cell.str.contains(_FORMULA) & ~cell.str.contains(_NEGATIVE_NUMBER)
    return pl.when(is_formula).then("'" + cell).otherwise(cell).alias(name)


def jsonl_texts(frames: Frames, on_terminal: bool) -> Iterator[str]:
    for frame in frames:
        text = frame.write_ndjson()
        if on_terminal:  # JSON lets some control characters stand; escaped, they read the same
            text = re.sub(rf"(?!\n){CONTROL}", lambda found: json.dumps(found[0])[1:-1], text)
        yield text


def json_texts(frames: Frames, on_terminal: bool) -> Iterator[str]:
    """One array, with a row on each line."""
    started = False
    for lines in filter(None, jsonl_texts(frames, on_terminal)):
        yield ",\n" if started else "[\n"
        yield lines.removesuffix("\n").replace("\n", ",\n")
        started = True
    yield "\n]\n" if started else "[]\n"


TEXT_FORMATS = {"csv": csv_texts, "json": json_texts, "jsonl": jsonl_texts}


def write_parquet(frames: Frames, stream: BinaryIO, scratch: Path | None) -> None:
    """polars cannot append to a Parquet file, so the frames wait on disk, in `scratch`."""
    with TemporaryDirectory(prefix=".folkwalk-", dir=scratch) as folder:
        parts = []
        try:
            for place, frame in enumerate(frames):
                parts.append(Path(folder, f"{place}.parquet"))
                frame.write_parquet(parts[-1], compression="lz4", statistics=False)
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(stream)
        except pl.exceptions.ComputeError as error:
            # polars reports a full disk or a closed pipe in words only.
            if not (found := re.search(r"os error (\d+)", str(error))):
                raise
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
