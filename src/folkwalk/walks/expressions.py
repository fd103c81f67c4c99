"""A walk as an expression. It reads left to right, like a row vector times matrices.

>>> two_hops = Seed("items", graph.items) @ Step(user_items.T) @ Step(user_items)  # doctest: +SKIP

Weights, scales and seeds are never negative.
"""

from dataclasses import dataclass

from folkwalk.graph.relation import Relation
from folkwalk.kernels.jit import Array


class Walk:
    """`a @ b` is a then b; `a + b` takes both; `0.3 * a` weighs one."""

    def __matmul__(self, other: "Walk") -> "Walk":
        return Chain(self, other)

    def __add__(self, other: "Walk") -> "Walk":
        return Sum(self, other)

    def __rmul__(self, weight: float) -> "Walk":
        return Weighted(self, weight)


@dataclass(frozen=True, eq=False)
class Seed(Walk):
    """Start from the query's nodes of that name, out of `size`."""

    name: str
    size: int


@dataclass(frozen=True, eq=False)
class Step(Walk):
    """Follow a relation's edges. The two scales multiply a beam's width and its fan-out."""

    relation: Relation
    beam_scale: float = 1
    fan_out_scale: float = 1


@dataclass(frozen=True, eq=False)
class Scale(Walk):
    """Multiply each node's value by its own float32."""

    factors: Array


@dataclass(frozen=True, eq=False)
class Sharpen(Walk):
    """Raise to a power, so that the strongest nodes lead; if `relative`, the largest becomes 1."""

    exponent: int
    relative: bool = True


@dataclass(frozen=True, eq=False)
class Damped(Walk):
    """Repeat `x ← damping · x @ walk + (1 - damping) · start`, from `x = start`.

    With `steps=None`, each query goes on until its own L1 change falls below the tolerance.
    The walk must not add mass, nor hold another `Damped`.
    """

    walk: Walk
    damping: float
    steps: int | None
    tolerance: float


@dataclass(frozen=True, eq=False)
class Chain(Walk):
    first: Walk
    second: Walk


@dataclass(frozen=True, eq=False)
class Sum(Walk):
    left: Walk
    right: Walk


@dataclass(frozen=True, eq=False)
class Weighted(Walk):
    walk: Walk
    weight: float


def mix(left: Walk, right: Walk, left_weight: float) -> Walk:
    return left_weight * left + (1 - left_weight) * right


def backward(route: Walk, start: Walk) -> dict[str, Walk]:
    """For each of a route's seeds, the walk from `start`, at the route's end, back to that seed.

    Its value at a seed node is what one unit there adds to the start node's score. That is
    exact for linear routes; sharpening is passed over.
    """
    match route:
        case Seed(name):
            return {name: start}
        case Chain(first, second):
            return backward(first, start @ _reversed(second))
        case Weighted(walk, weight):
            return backward(walk, weight * start)
        case Sum(left, right):
            walks = backward(left, start)
            for name, walk in backward(right, start).items():
                walks[name] = walks[name] + walk if name in walks else walk
            return walks
    raise TypeError(f"a route starts at a Seed, not at {route!r}")


def _reversed(walk: Walk) -> Walk:
    match walk:
        case Step(relation, beam_scale):
            return Step(relation.T, max(beam_scale, 1))
        case Sharpen():
            return Sharpen(1)
        case Damped(inner, damping, steps, tolerance):
            return Damped(_reversed(inner), damping, steps, tolerance)
        case Chain(first, second):
            return _reversed(second) @ _reversed(first)
        case Sum(left, right):
            return _reversed(left) + _reversed(right)
        case Weighted(inner, weight):
            return weight * _reversed(inner)
    return walk
