"""Blend beside implicit's ALS at its defaults, from frames to everyone's top 10; and an update.

python -m benchmarks.defaults cases/delicious dated-cases/beauty-next generated/dense ...

Both run on one thread and are timed by the processor, so that other work disturbs them little.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

import numpy as np
import polars as pl
import scipy.sparse as sp
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import folkwalk as fw
from benchmarks.common import SHARED

PAIR = ["user_id", "item_id"]
# Users, items and pairs.
GENERATED = {"generated/dense": (6000, 3400, 10**6), "generated/sparse": (100_000, 50_000, 10**6)}
TOPICS = 10


def timed(work: Callable):
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def fitted(tables: dict[str, pl.DataFrame]) -> fw.Recommender:
    return fw.fit(fw.Dataset(**tables), threads=1)


def generated(users: int, items: int, pairs: int) -> dict[str, pl.DataFrame]:
    """Undated saves of power-law items, most of them from the user's own topic."""
    random = np.random.default_rng(0)
    user = (users * random.random(2 * pairs) ** 1.5).astype(np.int64)
    item = (items * random.random(2 * pairs) ** 2.5).astype(np.int64)
    item = np.where(random.random(2 * pairs) < 0.6, item - item % TOPICS + user % TOPICS, item)
    saves = pl.DataFrame([user, item], PAIR, orient="col")
    return {"saves": saves.unique(maintain_order=True).head(pairs)}


def tables_of(case: str) -> dict[str, pl.DataFrame]:
    if case in GENERATED:
        return generated(*GENERATED[case])
    files = (SHARED / case / f"{name}.parquet" for name in ("saves", "tags", "friends", "items"))
    return {file.stem: pl.read_parquet(file) for file in files if file.exists()}


def als(tables: dict[str, pl.DataFrame]) -> None:
    held = [rows.select(PAIR) for rows in tables.values() if set(PAIR) <= set(rows.columns)]
    user, item = pl.concat(held).unique().select(pl.all().rank("dense") - 1).to_numpy().T
    matrix = sp.csr_matrix((np.ones(len(user), np.float32), (user, item)))
    model = AlternatingLeastSquares(num_threads=1)
    model.fit(matrix, show_progress=False)
    model.recommend(np.arange(matrix.shape[0]), matrix)


def main(cases: list[str]) -> None:
    print(
        "| Case | Fit | Lists | implicit | Times as fast | Update, over fit |\n" + "|---" * 6 + "|"
    )
    ratios = []
    for case in cases:
        tables = tables_of(case)
        fitted(tables)  # compiles or loads the kernels for its rank
        model, fit = timed(partial(fitted, tables))
        lists = timed(partial(model.recommend, model.users))[1]
        theirs = timed(partial(als, tables))[1]
        name = "saves" if "saves" in tables else "tags"
        added = tables[name].sample(100, seed=0).with_columns(pl.col("item_id").shuffle(0))
        update = timed(partial(model.update, fw.Dataset(**{name: added})))[1]
        ratios.append(theirs / (fit + lists))
        figures = (f"{figure:.2f}" for figure in (fit, lists, theirs, ratios[-1], update / fit))
        print(f"| `{case.partition('/')[2]}`", *figures, sep=" | ", end=" |\n", flush=True)
    print(f"| Geometric mean | | | | **{geometric_mean(ratios):.2f}** | |")


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main(sys.argv[1:])
