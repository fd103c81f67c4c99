"""One run of a comparison: every model on one split, as rows of raw scores."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from folkwalk.evaluation.ablation import ablations
from folkwalk.evaluation.lists import make_lists
from folkwalk.evaluation.metrics import accuracy
from folkwalk.evaluation.splits import Split
from folkwalk.evaluation.tuner import Goal
from folkwalk.evaluation.variety import Variety
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Model
from folkwalk.recommender.training import fit

#: The most items that a user of each group holds in training.
_HISTORY_LIMITS = (0, 2, 5, 10, 20, 50, 100)
_HISTORIES = [
    "0",
    *(f"{low + 1}-{high}" for low, high in pairwise(_HISTORY_LIMITS)),
    f"{_HISTORY_LIMITS[-1] + 1}+",
]
_FAMILIARITY = ["known", "new"]
GROUPS = pl.Enum([*_HISTORIES, *_FAMILIARITY])
KINDS = pl.Enum(["history", "users", "items"])


class Ledger:
    """Raw scores, in four tables whose rows all start with `run` and `model`.

    "users" has a row for each user, "groups" one for each user and group that they count in,
    "ablated" one for each user and poorer dataset, and "lists" one for all the users together.
    """

    def __init__(self) -> None:
        self._parts: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def add(self, run: int, model: str, table: str, /, **columns: object) -> None:
        # Series made one by one: given a dict, polars would start a pool of threads to find NaN.
        named = {"run": run, "model": model, **columns}
        length = max((len(v) for v in columns.values() if isinstance(v, np.ndarray)), default=1)
        rows = pl.DataFrame([_column(name, values, length) for name, values in named.items()])
        self._parts[table].append(rows)

    def __contains__(self, table: str) -> bool:
        return table in self._parts

    def __getitem__(self, table: str) -> pl.DataFrame:
        return pl.concat(self._parts[table])


def _column(name: str, values: object, length: int) -> pl.Series:
    if isinstance(values, np.ndarray):
        return pl.Series(name, values, nan_to_null=True)
    return pl.Series(name, [values]).new_from_index(0, length)


class Run:
    def __init__(self, number: int, split: Split, goal: Goal, ledger: Ledger) -> None:
        self._number = number
        self._split = split
        self._goal = goal
        self._ledger = ledger
        self._variety = Variety(split, goal.k, goal.threads)
        self._wanted_by_age = _by_item_age(split)

    def steps(self, models: Mapping[str, Model], ablate: bool) -> Iterator[Callable[[], None]]:
        """The work, one fit a step."""
        for name, model in models.items():
            yield partial(self._measure, name, model)
        for lacking, train in ablations(self._split.train).items() if ablate else ():
            poorer = replace(self._split, train=train)
            for name, model in models.items():
                yield partial(self._measure_without, lacking, poorer, name, model)

    def _measure(self, name: str, model: Model) -> None:
        split, (_, k, keep_fill, threads) = self._split, self._goal
        add = partial(self._ledger.add, self._number, name)
        start = time.perf_counter()
        recommender = fit(split.train, model, threads=threads)
        fitted = time.perf_counter()
        whole = make_lists(recommender, split, k)
        made = time.perf_counter()

        listed = whole if keep_fill else whole.without_fill()
        scores = accuracy(listed, split.wanted, k)
        add("users", user=split.users, **scores, **self._variety.per_user(listed))

        def add_groups(by: str, groups: Array, wanted: Sparse, scores: dict[str, Array]) -> None:
            counted = wanted.lengths() > 0
            columns = {"user": split.users, "group": groups, "pairs": wanted.lengths(), **scores}
            add("groups", by=by, **{key: values[counted] for key, values in columns.items()})

        add_groups("history", np.searchsorted(_HISTORY_LIMITS, split.history), split.wanted, scores)
        add_groups("users", len(_HISTORIES) + (split.history == 0), split.wanted, scores)
        for group, wanted in enumerate(self._wanted_by_age, len(_HISTORIES)):
            add_groups("items", np.full(wanted.height, group), wanted, accuracy(listed, wanted, k))
        add(
            "lists",
            coverage=self._variety.coverage(listed),
            fill=whole.fill_share,
            fit_seconds=fitted - start,
            list_seconds=made - fitted,
            score_seconds=time.perf_counter() - made,
        )

    def _measure_without(self, lacking: str, poorer: Split, name: str, model: Model) -> None:
        scores = self._goal.scores(model, poorer)
        self._ledger.add(
            self._number, name, "ablated", without=lacking, user=poorer.users, **scores
        )


def _by_item_age(split: Split) -> list[Sparse]:
    """The held-out items that somebody holds in training, and those that nobody does."""
    wanted, known = split.wanted, split.holders[split.wanted.indices] > 0
    return [wanted.where(known), wanted.where(~known)]
