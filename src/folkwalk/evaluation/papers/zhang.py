"""The experiments of Zhang, Zeng, Abbasi, Peng and Zheng (2013), section 4."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.k_core import held_pairs
from folkwalk.errors import FolkwalkError
from folkwalk.evaluation.ablation import with_tags
from folkwalk.evaluation.metrics import Objective
from folkwalk.evaluation.papers import zhang_claims, zhang_tables
from folkwalk.evaluation.papers.reproduction import OnStage, Reproduction
from folkwalk.evaluation.splits import Split, single_split
from folkwalk.evaluation.tuning import search
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Model
from folkwalk.models.registry import DEFAULT_MODEL, model_named
from folkwalk.models.similarity_walk import SimilarityWalk
from folkwalk.runtime.progress import track

KEPT = 0.2
MIN_TAG_COUNT = 10

# Least items a user and users an item: table III's four pairs, then milder ones.
_PRUNINGS = ((15, 15), (10, 10), (10, 8), (5, 10), (5, 5), (5, 3), (3, 3), (2, 2))
_FEWEST_USERS = 100  # the paper's smallest set has 125
_TUNING_SHARE = 0.25
_BASELINES = {
    "RAND": "random",
    "UB": "user-knn",
    "IB": "item-knn",
    "FUS": "fusion",
    "PLSA": "plsa",
    "TagiCoFi": "tagicofi",
}
# What makes each variant; then the settings that it ignores, stated so that no trial is wasted.
_VARIANTS: dict[str, dict[str, Any]] = {
    "RW-IT": {"item_tag_weight": 1, "item_walk_weight": 1, "user_tag_weight": 0, "user_damping": 0},
    "RW-UT": {"user_tag_weight": 1, "item_walk_weight": 0, "item_tag_weight": 0, "item_damping": 0},
    "RW-UI": {"item_tag_weight": 0, "user_tag_weight": 0},
    "RW": {},
}


class Effort(NamedTuple):
    trials: int
    validation_splits: int
    splits: int
    curve_splits: int
    densities: tuple[float, ...]
    weights: tuple[float, ...]
    steps: tuple[int, ...]
    tag_counts: tuple[int, ...]


FULL = Effort(
    trials=30,
    validation_splits=2,
    splits=10,
    curve_splits=5,
    densities=(0.05, 0.1, 0.2, 0.35, 0.6, 0.8),
    weights=(0, 0.1, 0.3, 0.5, 0.7, 0.9, 1),
    steps=(1, 2, 3, 4, 5, 7, 10),
    tag_counts=(1, 5, 10, 20, 40),
)
QUICK = Effort(2, 1, 2, 1, (0.2, 0.8), (0, 0.5, 1), (1, 5), (1, 10))


class _Job(NamedTuple):
    experiment: str
    method: str
    setting: str | None
    value: float | None
    split: int
    model: Model
    on: Split

    def row(self, objective: Objective) -> dict[str, Any]:
        scores = objective.scores(self.model, self.on)
        labels = dict(zip(self._fields[:-2], self, strict=False))
        means = {name: scores[name].mean() for name in ("precision", "recall", "rankscore", "fill")}
        return {**labels, **means, "tags": self.on.train.rows.tag_count}


def reproduce(
    data: Dataset,
    *,
    quick: bool = False,
    seed: int = 0,
    threads: int | None = None,
    on_stage: OnStage = str,
) -> Reproduction:
    """Tables V to IX and figures 5 to 7, on the tags that the data's users gave."""
    effort = QUICK if quick else FULL
    corpus, pruning = prepared(data)
    tuners, testers = divided(corpus, seed)
    objective = Objective("precision", 5, keep_fill=False, threads=threads)

    def splits(kept: float, numbers: range, users: Array) -> list[Split]:
        return [single_split(corpus, round(1 - kept, 6), seed + n).among(users) for n in numbers]

    numbers = range(effort.splits, effort.splits + effort.validation_splits)
    validations = [_common_tags(each) for each in splits(KEPT, numbers, tuners)]
    methods = {}
    for name, start in _untuned().items():
        on_stage(f"Tuning {name}")
        methods[name] = search(start, validations, objective, effort.trials, seed)
    methods |= {"Popular": model_named("popular")(), DEFAULT_MODEL.__name__: DEFAULT_MODEL()}

    def measured(stage: str, jobs: list[_Job], objective: Objective) -> list[dict[str, Any]]:
        on_stage(stage)
        return [job.row(objective) for job in track(jobs, len(jobs), stage)]

    tests = splits(KEPT, range(effort.splits), testers)
    rows = measured("Comparing the methods", [*_comparison(methods, tests)], objective)
    for kept in effort.densities:
        jobs = [*_density(methods, kept, splits(kept, range(effort.curve_splits), testers))]
        rows += measured(f"Keeping {kept:.0%} for training", jobs, replace(objective, k=10))
    jobs = [*_sensitivity(methods, tests[: effort.curve_splits], effort)]
    rows += measured("Varying each setting", jobs, objective)
    scores = pl.DataFrame(rows, schema_overrides={"setting": pl.String, "value": pl.Float64})

    about = {
        "quick": quick,
        "seed": seed,
        "min_items": pruning[0],
        "min_users": pruning[1],
        "users": corpus.rows.user_count,
        "items": corpus.rows.item_count,
        "pairs": len(held_pairs(corpus.rows)[0]),
        "tuning_users": len(tuners),
        **effort._asdict(),
        "settings": {name: model.model_dump() for name, model in methods.items()},
    }
    return Reproduction(
        "Zhang et al. (2013)",
        about,
        zhang_tables.notes(about),
        zhang_claims.claims(scores),
        zhang_tables.sections(scores, methods),
        scores,
    )


def prepared(data: Dataset) -> tuple[Dataset, tuple[int, int]]:
    """Users' tags alone, stemmed, and pruned as hard as leaves about the paper's smallest set."""
    tags = data.tags.select("user_id", "item_id", "tag").drop_nulls()
    stemmed = Dataset(tags=tags, stem="english")
    for min_items, min_users in _PRUNINGS:
        pruned = stemmed.prune(min_items=min_items, min_users=min_users)
        if pruned.rows.user_count >= _FEWEST_USERS:
            return pruned, (min_items, min_users)
    raise FolkwalkError(
        f"This paper needs {_FEWEST_USERS} users who each tagged two items that others tagged too, "
        f"and the data has {pruned.rows.user_count}. Try the set from: folkwalk download lastfm"
    )


def divided(corpus: Dataset, seed: int) -> tuple[Array, Array]:
    """The users to tune on, and the users to test on.

    Ten splits that each hold out most pairs leave none that is never tested, so validation pairs
    have to come from other people.
    """
    users = np.random.default_rng(seed).permutation(corpus.rows.user_count)
    tuners = round(_TUNING_SHARE * len(users))
    return users[:tuners], users[tuners:]


def _untuned() -> dict[str, Model]:
    methods = {name: model_named(model)() for name, model in _BASELINES.items()}
    for prefix, similarity in (("", "probability"), ("c", "cosine")):
        for name, fixed in _VARIANTS.items():
            methods[prefix + name] = SimilarityWalk.model_validate(
                {**fixed, "similarity": similarity}
            )
    return methods


def _common_tags(whole: Split, least: int = MIN_TAG_COUNT) -> Split:
    """Every method sees only the tags that the training data uses often enough."""
    rows = whole.train.rows
    common = np.bincount(rows.taggings.tag, minlength=rows.tag_count) >= least
    return replace(whole, train=with_tags(whole.train, common))


def _comparison(methods: dict[str, Model], tests: list[Split]) -> Iterator[_Job]:
    for number, on in enumerate(map(_common_tags, tests)):
        for name, model in methods.items():
            yield _Job("comparison", name, None, None, number, model, on)


def _density(methods: dict[str, Model], kept: float, tests: list[Split]) -> Iterator[_Job]:
    for number, on in enumerate(map(_common_tags, tests)):
        for name in (*zhang_claims.RIVALS, "RW", DEFAULT_MODEL.__name__):
            yield _Job("density", name, "kept", kept, number, methods[name], on)


def _sensitivity(methods: dict[str, Model], tests: list[Split], effort: Effort) -> Iterator[_Job]:
    varied: list[tuple[str, str, float]] = [
        *(("RW", name, weight) for name in zhang_claims.WEIGHTS for weight in effort.weights),
        *((variant, "steps", steps) for variant in _VARIANTS for steps in effort.steps),
    ]
    for number, whole in enumerate(tests):
        on = _common_tags(whole)
        for name, setting, value in varied:
            model = SimilarityWalk.model_validate({**dict(methods[name]), setting: value})
            yield _Job("sensitivity", name, setting, value, number, model, on)
        for least in effort.tag_counts:
            on = _common_tags(whole, least)
            yield _Job("sensitivity", "RW", "min_tag_count", least, number, methods["RW"], on)
