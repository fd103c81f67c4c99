"""Both papers' equations as dense float64 matrices, sharing nothing with the product."""

import numpy as np


def over(numerator, denominator):
    """Division in which x/0 is 0."""
    numerator, denominator = np.broadcast_arrays(numerator, denominator)
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator != 0)


def norm(matrix):
    return over(matrix, matrix.sum(axis=1, keepdims=True))


def col(matrix):
    return norm(matrix.T).T


def cos(matrix):
    unit = over(matrix, np.linalg.norm(matrix, axis=1, keepdims=True))
    return unit @ unit.T


def series(matrix):
    """(I - M)⁻¹ as (I + M)(I + M²)(I + M⁴)..., which keeps what is unreachable exactly 0."""
    total = np.eye(len(matrix))
    for _ in range(8):  # 256 terms, enough for a damping of 0.9
        total, matrix = total + total @ matrix, matrix @ matrix
    return total


class Matrices:
    """P, UI, T, UT, IT and F, with users, items and tags in the order of their ids."""

    def __init__(self, tables):
        ids = tables.user_ids, tables.item_ids, tables.tag_names
        user, item, tag = ({id: place for place, id in enumerate(each)} for each in ids)
        self.T = np.zeros((len(user), len(item), len(tag)))
        described = np.zeros((len(item), len(tag)))
        for u, i, t in tables.tags:
            if u is None:
                described[item[i], tag[t]] = 1
            else:
                self.T[user[u], item[i], tag[t]] = 1
        weights, saved = np.zeros((2, len(user), len(item)))
        for u, i, weight in tables.saves:
            weights[user[u], item[i]] += weight
            saved[user[u], item[i]] = 1
        self.P = np.where(saved, weights, self.T.any(axis=2))
        self.UI = (self.P > 0).astype(float)
        self.UT = self.T.sum(axis=1)
        self.IT = self.T.sum(axis=0) + described
        self.F = np.zeros((len(user), len(user)))
        for u, k in tables.friends:
            self.F[user[k], user[u]] = tables.strengths.get((u, k), 1)
        if not tables.directed:
            self.F = np.maximum(self.F, self.F.T)


def strongest(similar, k):
    """Each row's k largest. Those within 1e-5 of the k-th tie, and the lower ids stay."""
    if k is None or k >= len(similar):
        return similar
    kept = np.zeros_like(similar)
    for row, values in enumerate(similar):
        kth = np.sort(values)[-k]
        levelled = np.where(np.abs(values - kth) <= 1e-5 * kth, kth, values)
        best = np.argsort(-levelled, kind="stable")[:k]
        kept[row, best] = values[best]
    return kept


def similarity_walk(tables, model):
    """Users × items scores, after Zhang et al. 2013."""
    m = Matrices(tables)
    common = m.IT.sum(axis=0) >= model.min_tag_count

    def similar(tags, holdings, tag_weight, friend_weight=0):
        tag_weight = tag_weight if tags.any() else 0
        if model.similarity == "cosine":
            whole = norm(tag_weight * cos(tags) + (1 - tag_weight) * cos(holdings))
        else:
            by_tags, by_holdings = norm(tags) @ norm(tags.T), norm(holdings) @ norm(holdings.T)
            whole = tag_weight * by_tags + (1 - tag_weight) * by_holdings
        if friend_weight and m.F.any():
            whole = (1 - friend_weight) * whole + friend_weight * norm(m.F.T)
        return strongest(whole, model.neighbors)

    s_item = similar(m.IT[:, common], m.UI.T, model.item_tag_weight)
    s_user = similar(m.UT[:, common], m.UI, model.user_tag_weight, model.user_friend_weight)
    eta, lam, mu = model.item_damping, model.user_damping, model.item_walk_weight
    x = y = start = norm(m.UI)
    if model.steps is None:
        x = (1 - eta) * start @ series(eta * s_item)
        y = (1 - lam) * series(lam * s_user) @ start
    for _ in range(model.steps or 0):
        x = eta * x @ s_item + (1 - eta) * start
        y = lam * s_user @ y + (1 - lam) * start
    return mu * x + (1 - mu) * y


def direct_blocks(m, friends):
    items, tags = m.IT.shape
    return [
        [col(friends), col(m.P), col(m.UT)],
        [col(m.P.T), np.eye(items), col(m.IT)],
        [col(m.UT.T), col(m.IT.T), np.eye(tags)],
    ]


def bayesian_blocks(m, friends, listed):
    counted = m.UI.any(axis=1) | listed.any(axis=0) | listed.any(axis=1)
    user_prior = over(friends.sum(axis=0), counted.sum())
    item_prior = over(m.P.sum(axis=0), m.P.sum())
    tag_prior = over(m.IT.sum(axis=0), m.IT.sum())

    def bayes(block, row_prior, column_prior):
        return over(block.T * column_prior[:, None], row_prior[None, :])

    uu = friends.T @ col(friends)
    ua = friends.T @ col(m.P)
    ut = friends.T @ col(m.UT)
    aa = m.UI.T @ col(m.P)
    at = col(np.einsum("kat,ka->at", m.T, m.P))
    tt = over(np.einsum("uai,uaj->ij", m.T, m.T), m.T.sum(axis=(0, 1))[None, :])
    return [
        [uu, ua, ut],
        [bayes(ua, user_prior, item_prior), aa, at],
        [bayes(ut, user_prior, tag_prior), bayes(at, item_prior, tag_prior), tt],
    ]


def transition_matrix(m, model):
    """S over users, then items, then tags. S[x, y] weighs the step from y to x."""
    listed = m.F if model.use_friends else np.zeros_like(m.F)
    friends = listed + np.diag(~listed.any(axis=0))
    if model.transitions == "direct":
        blocks = direct_blocks(m, friends)
    else:
        blocks = bayesian_blocks(m, friends, listed)
    kinds = 3 if model.use_tags else 2
    return col(np.block([row[:kinds] for row in blocks[:kinds]]))


def restart_vectors(m, model, nodes):
    """q, a column for each user."""
    users, items = m.P.shape
    q = np.eye(nodes, users)
    if model.restart_from == "history":
        q[users : users + items] = norm(m.UI).T
    return col(q)


def restart_walk(tables, model):
    """Users × items scores, after Pongnumkul and Motohashi 2015."""
    m = Matrices(tables)
    s, r = transition_matrix(m, model), model.restart
    p = r * series((1 - r) * s) @ restart_vectors(m, model, len(s))
    users, items = m.P.shape
    return p[users : users + items].T
