"""For each model, the nearest library, or else the plain SciPy that one would write."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from threadpoolctl import threadpool_limits

import folkwalk as fw
from benchmarks import scipy_walks
from benchmarks.common import THREADS
from benchmarks.scipy_walks import COLUMNS, Matrices, col
from folkwalk.graph.graph import Graph

K = 10
warnings.filterwarnings("ignore", module="implicit")  # of its own conversions


class Peer(NamedTuple):
    lists: Callable[[np.ndarray], np.ndarray]  # from users to their top items
    #: What a visitor costs beyond a user, given their items.
    fold_in: Callable[[sp.csr_matrix], object] = lambda _: None
    similar_items: Callable[[int], np.ndarray] | None = None


def fit(model, data: fw.Dataset) -> Peer:
    return _FITS[model.name](model, data)


def held(data: fw.Dataset) -> sp.csr_matrix:
    user, item = Graph(data.rows).pairs[:2]
    shape = data.rows.user_count, data.rows.item_count
    return sp.csr_matrix((np.ones(len(user), np.float32), (user, item)), shape)


def best(scores: np.ndarray) -> np.ndarray:
    top = np.argpartition(scores, -K)[:, -K:]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1)


def _ranking(seen: sp.csr_matrix, scores: Callable[[np.ndarray], np.ndarray]):
    def block(users: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(scores(users))
        for row, user in zip(values, users, strict=True):
            row[seen.indices[seen.indptr[user] : seen.indptr[user + 1]]] = -1
        return best(values)

    def lists(users: np.ndarray) -> np.ndarray:
        if len(users) <= COLUMNS:
            return block(users)
        with ThreadPoolExecutor(THREADS) as pool, threadpool_limits(1, "blas"):
            blocks = np.split(users, range(COLUMNS, len(users), COLUMNS))
            return np.vstack(list(pool.map(block, blocks)))

    return lists


def _als(data: fw.Dataset, **settings) -> Peer:
    saves = held(data)
    with threadpool_limits(1, "blas"):
        als = AlternatingLeastSquares(num_threads=THREADS, random_state=0, **settings)
        als.fit(saves, show_progress=False)
    return Peer(
        lambda users: als.recommend(users, saves[users])[0],
        lambda items: als.recalculate_user(0, items),
        lambda item: als.similar_items(item)[0],
    )


def _walk(scoring) -> Callable[..., Peer]:
    def fitted(model, data: fw.Dataset) -> Peer:
        matrices = Matrices(data)
        scores = scoring(matrices, model)
        return Peer(_ranking(matrices.UI, lambda users: scores(users).T))

    return fitted


def _folkrank(m: Matrices, model):
    blocks = [[None, m.UI, m.UT], [m.UI.T, None, m.IT], [m.UT.T, m.IT.T, None]]
    step = col(sp.block_array(blocks))

    def walked(start: np.ndarray) -> np.ndarray:
        mass, change = start, np.inf
        while change >= model.tolerance:
            mass, before = model.damping * (step @ mass) + (1 - model.damping) * start, mass
            change = np.abs(mass - before).sum(axis=0).max()
        return mass[m.users : m.users + m.items]

    uniform = walked(np.full((step.shape[0], 1), 1 / step.shape[0], np.float32))

    def scores(users: np.ndarray) -> np.ndarray:
        start = np.zeros((step.shape[0], len(users)), np.float32)
        start[users, np.arange(len(users))] = 1
        return walked(start) - uniform

    return scores


def _in_order(order: Callable[[fw.Dataset, sp.csr_matrix], Callable]) -> Callable[..., Peer]:
    def fitted(_, data: fw.Dataset) -> Peer:
        saves = held(data)
        user, item, *_ = data.rows.taggings  # what one has tagged is seen too
        saves += sp.csr_matrix((np.ones(len(user), np.float32), (user, item)), saves.shape)
        head = order(data, saves)

        def one(user: int) -> list[int]:
            own = set(saves.indices[saves.indptr[user] : saves.indptr[user + 1]].tolist())
            return [item for item in head(user, K + len(own)).tolist() if item not in own][:K]

        return Peer(lambda users: np.array([one(user) for user in users.tolist()]))

    return fitted


def _by(merit: np.ndarray) -> Callable:
    order = np.argsort(-merit, kind="stable")
    return lambda _, count: order[:count]


def _shuffled(data: fw.Dataset, _) -> Callable:
    items = data.rows.item_count
    return lambda user, count: np.random.default_rng(user).choice(items, count, replace=False)


def _nearest(profiles, count: int) -> CosineRecommender:
    """Among the columns."""
    knn = CosineRecommender(K=count, num_threads=THREADS)
    knn.fit(sp.csr_matrix(profiles, dtype=np.float64), show_progress=False)
    return knn


def _item_knn(model, data: fw.Dataset) -> Peer:
    saves = held(data).astype(np.float64)
    knn = _nearest(saves, model.neighbors)
    return Peer(
        lambda users: knn.recommend(users, saves[users])[0],
        similar_items=lambda item: knn.similar_items(item)[0],
    )


def _user_knn(model, data: fw.Dataset) -> Peer:
    saves = held(data)
    holders = saves.T.tocsr()
    near = _nearest(holders, model.neighbors).similarity
    lists = _ranking(saves, lambda users: (near[users] @ saves).toarray())
    return Peer(lists, lambda items: best((items @ holders).toarray()))


def _fusion(model, data: fw.Dataset) -> Peer:
    m = Matrices(data)
    saves, holders = sp.csr_matrix(m.UI), sp.csr_matrix(m.UI.T)
    users = _nearest(sp.vstack([holders, m.UT.T.sign()]), model.user_neighbors).similarity
    items = _nearest(sp.vstack([saves, m.IT.T.sign()]), model.item_neighbors).similarity
    lists = _ranking(saves, lambda some: (users[some] @ saves + saves[some] @ items).toarray())
    return Peer(lists, lambda own: best((own @ holders).toarray()))


def _plsa(model, data: fw.Dataset) -> Peer:
    """Only a floor: each round's three passes over the edges, without the rest of EM."""
    saves, (_, item, tag, *_) = held(data), data.rows.taggings
    shape = data.rows.tag_count, data.rows.item_count
    counts = sp.vstack([saves, sp.csr_matrix((np.ones(len(tag), np.float32), (tag, item)), shape)])
    random = np.random.default_rng(0)
    rows, items = (random.random((size, model.topics), np.float32) for size in counts.shape)
    for _ in range(model.iterations):
        counts @ items, counts @ items, counts.T @ rows

    def fold_in(own: sp.csr_matrix) -> None:
        mixture, topics = rows[0], items[own.indices]
        for _ in range(model.iterations):
            mixture = mixture * ((1 / (topics @ mixture)) @ topics)
            mixture /= mixture.sum()

    return Peer(_ranking(saves, lambda users: rows[users] @ items.T), fold_in)


_FITS = {
    "blend": lambda _, data: _als(data),
    "similarity-walk": _walk(scipy_walks.similarity_walk),
    "restart-walk": _walk(scipy_walks.restart_walk),
    "folkrank": _walk(_folkrank),
    "popular": _in_order(lambda _, saves: _by(np.bincount(saves.indices))),
    "newest": _in_order(lambda data, _: _by(data.rows.item_time)),
    "random": _in_order(_shuffled),
    "item-knn": _item_knn,
    "user-knn": _user_knn,
    "fusion": _fusion,
    "plsa": _plsa,
    "tagicofi": lambda m, data: _als(data, factors=m.factors, iterations=m.iterations),
}
