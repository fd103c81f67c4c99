"""The papers' models as one would write them in SciPy: float32, 64 columns, top k included."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp

import folkwalk as fw
from benchmarks.common import THREADS

COLUMNS = 64
Scores = Callable[[np.ndarray], np.ndarray]  # from users to items × users


def inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)


def col(matrix: sp.sparray) -> sp.csr_array:
    return sp.csr_array(matrix @ sp.diags_array(inverse(matrix.sum(axis=0))), dtype=np.float32)


class Matrices:
    """The papers' matrices."""

    def __init__(self, data: fw.Dataset) -> None:
        rows = data.rows
        self.users, self.items, self.tags = rows.user_count, rows.item_count, rows.tag_count
        user, item, tag, _ = self.taggings = rows.taggings[:4]

        def counts(first, second, shape, values=None):
            values = np.ones(len(first)) if values is None else values
            return sp.csr_array((values, (first, second)), shape=shape, dtype=np.float32)

        self.counts = counts
        saved = counts(*rows.saves[:2], (self.users, self.items), rows.saves.weight)
        tagged = counts(user, item, saved.shape).sign()
        self.P = sp.csr_array(saved + tagged - tagged * saved.sign())
        self.UI = self.P.sign()
        self.UT = counts(user, tag, (self.users, self.tags))
        self.IT = counts(item, tag, (self.items, self.tags))
        listed = counts(*rows.friendships[1::-1], (self.users, self.users))
        self.F = sp.csr_array(listed + sp.diags_array(listed.sum(axis=0) == 0, dtype=np.float32))
        self.history = sp.csc_array(col(self.UI.T))

    def direct(self) -> sp.csr_array:
        blocks = [
            [col(self.F), col(self.P), col(self.UT)],
            [col(self.P.T), sp.eye_array(self.items), col(self.IT)],
            [col(self.UT.T), col(self.IT.T), sp.eye_array(self.tags)],
        ]
        return col(sp.block_array(blocks))

    def restart_mass(self, users: np.ndarray) -> np.ndarray:
        mass = np.zeros((self.users + self.items + self.tags, len(users)), np.float32)
        mass[users, np.arange(len(users))] = 1
        mass[self.users : self.users + self.items] = self.history[:, users].toarray()
        return mass / mass.sum(axis=0)


def top_for_everyone(m: Matrices, scores: Scores, k: int = 10) -> np.ndarray:
    def block(start: int) -> np.ndarray:
        users = np.arange(start, min(start + COLUMNS, m.users))
        values = np.ascontiguousarray(scores(users).T)
        values[m.UI[users].nonzero()] = -1
        top = np.argpartition(-values, k, axis=1)[:, :k]
        return np.take_along_axis(top, np.argsort(-np.take_along_axis(values, top, 1), 1), 1)

    with ThreadPoolExecutor(THREADS) as pool:
        return np.concatenate(list(pool.map(block, range(0, m.users, COLUMNS))))


def restart_walk(m: Matrices, model: fw.RestartWalk) -> Scores:
    step = m.direct().__matmul__ if model.transitions == "direct" else _bayesian_step(m)

    def scores(users: np.ndarray) -> np.ndarray:
        mass = m.restart_mass(users)
        restart = model.restart * mass
        while True:
            moved = step(mass)
            moved *= 1 - model.restart
            moved += restart
            change = np.abs(moved - mass).sum(axis=0).max()
            mass = moved
            if change < model.tolerance:
                return mass[m.users : m.users + m.items]

    return scores


def _bayesian_step(m: Matrices) -> Callable[[np.ndarray], np.ndarray]:
    user, item, tag, _ = m.taggings
    _, post = np.unique(user.astype(np.int64) * m.items + item, return_inverse=True)
    posts = m.counts(post, tag, (post.max() + 1, m.tags))
    user_prior = m.F.sum(axis=0) / m.users
    item_prior, tag_prior = m.P.sum(axis=0) / m.P.sum(), m.IT.sum(axis=0) / m.IT.sum()
    F, P, UT, diag = m.F, col(m.P), col(m.UT), sp.diags_array
    AT = col(m.counts(item, tag, m.IT.shape, m.P[user, item]))
    # S = outward @ inward, through three sets of users and the posts; each factor is used once.
    inward = [
        [col(F), None, UT],
        [None, P, None],
        [F @ diag(inverse(user_prior)), None, None],
        [None, None, col(posts)],
    ]
    outward = [
        [F.T, F.T, None, None],
        [None, m.UI.T, diag(item_prior) @ P.T, None],
        [None, None, diag(tag_prior) @ UT.T, posts.T],
    ]
    TA = diag(tag_prior) @ AT.T @ diag(inverse(item_prior))
    between = [[0 * F, None, None], [None, None, AT], [None, TA, None]]
    inward, outward, between = (sp.block_array(b, format="csr") for b in (inward, outward, between))
    normalize = diag(inverse(outward.sum(axis=0) @ inward + between.sum(axis=0)))
    inward, between = (sp.csr_array(b @ normalize, dtype=np.float32) for b in (inward, between))
    outward = outward.astype(np.float32)

    def step(mass: np.ndarray) -> np.ndarray:
        moved = outward @ (inward @ mass)
        moved += between @ mass
        return moved

    return step


def similarity_walk(m: Matrices, model: fw.SimilarityWalk) -> Scores:
    to_items, to_users = col(m.UI.T), col(m.UI)

    def walk(start, tags, others, back, tag_weight, damping):
        to_tags, from_tags = tags
        mass = start
        for _ in range(model.steps):
            moved = from_tags @ (damping * tag_weight * (to_tags @ mass))
            moved += back @ (damping * (1 - tag_weight) * (others @ mass))
            moved += (1 - damping) * start
            mass = moved
        return mass

    item_tags, user_tags = (col(m.IT.T), col(m.IT)), (col(m.UT.T), col(m.UT))
    item_settings = item_tags, to_users, to_items, model.item_tag_weight, model.item_damping
    user_settings = user_tags, to_items, to_users, model.user_tag_weight, model.user_damping

    def scores(users: np.ndarray) -> np.ndarray:
        own = np.zeros((m.users, len(users)), np.float32)
        own[users, np.arange(len(users))] = 1
        by_items = walk(m.history[:, users].toarray(order="C"), *item_settings)
        by_users = to_items @ ((1 - model.item_walk_weight) * walk(own, *user_settings))
        return model.item_walk_weight * by_items + by_users

    return scores
