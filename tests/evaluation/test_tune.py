import polars as pl
import pytest

import folkwalk as fw
from folkwalk.evaluation import tuning
from folkwalk.models.base import Between
from folkwalk.models.registry import MODELS
from tests.evaluation.sites import Silent, day, pairs, tables


@pytest.fixture
def shown(monkeypatch):
    """The splits on which trials are fitted and scored."""
    splits, scores = [], tuning.Objective.scores

    def watched(goal, model, split):
        splits.append(split)
        return scores(goal, model, split)

    monkeypatch.setattr(tuning.Objective, "scores", watched)
    return splits


@pytest.mark.parametrize("by", [0.2, 0.7, "last", "2024-03-20"])
def test_tuning_never_sees_the_pairs_that_evaluate_tests_on(site, shown, by):
    fw.evaluate(site, fw.Popular(), split=by, seed=9)
    tested = pairs(shown[0].test)
    shown.clear()
    fw.tune(site, fw.ItemKnn, trials=3, split=by, seed=9)
    assert len(tested) > 100
    assert len(shown) == 3
    for split in shown:
        assert pairs(split.whole.saves, split.whole.tags) == pairs(site.saves) - tested
        assert pairs(split.test).isdisjoint(pairs(split.train.saves) | tested)


def test_other_test_pairs_change_no_trial():
    def trials(future_item):
        saves = tables()["saves"]
        item = pl.when(pl.col("timestamp") < day(80)).then("item_id").otherwise(future_item)
        data, tried = fw.Dataset(saves=saves.with_columns(item_id=item)), []
        fw.tune(data, fw.SimilarityWalk, trials=6, split=day(80), on_trial=tried.append)
        return tried

    assert trials(pl.col("item_id")) == trials(pl.col("item_id") + "?")


def test_evaluate_tunes_within_each_runs_own_training_data(site, shown):
    fw.evaluate(site, Silent(), split=0.2, trials=2, runs=2, ablate=False)
    for run, split in zip([0, 0, 1, 1], shown, strict=True):
        assert pairs(split.whole.saves) == pairs(fw.split(site, seed=run).train.saves)


def test_the_best_trial_is_returned_and_goes_straight_to_fit(site):
    tried = []
    model = fw.tune(site, fw.SimilarityWalk(steps=3), trials=12, on_trial=tried.append)
    assert tried[0].model == fw.SimilarityWalk(steps=3)
    assert {trial.model.steps for trial in tried} == {3}
    assert len({trial.model for trial in tried}) == 12
    assert dict(tried)[model] == max(trial.score for trial in tried) > tried[0].score
    assert len(fw.fit(site, model).recommend("u0")) == 10
    assert fw.tune(site, fw.SimilarityWalk(steps=3), trials=12) == model


def test_a_tie_keeps_the_settings_as_they_were(site):
    assert fw.tune(site, Silent, trials=4) == Silent()


@pytest.mark.parametrize("kind", [k for k in MODELS.values() if tuning.free_ranges(k())])
def test_every_model_can_be_tuned_within_its_declared_ranges(site, kind):
    tried = []
    fw.tune(site, kind, trials=3, on_trial=tried.append)
    assert tried[1].model != tried[0].model
    for name, span in tuning.free_ranges(kind()).items():
        value = getattr(tried[-1].model, name)
        assert (
            span.low <= value <= span.high if isinstance(span, Between) else value in span.choices
        )


def test_data_too_small_for_two_splits_is_refused():
    with pytest.raises(fw.FolkwalkError, match="too little is left to tune on"):
        fw.tune(fw.Dataset(saves={"user_id": [1, 1], "item_id": [1, 2]}), fw.ItemKnn)
