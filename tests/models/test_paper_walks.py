"""Every setting of both papers' models against the dense equations, through the public API."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import folkwalk as fw
from folkwalk.models.queries import Queries
from tests.graphs import Tables, random_tables, tables
from tests.models import formulas

TIGHT = 1e-9
SHARES = st.sampled_from([0.3, 0.8, 0.0, 1.0])


@st.composite
def similarity_settings(draw):
    steps = draw(st.sampled_from([2, None, 1, 5, 0]))
    dampings = st.sampled_from([0.5, 0.9, 0.15, 0.0] + ([] if steps is None else [1.0]))
    return {
        "item_tag_weight": draw(SHARES),
        "user_tag_weight": draw(SHARES),
        "user_friend_weight": draw(SHARES),
        "item_walk_weight": draw(SHARES),
        "item_damping": draw(dampings),
        "user_damping": draw(dampings),
        "min_tag_count": draw(st.sampled_from([1, 0, 3, 6, 1000])),
        "steps": steps,
    }


RESTART_SETTINGS = st.fixed_dictionaries(
    {
        "restart": st.sampled_from([0.4, 0.1, 0.9, 1.0]),
        "restart_from": st.sampled_from(["history", "user"]),
    }
)


def score_matrix(fitted, rows, users):
    listed = fitted.recommend(users, k=len(rows.item_ids), include_seen=True)
    queries = Queries.of_users(fitted.graph, fitted.data.user_ids.find(users))
    dismissed = queries.dismissed
    assert listed.height + dismissed.edges == len(users) * len(rows.item_ids)
    assert ((listed["score"] > 0) == (listed["source"] == "walk")).all()
    scores = np.zeros((len(users), len(rows.item_ids)))
    places = (
        np.searchsorted(users, listed["user_id"]),
        np.searchsorted(rows.item_ids, listed["item_id"]),
    )
    scores[places] = listed["score"]
    # No list shows a dismissed item, but the equations score it like any other.
    shares = fitted.scorer.contributions(queries, dismissed).values()
    scores[dismissed.row_of_each_edge(), dismissed.indices] = sum(shares)
    return scores


def assert_scores(rows, model, expected):
    """All users in one call, and then the last two alone, which take the narrow path."""
    fitted = fw.fit(rows.dataset(), model)
    for chosen in (slice(None), slice(-2, None)):
        found, wanted = score_matrix(fitted, rows, rows.user_ids[chosen]), expected[chosen]
        allowance = 1e-4 * wanted.max(axis=1, keepdims=True)
        assert (np.abs(found - wanted) <= allowance).all(), np.abs(found - wanted).max()
        assert not found[wanted == 0].any(), "an item that no walk reaches has a score"


@pytest.mark.parametrize("similarity", ["probability", "cosine"])
@pytest.mark.parametrize("pruned", [False, True])
@settings(max_examples=25)
@given(rows=tables(), chosen=similarity_settings(), neighbors=st.sampled_from([2, 1, 4, 500]))
def test_similarity_walk_matches_its_equations(similarity, pruned, rows, chosen, neighbors):
    model = fw.SimilarityWalk(
        similarity=similarity, neighbors=neighbors if pruned else None, tolerance=TIGHT, **chosen
    )
    assert_scores(rows, model, formulas.similarity_walk(rows, model))


@pytest.mark.parametrize("transitions", ["direct", "bayesian"])
@pytest.mark.parametrize("use_friends", [True, False])
@pytest.mark.parametrize("use_tags", [True, False])
@settings(max_examples=12)
@given(rows=tables(), chosen=RESTART_SETTINGS)
def test_restart_walk_matches_its_equations(transitions, use_friends, use_tags, rows, chosen):
    model = fw.RestartWalk(
        transitions=transitions,
        use_friends=use_friends,
        use_tags=use_tags,
        tolerance=TIGHT,
        **chosen,
    )
    assert_scores(rows, model, formulas.restart_walk(rows, model))


WIDE_BEAM = {"beam": 10_000, "fan_out": 10_000, "tolerance": TIGHT}


@settings(max_examples=25)
@given(
    rows=tables(),
    chosen=similarity_settings(),
    similarity=st.sampled_from(["probability", "cosine"]),
    neighbors=st.sampled_from([None, 3]),
)
def test_similarity_walk_is_exact_in_a_wide_beam(rows, chosen, similarity, neighbors):
    model = fw.SimilarityWalk(similarity=similarity, neighbors=neighbors, **chosen, **WIDE_BEAM)
    assert_scores(rows, model, formulas.similarity_walk(rows, model))


@settings(max_examples=25)
@given(rows=tables(), chosen=RESTART_SETTINGS, transitions=st.sampled_from(["direct", "bayesian"]))
def test_restart_walk_is_exact_in_a_wide_beam(rows, chosen, transitions):
    model = fw.RestartWalk(transitions=transitions, **chosen, **WIDE_BEAM)
    assert_scores(rows, model, formulas.restart_walk(rows, model))


@pytest.mark.parametrize("kind", [fw.RestartWalk, fw.SimilarityWalk])
def test_a_beam_leaves_room_for_unseen_items_beside_a_long_history(kind):
    saves = [(0, item, 1) for item in range(30)] + [(1, item, 1) for item in range(35)]
    listed = fw.fit(Tables(saves).dataset(), kind(beam=32)).recommend(0)
    assert listed["source"].to_list() == ["walk"] * 5


@pytest.mark.parametrize("restart_from", ["user", "history"])
@pytest.mark.parametrize("seed", range(2))
def test_direct_restart_walk_is_personalised_pagerank(seed, restart_from):
    rows = random_tables(seed, users=9, items=12, directed=bool(seed))
    model = fw.RestartWalk(restart=0.3, restart_from=restart_from, tolerance=TIGHT)
    m = formulas.Matrices(rows)
    friends = m.F + np.diag(~m.F.any(axis=0))
    # The blocks go in as they are: networkx does its own dividing by each node's total.
    graph = nx.from_numpy_array(
        np.block(formulas.direct_blocks(m, friends)).T, create_using=nx.DiGraph
    )
    users, items = m.P.shape
    expected = []
    for restarts in formulas.restart_vectors(m, model, len(graph)).T:
        seeds = dict(enumerate(restarts))
        ranks = nx.pagerank(
            graph, 0.7, personalization=seeds, nstart=seeds, tol=1e-13, max_iter=500
        )
        expected.append([ranks[users + item] for item in range(items)])
    assert_scores(rows, model, np.array(expected))


def test_neighbors_that_tie_go_to_the_lower_id():
    rows = Tables(saves=[(0, item, 1) for item in range(4)] + [(1, 3, 1)])
    model = fw.SimilarityWalk(neighbors=2, item_walk_weight=1, steps=1)
    listed = fw.fit(rows.dataset(), model).recommend(1)
    assert listed.select("item_id", "source").rows() == [
        (0, "walk"),
        (1, "popular"),
        (2, "popular"),
    ]


LIMITS = [
    fw.RestartWalk(tolerance=1e-6),
    fw.RestartWalk(tolerance=1e-6, transitions="bayesian"),
    fw.RestartWalk(tolerance=1e-6, beam=50),
    fw.SimilarityWalk(tolerance=1e-6, steps=None),
]


@pytest.mark.parametrize("model", LIMITS, ids=repr)
def test_two_million_isolated_nodes_change_no_score(model, isolated_items):
    chain = Tables(saves=[(0, 0, 1), (1, 0, 1), (1, 1, 1), (2, 1, 1)])
    solve = formulas.restart_walk if isinstance(model, fw.RestartWalk) else formulas.similarity_walk
    alone = fw.fit(chain.dataset(), model).recommend(0, k=2, include_seen=True)
    crowded = fw.fit(isolated_items, model).recommend(0, k=2, include_seen=True)
    np.testing.assert_allclose(alone["score"], solve(chain, model)[0], rtol=1e-4)
    np.testing.assert_allclose(crowded["score"], alone["score"], rtol=1e-6)


@pytest.fixture(scope="module")
def isolated_items():
    chain = {"user_id": [0, 1, 1, 2], "item_id": [0, 0, 1, 1]}
    return fw.Dataset(saves=chain, items=pl.DataFrame({"item_id": np.arange(2_000_002)}))


@pytest.mark.parametrize("model", LIMITS, ids=repr)
def test_a_query_stops_by_its_own_change_whatever_its_batch(model):
    loose = type(model)(**{**model.model_dump(), "tolerance": 0.02})
    rows = random_tables(5, users=40, items=25)
    fitted = fw.fit(rows.dataset(), loose)
    together = score_matrix(fitted, rows, rows.user_ids)
    alone = np.vstack([score_matrix(fitted, rows, [user]) for user in rows.user_ids])
    np.testing.assert_allclose(together, alone, rtol=1e-5)


@pytest.mark.parametrize("model", LIMITS, ids=repr)
def test_a_dead_end_sends_nothing_to_unreachable_items(model):
    # User 0 follows user 1, who has nothing; item 0 has a tag that leads nowhere else.
    rows = Tables([(0, 0, 1), (2, 1, 1), (2, 2, 1)], [(None, 0, "end")], [(0, 1)], directed=True)
    listed = fw.fit(rows.dataset(), model).recommend([0, 1])
    assert listed.height == 5
    assert set(listed.select("source", "score").rows()) == {("popular", 0)}


@pytest.mark.parametrize(
    ("model", "wrong", "named"),
    [
        (fw.SimilarityWalk, {"steps": None, "item_damping": 1}, "item_damping"),
        (fw.SimilarityWalk, {"steps": None, "user_damping": 1}, "user_damping"),
        (fw.SimilarityWalk, {"steps": -1}, "-1"),
        (fw.SimilarityWalk, {"item_tag_weight": 1.5}, "1.5"),
        (fw.SimilarityWalk, {"neighbours": 5}, '"neighbors"'),
        (fw.RestartWalk, {"restart": 0}, "restart"),
        (fw.RestartWalk, {"restart": float("nan")}, "nan"),
        (fw.RestartWalk, {"transitions": "bayes"}, "bayesian"),
        (fw.RestartWalk, {"beam": 0}, "beam"),
    ],
)
def test_a_wrong_setting_is_named(model, wrong, named):
    with pytest.raises(fw.FolkwalkError, match=named):
        model(**wrong)
