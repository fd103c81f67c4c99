"""A search over the ranges that a model declares, scored on validation data."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, get_args

import numpy as np

from folkwalk.data.dataset import Dataset
from folkwalk.errors import import_extra, whole_number
from folkwalk.evaluation.metrics import Objective
from folkwalk.evaluation.protocol import sampled, splits_of, validation
from folkwalk.evaluation.splits import Split, SplitBy
from folkwalk.models.base import Between, Model, OneOf
from folkwalk.models.registry import as_model
from folkwalk.runtime.progress import track

DEFAULT_TRIALS = 30
MOST_USERS = 5_000


class Trial(NamedTuple):
    model: Model
    score: float


def tune(
    data: Dataset,
    model: Model | type[Model] | None = None,
    *,
    trials: int = DEFAULT_TRIALS,
    metric: str = "ndcg",
    k: int = 10,
    split: SplitBy | None = None,
    repeats: bool = False,
    goal: str | None = None,
    seed: int = 0,
    max_users: int | None = MOST_USERS,
    threads: int | None = None,
    on_trial: Callable[[Trial], object] | None = None,
) -> Model:
    """The best settings found in `trials` fits, as a model that is ready for `fit` or `evaluate`.

    The pairs that `evaluate` tests on, given the same `split` and `seed`, are removed first.
    Settings that `model` states, as in `SimilarityWalk(steps=2)`, stay as they are.
    `on_trial` is told each trial's model and validation score. Needs the `eval` extra.
    """
    objective = Objective(metric, k, threads=threads)
    start = as_model(model)
    first = splits_of(data, split, seed, repeats, goal, [start])[0]
    validations = sampled(validation(first, seed), max_users, seed)
    return search(start, validations, objective, trials, seed, on_trial)


def free_ranges(model: Model) -> dict[str, Between | OneOf]:
    """The declared range of each setting that the model leaves unstated."""
    return {
        name: declared
        for name, field in type(model).model_fields.items()
        for declared in field.metadata
        if isinstance(declared, Between | OneOf) and name not in model.model_fields_set
    }


def search(
    start: Model,
    validations: Sequence[Split],
    objective: Objective,
    trials: int,
    seed: int,
    on_trial: Callable[[Trial], object] | None = None,
) -> Model:
    """The first trial is `start` itself, which only a better score replaces."""
    whole_number("trials", trials, 1)
    if not (ranges := free_ranges(start)):
        return start

    @cache
    def score(model: Model) -> float:
        scores = (objective.scores(model, each)[objective.metric] for each in validations)
        return float(np.mean([each.mean() for each in scores]))

    tried = []
    stated = start.model_dump(exclude_unset=True)
    with _study(seed, trials) as study:
        for number in track(range(trials), trials, f"Tuning {start.name}"):
            if number == 0:
                tried.append(Trial(start, score(start)))
            else:
                asked = study.ask()
                drawn = {name: _draw(asked, start, name, span) for name, span in ranges.items()}
                model = type(start)(**stated, **drawn)
                tried.append(Trial(model, score(model)))
                study.tell(asked, tried[-1].score)
            if on_trial is not None:
                on_trial(tried[-1])
    return max(tried, key=lambda trial: trial.score).model


@contextmanager
def _study(seed: int, trials: int) -> Iterator[Any]:
    optuna = import_extra("optuna", "eval")
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        sampler = optuna.samplers.TPESampler(
            seed=seed % 2**32, n_startup_trials=min(10, trials // 3)
        )
        yield optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _draw(asked: Any, model: Model, name: str, span: Between | OneOf) -> Any:
    if isinstance(span, OneOf):
        return asked.suggest_categorical(name, span.choices)
    kind = type(model).model_fields[name].annotation
    if int in (kind, *get_args(kind)):
        return asked.suggest_int(name, int(span.low), int(span.high), log=span.log)
    # Three digits are all that a search can tell apart, and they make settings fit to type.
    rounded = float(f"{asked.suggest_float(name, span.low, span.high, log=span.log):.3g}")
    return min(max(rounded, span.low), span.high)
