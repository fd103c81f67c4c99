"""Which splits a comparison or a search uses."""

from collections.abc import Iterable, Sequence
from typing import Literal, overload

import numpy as np

from folkwalk.data.dataset import Dataset, require_dataset
from folkwalk.data.normaliser import as_kind
from folkwalk.data.rows import UNDATED
from folkwalk.errors import FolkwalkError, shown, whole_number
from folkwalk.evaluation.replay import CUTOFFS, Replay, replays
from folkwalk.evaluation.splits import Split, SplitBy, held, single_split
from folkwalk.graph.splits import DEFAULT_SHARE, first_times
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Model
from folkwalk.runtime.forks import guarded

# A replay that asks fewer users says less than a random split of everyone does.
_FEWEST_USERS = 20


@overload
def split(  # type: ignore[overload-overlap]
    data: Dataset,
    by: Literal["future"],
    *,
    seed: int = 0,
    repeats: bool = False,
    goal: str | None = None,
) -> Sequence[Replay]: ...
@overload
def split(data: Dataset, by: SplitBy = DEFAULT_SHARE, *, seed: int = 0) -> Split: ...
@guarded
def split(
    data: Dataset,
    by: SplitBy = DEFAULT_SHARE,
    *,
    seed: int = 0,
    repeats: bool = False,
    goal: str | None = None,
) -> Split | Sequence[Split]:
    """Hold out a share of each user's items, their "last" one, or everything from a date on.

    "future" gives a list, with a split for each cutoff. `evaluate` and `tune` make these very
    splits from the same arguments.

    >>> data = Dataset(saves={"user_id": ["ada"] * 5, "item_id": [1, 2, 3, 4, 5]})
    >>> split(data, 0.4).train
    <Dataset: 1 user, 3 items, 3 saves>
    """
    made = splits_of(data, "" if by is None else by, seed, repeats, goal)
    return made if isinstance(made[0], Replay) else made[0]


def splits_of(
    data: Dataset,
    by: SplitBy | None,
    seed: int,
    repeats: bool = False,
    goal: str | None = None,
    models: Iterable[Model] = (),
) -> Sequence[Split]:
    """With no `by`, a replay where the dates allow one. Its goal is by default that of `models`."""
    require_dataset("data", data)
    whole_number("seed", seed, 0)
    if by is not None and not (isinstance(by, str) and by == "future"):
        if repeats or goal is not None:
            raise FolkwalkError(f'split is {shown(by)}, but repeats and a goal need "future".')
        return [single_split(data, by, seed)]
    required = by is not None or repeats or goal is not None
    if required or _mostly_dated(data):
        found = replays(data, seed, bool(repeats), _goal(data, goal, models))
        if len(found) == len(CUTOFFS) and len(users_of(found)) >= _FEWEST_USERS:
            return found
        if required and found:
            return found
    if required:
        raise FolkwalkError(
            "There is no future to replay. That needs dates, and somebody who takes, late in the "
            "log, an item that was known before. Add a timestamp column, or split by a share."
        )
    return [single_split(data, DEFAULT_SHARE, seed)]


def validation(test: Split, seed: int) -> Sequence[Split]:
    """Splits of the same kind, made from the training data alone. Of a replay, give the first."""
    rule: SplitBy | None = test.rule
    repeats, goal = (test.repeats, test.goal) if isinstance(test, Replay) else (False, None)
    if isinstance(test, Replay):
        rule = None  # the dates may not reach back that far, as in a history that was imported
    elif isinstance(rule, float):
        rule = min(rule, DEFAULT_SHARE)
    elif isinstance(rule, np.datetime64):
        times = first_times(test.train.rows, held(test.train.rows))
        if len(dated := times[times > UNDATED]):
            rule = np.datetime64(int(np.quantile(dated, 1 - DEFAULT_SHARE, method="higher")), "us")
    try:
        return splits_of(test.train, rule, seed, repeats, goal)
    except FolkwalkError as error:
        raise FolkwalkError(
            f"Once {test.description} is set aside for testing, too little is left to tune on. "
            "Hold out less, or bring more data."
        ) from error


def users_of(splits: Sequence[Split]) -> Array:
    return np.unique(np.concatenate([each.users for each in splits]))


def sampled(splits: Sequence[Split], max_users: int | None, seed: int) -> Sequence[Split]:
    """With the questions of only so many users."""
    users = users_of(splits)
    if max_users is None or len(users) <= whole_number("max_users", max_users, 1):
        return splits
    chosen = np.random.default_rng(seed).choice(users, max_users, replace=False)
    return [part for each in splits if len((part := each.among(chosen)).users)]


def _mostly_dated(data: Dataset) -> bool:
    """Whether over half of what people hold has a date."""
    if data.rows.saves.time is None and data.rows.taggings.time is None:
        return False
    times = first_times(data.rows, held(data.rows))
    return bool(np.count_nonzero(times > UNDATED) > len(times) / 2)


def _goal(data: Dataset, goal: str | None, models: Iterable[Model]) -> str | None:
    stated = {goal} if goal is not None else {getattr(m, "goal", None) for m in models} - {None}
    kinds = [kind.name for kind in data.rows.kinds if kind.meaning == "interest"]
    goals = {as_kind(str(each), kinds) for each in stated}
    if len(goals) > 1:
        raise FolkwalkError("The models have different goals. Give the one to score as goal.")
    if not goals <= set(kinds):
        raise FolkwalkError(
            f"goal is {shown(stated.pop())}, but the kinds of interest in this data are: "
            f"{', '.join(kinds) or 'none'}."
        )
    return goals.pop() if goals else None
