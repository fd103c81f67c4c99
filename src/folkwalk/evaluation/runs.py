"""One run of a comparison: every model on one split, as rows of raw scores."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import polars as pl

from folkwalk.evaluation.ablation import ablations
from folkwalk.evaluation.beyond_accuracy import BeyondAccuracy
from folkwalk.evaluation.lists import make_lists
from folkwalk.evaluation.metrics import Objective, accuracy
from folkwalk.evaluation.splits import Split
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Model
from folkwalk.recommender.training import fit
from folkwalk.runtime.progress import track

#: The most items that a user of each group holds in training.
_HISTORY_LIMITS = (0, 2, 5, 10, 20, 50, 100)
_HISTORIES = [
    "0",
    *(f"{low + 1}-{high}" for low, high in pairwise(_HISTORY_LIMITS)),
    f"{_HISTORY_LIMITS[-1] + 1}+",
]
_GROUPS = pl.Enum([*_HISTORIES, "known", "new"])
_KINDS = pl.Enum(["history", "users", "items"])

#: Raw scores, by the name of their table. "users" has a row for each question, "groups" one for
#: each question and group that it counts in, "ablated" one for each question and poorer dataset,
#: and "lists" one for each fit.
Results = dict[str, pl.DataFrame]


def run(
    splits: Sequence[Split],
    models: Mapping[str, Model],
    objective: Objective,
    ablate: bool,
    label: str,
) -> Iterator[tuple[str, Results]]:
    """Each model's name with its results, once for each fit."""
    for number, split in enumerate(splits, 1):
        beyond = BeyondAccuracy(split, objective.k, objective.threads)
        poorer = ablations(split.train, split.whole) if ablate else {}
        fits = list(product([None, *poorer], models))
        stage = f"{label}, cutoff {number} of {len(splits)}" if len(splits) > 1 else label
        for lacking, name in track(fits, len(fits), stage):
            if lacking is None:
                yield name, _measured(models[name], split, objective, beyond)
            else:
                scores = objective.scores(models[name], replace(split, train=poorer[lacking]))
                yield name, {"ablated": _rows(split, without=lacking, **scores)}


def _measured(model: Model, split: Split, objective: Objective, beyond: BeyondAccuracy) -> Results:
    start = time.perf_counter()
    recommender = fit(split.train, model, threads=objective.threads)
    fitted = time.perf_counter()
    whole = make_lists(recommender, split, objective.k)
    made = time.perf_counter()

    def grouped(
        by: str, group: Array | str, wanted: Sparse, scores: dict[str, Array]
    ) -> pl.DataFrame:
        rows = _rows(split, by=by, group=group, pairs=wanted.lengths(), **scores)
        return rows.filter(pl.col("pairs") > 0).cast({"by": _KINDS, "group": _GROUPS})

    listed, wanted = objective.scored(whole), split.wanted
    scores = accuracy(listed, wanted, objective.k)
    histories = np.take(_HISTORIES, np.searchsorted(_HISTORY_LIMITS, split.history))
    groups = [
        grouped("history", histories, wanted, scores),
        grouped("users", np.where(split.history, "known", "new"), wanted, scores),
    ]
    is_held = split.holders[wanted.indices] > 0
    for age, part in (("known", wanted.where(is_held)), ("new", wanted.where(~is_held))):
        groups.append(grouped("items", age, part, accuracy(listed, part, objective.k)))
    users = _rows(split, **scores, **beyond.per_user(listed))
    lists = {
        "coverage": beyond.coverage(listed),
        "fill": np.count_nonzero(whole.filled) / max(len(whole.filled), 1),
        "fit_seconds": fitted - start,
        "list_seconds": made - fitted,
        "score_seconds": time.perf_counter() - made,
    }
    return {"users": users, "groups": pl.concat(groups), "lists": pl.DataFrame(lists)}


def _rows(split: Split, **columns: Array | str) -> pl.DataFrame:
    return pl.DataFrame({"user": split.users, **columns}).fill_nan(None)
