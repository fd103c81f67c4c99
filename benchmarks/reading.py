"""Time reading a large CSV into a Dataset, beside polars reading it and coding its ids.

    python benchmarks/reading.py [--rows 1000000 10000000] [--ids text numbers] [--repeats 3]

Each reading runs in a fresh process, so that its peak memory is its own. The two sides take
turns, and the best time of each counts. Imports are not timed.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import folkwalk as fw

TARGET_RATIO = 3


def write_plays(path: Path, rows: int, ids: str) -> None:
    """Twenty rows a user and fifty an item, in no order, with a long tail of rare items."""
    random = np.random.default_rng(0)
    plays = pl.DataFrame(
        {
            "user": random.integers(rows // 20, size=rows),
            "item": (rows // 50 * random.random(rows) ** 3).astype(np.int64),
            "plays": random.geometric(0.1, size=rows),
        }
    )
    if ids == "text":
        plays = plays.with_columns(
            user=pl.format("user-{}", "user"), item=pl.format("item-{}", "item")
        )
    plays.write_csv(path)


def with_polars(path: Path) -> None:
    plays = pl.read_csv(path, schema_overrides={"user": pl.String, "item": pl.String})
    plays.with_columns(pl.col("user", "item").cast(pl.Categorical))


def report(side: str, path: Path) -> None:
    """In the child: warm up on a few rows, then time the real file."""
    read = with_polars if side == "polars" else fw.read
    read(path.with_name("warm-up.csv"))
    start = time.perf_counter()
    read(path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)]))


def in_child(*arguments: object) -> str:
    command = [sys.executable, __file__, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(path: Path, rows: int, ids: str, repeats: int) -> None:
    # A child inherits its parent's peak, so the parent must not make the rows itself.
    in_child("--write", path, "--rows", rows, "--ids", ids)
    turns = [
        [json.loads(in_child("--time", side, path)) for side in ("polars", "folkwalk")]
        for _ in range(repeats)
    ]
    (floor, floor_peak), (seconds, peak) = np.min(turns, axis=0)
    print(
        f"| {rows:,} | {ids} | {floor:.2f} | {seconds:.2f} | {seconds / floor:.1f} "
        f"| {floor_peak:,.0f} | {peak:,.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument(
        "--ids", nargs="+", choices=["text", "numbers"], default=["text", "numbers"]
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--time", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write_plays(arguments.write, arguments.rows[0], arguments.ids[0])
    elif arguments.time:
        report(arguments.time[0], Path(arguments.time[1]))
    else:
        print(f"| Rows | Ids | polars, s | folkwalk, s | Ratio (target {TARGET_RATIO}) ", end="")
        print("| polars, peak MB | folkwalk, peak MB |\n" + "|---" * 7 + "|")
        with tempfile.TemporaryDirectory() as folder:
            write_plays(Path(folder, "warm-up.csv"), 1000, "text")
            for ids in arguments.ids:
                for rows in arguments.rows:
                    compare(Path(folder, "plays.csv"), rows, ids, arguments.repeats)


if __name__ == "__main__":
    main()
