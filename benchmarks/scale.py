"""Read, fit, save, load, query and batch on generated data, beside implicit's ALS at its defaults.

python -m benchmarks.scale FOLDER 1e6 1e7 1e8 [--dated] [--only fit,query,command,implicit]

Data and models are kept in FOLDER. Each stage runs in its own process, so peaks are its own.
"""

import argparse
import ctypes
import gc
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import folkwalk as fw
from benchmarks.common import THREADS, accuracy, peak_megabytes, seconds, shared_script
from benchmarks.generate import generate

BATCH = 20_000
Figures = dict[str, float]


def timed(figures: Figures, name: str, work: Callable):
    start = time.perf_counter()
    result = work()
    figures[name] = time.perf_counter() - start
    return result


def private_megabytes() -> float:
    """After giving back all that is free, so that reused memory cannot hide any growth."""
    gc.collect()
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    status = Path("/proc/self/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) / 1024


def warm_kernels(folder: Path) -> None:
    """Load the compiled kernels, as any second call in a process finds them."""
    sample = pl.read_parquet(folder / "saves.parquet", n_rows=150_000)
    model = fw.fit(fw.Dataset(sample))
    model.recommend(model.users[:2])


def fitting(folder: Path) -> Figures:
    figures: Figures = {}
    warm_kernels(folder)
    data = timed(figures, "read, s", partial(fw.read, folder))
    model = timed(figures, "fit, s", partial(fw.fit, data, threads=THREADS))
    figures["peak of read and fit, MB"] = peak_megabytes()
    timed(figures, "save, s", partial(model.save, folder / ".model.fwalk"))
    figures["file, MB"] = (folder / ".model.fwalk").stat().st_size / 2**20
    return figures


def als_query(items: int) -> Callable[[], float]:
    """Times implicit's ALS on that many items. A query scans every factor, whatever it holds."""
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(num_threads=THREADS)
    random = np.random.default_rng(0)
    model.user_factors = random.standard_normal((50, model.factors), np.float32)
    model.item_factors = random.standard_normal((items, model.factors), np.float32)
    held = sp.random(1, items, 40 / items, "csr", np.float32, random)
    return lambda: 1e3 * median(seconds(partial(model.recommend, u, held)) for u in range(50))


def querying(folder: Path) -> Figures:
    figures: Figures = {}
    warm_kernels(folder)
    test = pl.read_parquet(folder / "test.parquet")
    users = test["user_id"].unique().sort()
    before = private_megabytes()
    model = timed(figures, "load, s", partial(fw.load, folder / ".model.fwalk", threads=THREADS))
    timed(figures, "first query, s", partial(model.recommend, users[0]))
    figures["private memory for both, MB"] = private_megabytes() - before
    figures["NDCG@10"] = accuracy(model, test)["ndcg@10"]

    def milliseconds(some) -> float:
        return 1e3 * median(seconds(partial(model.recommend, u, on_unknown="skip")) for u in some)

    rival = als_query(model.graph.items)
    turns = [(milliseconds(users[turn::8]), rival()) for turn in range(8)]
    figures["median query, ms"], figures["implicit median query, ms"] = np.median(turns, axis=0)
    heaviest = model.users[int(model.graph.seen.matrix.lengths().argmax())]
    figures["heaviest user, ms"] = milliseconds([heaviest] * 9)
    batch = model.users.sample(min(BATCH, len(model.users)), seed=0)
    figures["batch, users a second"] = len(batch) / seconds(partial(model.recommend, batch))
    return figures


def command(folder: Path) -> Figures:
    def run(*arguments: object) -> float:
        line = [sys.executable, "-m", "folkwalk", *map(str, arguments)]
        return seconds(partial(subprocess.run, line, check=True, capture_output=True))

    model, lists = folder / ".model.fwalk", folder / ".lists.parquet"
    users = pl.read_parquet(folder / "saves.parquet")["user_id"].unique().head(BATCH)
    batch = [f"--user={user}" for user in users]
    return {
        "folkwalk fit, s": run("fit", folder, "-o", model),
        "folkwalk recommend, one, s": run("recommend", model, batch[0]),
        "folkwalk recommend, batch, s": run("recommend", model, *batch, "-o", lists),
    }


def als(folder: Path) -> Figures:
    from implicit.cpu.als import AlternatingLeastSquares

    threadpool_limits(1, "blas")
    user, item = pl.read_parquet(folder / "saves.parquet")["user_id", "item_id"].to_numpy().T
    matrix = sp.csr_matrix((np.ones(len(user), np.float32), (user, item)))
    figures: Figures = {}
    model = AlternatingLeastSquares(num_threads=THREADS, random_state=0)
    timed(figures, "implicit fit, s", partial(model.fit, matrix, show_progress=False))

    test = pl.read_parquet(folder / "test.parquet")
    users = test["user_id"].unique().sort().to_numpy()
    top, _ = model.recommend(users, matrix[users], N=20)
    ranks = np.tile(np.arange(1, 21), len(users))
    lists = pl.DataFrame({"user_id": np.repeat(users, 20), "item_id": top.ravel(), "rank": ranks})
    figures["implicit NDCG@10"] = shared_script("score").score(test, lists)["ndcg@10"]
    return figures


def main() -> None:
    stages = {"fit": fitting, "query": querying, "command": command, "implicit": als}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sizes", nargs="+", type=lambda text: int(float(text)))
    parser.add_argument("--only", default=",".join(stages))
    parser.add_argument("--dated", action="store_true")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for edges in arguments.sizes:
            folder = arguments.folder / f"{edges}{'-dated' * arguments.dated}"
            if not (folder / "test.parquet").exists():
                pool.submit(generate, edges, folder, dated=arguments.dated).result()
            for stage in map(stages.__getitem__, arguments.only.split(",")):
                for name, figure in pool.submit(stage, folder).result().items():
                    print(f"{edges:>12,} edges  {name:<32} {figure:,.4g}", flush=True)


if __name__ == "__main__":
    main()
