from collections import Counter

import networkx as nx
import numpy as np
import polars as pl
import pytest

import folkwalk as fw
from folkwalk.evaluation.metrics import Objective
from folkwalk.evaluation.papers import pongnumkul, pongnumkul_claims, zhang, zhang_claims
from tests.evaluation.sites import pairs

TABLE_VI = {
    **{"UB": 11.01, "IB": 7.67, "FUS": 12.67, "PLSA": 12.97, "TagiCoFi": 8.05},
    **{"RW-IT": 14.61, "RW-UT": 10.71, "RW-UI": 10.70, "RW": 15.18},
    **{"cRW-IT": 13.99, "cRW-UT": 9.06, "cRW-UI": 8.20, "cRW": 14.55},
}


def zhang_scores(table, at_80, curves):
    rows = [("comparison", name, None, None, precision) for name, precision in table.items()]
    for kept, precisions in ((0.2, table), (0.8, at_80)):
        rows += [("density", name, "kept", kept, each) for name, each in precisions.items()]
    for setting, curve in curves.items():
        rows += [("sensitivity", "RW", setting, value, each) for value, each in curve.items()]
    columns = ["experiment", "method", "setting", "value", "precision"]
    means = pl.DataFrame(rows, columns, orient="row").with_columns(tags=100 / pl.col("value"))
    noises = np.linspace(-0.5, 0.5, 10)
    return pl.concat(means.with_columns((pl.col("precision") + n) / 100) for n in noises)


def test_zhangs_claims_hold_on_their_own_figures_and_fail_on_the_reverse():
    curves = {
        "item_tag_weight": {0: 10, 1: 15},
        "item_walk_weight": {0: 10, 1: 15},
        "user_tag_weight": {0: 15, 1: 15.1},
        "user_damping": {0: 15, 1: 15.1},
        "item_damping": {0: 10, 0.3: 15, 0.9: 13},
        "steps": {1: 14, 5: 15, 10: 14.5},
        "min_tag_count": {1: 15, 10: 14.9},
    }
    own = zhang_claims.claims(zhang_scores(TABLE_VI, TABLE_VI | {"FUS": 17}, curves))
    assert [claim.statement for claim in own if not claim.held] == []

    table = {name: 25 - each for name, each in TABLE_VI.items()} | {"RW-IT": 5, "RW-UT": 20}
    curves = {name: {value: 25 - each for value, each in c.items()} for name, c in curves.items()}
    curves |= {"user_damping": {0: 10, 1: 15}, "min_tag_count": {1: 15, 10: 9}}
    reverse = zhang_claims.claims(zhang_scores(table, table | {"FUS": 1}, curves))
    assert [claim.statement for claim in reverse if claim.held] == []


@pytest.mark.parametrize(
    ("best_restart", "slope", "lead", "verdicts"),
    [
        (0.4, 0.01, 0.05, [True, True, True, True, True, True, False]),
        (0.8, 0.5, -0.05, [False, False, False, False, False, False, False]),
        (0.4, 0.01, 0, [True, True, True, False, False, False, True]),
    ],
)
def test_pongnumkuls_claims_follow_the_scores(best_restart, slope, lead, verdicts):
    walks = [(kind, "friends and tags", r) for kind in ("direct", "bayesian") for r in (0.4, 0.8)]
    rows = []
    for method, graph, restart in [*walks, ("Popular", None, None)]:
        penalty = abs((restart or 0.4) - best_restart)
        for deleted in (0.2, 0.8):
            score = 0.4 + slope * (deleted - penalty) + lead * (method == "bayesian")
            rows += [("small", deleted, method, graph, restart, u, score, 0.0) for u in range(20)]
    columns = ["sample", "deleted", "method", "graph", "restart", "user", "map", "fill"]
    found = pongnumkul_claims.judged(pl.DataFrame(rows, columns, orient="row"), {"samples": {}})
    assert [claim.held for claim in found.claims] == verdicts


def test_every_method_is_tuned_alike_on_users_who_are_never_tested(site, monkeypatch):
    calls, stages = [], []

    def watched(objective, model, split):
        calls.append((stages[-1], objective, split))
        some = np.arange(len(split.users)) % 2 / 5
        return dict.fromkeys(["precision", "recall", "rankscore", "fill"], some)

    monkeypatch.setattr(Objective, "scores", watched)
    zhang.reproduce(site, quick=True, on_stage=stages.append)
    tuning = [call for call in calls if call[0].startswith("Tuning")]
    budgets = Counter(stage for stage, _, _ in tuning)
    assert len(budgets) == 13
    assert set(budgets.values()) == {zhang.QUICK.trials}
    tuned_on = {user for _, _, split in tuning for user in split.users}
    tested = {user for _, _, split in calls[len(tuning) :] for user in split.users}
    assert (len(tuned_on), len(tested), tuned_on & tested) == (30, 90, set())
    assert not any(objective.keep_fill for _, objective, _ in calls)
    assert all(split.train.tags["tag"].value_counts()["count"].min() >= 10 for *_, split in tuning)


def test_a_sample_grows_through_friends_to_its_size(site):
    sample = pongnumkul.grown(site, pongnumkul.Size(30, 40, 3), np.random.default_rng(0))
    assert (len(sample.user_ids), len(sample.item_ids), len(sample.tag_names)) == (30, 40, 3)
    assert nx.is_connected(nx.Graph(sample.friends.rows()))
    assert pairs(sample.saves) < set(zip(*site.rows.saves[:2], strict=True))


def test_lastfm_tagging_is_pruned_as_the_small_delicious_set_was(shared):
    data = fw.read(shared / "data/hetrec2011-lastfm-2k/hetrec2011-lastfm-2k.zip")
    corpus, pruning = zhang.prepared(data)
    held = corpus.tags.unique(["user_id", "item_id"])
    assert pruning == (15, 15)
    assert [held[ids].value_counts()["count"].min() for ids in ("user_id", "item_id")] == [15, 15]
