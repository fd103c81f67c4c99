"""What Blend decides from the shape of the data, before it learns any weight."""

from dataclasses import dataclass

import numpy as np

from folkwalk.graph.graph import Graph
from folkwalk.models.blend.tag_quality import tag_trust
from folkwalk.walks.beam import Beam

_USUAL_HISTORY = 45
_LARGE = 3_000_000  # pairs
_SAMPLED_PAIRS = 5000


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
    #: On large data the factors never see the hold-out, a sliver, so that one set serves for
    #: learning and for queries.
    factorise_once: bool

    @staticmethod
    def of(graph: Graph, seed: int) -> "Hyperparameters":
        saves_apart, trust = _saves_stand_apart(graph), tag_trust(graph, seed)
        targets = (graph.saves if saves_apart else graph.weights).matrix
        history = targets.edges / max(int(np.count_nonzero(targets.lengths())), 1)
        density = float(np.clip(history / _USUAL_HISTORY, 1, 3))
        # More pairs can fill more factors, until their cost outgrows what they add to the walks.
        pairs = graph.weights.matrix.edges
        rank = 48 if pairs < 100_000 else 64
        if pairs < _LARGE and (pairs >= 400_000 or density > 2):
            rank = 128
        # Tags' rows help the factors to converge, and make each sweep dearer.
        stacked = trust and graph.item_tags.matrix.edges
        sweeps = 10 if pairs < 400_000 and not stacked else 6
        return Hyperparameters(saves_apart, trust, density, rank, sweeps, pairs >= _LARGE)

    def widened(self, beam: Beam) -> Beam:
        return Beam(round(beam.width * self.density), round(beam.fan_out * self.density))


def _saves_stand_apart(graph: Graph) -> bool:
    """Where every tagged pair is saved, or none is, a tag is just how one saves."""
    saves, user_items = graph.saves.matrix, graph.weights.matrix
    if not 0.05 * user_items.edges < saves.edges < user_items.edges:
        return False
    user, item = graph.user_taggings.user, graph.user_taggings.item
    sample = slice(None, None, 1 + len(user) // _SAMPLED_PAIRS)
    return bool(saves.has(user[sample], item[sample]).mean() > 0.02)
