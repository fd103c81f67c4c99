from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import folkwalk as fw
from folkwalk.evaluation.lists import Listed
from folkwalk.evaluation.metrics import accuracy
from folkwalk.graph.sparse import Sparse
from tests.conftest import skip_unless
from tests.evaluation.sites import Silent, day

try:
    import pytrec_eval
except ImportError:
    pytrec_eval = None

ITEMS = 30


def scored(lists, wanted, k):
    rows = [(u, item, r) for u, items in enumerate(lists) for r, item in enumerate(items, 1)]
    owner, item, rank = np.array(rows, np.int64).reshape(-1, 3).T
    truth = np.array([(u, item) for u, items in enumerate(wanted) for item in items]).T
    listed = Listed(owner, item, rank, np.zeros(len(rank), bool))
    return accuracy(listed, Sparse.from_pairs(*truth, 1, (len(wanted), ITEMS)), k)


def by_trec(lists, wanted, k):
    """Each user's scores by trec_eval, under our names. Both arguments map users to items."""
    skip_unless(pytrec_eval, "pytrec-eval-terrier is not installed")
    cut = {
        "precision": "P",
        "recall": "recall",
        "map": "map_cut",
        "ndcg": "ndcg_cut",
        "hit_rate": "success",
    }
    names = {ours: f"{theirs}_{k}" for ours, theirs in cut.items()} | {"mrr": "recip_rank"}
    truth = {str(user): dict.fromkeys(map(str, items), 1) for user, items in wanted.items()}
    run = {
        str(u): {str(i): -float(r) for r, i in enumerate(items)}
        for u, items in lists.items()
        if items
    }
    found = pytrec_eval.RelevanceEvaluator(truth, set(names.values())).evaluate(run)
    return {
        ours: [found[str(user)][theirs] if str(user) in run else 0 for user in wanted]
        for ours, theirs in names.items()
    }


def grouped(frame):
    return dict(frame.group_by("user_id", maintain_order=True).agg("item_id").iter_rows())


some_items = st.lists(st.integers(0, ITEMS - 1), unique=True, min_size=1)


@given(st.lists(st.tuples(st.just([]) | some_items, some_items), min_size=1), st.integers(1, 40))
def test_metrics_equal_those_of_trec_eval(users, k):
    lists, wanted = [listed[:k] for listed, _ in users], [items for _, items in users]
    ours = scored(lists, wanted, k)
    for name, theirs in by_trec(dict(enumerate(lists)), dict(enumerate(wanted)), k).items():
        assert ours[name] == pytest.approx(theirs), name


@pytest.mark.parametrize("by", [0.3, "2024-01-12"])
def test_evaluate_equals_trec_eval_on_what_recommend_lists(site, by):
    split = fw.split(site, by, seed=2)
    wanted = grouped(split.test)
    lists = fw.fit(split.train, fw.SimilarityWalk()).recommend(
        list(wanted), 7, on_unknown="popular"
    )
    result = fw.evaluate(site, fw.SimilarityWalk(), k=7, split=by, seed=2, ablate=False)
    assert result.per_user["user_id"].to_list() == list(wanted)
    assert result.summary["fill"].item() == (lists["source"] == "popular").mean()
    for name, theirs in by_trec(grouped(lists), wanted, 7).items():
        assert result.per_user[name].to_list() == pytest.approx(theirs), name
        assert 0 < result.summary[name].item() == pytest.approx(np.mean(theirs))


def test_one_test_item_found_among_ten_has_precision_a_tenth():
    scores = scored([[4]], [[4]], k=10)
    assert (scores["precision"][0], scores["recall"][0], scores["ndcg"][0]) == (0.1, 1, 1)
    assert scores["f1"][0] == pytest.approx(2 * 0.1 * 1 / 1.1)


def test_rankscore_halves_by_the_tenth_place_and_counts_every_place():
    scores = scored([list(range(10))] * 3, [[0], [9], range(10)], k=10)["rankscore"]
    assert scores[0] == pytest.approx(100 / sum(2 ** (-j / 9) for j in range(10)))
    assert scores[1:] == pytest.approx([scores[0] / 2, 100])


def test_a_user_with_no_list_counts_and_one_with_no_test_items_is_skipped():
    rows = [
        ("u1", "a", 0),
        ("u1", "b", 9),
        ("u3", "a", 0),
        ("u3", "b", 0),
        ("u2", "x", 0),
        ("u2", "a", 9),
    ]
    saves = [{"user_id": user, "item_id": item, "timestamp": day(n)} for user, item, n in rows]
    result = fw.evaluate(fw.Dataset(saves=saves), fw.ItemKnn(), split=day(5), keep_fill=False)
    assert result.per_user.select("user_id", "hit_rate").rows() == [("u1", 1), ("u2", 0)]
    assert result.summary["hit_rate"].item() == 0.5
    assert (result.about["users"], result.about["skipped_users"]) == (2, 1)


def test_a_model_that_scores_everything_zero_gains_nothing_from_ties(site):
    dropped = fw.evaluate(site, Silent(), keep_fill=False, ablate=False).summary
    assert dropped.select("ndcg", "hit_rate", "coverage", "fill", "novelty").row(0) == (
        0,
        0,
        0,
        1,
        None,
    )
    filled = fw.evaluate(site, [Silent(), fw.Popular()], ablate=False).summary
    assert filled["ndcg"][0] == filled["ndcg"][1] > 0


def test_coverage_novelty_diversity_and_serendipity_follow_their_definitions(site):
    split = fw.split(site)
    wanted, held = grouped(split.test), grouped(split.train.saves)
    holders = {i: {u for u in held if i in held[u]} for i in split.train.item_ids.series}
    ours, obvious = (
        grouped(fw.fit(split.train, model).recommend(list(wanted), 6))
        for model in (fw.ItemKnn(), fw.Popular())
    )

    def cosine(a, b):
        return len(holders[a] & holders[b]) / np.sqrt(len(holders[a]) * len(holders[b]))

    expected = pl.DataFrame(
        {
            "novelty": np.mean([np.log2(len(held) / len(holders[item])) for item in items]),
            "diversity": 1 - np.mean([cosine(*pair) for pair in combinations(items, 2)]),
            "serendipity": len({*items} & {*wanted[user]} - {*obvious[user]}) / 6,
        }
        for user, items in ours.items()
    )
    result = fw.evaluate(site, fw.ItemKnn(), k=6, split=0.2, ablate=False)
    for column in expected:
        assert result.per_user[column.name].to_list() == pytest.approx(column.to_list(), rel=1e-5)
    listed = {item for items in ours.values() for item in items}
    assert result.summary["coverage"].item() == len(listed) / len(holders)
