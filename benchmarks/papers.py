"""The papers' models against SciPy and scikit-network: the top 10 for all Last.fm users.

python -m benchmarks.papers
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import scipy.sparse as sp

import folkwalk as fw
from benchmarks import scipy_walks
from benchmarks.common import THREADS, peak_megabytes, read_case, seconds, side_by_side

CASE = "lastfm-listens-80"
DIRECT = fw.RestartWalk(restart=0.4, tolerance=1e-4)
MODELS = {
    "RestartWalk, direct": (DIRECT, scipy_walks.restart_walk),
    "RestartWalk, Bayesian": (fw.RestartWalk(transitions="bayesian"), scipy_walks.restart_walk),
    "SimilarityWalk": (fw.SimilarityWalk(), scipy_walks.similarity_walk),
    "SimilarityWalk, 5 steps": (fw.SimilarityWalk(steps=5), scipy_walks.similarity_walk),
}


def memory_of(model: fw.RestartWalk) -> float:
    fitted = fw.fit(fw.Dataset(**read_case(CASE)[0]), model, threads=THREADS)
    fitted.recommend(fitted.users)
    return peak_megabytes()


def scikit_network(matrices: scipy_walks.Matrices) -> None:
    from sknetwork.ranking import PageRank

    adjacency = sp.csr_matrix(matrices.direct().T)
    ranker = PageRank(damping_factor=1 - DIRECT.restart, n_iter=100, tol=DIRECT.tolerance)
    for user in range(matrices.users):
        restart = matrices.restart_mass(np.array([user]))[:, 0]
        scores = ranker.fit_predict(adjacency, restart)[matrices.users :][: matrices.items]
        scores[matrices.UI[[user]].indices] = -1
        np.argpartition(-scores, 10)


def main() -> None:
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        peaks = list(pool.map(memory_of, [model for model, _ in MODELS.values()]))
    data = fw.Dataset(**read_case(CASE)[0])
    matrices = scipy_walks.Matrices(data)
    print("| Model | folkwalk | Rival | Ratio | Same top 10 | Peak memory |\n" + "|---" * 6 + "|")
    for (name, (model, twin)), peak in zip(MODELS.items(), peaks, strict=True):
        fitted = fw.fit(data, model, threads=THREADS)
        ours = partial(fitted.recommend, fitted.users)
        theirs = partial(scipy_walks.top_for_everyone, matrices, twin(matrices, model))
        same = np.mean(data.item_ids.find(ours()["item_id"]) == theirs().ravel())
        our_time, their_time = side_by_side(ours, theirs)
        print(
            f"| {name} | {our_time:.2f} s | SciPy, {their_time:.2f} s "
            f"| {their_time / our_time:.1f}× | {same:.1%} | {peak:.0f} MB |"
        )
        if model is DIRECT:
            theirs_once = seconds(partial(scikit_network, matrices))
            print(
                f"| {name} | {our_time:.2f} s | scikit-network, {theirs_once:.1f} s "
                f"| {theirs_once / our_time:.0f}× | | |"
            )


if __name__ == "__main__":
    main()
