"""What `evaluate` returns: frames of figures, which print as tables."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from folkwalk.evaluation import verdicts
from folkwalk.evaluation.beyond_accuracy import BEYOND_ACCURACY
from folkwalk.evaluation.document import Document
from folkwalk.evaluation.metrics import ACCURACY, Objective
from folkwalk.evaluation.protocol import users_of
from folkwalk.evaluation.replay import Replay
from folkwalk.evaluation.runs import Results
from folkwalk.evaluation.sections import Section
from folkwalk.evaluation.significance import against_best, anova, estimates, paired_tests
from folkwalk.evaluation.splits import Split
from folkwalk.models.base import Model

_METRICS = pl.Enum([*ACCURACY, "coverage", *BEYOND_ACCURACY])
_ABLATION_SCHEMA = {
    **dict.fromkeys(("model", "without", "metric"), pl.String),
    **dict.fromkeys(("mean", "difference", "low", "high", "p_value", "p_adjusted"), pl.Float64),
}


class Evaluation(Document):
    """Print it for the verdict. In its frames, `low` and `high` bound a 95% confidence interval."""

    def __init__(
        self,
        results: Results,
        models: Mapping[str, Model],
        splits: Sequence[Split],
        objective: Objective,
        **about: int,
    ) -> None:
        self._results = results
        split, eligible = splits[0], len(users_of(splits))
        # A replay asks a user several times, and fits once for each cutoff.
        self._users = results["users"].group_by("run", "model", "user", maintain_order=True).mean()
        self._lists = results["lists"].group_by("run", "model", maintain_order=True).mean()
        self._user_ids = split.whole.user_ids
        means = estimates(self._users, ["model"], [objective.metric])
        ranking = means.sort("mean", descending=True, maintain_order=True)["model"]
        #: The models by name, best first. Tuned ones have the settings of the first run.
        self.models = {name: models[name] for name in ranking}
        #: How the comparison was made, and on how many users.
        self.about: dict[str, Any] = {
            "data": split.whole.in_words(),
            "held_out": split.description,
            "cutoffs": [str(each.rule) for each in splits if isinstance(each, Replay)],
            "metric": objective.metric,
            "k": int(objective.k),
            "keep_fill": bool(objective.keep_fill),
            **about,
            "users": self._users["user"].n_unique(),
            "eligible_users": eligible,
            "skipped_users": len(self._user_ids) - eligible,
        }

    @property
    def best(self) -> Model:
        """The model with the highest mean, ready for `fit`."""
        return next(iter(self.models.values()))

    @cached_property
    def summary(self) -> pl.DataFrame:
        """A row for each model, best first: every mean, the share of fill, and the times."""
        means = self.scores.pivot("metric", index="model", values="mean")
        lists = self._lists.drop("run", "coverage").group_by("model").mean()
        return means.join(lists, on="model", maintain_order="left")

    @cached_property
    def scores(self) -> pl.DataFrame:
        """`model`, `metric`, `mean`, `low` and `high`. Coverage has an interval only over runs."""
        over_users = estimates(self._users, ["model"], [*ACCURACY, *BEYOND_ACCURACY])
        over_runs = estimates(self._lists, ["model"], ["coverage"], unit="run")
        return self._in_order(pl.concat([over_users, over_runs]))

    @cached_property
    def tests(self) -> pl.DataFrame:
        """Each model's `difference` from the best, with the p-values of a paired test."""
        return self._in_order(against_best(self._users, list(self.models), ACCURACY))

    @cached_property
    def anova(self) -> pl.DataFrame:
        """Whether the models differ at all: over the runs' means, or else over users."""
        # A replay's runs share their fits, so they hardly vary, and any gap would look certain.
        unit = "run" if self.about["runs"] > 1 and not self.about["cutoffs"] else "user"
        groups = (self.runs if unit == "run" else self._users).partition_by("model")
        rows = [(m, unit, *anova([group[m].to_numpy() for group in groups])) for m in ACCURACY]
        schema = {"metric": pl.String, "unit": pl.String, "f": pl.Float64, "p_value": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    @cached_property
    def breakdowns(self) -> pl.DataFrame:
        """Scores `by` "history", "users" and "items", with each group's users and pairs a run."""
        keys = ["by", "group", "model"]
        rows = self._results["groups"]
        counts = rows.group_by(keys).agg(
            users=pl.struct("run", "user").n_unique() / self.about["runs"],
            pairs=pl.col("pairs").sum() / self.about["runs"],
        )
        table = self._in_order(counts.join(estimates(rows, keys, ACCURACY), on=keys))
        return table.sort("by", "group", maintain_order=True).with_columns(
            pl.col("by", "group").cast(pl.String), pl.col("users", "pairs").ceil().cast(pl.Int64)
        )

    @cached_property
    def ablations(self) -> pl.DataFrame:
        """Each model's `mean` when fitted `without` some data, and the `difference` it makes."""
        if "ablated" not in self._results:
            return pl.DataFrame(schema=_ABLATION_SCHEMA)
        poorer = self._results["ablated"]
        pairs = [(lacking, "nothing") for lacking in poorer["without"].unique(maintain_order=True)]
        both = pl.concat(
            [poorer, self._users.with_columns(without=pl.lit("nothing"))], how="diagonal"
        )
        tests = [
            paired_tests(rows, "without", pairs, ACCURACY).with_columns(model=pl.lit(name))
            for (name,), rows in both.group_by("model")
        ]
        keys = ["model", "without"]
        means = estimates(poorer, keys, ACCURACY).drop("low", "high")
        table = means.join(pl.concat(tests), on=[*keys, "metric"], maintain_order="left")
        return self._in_order(table.select(*_ABLATION_SCHEMA))

    @cached_property
    def runs(self) -> pl.DataFrame:
        """The means of each run and model."""
        keys = ["run", "model"]
        means = self._users.drop("user").group_by(keys, maintain_order=True).mean()
        return means.join(self._lists, on=keys, maintain_order="left")

    @property
    def per_user(self) -> pl.DataFrame:
        """The scores of each run, model and user."""
        ids = self._user_ids.take(self._users["user"].to_numpy())
        return self._users.with_columns(user=ids).rename({"user": "user_id"})

    def headline(self) -> str:
        return verdicts.headline(self.about, self.summary)

    def findings(self) -> list[str]:
        return verdicts.findings(self.about, self.summary, self.tests, self.ablations)

    def sections(self) -> list[Section]:
        found = [
            verdicts.accuracy(self.about, self.scores, self.tests, self.anova),
            verdicts.beyond_accuracy(self.summary),
            verdicts.ablations(self.about, self.summary, self.ablations),
            verdicts.breakdowns(self.about, self.breakdowns),
            verdicts.settings(self.about, self.models),
        ]
        return [section for section in found if section is not None]

    def contents(self) -> dict[str, Any]:
        frames = ("summary", "scores", "tests", "anova", "breakdowns", "ablations", "runs")
        models = {
            name: {"model": model.name, "settings": model.model_dump()}
            for name, model in self.models.items()
        }
        return {"about": self.about, "models": models, **{f: getattr(self, f) for f in frames}}

    def _in_order(self, table: pl.DataFrame) -> pl.DataFrame:
        order = pl.col("model").cast(pl.Enum(list(self.models))), pl.col("metric").cast(_METRICS)
        return table.sort(order, maintain_order=True)
