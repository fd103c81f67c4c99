"""What Blend decides from the shape of the data, before it learns any weight."""

from dataclasses import dataclass

import numpy as np

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import euclidean_lengths
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.walks.beam import Beam

_USUAL_HISTORY = 45
_LARGE = 3_000_000  # pairs
_SAMPLED_PAIRS = 5000
_FEWEST_PAIRS = 1000
# Shuffled tags measured 0.9 to 1.1 on public data sets, and real ones 1.8 or more.
_LIFT_OF_NOISE, _LIFT_OF_REAL_TAGS = 1.2, 1.6


@dataclass(frozen=True)
class Outline:
    #: Whether saving and tagging are different acts, as playing and tagging a song are.
    saves_apart: bool
    #: From 0, for tags that say nothing about who holds an item, to 1.
    tag_trust: float
    #: 1 up to a usual length of history; above that, how many times longer histories are.
    density: float
    #: The factorisation's size, and its number of sweeps.
    rank: int
    sweeps: int
    #: On large data the factors never see the hold-out, a sliver, so that one set serves for
    #: learning and for queries.
    factorise_once: bool

    @staticmethod
    def of(graph: Graph, seed: int) -> "Outline":
        saves_apart, tag_trust = _saves_stand_apart(graph), _tag_trust(graph, seed)
        targets = (graph.saves if saves_apart else graph.weights).matrix
        history = targets.edges / max(np.count_nonzero(targets.lengths()), 1)
        density = float(np.clip(history / _USUAL_HISTORY, 1, 3))
        # More pairs can fill more factors, until their cost outgrows what they add to the walks.
        pairs = graph.weights.matrix.edges
        rank = 48 if pairs < 100_000 else 64
        if pairs < _LARGE and (pairs >= 400_000 or density > 2):
            rank = 128
        # Tags' rows help the factors to converge, and make each sweep dearer.
        stacked = tag_trust and graph.item_tags.matrix.edges
        sweeps = 10 if pairs < 400_000 and not stacked else 6
        return Outline(saves_apart, tag_trust, density, rank, sweeps, pairs >= _LARGE)

    def widened(self, beam: Beam) -> Beam:
        return Beam(round(beam.width * self.density), round(beam.fan_out * self.density))


def _saves_stand_apart(graph: Graph) -> bool:
    """Where every tagged pair is saved, or none is, a tag is just how one saves."""
    saves, held = graph.saves.matrix, graph.weights.matrix
    if not 0.05 * held.edges < saves.edges < held.edges:
        return False
    user, item, _, _ = graph.user_taggings
    sample = slice(None, None, 1 + len(user) // _SAMPLED_PAIRS)
    return bool(saves.has(user[sample], item[sample]).mean() > 0.02)


def _tag_trust(graph: Graph, seed: int) -> float:
    """By how much more alike two items' tags are when one user holds both, than by chance."""
    held, item_tags = graph.weights.matrix, graph.item_tags.matrix
    if held.edges < _FEWEST_PAIRS or not item_tags.edges:
        return 1.0
    random = np.random.default_rng(seed)
    edges = random.integers(held.edges, size=_SAMPLED_PAIRS)
    users = np.searchsorted(held.indptr, edges, "right") - 1
    items = held.indices[edges]
    companions = held.indices[random.integers(held.indptr[users], held.indptr[users + 1])]
    tagged = item_tags.column_counts()
    idf = np.log1p(graph.items * inverse(tagged)) * (tagged > 1)

    def profiles(chosen: Sparse) -> Sparse:
        rows = chosen.with_values(np.log1p(chosen.values) * idf[chosen.indices])
        return rows.scale_rows(inverse(euclidean_lengths(rows)))

    differ = items != companions
    left, right = (
        profiles(item_tags.take(side[differ])).to_scipy() for side in (items, companions)
    )
    together = left.multiply(right).sum()
    # The mean over all pairings, less those of an item with itself.
    counts = [np.bincount(side[differ], minlength=graph.items) for side in (items, companions)]
    itself = (counts[0] * counts[1])[item_tags.lengths() > 0].sum()
    by_chance = (left.sum(axis=0) @ right.sum(axis=0) - itself) / max(differ.sum(), 1)
    lift = together / by_chance if by_chance > 0 else _LIFT_OF_REAL_TAGS
    return float(np.interp(lift, [_LIFT_OF_NOISE, _LIFT_OF_REAL_TAGS], [0, 1]))
