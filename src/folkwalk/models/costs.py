"""What a model will take in time and memory, told from counts before any work starts.

The rates were measured on one server core. An estimate is good to about a factor of three: enough
to tell minutes from days.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from folkwalk.errors import FolkwalkError, FolkwalkWarning
from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.runtime.resources import memory_limit
from folkwalk.runtime.threads import thread_budget
from folkwalk.walks.beam import Beam
from folkwalk.walks.exact import WIDE

PATIENCE_SECONDS = 3600

_NANOSECOND = 1e-9
_FLOAT_BYTES = 4
# An exact walk keeps about this many vectors over all nodes, for each query of a block.
_VECTORS = 4


@dataclass(frozen=True)
class Cost:
    """An estimate, with the change of settings that would cut each part. The parts add up."""

    fit_seconds: float = 0
    query_seconds: float = 0  #: for each query of a batch, on one thread
    peak_bytes: float = 0  #: to fit and then run a batch on every thread, beyond the data itself
    fit_cure: str = ""
    query_cure: str = ""
    memory_cure: str = ""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.fit_seconds + other.fit_seconds,
            self.query_seconds + other.query_seconds,
            self.peak_bytes + other.peak_bytes,
            self.fit_cure or other.fit_cure,
            self.query_cure or other.query_cure,
            self.memory_cure or other.memory_cure,
        )


def check_fit(model: object, cost: Cost) -> None:
    """Refuse a fit that memory cannot hold, and warn of a long one."""
    cures = "use the default model", "prune the data"
    if cost.peak_bytes and cost.peak_bytes > (limit := memory_limit()):
        raise FolkwalkError(
            f"{model} needs about {_size(cost.peak_bytes)} of memory for this data, and there is "
            f"{_size(limit)}. {_either(cost.memory_cure, *cures)}"
        )
    if cost.fit_seconds > PATIENCE_SECONDS:
        _warn(f"Fitting {model}", cost.fit_seconds, cost.fit_cure, *cures)


def check_batch(model: object, cost: Cost, graph: Graph, count: int) -> None:
    """Warn of a long batch."""
    seconds = count * cost.query_seconds / _cores(graph)
    if seconds > PATIENCE_SECONDS:
        cures = cost.query_cure, "use the default model", "ask for fewer lists"
        _warn(f"Making {count:,} lists with {model}", seconds, *cures)


def rounds_to_settle(damping: float, tolerance: float) -> float:
    """The change shrinks by the damping each round at worst, and as a rule twice as fast."""
    return max(1, math.log(tolerance / 2, damping) / 2) if damping else 0


def walking(graph: Graph, hops: Sequence[int], rounds: float, beam: Beam | None = None) -> Cost:
    """A walk whose every round crosses some matrices, with `hops` edges in each."""
    edges, penalty = sum(hops), _cache_penalty(nodes(graph))
    if beam is None:
        each_round = 0.22 * edges * penalty
        memory = 33 * edges  # the executor keeps its own copy of the matrices
    else:
        # A beam jumps about in memory, so it leaves the cache on a smaller graph.
        followed = sum(min(hop, beam.width * beam.fan_out) for hop in hops)
        each_round = 0.8 * followed * _cache_penalty(3 * nodes(graph))
        memory = 13 * edges
    return Cost(30 * edges * penalty * _NANOSECOND, rounds * each_round * _NANOSECOND, memory)


def exact_blocks(graph: Graph) -> Cost:
    """The exact executor's arena for each thread, which every query clears and ranks."""
    arena = _VECTORS * nodes(graph) * WIDE * _FLOAT_BYTES
    return Cost(0, (30_000 + nodes(graph)) * _NANOSECOND, graph.threads * arena)


def joint_walking(
    graph: Graph, relations: Sequence[Relation], rounds: float, beam: Beam | None = None
) -> Cost:
    """A walk over one matrix that is assembled from these relations, in both directions."""
    edges = 2 * edges_of(*relations) + nodes(graph)
    assembly = Cost(fit_seconds=100 * edges * _NANOSECOND, peak_bytes=40 * edges)
    return assembly + walking(graph, [edges], rounds, beam)


class NeighborSearch:
    """Finding each node's `count` nearest, of all that share an item, a holder or a tag with it."""

    def __init__(
        self, graph: Graph, among: Literal["users", "items"], count: int, with_tags: bool = False
    ) -> None:
        own, shared, tags = graph.user_items.matrix.lengths(), graph.holders, graph.user_tags
        if among == "items":
            own, shared, tags = shared, own, graph.item_tags
        if with_tags:
            own = own + tags.matrix.lengths()
            shared = np.concatenate([shared, tags.matrix.column_counts()])
        linked = max(int(np.count_nonzero(own)), 1)
        meetings = float(np.square(shared, dtype=float).sum())
        # Two nodes may meet many times; this many pairs would be distinct if they met at random.
        pairs = -(linked**2) * math.expm1(-meetings / linked**2)
        #: The edges that the search leaves.
        self.kept = int(min(linked * count, pairs))
        work = 3 * meetings + 6 * pairs + 200 * self.kept
        memory = 26 * self.kept + 24 * float(own.sum())
        self.cost = Cost(work * _NANOSECOND / _cores(graph), 0, memory)


def factorising(graph: Graph, width: int, passes: int, copies: int) -> Cost:
    """Passes over all edges, with `copies` of every node's factors; then all items are scored."""
    edges = edges_of(graph.user_items, graph.item_tags)
    each_pass = width * (edges * _cache_penalty(nodes(graph)) ** 0.5 + 10 * nodes(graph))
    scores = graph.threads * 128 * graph.items
    return Cost(
        passes * each_pass * _NANOSECOND,
        (50_000 + 0.08 * width * graph.items) * _NANOSECOND,
        (copies * width * nodes(graph) + scores) * _FLOAT_BYTES + 35 * edges,
    )


def edges_of(*relations: Relation) -> int:
    return sum(relation.matrix.edges for relation in relations)


def nodes(graph: Graph) -> int:
    return graph.users + graph.items + graph.tags


def _cache_penalty(size: int) -> float:
    """How much slower an edge is once the nodes' values no longer fit the CPU's cache."""
    return min(1 + size / 300_000, 5)


def _cores(graph: Graph) -> int:
    return min(graph.threads, thread_budget(None))


def _warn(work: str, seconds: float, *cures: str) -> None:
    hours = seconds / 3600
    time = f"{_rough(hours)} hours" if hours < 48 else f"{_rough(hours / 24)} days"
    time = "an hour" if time == "1 hours" else time
    message = f"{work} will take about {time}. {_either(*cures)}"
    warnings.warn(message, FolkwalkWarning, stacklevel=4)


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def _rough(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"


def _either(*cures: str) -> str:
    *others, last = filter(None, cures)
    return f"{', '.join(others)} or {last}.".capitalize()
