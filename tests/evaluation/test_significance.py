import numpy as np
import polars as pl
import pytest
from scipy import stats

from folkwalk.evaluation.significance import against_best, anova, estimates, holm


def frame(**models):
    return pl.concat(
        pl.DataFrame({"model": name, "user": range(len(scores)), "ndcg": np.array(scores, float)})
        for name, scores in models.items()
    )


def test_intervals_and_paired_tests_equal_scipys():
    random = np.random.default_rng(0)
    a = random.uniform(0.3, 0.7, 40)
    b = a + random.normal(-0.02, 0.05, 40)
    scores = frame(a=a, b=b)
    interval = estimates(scores, ["model"], ["ndcg"]).select("low", "high").row(0)
    assert interval == pytest.approx(tuple(stats.ttest_1samp(a, 0).confidence_interval()))
    ours = against_best(scores.sample(fraction=1, shuffle=True, seed=0), ["a", "b"], ["ndcg"])
    theirs = stats.ttest_rel(b, a)
    assert ours.select("difference", "low", "high", "p_value").row(0) == pytest.approx(
        (np.mean(b - a), *theirs.confidence_interval(), theirs.pvalue)
    )


def test_repeating_a_run_does_not_narrow_an_interval():
    once = frame(a=[0.1, 0.5, 0.4, 0.9])
    twice = pl.concat([once, once])
    assert estimates(twice, ["model"], ["ndcg"]).equals(estimates(once, ["model"], ["ndcg"]))


def test_holm_on_a_worked_example():
    p = pl.DataFrame({"p": [0.01, 0.04, 0.03, 0.005, 0.6]}).select(holm(pl.col("p")))["p"]
    assert p.to_list() == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


def test_the_luckiest_of_equal_models_is_seldom_called_better():
    random = np.random.default_rng(1)
    trials = [f"trial {number}" for number in range(400)]
    scores = random.random((6, 50, len(trials)))
    best_first = np.argsort(-scores.mean(axis=1), axis=0)
    scores = np.take_along_axis(scores, best_first[:, None, :], axis=0)
    table = pl.DataFrame(scores.reshape(-1, len(trials)), trials).with_columns(
        model=np.repeat(list("abcdef"), 50), user=np.tile(np.arange(50), 6)
    )
    least = against_best(table, list("abcdef"), trials).group_by("metric").min()
    assert (least["p_adjusted"] < 0.05).mean() <= 0.06 < (least["p_value"] < 0.05).mean()


@pytest.mark.parametrize(
    ("a", "b", "p"), [([1, 1], [0, 0], 0.5), ([1], [0], 1), ([1, 0], [1, 0], 1)]
)
def test_a_few_users_prove_nothing(a, b, p):
    assert against_best(frame(a=a, b=b), ["a", "b"], ["ndcg"])["p_adjusted"].item() == p


def test_anova_on_a_worked_example():
    # Mean squares of 13.5 between the groups and 1 within them.
    f, p = anova([np.array([1.0, 2, 3]), np.array([4.0, 5, 6])])
    assert (f, p) == pytest.approx((13.5, stats.f.sf(13.5, 1, 4)))
    assert anova([np.zeros(3), np.ones(3)]) == anova([np.arange(3.0)]) == (None, None)
