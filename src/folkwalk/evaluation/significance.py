"""Confidence intervals and tests, over frames with a row for each user and run.

The user is the unit: their runs are averaged first, since splits of one dataset share its users and
more of them must not make a chance difference look certain.
"""

import warnings
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import polars as pl
from scipy import stats

from folkwalk.kernels.jit import Array

LEVEL = 0.05


def estimates(
    scores: pl.DataFrame, keys: Sequence[str], metrics: Iterable[str], unit: str = "user"
) -> pl.DataFrame:
    """For each group and metric: the `mean` over units, and its interval from `low` to `high`."""
    each = _by_unit(scores, keys, metrics, unit)
    means = _summed_up(each, [*keys, "metric"], pl.col("value"))
    ceiling = pl.col("metric").replace_strict({"rankscore": 100.0, "novelty": np.inf}, default=1.0)
    return means.select(
        *keys, "metric", "mean", pl.col("low").clip(0), pl.col("high").clip(None, ceiling)
    )


def paired_tests(
    scores: pl.DataFrame, key: str, pairs: Sequence[tuple[str, str]], metrics: Iterable[str]
) -> pl.DataFrame:
    """Paired t-tests of each pair's first against its second, with Holm's correction a metric."""
    each = _by_unit(scores, [key], metrics, "user")
    rivals = each.rename({key: "against", "value": "theirs"})
    gaps = (
        pl.DataFrame(pairs, {key: pl.String, "against": pl.String}, orient="row")
        .join(each, on=key, maintain_order="left_right")
        .join(rivals, on=["against", "user", "metric"], maintain_order="left")
    )
    # Equal scores that were added up in different orders must not pass for a difference.
    gap = (pl.col("value") - pl.col("theirs")).round(12)
    tests = _summed_up(gaps, [key, "against", "metric"], gap)
    mean, error, count, differing = (tests[c].to_numpy() for c in ("mean", "error", "n", "nonzero"))
    with np.errstate(divide="ignore", invalid="ignore"):
        p = np.nan_to_num(2 * stats.t.sf(np.abs(mean / error), count - 1), nan=1)
    # A few users who agree exactly have no variance, but are no surer than that many coin tosses.
    p = np.minimum(np.maximum(p, 2.0 ** (1 - differing.astype(np.float64))), 1)
    return tests.with_columns(p_value=p).select(
        key,
        "against",
        "metric",
        pl.col("mean").alias("difference"),
        "low",
        "high",
        "p_value",
        p_adjusted=holm(pl.col("p_value")).over("metric"),
    )


def against_best(
    scores: pl.DataFrame, ranking: Sequence[str], metrics: Iterable[str]
) -> pl.DataFrame:
    """Each model against the first. Any of them might have won, so all pairs are corrected for."""
    pairs = [(worse, better) for better, worse in combinations(ranking, 2)]
    return paired_tests(scores, "model", pairs, metrics).filter(against=ranking[0])


def holm(p: pl.Expr) -> pl.Expr:
    """Holm's step-down adjustment of a family of p-values."""
    raised = (p.sort() * pl.int_range(pl.len(), 0, -1)).cum_max().clip(None, 1)
    return raised.gather(p.rank("ordinal") - 1)


def anova(groups: Sequence[Array]) -> tuple[float | None, float | None]:
    """F and p of a one-way analysis of variance, or None where it says nothing."""
    if len(groups) < 2 or not any(np.ptp(group) for group in groups):
        return None, None
    with warnings.catch_warnings(action="ignore"):  # SciPy warns of any one constant group
        result = stats.f_oneway(*groups)
    return float(result.statistic), float(result.pvalue)


def _by_unit(
    scores: pl.DataFrame, keys: Sequence[str], metrics: Iterable[str], unit: str
) -> pl.DataFrame:
    means = scores.group_by(*keys, unit, maintain_order=True).agg(pl.col(list(metrics)).mean())
    return means.unpivot(index=[*keys, unit], variable_name="metric")


def _summed_up(values: pl.DataFrame, keys: Sequence[str], value: pl.Expr) -> pl.DataFrame:
    groups = values.group_by(keys, maintain_order=True).agg(
        mean=value.mean(),
        error=value.std() / value.count().sqrt(),
        n=value.count().cast(pl.Int64),
        nonzero=(value != 0).sum(),
    )
    errors = pl.Series(stats.t.ppf(1 - LEVEL / 2, groups["n"].to_numpy() - 1))
    margin = errors * pl.col("error")
    return groups.with_columns(low=pl.col("mean") - margin, high=pl.col("mean") + margin)
