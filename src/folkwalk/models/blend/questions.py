"""What Blend asks itself, and the data that it may answer from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from folkwalk.data.row_keys import fold_runs, run_starts
from folkwalk.data.rows import NOBODY, Rows, Saves, filled, rows_of, select
from folkwalk.graph.draws import draws, scrambled
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import LATEST, hold_out, last_visits
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.timeline import pair_times
from folkwalk.models.blend.weighted_graph import WeightedGraph

_FEWEST_QUESTIONS, _MOST_QUESTIONS = 3000, 8000  # between those, one for every three users
_COLD_SHARE = 0.04


class Questions(NamedTuple):
    """What will these users take at these moments? One user may be asked several times."""

    users: Array
    now: Array  #: LATEST, where there are no dates
    answers: Sparse  #: questions × items
    #: For each question, the hidden events that came before it; `user` is the question's number.
    recent: Saves
    #: The pairs of which nothing is left, as users × items.
    hidden: Sparse
    #: For each user, the moment from which all their events are hidden.
    cutoffs: Array | None = None
    #: For each question, whether its answers only began there, and reached the goal later.
    early_on: Array | None = None


def questions(whole: WeightedGraph, seed: int) -> Questions:
    """Users' last visits where events have an order, and otherwise a share of their pairs."""
    graph, events = whole.graph, whole.events
    if not whole.hyperparameters.ordered:
        pairs, times = whole.targets.matrix, pair_times(whole)
        if whole.hyperparameters.goal is not None:
            pairs, times = whole.goals.matrix, None
        holdout = hold_out(graph.rows, pairs, times, seed)
        nothing = rows_of(events, holdout.users[:0])
        return Questions(holdout.users, holdout.now, holdout.hidden, nothing, holdout.pairs)

    lots = scrambled(graph.rows.user_hashes(), seed)
    count = min(max(graph.users // 3, _FEWEST_QUESTIONS), _MOST_QUESTIONS)
    users, now = last_visits(events, _is_answer(events, whole), count, lots)
    cutoffs = np.full(graph.users, LATEST)
    np.minimum.at(cutoffs, users, now)
    asked = rows_of(events, np.unique(users))
    is_late = filled(asked, "time") >= cutoffs[asked.user]
    early, late = select(asked, ~is_late), select(asked, is_late)
    hidden = _pairs(select(late, ~_pairs(early, whole).has(late.user, late.item)), whole)

    def at_each_question(events: Saves, compare: np.ufunc) -> Saves:
        theirs = rows_of(events, users, renumber=True)
        return select(theirs, compare(filled(theirs, "time"), now[theirs.user]))

    taken = at_each_question(select(asked, is_late & _is_answer(asked, whole)), np.equal)
    answers = Sparse.from_pairs(taken.user, taken.item, 1, (len(users), graph.items))
    early_on = np.bincount(taken.user, whole.reaches_goal(taken), len(users)) == 0
    recent = at_each_question(late, np.less)
    return Questions(users, now, answers, recent, hidden, cutoffs, early_on)


def _is_answer(events: Saves, whole: WeightedGraph) -> Array:
    """Events of the goal's kind, and the first of each pair that gets there.

    Where every purchase follows a view, only the views can teach which new items to list.
    """
    reaches = whole.reaches_goal(events)
    if whole.hyperparameters.goal is not None:
        starts = run_starts(events.user, events.item)
        reaches[starts] |= fold_runs(np.logical_or, reaches, starts)
    return reaches


def cold_items(whole: WeightedGraph, seed: int) -> Array:
    """A few items to hide from everyone, to learn what a new item's words are worth."""
    if not whole.has("words"):
        return np.zeros(whole.graph.items, np.bool_)
    chosen: Array = draws(whole.graph.rows.item_hashes(), seed) < _COLD_SHARE
    return chosen & whole.site_items


def remaining(whole: WeightedGraph, asked: Questions, cold: Array) -> Rows:
    """The rows without the answers. Items lose their dates, which differ with the moment."""
    rows = whole.graph.rows
    saves, taggings = rows.saves, rows.taggings
    untagged = asked.hidden.has(taggings.user, taggings.item)
    untagged |= cold[taggings.item] & (taggings.user != NOBODY)
    if asked.cutoffs is None:
        # The events that led up to a goal stay: they are how it is foreseen.
        unsaved = asked.hidden.has(saves.user, saves.item) & whole.reaches_goal(saves)
    else:
        unsaved = filled(saves, "time") >= asked.cutoffs[saves.user]
        untagged |= filled(taggings, "time") >= np.append(asked.cutoffs, LATEST)[taggings.user]
    saves, taggings = select(saves, ~(unsaved | cold[saves.item])), select(taggings, ~untagged)
    return replace(rows, saves=saves, taggings=taggings, item_time=None, stated_time=None)


def _pairs(events: Saves, whole: WeightedGraph) -> Sparse:
    return Sparse.from_pairs(events.user, events.item, 1, whole.targets.shape)
