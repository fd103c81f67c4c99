"""An evaluation's frames as sentences, tables and charts."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from folkwalk.evaluation.beyond_accuracy import BEYOND_ACCURACY
from folkwalk.evaluation.metrics import ACCURACY
from folkwalk.evaluation.sections import (
    Chart,
    Section,
    figure,
    p_clause,
    p_value,
    settings_section,
    tabulated,
)
from folkwalk.evaluation.significance import LEVEL
from folkwalk.models.base import Model
from folkwalk.tables import TextTable

About = Mapping[str, Any]

# The mean of fewer users is mostly noise, which a line would pass off as a trend.
_FEWEST_TO_CHART = 20
_GROUP_NAMES = {"history": "users with {} items", "users": "{} users", "items": "{} items"}


def headline(about: About, summary: pl.DataFrame) -> str:
    name, score = summary["model"][0], _score(summary[about["metric"]][0], about["metric"])
    if len(summary) == 1:
        return f"{name} scores {_label(about)} {score}."
    if summary[about["metric"]].n_unique() == 1:
        return f"All models score alike: {_label(about)} {score}."
    return f"{name} has the highest {_label(about)}: {score}."


def findings(
    about: About, summary: pl.DataFrame, tests: pl.DataFrame, ablated: pl.DataFrame
) -> list[str]:
    metric, best = about["metric"], summary["model"][0]
    sentences = []
    if close := tests.filter(pl.col("p_adjusted") >= LEVEL, metric=metric)["model"].to_list():
        sentences.append(f"This data cannot tell it apart from {', '.join(close)}.")
    elif len(summary) > 1:
        sentences.append("Its lead over every other model is more than chance.")
    for row in ablated.filter(model=best, metric=metric).iter_rows(named=True):
        verdict = "make no clear difference to"
        if row["p_adjusted"] < LEVEL:
            verdict = "help" if row["difference"] < 0 else "hurt"
        sentences.append(
            f"{row['without'].capitalize()} {verdict} it: {_score(row['mean'], metric)} "
            f"without them ({p_clause(row['p_adjusted'])})."
        )
    sampled = about["users"] < about["eligible_users"]
    of_whom = f" drawn from {about['eligible_users']:,}" if sampled else ""
    days = ", ".join(cutoff[:16].replace("T", " ") for cutoff in about["cutoffs"])
    return [
        *sentences,
        f"Data: {about['data']}.",
        *([f"Fitted up to {days} (UTC), and told each user's own events since."] if days else []),
        f"Held out: {about['held_out']}. Runs: {about['runs']}. Seed: {about['seed']}.",
        f"Users scored: {about['users']:,}{of_whom}. "
        f"Skipped, with nothing to hold out: {about['skipped_users']:,}.",
    ]


def accuracy(
    about: About, scores: pl.DataFrame, tests: pl.DataFrame, anova: pl.DataFrame
) -> Section:
    metric = about["metric"]
    others = [name for name in ACCURACY if name != metric]
    main = scores.filter(metric=metric)
    means = {(row[0], row[1]): row[2] for row in scores.iter_rows()}
    p = dict(tests.filter(metric=metric).select("model", "p_adjusted").iter_rows())
    rows = [
        [
            model,
            _score(mean, metric),
            f"{_score(low, metric)} to {_score(high, metric)}" if low is not None else "-",
            p_value(p.get(model)),
            *(_score(means[model, name], name) for name in others),
        ]
        for model, _, mean, low, high in main.iter_rows()
    ]
    _, unit, f, anova_p = anova.filter(metric=metric).row(0)
    note = (
        f"The top {about['k']} for each user"
        f"{'' if about['keep_fill'] else ', without popular fill'}. "
        "p is for a paired test against the best, corrected for all pairs of models."
        f"{'' if f is None else f' ANOVA over {unit}s: F = {f:.1f}, {p_clause(anova_p)}.'}"
    )
    header = ["model", ACCURACY[metric], "95% interval", "p", *map(ACCURACY.__getitem__, others)]
    chart = Chart("bars", f"{_label(about)}, with 95% intervals", _by_model(main))
    return Section("Accuracy", note, TextTable(header, rows), [chart])


def beyond_accuracy(summary: pl.DataFrame) -> Section:
    times = {"fit (s)": "fit_seconds", "lists (s)": "list_seconds"}
    means = summary.select("model", "coverage", *BEYOND_ACCURACY, "fill", **times)
    table = tabulated(
        means, 1, ".2f", coverage=".1%", fill=".1%", diversity=".3f", serendipity=".3f"
    )
    note = (
        "Coverage is the share of items that anyone is shown, novelty their rarity in bits, "
        "diversity how unlike a list's items are, and serendipity the precision of hits that the "
        "popular list lacks. Fill is the share of rows that a model left to popular items."
    )
    charts = [
        Chart("bars", name.capitalize(), _by_model(summary.select("model", mean=name)))
        for name in ("coverage", *BEYOND_ACCURACY)
    ]
    return Section("Beyond accuracy", note, table, charts)


def ablations(about: About, summary: pl.DataFrame, ablated: pl.DataFrame) -> Section | None:
    metric = about["metric"]
    if (ablated := ablated.filter(metric=metric)).is_empty():
        return None
    rows = []
    for model, full in summary.select("model", metric).iter_rows():
        changes = ablated.filter(model=model).select("mean", "p_adjusted").iter_rows()
        cells = [_score(mean, metric) + _change(mean, full, p) for mean, p in changes]
        rows.append([model, _score(full, metric), *cells])
    parts = ablated.with_columns(mean="difference").partition_by("without")
    charts = [Chart("bars", f"Without {p['without'][0]}", _by_model(p), "change") for p in parts]
    header = ["model", "all data", *(chart.title.lower() for chart in charts)]
    note = (
        f"{_label(about)} after fitting again without them; people still hold what they tagged. "
        f"A star marks a change that is more than chance (p < {LEVEL})."
    )
    return Section("Tags and friends", note, TextTable(header, rows), charts)


def breakdowns(about: About, groups: pl.DataFrame) -> Section:
    metric = about["metric"]
    groups = groups.filter(metric=metric)
    rows = [
        [
            _GROUP_NAMES[str(by)].format(group),
            f"{part['users'][0]:,}",
            f"{part['pairs'][0]:,}",
            *(_score(mean, metric) for mean in part["mean"]),
        ]
        for (by, group), part in groups.group_by("by", "group", maintain_order=True)
    ]
    header = ["group", "users", "pairs", *groups["model"].unique(maintain_order=True)]
    history = groups.filter(pl.col("users") >= _FEWEST_TO_CHART, by="history")
    history = history.select("mean", series="model", x="group")
    charts = [Chart("lines", f"{_label(about)} by history", history, "items held in training")]
    note = (
        f"{_label(about)} for each kind of user and item, with the held-out pairs behind it. "
        "A new user holds nothing in training, and a new item is held by nobody."
    )
    several = history["x"].n_unique() > 1
    return Section("Who is served well", note, TextTable(header, rows), charts if several else ())


def settings(about: About, models: Mapping[str, Model]) -> Section | None:
    if not any(model.model_dump(exclude_defaults=True) for model in models.values()):
        return None
    note = "Any others are at their defaults."
    if about["trials"]:
        note = f"As tuned in {about['trials']} trials, within the first run's training data."
    return settings_section(models, note)


def _label(about: About) -> str:
    return f"{ACCURACY[about['metric']]}@{about['k']}"


def _score(value: float | None, metric: str) -> str:
    return figure(value, ".1f" if metric == "rankscore" else ".3f")


def _change(score: float, full: float, p: float) -> str:
    share = f" ({score / full - 1:+.1%})" if full else ""
    return share + ("*" if p < LEVEL else "\N{FIGURE SPACE}")


def _by_model(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(series="model", x="model")
