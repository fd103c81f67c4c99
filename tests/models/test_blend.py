"""What is particular to Blend. The conformance suite covers the rest."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import folkwalk as fw
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import LATEST, hold_out, without
from folkwalk.kernels.factors import refine_rows
from folkwalk.kernels.jit import frozen
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.models.blend import softmax
from folkwalk.models.blend.follows import Visits
from folkwalk.models.blend.hyperparameters import Hyperparameters
from folkwalk.models.blend.tag_quality import tag_worth
from folkwalk.models.blend.timeline import Timeline
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.blend.weights import Weights
from folkwalk.models.queries import Queries
from folkwalk.walks import beam as beam_executor

PAIR = ["user_id", "item_id"]


def clubs(users=400, items=300, size=12, seed=0):
    """Ten clubs, whose members save mostly their club's items; and each item's club as a tag."""
    random = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), size)
    club = np.where(random.random(len(user)) < 0.85, user % 10, random.integers(10, size=len(user)))
    item = club + 10 * (items // 10 * random.random(len(user)) ** 2).astype(int)
    saves = pl.DataFrame({"user_id": user, "item_id": item}).unique(maintain_order=True)
    tags = pl.DataFrame({"item_id": range(items), "tag": [f"club{i % 10}" for i in range(items)]})
    return saves, tags


def questions(count=400, seed=0):
    """A site where one question comes a day, and answers go to the last few."""
    random = np.random.default_rng(seed)
    day = [datetime(2020, 1, 1) + timedelta(days=n) for n in range(count)]
    answers = [
        (
            int(random.integers(150)),
            max(0, n - int(random.integers(4))),
            day[n] + timedelta(hours=h),
        )
        for n in range(count)
        for h in (1, 2)
    ]
    saves = pl.DataFrame(answers, [*PAIR, "timestamp"], orient="row")
    return fw.Dataset(saves, items={"item_id": range(count), "timestamp": day})


def test_ten_rows_give_sensible_lists():
    held = {"a": "xy", "b": "xyz", "c": "pq", "d": "pqr"}
    saves = [{"user_id": user, "item_id": item} for user in held for item in held[user]]
    best = fw.fit(fw.Dataset(saves)).recommend(["a", "c"], k=1)
    assert best.select("item_id", "source").rows() == [("z", "walk"), ("r", "walk")]


@pytest.mark.parametrize("beam", [3, 200])  # sparse routes, and dense ones
def test_skipping_hopeless_items_changes_no_list(beam):
    model = fw.fit(fw.Dataset(*clubs()), fw.Blend(beam=beam, fan_out=100))
    users, items = np.arange(40), model.graph.items
    queries = Queries.of_users(model.graph, users)
    everything = Sparse.stack([Sparse.one_row(np.arange(items), items)] * len(users))
    scores = sum(model.scorer.contributions(queries, everything).values()).reshape(-1, items)
    scores[(scores == 0) | (queries.seen.to_scipy().toarray() > 0)] = -np.inf
    listed = model.recommend(users, k=5)["score"].to_numpy().reshape(-1, 5)
    np.testing.assert_allclose(listed, -np.sort(-scores)[:, :5], atol=1e-4)


def test_dense_routes_give_the_lists_of_sparse_ones(monkeypatch):
    model = fw.fit(fw.Dataset(*clubs()))
    asked = [{"k": 3}, {"k": 300}, {"include_seen": True}, {"allow": range(0, 300, 7)}]
    lists = []
    for edges, dense in ((1e-9, True), (1e9, False)):
        monkeypatch.setattr(beam_executor, "_EDGES_A_DENSE_NODE", edges)
        built = fw.Recommender(model.data, model.model, model.learned, Graph(model.data.rows))
        lists.append(pl.concat(built.recommend(range(60), **options) for options in asked))
        executors = built.scorer.walker._executors.values()
        assert any(each.code.registers["dense"].any() for each in executors) == dense
    assert lists[0].equals(lists[1])


def test_a_few_random_pairs_do_not_teach_that_walks_lead_astray():
    for seed in range(5):
        random = np.random.default_rng(seed)
        saves = {
            "user_id": random.integers(100, size=250),
            "item_id": random.integers(200, size=250),
        }
        weights = fw.fit(fw.Dataset(saves)).learned["weights"]["values"]
        assert weights["users:root"] + weights["users:linear"] > 0


@pytest.mark.parametrize("smallest", [0.5, 1e-30])
def test_neighbours_are_the_strongest_by_their_formula(smallest):
    random = np.random.default_rng(0)
    held = smallest ** random.random((300, 100)) * (random.random((300, 100)) < 0.2)
    found = Visits.of_users(Sparse.from_scipy(held), threads=1).near([1], [0], 50).to_scipy()
    held *= held.sum(axis=1, keepdims=True) ** -0.3
    together, mass = held.T @ held, held.sum(axis=0)
    np.fill_diagonal(together, 0)
    together /= np.outer(mass**0.5, mass**0.3)
    together[together < np.sort(together)[:, [-50]]] = 0
    np.testing.assert_allclose(found.toarray(), together, rtol=1e-4, atol=1e-30)


def test_weights_that_fade_to_almost_nothing_still_give_lists():
    saves, _ = clubs(300, 100, 8)
    fading = 0.5 ** np.random.default_rng(0).uniform(0, 120, len(saves))
    listed = fw.fit(fw.Dataset(saves.with_columns(weight=fading))).recommend(range(300), k=1)
    assert (listed["item_id"] % 10 == listed["user_id"] % 10).mean() > 0.3  # 0.1 by chance


def test_built_in_weights_follow_the_shape_of_the_data():
    usual = Hyperparameters.of(Graph(fw.Dataset(clubs()[0]).rows), 0)
    shallow = Hyperparameters.of(Graph(fw.Dataset(clubs(size=2)[0]).rows), 0)
    assert Weights.built_in(usual)["factors:root"] > Weights.built_in(shallow)["factors:root"] == 0
    assert Weights.built_in(usual).uses("neighbours")
    assert not Weights.built_in(replace(usual, large=True)).uses("neighbours")


def test_the_route_through_similar_users_follows_its_formula():
    model = fw.fit(fw.Dataset(clubs(users=60, items=50)[0]))
    held = model.graph.user_items.matrix.to_scipy().toarray().astype(float)
    by_item, by_user = held.sum(axis=0), held.sum(axis=1)
    expected = (held[7] / by_item**0.5) @ held.T / by_user**0.5 @ held / by_item**0.3
    seeds = model.scorer.seeds(Queries.of_users(model.graph, np.array([7])))
    wanted = {"users": Sparse.one_row(np.arange(len(by_item)), len(by_item))}
    found = model.scorer.walker.read(seeds, wanted)["users"]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_conjugate_gradients_reach_the_least_squares_solution():
    random = np.random.default_rng(0)
    factors, gram, solutions = aligned_zeros(30, 48), aligned_zeros(48, 48), aligned_zeros(5, 48)
    factors[:] = random.normal(size=factors.shape)
    gram[:] = 0.05 * factors.T @ factors + 3 * np.eye(48)
    confidences = random.random((5, 30)) * (random.random((5, 30)) < 0.3)
    rows = Sparse.from_scipy(confidences)
    blocks = as_block(frozen(factors)), as_block(frozen(gram))
    refine_rows(rows.indptr, rows.indices, rows.values, *blocks, 60, as_block(solutions))
    for found, c in zip(solutions, confidences, strict=True):
        expected = np.linalg.solve(gram + factors.T * c @ factors, c @ factors)
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_newton_agrees_with_a_general_optimiser():
    random = np.random.default_rng(0)
    features = random.normal(size=(3, 200, 20))
    counts = random.integers(0, 4, (200, 20))
    chosen = (features[0] - features[1] + random.gumbel(size=(200, 20))).argmax(axis=1)
    hits = np.arange(20) == chosen[:, None]
    counts[hits] = 1

    def loss(weights):
        scores = np.tensordot(weights, features, 1)
        fit = logsumexp(scores, axis=1, b=counts).sum() - scores[hits].sum()
        return fit + softmax._SHRINKAGE / 2 * weights @ weights

    found = softmax.fit_softmax(dict(zip("abc", features, strict=True)), hits, counts, {})
    np.testing.assert_allclose(list(found.values()), minimize(loss, np.zeros(3)).x, atol=0.01)


def test_a_hidden_pair_takes_its_tags_along_and_nothing_else():
    saves, _ = clubs()
    graph = Graph(fw.Dataset(saves, saves.with_columns(tag=pl.lit("t"))).rows)
    holdout = hold_out(graph.rows, graph.weights.matrix, None, seed=0)
    hidden = set(
        zip(holdout.users[holdout.hidden.row_of_each_edge()], holdout.hidden.indices, strict=True)
    )
    everything = set(zip(*graph.rows.saves[:2], strict=True))
    assert len(hidden) == pytest.approx(len(everything) / 5, rel=0.05)
    rest = without(graph.rows, holdout.pairs)
    for table in (rest.saves, rest.taggings):
        assert set(zip(*table[:2], strict=True)) == everything - hidden


def test_the_timeline_counts_only_what_came_before():
    graph = Graph(questions(60).rows)
    assert graph.users < 100  # so that no account is rationed
    item, time, items = graph.pairs.item, graph.pairs.time, np.arange(60)
    weighted = WeightedGraph(graph, Hyperparameters.of(graph, 0))
    timeline = Timeline(weighted)
    for now in (np.sort(time)[70], LATEST):
        before, moment = np.bincount(item[time < now], minlength=60), np.array([now])
        savers = timeline.savers(items[None], moment)[0]
        np.testing.assert_allclose(savers, before * len(time) / before.sum(), rtol=1e-6)
        born, features = graph.rows.item_time < now, timeline.features(items[None], moment)
        newer = born.sum() - 1 - items[born]
        np.testing.assert_allclose(features["freshness:log"][0, born], -np.log1p(newer) / 2, 1e-6)
        latest = item[np.argsort(time)][: before.sum()][-int(np.ceil(0.15 * len(time))) :]
        trend = np.log1p((np.bincount(latest, minlength=60) / (1 + 4 / 1.3)) ** 2) / 4
        np.testing.assert_allclose(features["trend:lately"][0], trend, rtol=1e-6)


@pytest.mark.parametrize("user", [3, "a stranger"])
def test_fresh_items_lead_where_age_matters(user):
    model = fw.fit(questions())
    asked = fw.Dataset(items={"item_id": [400], "timestamp": [datetime(2021, 2, 4)]})
    listed = model.update(add=asked).recommend(user, k=5, on_unknown="popular")["item_id"]
    assert 400 in listed
    assert listed.min() >= 390


def test_an_update_folds_a_new_item_in_and_forgetting_fits_again():
    model = fw.fit(fw.Dataset(clubs(users=800)[0]))
    takers = list(range(3, 200, 10))
    halves = [fw.Dataset({"user_id": takers[n::2], "item_id": [-1] * 10}) for n in (0, 1)]
    updated = model.update(add=halves[0]).update(add=halves[1])
    before, after = (each.saved.factors["factors"] for each in (model, updated))
    np.testing.assert_array_equal(after[1:], before)
    assert (np.argsort(before @ after[0])[-10:] % 10 == 3).all()
    np.testing.assert_array_equal(after, model.rebuilt(updated.data).saved.factors["factors"])
    undone = updated.update(remove=halves[0]).update(remove=halves[1])
    assert undone.recommend(range(50)).equals(model.recommend(range(50)))

    rest = updated.data.without(users=[3])
    fresh = fw.Recommender(rest, model.model, model.learned, Graph(rest.rows))
    for forgotten in (updated.forget(users=3), updated.rebuilt(rest)):
        assert forgotten.recommend(range(4, 50)).equals(fresh.recommend(range(4, 50)))


def test_an_unheld_item_is_reached_through_a_tag_that_is_wider_than_the_fan_out():
    model = fw.fit(fw.Dataset(*clubs()), fw.Blend(fan_out=10))
    model = model.update(add=fw.Dataset(tags={"item_id": [999], "tag": ["club3"]}))
    assert model.recommend(3, allow=[999])["source"].to_list() == ["walk"]
    assert model.recommend_for(tags="club3", allow=[999])["source"].to_list() == ["walk"]


def test_tags_that_say_nothing_are_not_trusted():
    saves, tags = clubs()
    shuffled = tags.with_columns(pl.col("tag").shuffle(seed=0))
    trust = [
        Hyperparameters.of(Graph(fw.Dataset(saves, t).rows), 0).tag_trust for t in (tags, shuffled)
    ]
    assert trust == [1, 0]


def test_noise_among_real_tags_is_told_from_them():
    saves, tags = clubs()
    synonyms = tags.with_columns(pl.col("tag") + "ish")
    noise = tags.with_columns(pl.col("tag").shuffle(seed=0).str.replace("club", "noise"))
    data = fw.Dataset(saves, pl.concat([tags, synonyms, noise]))
    is_noise = data.tag_names.series.str.starts_with("noise").to_numpy()
    graph = Graph(data.rows)
    worth = tag_worth(graph, graph.item_tags.matrix)
    assert (worth[~is_noise] == 1).all()
    assert np.mean(worth[is_noise] < 0.5) > 0.6


def test_steering_changes_the_head_of_the_list():
    model = fw.fit(fw.Dataset(*clubs()))
    assert (model.recommend(0, k=5)["item_id"] % 10 == 0).all()
    for wish in ({"tags": "club3"}, {"items": [3, 13]}, {"friends": [3, 13, 23]}):
        assert (model.recommend_for(user=0, k=5, **wish)["item_id"] % 10 == 3).any(), wish


def test_the_summary_credits_only_the_sources_that_the_data_has():
    shares = dict(fw.fit(fw.Dataset(*clubs())).summary().select("source", "share").rows())
    assert shares["saves"] + shares["tags"] == pytest.approx(1)
    assert min(shares["saves"], shares["tags"]) > 0
    assert shares["friends"] is shares["dates"] is shares["weights"] is None


def test_noise_tags_cost_at_most_two_percent(shared):
    from benchmarks.common import accuracy, read_case

    tables, test = read_case("lastfm-sociallgn")
    noise = np.random.default_rng(0).integers(500, size=len(tables["saves"])).astype(str)
    noisy = tables | {"tags": tables["saves"].with_columns(tag=pl.Series(noise))}
    clean, dirty = (accuracy(fw.fit(fw.Dataset(**t)), test)["ndcg@10"] for t in (tables, noisy))
    assert dirty > 0.98 * clean
    assert clean > 0.2592  # implicit's ALS, tuned on this test split


def test_suggested_tags_prefer_the_users_own_word_for_such_items():
    posts = [("ada", film, tag) for film in ("alien", "moon") for tag in ("scifi", "space")]
    posts += [("ada", film, "love") for film in ("amelie", "once", "carol")]
    posts += [(u, film, "space") for u in ("bo", "cy") for film in ("alien", "moon", "solaris")]
    tags = pl.DataFrame(posts, [*PAIR, "tag"], orient="row")
    suggested = fw.fit(fw.Dataset(tags=tags)).suggest_tags("ada", "solaris")["tag"]
    assert suggested.to_list() == ["space", "scifi", "love"]
