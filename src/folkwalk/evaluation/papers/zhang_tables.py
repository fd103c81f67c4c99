"""Our counterparts of the tables and figures of Zhang et al. (2013)."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from folkwalk.evaluation.papers.zhang_claims import VARIANTS, WEIGHTS
from folkwalk.evaluation.sections import Chart, Section, settings_section, tabulated
from folkwalk.evaluation.significance import estimates
from folkwalk.models.base import Model
from folkwalk.tables import TextTable


def notes(about: Mapping[str, Any]) -> list[str]:
    users, items, pairs = about["users"], about["items"], about["pairs"]
    return [
        f"Pruned to {about['min_items']} items a user and {about['min_users']} users an item: "
        f"{users:,} users, {items:,} items and {pairs:,} pairs "
        f"({pairs / users / items:.2%} dense).",
        f"Each of the paper's methods had {about['trials']} tuning trials, scored on "
        f"{about['tuning_users']:,} users who are never tested. The others are not tuned.",
        f"Tables are means of {about['splits']} splits, and curves of {about['curve_splits']}. "
        "Popular fill counts as a miss. Precision, recall and F1 are in percent.",
    ]


def sections(scores: pl.DataFrame, methods: Mapping[str, Model]) -> list[Section]:
    compared = scores.filter(experiment="comparison")
    return [
        _comparison(compared.filter(~pl.col("method").str.starts_with("cRW"))),
        _similarities(compared),
        _density(scores.filter(experiment="density")),
        _sensitivity(scores.filter(experiment="sensitivity")),
        settings_section(methods, "As tuned with 20% kept, and used in every experiment."),
    ]


def _comparison(scores: pl.DataFrame) -> Section:
    precision, recall = pl.col("precision").mean() * 100, pl.col("recall").mean() * 100
    means = scores.group_by("method", maintain_order=True).agg(
        precision,
        recall,
        (2 * precision * recall / (precision + recall)).fill_nan(0).alias("F1"),
        pl.col("rankscore", "fill").mean(),
    )
    chart = Chart("bars", "Precision@5, 20% kept", _points(scores, "method"), "percent")
    note = (
        "Tables V to VIII: the top 5, with 20% kept. F1 is that of the mean precision and recall."
    )
    return Section("The methods", note, tabulated(means, 1, ".2f", fill=".0%"), [chart])


def _similarities(scores: pl.DataFrame) -> Section:
    mean = dict(_points(scores, "method").select("series", "mean").iter_rows())
    rows = [{"variant": v, "probability": mean[v], "cosine": mean[f"c{v}"]} for v in VARIANTS]
    note = "Table IX: precision@5, with each kind of similarity tuned on its own."
    return Section("Probability and cosine", note, tabulated(pl.DataFrame(rows), 1, ".2f"))


def _density(scores: pl.DataFrame) -> Section:
    points = _points(scores, "value")
    wide = points.pivot("x", index="series", values="mean")
    wide = wide.rename(lambda kept: "method" if kept == "series" else f"{float(kept):.0%}")
    chart = Chart("lines", "Precision@10 by density", points, "share kept for training")
    note = "Figure 5: precision@10 by the share of each user's items that is kept for training."
    return Section("Density", note, tabulated(wide, 1, ".2f"), [chart])


def _sensitivity(scores: pl.DataFrame) -> Section:
    charts, rows = [], []
    for setting, symbol in {**WEIGHTS, "steps": "q", "min_tag_count": "s"}.items():
        points = _points(scores.filter(setting=setting), "value")
        charts.append(Chart("lines", f"Precision@5 by {symbol}", points, setting))
        curve = points.filter(series="RW").select("x", "mean")
        rows.append([symbol, ", ".join(f"{mean:.2f} at {x:g}" for x, mean in curve.iter_rows())])
    thresholds = scores.filter(setting="min_tag_count")
    left = thresholds.group_by(series="method", x="value", maintain_order=True).agg(
        mean=pl.col("tags").mean()
    )
    charts.append(Chart("lines", "Tags left by s", left, "min_tag_count"))
    rows.append(["tags by s", ", ".join(f"{n:,.0f} at {s:g}" for _, s, n in left.iter_rows())])
    note = "Figures 6 and 7: RW's precision@5 as one setting moves and the others stay as tuned."
    return Section("Sensitivity", note, TextTable(["setting", "measured"], rows, range(2)), charts)


def _points(scores: pl.DataFrame, x: str) -> pl.DataFrame:
    """Precision in percent, with its interval over splits."""
    named = scores.with_columns(series="method", x=x)
    points = estimates(named, ["series", "x"], ["precision"], unit="split")
    return points.with_columns(pl.col("mean", "low", "high") * 100)
