"""Each baseline against its formula, written out densely from the input rows."""

from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import folkwalk as fw
from folkwalk.graph.graph import Graph

USERS, ITEMS, TAGS = 24, 37, 9
PERSONAL = [
    fw.Random(),
    fw.UserKnn(neighbors=5),
    fw.ItemKnn(neighbors=5),
    fw.Fusion(user_neighbors=5, item_neighbors=5),
    fw.Plsa(topics=4),
    fw.TagiCoFi(factors=4),
    fw.FolkRank(),
]
ALL = [*PERSONAL, fw.Newest()]


class Site:
    """Random rows, as tables and as the matrices that they define."""

    def __init__(self):
        random = np.random.default_rng(3)
        saved = random.random((USERS, ITEMS)) < 0.2
        triples = random.random((USERS, ITEMS, TAGS)) < 0.02
        described = random.random((ITEMS, TAGS)) < 0.1
        triples[0] = False  # a user without tags
        self.tags_given = triples.sum(axis=2)
        self.UI = (saved | triples.any(axis=2)).astype(float)
        self.UT = triples.sum(axis=1).astype(float)
        self.IT = triples.sum(axis=0) + described.astype(float)
        assert self.UI.any(axis=0).all() and self.UI.any(axis=1).all()

        user, item = np.nonzero(saved)
        weights = random.integers(1, 9, len(user))
        self.saves = pl.DataFrame({"user_id": user, "item_id": item, "weight": weights})
        rows = [
            *np.argwhere(triples).tolist(),
            *([None, *r] for r in np.argwhere(described).tolist()),
        ]
        self.tags = pl.DataFrame(rows, ["user_id", "item_id", "tag"], orient="row").with_columns(
            tag=pl.format("t{}", "tag")
        )
        self.data = fw.Dataset(saves=self.saves, tags=self.tags)


@pytest.fixture(scope="module")
def site():
    return Site()


def scores(fitted):
    lists = fitted.recommend(fitted.users, ITEMS, include_seen=True)
    matrix = np.zeros((USERS, ITEMS))
    matrix[lists["user_id"], lists["item_id"]] = lists["score"]
    return matrix


def visitor_scores(fitted, **seeds):
    lists = fitted.recommend_for(**seeds, k=ITEMS, include_seen=True)
    row = np.zeros(ITEMS)
    row[lists["item_id"]] = lists["score"]
    return row


def divided(top, bottom):
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom != 0)


def norm(matrix):
    return divided(matrix, matrix.sum(axis=-1, keepdims=True))


def cosines(rows):
    units = divided(rows, np.linalg.norm(rows, axis=1, keepdims=True))
    return units @ units.T


def nearest(rows, count):
    similar = cosines(rows)
    np.fill_diagonal(similar, 0)
    for row in similar:
        row[np.argsort(-row.round(9), kind="stable")[count:]] = 0
    return similar


def centered(matrix):
    return matrix - matrix.mean(axis=-1, keepdims=True)


@pytest.mark.parametrize("count", [1, 5, 1000])
def test_user_knn_sums_the_cosines_of_neighbors_who_hold_the_item(site, count):
    fitted = fw.fit(site.data, fw.UserKnn(neighbors=count))
    assert_allclose(scores(fitted), nearest(site.UI, count) @ site.UI, rtol=1e-5)


@pytest.mark.parametrize("count", [1, 5, 1000])
def test_item_knn_uses_the_neighbors_of_the_listed_item(site, count):
    fitted = fw.fit(site.data, fw.ItemKnn(neighbors=count))
    assert_allclose(scores(fitted), site.UI @ nearest(site.UI.T, count).T, rtol=1e-5)


def test_user_knn_finds_a_visitors_neighbors(site):
    picked = [1, 4, 9, 16, 25, 36]
    with_visitor = np.vstack([site.UI, np.isin(np.arange(ITEMS), picked)])
    fitted = fw.fit(site.data, fw.UserKnn(neighbors=4))
    expected = (nearest(with_visitor, 4) @ with_visitor)[-1]
    assert_allclose(visitor_scores(fitted, items=picked), expected, rtol=1e-5)


def test_a_visitors_tag_stands_for_its_items(site):
    fitted = fw.fit(site.data, fw.ItemKnn(neighbors=5))
    expected = norm(site.IT[:, 2]) @ nearest(site.UI.T, 5).T
    assert_allclose(visitor_scores(fitted, tags=["t2"]), expected, rtol=1e-5)


@pytest.mark.parametrize("weight", [0, 0.3, 1])
def test_fusion_mixes_two_parts_that_each_sum_to_one(site, weight):
    by_users = (nearest(np.hstack([site.UI, site.UT > 0]), 4) > 0) @ site.UI
    by_items = site.UI @ nearest(np.hstack([site.UI.T, site.IT > 0]), 6).T
    fitted = fw.fit(site.data, fw.Fusion(user_neighbors=4, item_neighbors=6, user_weight=weight))
    expected = weight * norm(by_users) + (1 - weight) * norm(by_items)
    assert_allclose(scores(fitted), expected, rtol=1e-5)


@pytest.mark.parametrize(("topics", "tag_weight"), [(3, 0), (5, 0.3), (40, 0.9)])
def test_plsa_takes_em_steps_and_its_objective_never_falls(site, topics, tag_weight):
    counts = np.vstack([(1 - tag_weight) * site.UI, tag_weight * site.IT.T])
    graph = Graph(site.data.rows)
    states = [
        fw.Plsa(topics=topics, tag_weight=tag_weight, iterations=rounds).estimate(graph)
        for rounds in range(1, 16)
    ]
    objective = [
        counts[counts > 0] @ np.log((mixtures.astype(float) @ items.T)[counts > 0])
        for items, mixtures in states
    ]
    assert (np.diff(objective) > 0).all()
    for (items, mixtures), (next_items, next_mixtures) in pairwise(states):
        expected_counts = counts[:, :, None] * norm(mixtures[:, None, :] * items[None, :, :])
        assert_allclose(next_items, norm(expected_counts.sum(axis=0).T).T, atol=1e-5)
        assert_allclose(next_mixtures, norm(expected_counts.sum(axis=1)), atol=1e-5)


def test_plsa_scores_are_the_chances_of_items_and_a_visitor_is_folded_in(site):
    model = fw.Plsa(topics=3, iterations=400)
    fitted = fw.fit(site.data, model)
    items, mixtures = model.estimate(fitted.graph)
    expected = mixtures[:USERS] @ items.T
    assert_allclose(scores(fitted), expected, rtol=1e-4)
    twin = visitor_scores(fitted, items=np.flatnonzero(site.UI[5]).tolist())
    assert_allclose(twin, expected[5], atol=1e-3)


def tagicofi_objective(site, model, items, users):
    """Its value, and its gradients by V and by U."""
    items, users = items.astype(float), users.astype(float)
    likeness = cosines(site.UT * np.log(USERS / (site.UT > 0).sum(axis=0)))
    laplacian = model.tag_penalty * (np.diag(likeness.sum(axis=1)) - likeness)
    misses = users @ items.T - site.UI
    weighted = np.where(site.UI > 0, 1, model.unobserved_weight) * misses
    ridge = model.regularization
    lengths = (users**2).sum() + (items**2).sum()
    value = (
        (weighted * misses).sum() + ridge * lengths + np.trace(users.T @ laplacian @ users)
    ) / 2
    by_users = weighted @ items + ridge * users + laplacian @ users
    return value, weighted.T @ users + ridge * items, by_users


@pytest.mark.parametrize(("factors", "tag_penalty"), [(3, 0), (4, 0.1), (33, 0.5)])
def test_tagicofi_descends_to_where_its_gradient_vanishes(site, factors, tag_penalty):
    graph, results = Graph(site.data.rows), []
    for sweeps in [1, 2, 3, 4, 5, 300]:
        model = fw.TagiCoFi(
            factors=factors, tag_penalty=tag_penalty, regularization=0.3, iterations=sweeps
        )
        results.append(tagicofi_objective(site, model, *model.estimate(graph)))
    assert (np.diff([value for value, _, _ in results]) < 0).all()
    assert max(np.abs(gradient).max() for gradient in results[-1][1:]) < 5e-3


def test_tagicofi_lifts_each_list_above_zero_and_folds_a_visitor_in(site):
    model = fw.TagiCoFi(factors=6, regularization=0.1, unobserved_weight=0.5)
    fitted = fw.fit(site.data, model)
    items, users = (part[:, :6] for part in model.estimate(fitted.graph))
    assert (users @ items.T).min() < 0 < scores(fitted).min()
    assert_allclose(centered(scores(fitted)), centered(users @ items.T), atol=1e-5)

    held = np.isin(np.arange(ITEMS), [2, 3, 5, 7])
    weighted = items.T * np.where(held, 1, 0.5)
    visitor = np.linalg.solve(weighted @ items + 0.1 * np.eye(6), weighted @ held)
    found = visitor_scores(fitted, items=[2, 3, 5, 7])
    assert_allclose(centered(found), centered(items @ visitor), atol=1e-5)


@pytest.mark.parametrize("damping", [0.3, 0.7])
def test_folkrank_is_the_papers_difference_of_two_walks(site, damping):
    pairs = np.maximum(site.UI, site.tags_given)
    size = USERS + ITEMS + TAGS
    counts = np.zeros((size, size))
    counts[:USERS, USERS:] = np.hstack([pairs, site.UT])
    counts[USERS:-TAGS, -TAGS:] = site.IT
    spread = (1 - damping) * np.linalg.inv(np.eye(size) - damping * norm(counts + counts.T))
    # Extra mass equal to all the rest halves the difference.
    preferences = norm(1 + size * np.eye(size))
    expected = 2 * (preferences @ spread - spread.mean(axis=0))[:, USERS:-TAGS]

    fitted = fw.fit(site.data, fw.FolkRank(damping=damping, tolerance=1e-6))
    assert expected.min() < 0 < scores(fitted).min()
    assert_allclose(centered(scores(fitted)), centered(expected[:USERS]), atol=1e-6)
    by_tag = visitor_scores(fitted, tags=["t0"])
    assert_allclose(centered(by_tag), centered(expected[-TAGS]), atol=1e-6)


def test_random_spreads_first_places_evenly_and_follows_its_seed():
    data = fw.Dataset(
        saves=pl.DataFrame({"user_id": range(2000), "item_id": 0}),
        items=pl.DataFrame({"item_id": range(5)}),
    )
    first, other = (
        fw.fit(data, fw.Random(seed=seed)).recommend(range(2000), 1)["item_id"] for seed in (0, 1)
    )
    assert_allclose(np.bincount(first), [0, 500, 500, 500, 500], atol=70)
    assert (first == other).mean() == pytest.approx(0.25, abs=0.04)


def test_newest_tells_microseconds_apart_and_puts_undated_items_last():
    now = datetime(2024, 5, 1)
    dates = [datetime(1960, 1, 1), now, now + timedelta(microseconds=1), None, now, None, None]
    data = fw.Dataset(
        saves=pl.DataFrame({"user_id": ["u", "v"], "item_id": ["g", "f"]}),
        items=pl.DataFrame({"item_id": list("abcdefg"), "timestamp": dates}),
    )
    listed = fw.fit(data, fw.Newest()).recommend("u")
    assert listed["item_id"].to_list() == list("cbeafd")
    assert listed["source"].to_list() == ["walk"] * 4 + ["popular"] * 2


@pytest.mark.parametrize("model", PERSONAL, ids=repr)
def test_scores_are_identical_alone_in_a_batch_and_for_shuffled_rows(site, model):
    fitted = fw.fit(site.data, model, threads=1)
    together = fitted.recommend(fitted.users)
    saves, tags = (
        rows.sample(fraction=1, shuffle=True, seed=1) for rows in (site.saves, site.tags)
    )
    again = fw.fit(fw.Dataset(saves=saves, tags=tags), model, threads=3)
    alone = pl.concat(again.recommend(user) for user in again.users)
    assert_frame_equal(alone, together, check_exact=True)


@pytest.mark.parametrize("model", PERSONAL, ids=repr)
@pytest.mark.parametrize(
    "seeds", [{"items": [3]}, {"tags": ["t1"]}, {"friends": [2]}, {"tags": ["t1"], "user": 4}]
)
def test_every_kind_of_seed_reaches_items(site, model, seeds):
    listed = fw.fit(site.data, model).recommend_for(**seeds, k=2, why=True)
    assert listed["source"].to_list() == ["walk", "walk"]


@pytest.mark.parametrize("model", PERSONAL[1:], ids=repr)
def test_nodes_without_edges_get_no_score(site, model):
    data = fw.Dataset(
        saves=site.saves,
        tags=site.tags,
        friends=pl.DataFrame({"user_id": [USERS], "friend_id": [0]}),
        items=pl.DataFrame({"item_id": [ITEMS]}),
    )
    fitted = fw.fit(data, model)
    lonely = [
        fitted.recommend(1, allow=[ITEMS]),
        fitted.recommend(USERS),
        fitted.similar_items(ITEMS),
    ]
    assert [set(listed["source"]) for listed in lonely] == [{"popular"}] * 3


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_data_without_tags_or_without_users_is_served(site, model):
    untagged = fw.fit(fw.Dataset(saves=site.saves), model)
    assert untagged.recommend(1, k=3)["score"].is_finite().to_list() == [True] * 3
    unpeopled = fw.fit(fw.Dataset(tags=site.tags.drop("user_id")), model)
    assert unpeopled.recommend_for(tags=["t1"], k=3)["score"].is_finite().to_list() == [True] * 3


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_loading_computes_nothing_again(site, model, tmp_path, monkeypatch):
    fitted = fw.fit(site.data, model)
    fitted.save(tmp_path / "model.fwalk")
    monkeypatch.setattr("folkwalk.graph.cache.frozen", lambda _: pytest.fail("an array was remade"))
    loaded = fw.load(tmp_path / "model.fwalk")
    assert_frame_equal(loaded.recommend(1), fitted.recommend(1), check_exact=True)
