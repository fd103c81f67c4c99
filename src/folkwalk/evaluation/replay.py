"""The log played again: fit up to a cutoff, ask at later moments, and score what came next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.events import impressions, with_tagged
from folkwalk.data.normaliser import as_kind
from folkwalk.data.row_keys import fold_runs, locate, run_starts
from folkwalk.data.rows import UNDATED, Mask, Saves, Times, filled, select
from folkwalk.data.tables import as_frame
from folkwalk.evaluation.splits import Split, data_at, held
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import LATEST, before, first_of_each
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Model
from folkwalk.models.baselines.visits import visits

#: The shares of the dated events that come before each cutoff.
CUTOFFS = (0.85, 0.9, 0.95)
# For each user and cutoff. More would steady a user's score a little, and each takes a batch.
_MOST_QUESTIONS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Split):
    """One cutoff. Each question has a moment, and its answers are what the user took just then."""

    asked_at: Times
    log: Saves  #: every event from the cutoff to the next
    repeats: bool
    goal: str | None
    #: With a goal and no repeats: when each user first reached it with each item.
    reached: Saves | None

    @property
    def description(self) -> str:
        what = self.goal or ("items" if self.repeats else "new items")
        again = " (repeats too)" if self.repeats else ""
        return f"each user's next {what}{again} in the last {1 - CUTOFFS[0]:.0%} of the log"

    @property
    def test(self) -> pl.DataFrame:
        """The right answers, as `user_id`, `item_id` and the moment `asked_at`."""
        moments = pl.Series(self.asked_at[self.wanted.row_of_each_edge()])
        return super().test.with_columns(asked_at=moments.cast(pl.Datetime("us", "UTC")))

    @property
    def recent(self) -> pl.DataFrame:
        """The events since the cutoff. A question sees its own user's, up to its moment."""
        return as_frame(self.log, self.whole.contents.names)

    def among(self, users: Array) -> Self:
        return replace(super().among(users), asked_at=self.asked_at[np.isin(self.users, users)])

    def batches(self, model: Model) -> Iterator[tuple[Array, dict[str, Any]]]:
        """A batch has one question a user, since `recent` is kept apart by user."""
        turns = np.arange(len(self.users)) - np.searchsorted(self.users, self.users)
        for turn in np.unique(turns):
            questions = np.flatnonzero(turns == turn)
            now = np.full(self.whole.rows.user_count, UNDATED)
            now[self.users[questions]] = self.asked_at[questions]
            options = {"recent": self._until(self.log, now), "include_seen": self.repeats}
            if (
                self.reached is not None
                and as_kind(getattr(model, "goal", None) or "", [self.goal or ""]) != self.goal
            ):
                # A model that knows nothing of the goal may list what is in the cart all the same.
                options |= {"include_seen": True, "deny": self._until(self.reached, now)}
            yield questions, options

    def _until(self, events: Saves, now: Times) -> pl.DataFrame:
        earlier = select(events, filled(events, "time") < now[events.user])
        return as_frame(earlier, self.whole.contents.names)


def replays(
    data: Dataset, seed: int, repeats: bool = False, goal: str | None = None
) -> list[Replay]:
    """One for each cutoff that has something to train on and somebody to ask."""
    rows, random = data.rows, np.random.default_rng(seed)
    log = with_tagged(rows)._replace(turn=None)
    times, taken = filled(log, "time"), (log.weight > 0) & ~impressions(log, rows.kinds)
    if not len(dated := times[taken & (times > UNDATED)]):
        return []
    cutoffs = np.unique(np.sort(dated)[[int(share * len(dated)) for share in CUTOFFS]])
    if goal is not None:
        taken &= filled(log, "kind") == [kind.name for kind in rows.kinds].index(goal)
    first = _first_of_pair(log, taken)
    reached = select(log, first) if goal is not None and not repeats else None
    # Nobody may be shown what they dismissed, and to find what they will dismiss is no merit.
    answers = (taken if repeats else first) & (
        locate(log[:2], select(log, log.weight == 0)[:2]) < 0
    )

    found = []
    for cutoff, end in pairwise([*cutoffs.tolist(), LATEST]):
        earlier, during = before(rows, cutoff), (times >= cutoff) & (times < end)
        if not (known := held(earlier)).edges:
            continue
        train = data_at(data, earlier, cutoff, undated_items=False)
        on_offer = np.zeros(rows.item_count, np.bool_)
        on_offer[data.item_ids.find(train.item_ids.series)] = train.rows.item_available
        right = select(log, answers & during & on_offer[log.item])
        if goal is None and not repeats:  # the user may have tagged it before they saved it
            right = select(right, ~known.has(right.user, right.item))
        if len(right.user):
            users, wanted, asked_at = _questions(right, known.shape, random)
            asked = asked_at, select(log, during), repeats, goal, reached
            found.append(
                Replay(data, train, known, users, wanted, np.datetime64(cutoff, "us"), *asked)
            )
    return found


def _first_of_pair(log: Saves, among: Mask) -> Mask:
    """Those of the marked events that are the earliest of their pair."""
    times, starts = np.where(among, filled(log, "time"), LATEST), run_starts(log.user, log.item)
    first: Mask = among & (times == fold_runs(np.minimum, times, starts)[starts.cumsum() - 1])
    return first


def _questions(
    answers: Saves, shape: tuple[int, int], random: np.random.Generator
) -> tuple[Array, Sparse, Times]:
    """Some of each user's visits, at random: the user, the items and the moment of each."""
    visit, owner = visits(answers)
    count = len(owner)
    moments = np.empty(count, np.int64)
    moments[visit] = filled(answers, "time")
    by_user = Sparse.from_sorted(owner, np.arange(count), np.ones(count), (shape[0], count))
    quotas = np.full(shape[0], _MOST_QUESTIONS)
    chosen = np.flatnonzero(first_of_each(by_user, random.permutation(count), quotas))
    items = Sparse.from_pairs(visit, answers.item, 1, (count, shape[1])).pattern()
    return owner[chosen], items.take(chosen), moments[chosen]
