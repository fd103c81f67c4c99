"""What the benchmarks share: where the data is, and how time is taken."""

import importlib
import os
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import polars as pl

import folkwalk as fw

SHARED = Path(os.environ.get("FOLKWALK_SHARED", Path(__file__).parents[2] / "shared"))
THREADS = 2


def read_case(name: str) -> tuple[dict[str, pl.DataFrame], pl.DataFrame]:
    """A frozen case's training tables, and its held-out pairs."""
    files = sorted(SHARED.glob(f"*cases/{name}/*.parquet"))
    if not files:
        raise SystemExit(f"No case {name} under {SHARED}. Set FOLKWALK_SHARED.")
    tables = {file.stem: pl.read_parquet(file) for file in files}
    return tables, tables.pop("test")


def shared_script(name: str) -> ModuleType:
    """The cases' own scorer ("score"), or the calls that their peers were tuned with ("peers")."""
    if str(SHARED) not in sys.path:
        sys.path.append(str(SHARED))
    return importlib.import_module(name)


def accuracy(model: fw.Recommender, test: pl.DataFrame) -> dict[str, float]:
    lists = model.recommend(test["user_id"].unique(), k=20, on_unknown="popular")
    return shared_script("score").score(test, lists)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(*rivals: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each rival's best time. They take turns, so that a noisy spell hits them all."""
    times = [[seconds(rival) for rival in rivals] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
