"""Which of a pair's events still stand. The latest verdict does; in a tie, interest wins."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkwalk.data.order import ordered_saves, with_untagged
from folkwalk.data.row_keys import fold_runs, run_starts
from folkwalk.data.rows import (
    NOBODY,
    UNDATED,
    UNRATED,
    Kind,
    Mask,
    Rows,
    Saves,
    Taggings,
    filled,
    select,
    stack,
    take,
    tidied,
)

#: Like a rating or a plain save, these kinds end a dismissal. A mere view or play does not.
_APPROVALS = ("save", "like")


class Standing(NamedTuple):
    events: Saves  #: the events of interest that still count
    dismissed: Saves  #: one event for each pair whose dismissal holds


def standing(saves: Saves, kinds: Sequence[Kind]) -> Standing:
    stands = _standing(saves, kinds)
    liked = saves.weight > 0
    return Standing(select(saves, stands & liked), select(saves, stands & ~liked))


def pairs(saves: Saves, kinds: Sequence[Kind]) -> Saves:
    """A row for each pair: the sum of what stands, 0 if it is dismissed, and the earliest time."""
    saves = select(saves, _standing(saves, kinds))
    starts = run_starts(saves.user, saves.item)
    plain = select(Saves(saves.user, saves.item, saves.weight), starts)
    time = None if saves.time is None else fold_runs(np.minimum, saves.time, starts)
    return tidied(plain._replace(weight=fold_runs(np.add, saves.weight, starts), time=time))


def with_tagged(rows: Rows, kept: Taggings | None = None) -> Saves:
    """The events, with a plain save for each pair that only tags outside `kept` make its user's."""
    shown, tagged = impressions(rows.saves, rows.kinds), rows.taggings
    kept = take(tagged, np.zeros(0, np.int32)) if kept is None else kept
    saves = with_untagged(select(rows.saves, ~shown), kept, select(tagged, tagged.user != NOBODY))
    return ordered_saves(stack(saves, select(rows.saves, shown))) if shown.any() else saves


def with_turns_settled(saves: Saves) -> Saves:
    """Number each pair's turns from 0, and drop those that cannot decide a verdict."""
    if saves.turn is None:
        return saves
    starts = run_starts(saves.user, saves.item)
    undated = filled(saves, "time") == UNDATED
    matter = _most_in_pair(undated, starts) & _most_in_pair(~undated | _verdicts(saves), starts)
    changes = run_starts(saves.turn).cumsum(dtype=np.int32)
    turn = (changes - np.maximum.accumulate(changes * starts)) * matter
    return ordered_saves(tidied(saves._replace(turn=turn)))


def without_turns(saves: Saves, kinds: Sequence[Kind]) -> Saves:
    """Events that give the same pairs by their times alone: those a later turn overruled go."""
    if saves.turn is None:
        return saves
    last_turn = _most_in_pair(saves.turn, run_starts(saves.user, saves.item))
    kept = _standing(saves, kinds) | impressions(saves, kinds) | (last_turn == 0)
    return ordered_saves(select(saves, kept)._replace(turn=None))


def _standing(saves: Saves, kinds: Sequence[Kind]) -> Mask:
    stands, verdicts = ~impressions(saves, kinds), _verdicts(saves)
    if verdicts.any() and not (starts := run_starts(saves.user, saves.item)).all():
        repeated = _most_in_pair(~starts, starts)
        contested = np.flatnonzero(stands & repeated & _most_in_pair(verdicts & stands, starts))
        stands[contested] = _winners(take(saves, contested), kinds)
    return stands


def _winners(saves: Saves, kinds: Sequence[Kind]) -> Mask:
    starts = run_starts(saves.user, saves.item)
    moment, rating = _moments(saves, starts), filled(saves, "rating")
    liked, rated = saves.weight > 0, rating != UNRATED
    approves = np.array([*(kind.name in _APPROVALS for kind in kinds), True])[filled(saves, "kind")]

    def latest(among: Mask) -> NDArray[np.int64]:
        return _most_in_pair(np.where(among, moment, -1), starts)

    def only_last(among: Mask) -> Mask:
        places = np.where(among, np.arange(len(among)), -1)
        last: Mask = among & (places == _most_in_pair(places, starts))
        return last

    ended = latest(~liked)
    dismissed = ended > latest(liked & (rated | approves))
    newest = rated & liked & (moment == latest(rated))
    best = newest & (rating == _most_in_pair(np.where(newest, rating, UNRATED), starts))
    interest = liked & (moment >= ended) & (~rated | only_last(best))
    return np.where(dismissed, only_last(~liked & (moment == ended)), interest)


def _moments(saves: Saves, starts: Mask) -> NDArray[np.int64]:
    """Numbers that order a pair's events. An undated one follows all that earlier turns brought."""
    time, turn = filled(saves, "time"), filled(saves, "turn")
    rank = np.unique(time, return_inverse=True)[1] + starts.cumsum() * len(time)
    rank = np.where(time == UNDATED, np.maximum.accumulate(rank), rank) % max(len(time), 1)
    moments: NDArray[np.int64] = rank * (int(turn.max(initial=0)) + 1) + turn * (time == UNDATED)
    return moments


def _verdicts(saves: Saves) -> Mask:
    dismissals: Mask = saves.weight == 0
    return dismissals if saves.rating is None else dismissals | (saves.rating != UNRATED)


def impressions(saves: Saves, kinds: Sequence[Kind]) -> Mask:
    shown = np.array([*(kind.meaning == "impression" for kind in kinds), False])
    if saves.kind is None or not shown.any():
        return np.zeros(len(saves.user), np.bool_)
    marked: Mask = shown[saves.kind]
    return marked


def _most_in_pair(values: NDArray[Any], starts: Mask) -> NDArray[Any]:
    """For each row, the largest value among its pair's rows."""
    most: NDArray[Any] = fold_runs(np.maximum, values, starts)[starts.cumsum() - 1]
    return most
