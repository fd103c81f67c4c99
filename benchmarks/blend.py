"""Blend, untuned, against each case's best tuned peer: accuracy, and time side by side.

python -m benchmarks.blend [CASE ...]

Blend is timed from frames to the top 10 for all users. A peer is timed from its ready matrices,
for one fit and the same top 10, on the same two threads.
"""

import contextlib
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import geometric_mean, median

import numpy as np
import optuna
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import folkwalk as fw
from benchmarks.common import (
    SHARED,
    THREADS,
    accuracy,
    read_case,
    seconds,
    shared_script,
    side_by_side,
)

peers = shared_script("peers")
peers.THREADS = THREADS
RUNS = [json.loads(line) for line in (SHARED / "cases/peers.jsonl").read_text().splitlines()]


def run_peer(case, run: dict) -> None:
    name, _, side = run["peer"].partition("+")
    # EASE is a matrix inverse, so its threads are BLAS's. The others bring their own.
    with (
        threadpool_limits(THREADS if name == "ease" else 1, "blas"),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        scores = getattr(peers, name)(case, optuna.trial.FixedTrial(run["settings"]), bool(side))

    def top(start: int) -> np.ndarray:
        users = np.arange(start, min(start + 256, len(case.users)))
        block = scores(users)
        block = np.asarray(block.toarray() if sp.issparse(block) else block, np.float32)
        block[case.seen[users].nonzero()] = -np.inf
        best = np.argpartition(block, -10, axis=1)[:, -10:]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(block, best, 1), 1), 1)

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(top, range(0, len(case.users), 256)))


def run_blend(tables: dict) -> fw.Recommender:
    model = fw.fit(fw.Dataset(**tables), threads=THREADS)
    model.recommend(model.users)
    return model


def one_user(model: fw.Recommender, case) -> None:
    from implicit.cpu.als import AlternatingLeastSquares

    matrix = sp.csr_matrix(case.seen, dtype=np.float32)
    with threadpool_limits(1, "blas"):
        # The number of sweeps has no bearing on a query's time.
        als = AlternatingLeastSquares(iterations=1, num_threads=THREADS)
        als.fit(matrix, show_progress=False)
        users = np.random.default_rng(0).choice(np.flatnonzero(case.seen.getnnz(1)), 1000).tolist()
        rows = {user: matrix[user] for user in users}
        theirs = median(seconds(partial(als.recommend, user, rows[user])) for user in users)
    ours = median(seconds(partial(model.recommend, int(case.users[user]))) for user in users)
    print(f"\nOne user: {ours * 1e3:.2f} ms; implicit {theirs * 1e3:.2f} ms; {ours / theirs:.2f}×")


def main(names: list[str]) -> None:
    gains, ratios = [], []
    print("| Case | NDCG@10 | Best peer | Gain | Recall@20 | Seconds | Peer's | Ratio |")
    print("|---" * 8 + "|")
    for name in names:
        best = max((run for run in RUNS if run["case"] == name), key=lambda run: run["ndcg@10"])
        tables, test = read_case(name)
        case = peers.Case(SHARED / "cases" / name)
        model = run_blend(tables)
        found = accuracy(model, test)
        rounds = 1 if name == "gowalla" else 3
        ours, theirs = side_by_side(
            partial(run_blend, tables), partial(run_peer, case, best), rounds=rounds
        )
        gains.append(found["ndcg@10"] / best["ndcg@10"])
        ratios.append(ours / theirs)
        print(
            f"| {name} | {found['ndcg@10']:.4f} | {best['ndcg@10']:.4f} {best['peer']} "
            f"| {gains[-1] - 1:+.1%} | {found['recall@20']:.4f} "
            f"| {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |",
            flush=True,
        )
    gain, ratio = geometric_mean(gains) - 1, geometric_mean(ratios)
    print(f"| Geometric mean | | | {gain:+.1%} | | | | {ratio:.2f} |")
    one_user(model, case)


if __name__ == "__main__":
    main(sys.argv[1:] or sorted({run["case"] for run in RUNS}, key=lambda n: (n == "gowalla", n)))
