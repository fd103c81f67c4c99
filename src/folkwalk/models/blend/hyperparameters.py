"""What Blend decides from the shape of the data, before it learns any weight."""

from dataclasses import dataclass

import numpy as np

from folkwalk.data.order import ordered_saves
from folkwalk.data.row_keys import fold_runs, run_starts
from folkwalk.data.rows import Saves, filled, select, stack
from folkwalk.graph.allowance import is_public
from folkwalk.graph.graph import Graph
from folkwalk.models.blend.tag_quality import tag_trust
from folkwalk.walks.beam import Beam

_USUAL_HISTORY = 45
_SHALLOW_HISTORIES = 2.5, 7
_LARGE = 3_000_000  # pairs
_SAMPLED_PAIRS = 5000
_ENOUGH_RETURNING_USERS = 1000


@dataclass(frozen=True)
class Hyperparameters:
    #: Whether saving and tagging are different acts, as playing and tagging a song are.
    saves_apart: bool
    #: From 0, for tags that say nothing about who holds an item, to 1.
    tag_trust: float
    #: 1 up to a usual length of history; above that, how many times longer histories are.
    density: float
    #: The factorisation's size, and its number of sweeps.
    rank: int
    sweeps: int
    #: Whether dates tell pairs apart, as one date of export on them all does not.
    dated: bool = True
    #: Whether enough users came more than once to show what follows what.
    ordered: bool = False
    #: The kind of event to predict, or None for any.
    goal: str | None = None
    #: Whether a user's own item is ever what they take next.
    repeats: bool = False
    #: From 0, where users have too few items for factors and popularity to say much, to 1.
    depth: float = 1
    #: Whether finding every item's neighbours would take longer than they are worth.
    large: bool = False

    @staticmethod
    def of(graph: Graph, seed: int, goal: str | None = None) -> "Hyperparameters":
        saves_apart, trust = _saves_stand_apart(graph), tag_trust(graph, seed)
        targets = (graph.saves if saves_apart else graph.weights).matrix
        history = targets.edges / max(int(np.count_nonzero(targets.lengths())), 1)
        density = float(np.clip(history / _USUAL_HISTORY, 1, 3))
        depth = float(np.interp(history, _SHALLOW_HISTORIES, [0, 1]))
        # More pairs can fill more factors, until their cost outgrows what they add to the walks.
        pairs = graph.weights.matrix.edges
        rank = 48 if pairs < 100_000 else 64
        if pairs < _LARGE and depth == 1 and (pairs >= 400_000 or density > 2):
            rank = 96
        # Tags' rows help the factors to converge, and make each sweep dearer.
        stacked = trust and graph.item_tags.matrix.edges
        sweeps = 10 if pairs < 400_000 and not stacked else 6
        events = with_posts(graph, dated_posts(graph, saves_apart))
        dated, ordered = _what_dates_tell(events)
        repeats = goal is not None or (ordered and _repeaters(events) > is_public(graph))
        return Hyperparameters(
            saves_apart,
            trust,
            density,
            rank,
            sweeps,
            dated,
            ordered,
            goal,
            repeats,
            depth,
            pairs >= _LARGE,
        )

    def widened(self, beam: Beam) -> Beam:
        # The routes through order find the best candidates, so the others need less of a beam.
        scale = self.density * (0.75 if self.ordered else 1)
        return Beam(max(round(beam.width * scale), 1), max(round(beam.fan_out * scale), 1))


def dated_posts(graph: Graph, saves_apart: bool) -> Saves:
    """Where a tag is how one saves, and tags have dates, an event for each pair only tagged."""
    tagged = graph.user_taggings
    if saves_apart or tagged.time is None:
        return Saves(tagged.user[:0], tagged.item[:0], np.zeros(0, np.float32))

    starts = run_starts(tagged.user, tagged.item)
    user, item, time = (
        tagged.user[starts],
        tagged.item[starts],
        fold_runs(np.minimum, tagged.time, starts),
    )
    unsaved = graph.weights.matrix.has(user, item) & ~graph.saves.matrix.has(user, item)
    return select(Saves(user, item, np.ones(len(user), np.float32), time), unsaved)


def with_posts(graph: Graph, posts: Saves) -> Saves:
    """All the events that Blend orders."""
    return ordered_saves(stack(graph.events, posts)) if len(posts.user) else graph.events


def _what_dates_tell(events: Saves) -> tuple[bool, bool]:
    time = events.time
    if time is None:
        return False, False
    sample = time[:: 1 + len(time) // _SAMPLED_PAIRS]
    varied = np.unique(sample, return_counts=True)[1].max() <= len(sample) / 2
    starts = np.flatnonzero(run_starts(events.user))
    returned = np.count_nonzero(
        np.minimum.reduceat(time, starts) < np.maximum.reduceat(time, starts)
    )
    several = np.count_nonzero(np.diff(starts, append=len(time)) > 1)
    ordered = bool(returned > min(several / 3, _ENOUGH_RETURNING_USERS))
    return bool(varied or ordered), ordered


def _repeaters(events: Saves) -> int:
    """How many users took an item again at a later time."""
    again = run_starts(*events[:2], filled(events, "time")) & ~run_starts(*events[:2])
    return int(np.count_nonzero(run_starts(events.user[again])))


def _saves_stand_apart(graph: Graph) -> bool:
    """Where every tagged pair is saved, or none is, a tag is just how one saves."""
    saves, user_items = graph.saves.matrix, graph.weights.matrix
    if not 0.05 * user_items.edges < saves.edges < user_items.edges:
        return False
    if np.count_nonzero(saves.lengths() < user_items.lengths()) <= is_public(graph):
        return False  # one account cannot decide it
    user, item = graph.user_taggings.user, graph.user_taggings.item
    sample = slice(None, None, 1 + len(user) // _SAMPLED_PAIRS)
    return bool(saves.has(user[sample], item[sample]).mean() > 0.02)
