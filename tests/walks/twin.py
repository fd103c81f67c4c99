"""Random walk expressions, and what they mean in a few lines of dense NumPy."""

import math

import numpy as np

from folkwalk.graph.cache import ArrayCache
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse
from folkwalk.walks.expressions import Chain, Damped, Scale, Seed, Sharpen, Step, Sum, Weighted


def sparse(dense):
    return Sparse.from_scipy(np.asarray(dense, np.float32))


def relation(dense):
    return Relation(ArrayCache(), "edges", dense.shape, lambda: sparse(dense))


class Maker:
    """Draws routes over three kinds of node. No two weights are equal, so no cut meets a tie."""

    def __init__(self, seed, sharpen=True, limits=True):
        self.rng = np.random.default_rng(seed)
        self.sizes = self.rng.integers(1, 40, 3).tolist()
        self.sharpen, self.limits = sharpen, limits

    def matrix(self, height, width):
        present = self.rng.random((height, width)) < self.rng.choice([0.05, 0.2, 0.7])
        return (present * self.rng.uniform(0.1, 1, (height, width))).astype(np.float32)

    def seeds(self, queries):
        return {f"seed{kind}": self.matrix(queries, size) for kind, size in enumerate(self.sizes)}

    def route(self, end):
        kinds = self.rng.integers(3, size=self.rng.integers(1, 4)).tolist()
        first, *others = (Seed(f"seed{k}", self.sizes[k]) @ self.walk(k, end, 2) for k in kinds)
        total = sum((float(self.rng.random()) * other for other in others), first)
        return total @ self.walk(end, end, 1) if self.rng.random() < 0.5 else total

    def walk(self, start, end, depth, looping=False):
        """A walk from one kind of node to another that never adds mass inside a loop."""
        forms = ["step"] + ["chain", "sum", "weighted"] * (depth > 0)
        if start == end:
            forms += ["scale"] + ["damped", "damped"] * (not looping)
            forms += ["sharpen"] * (self.sharpen and not looping)

        def inner(start, end, looping=looping):
            return self.walk(start, end, max(depth - 1, 0), looping)

        match self.rng.choice(forms):
            case "step":
                edges = self.matrix(self.sizes[start], self.sizes[end])
                edges /= edges.sum(axis=1, keepdims=True) + self.rng.random((len(edges), 1))
                return Step(relation(edges), float(self.rng.choice([1, 1, 0.5, 2])))
            case "chain":
                middle = int(self.rng.integers(3))
                return inner(start, middle) @ inner(middle, end)
            case "sum":
                return 0.3 * inner(start, end) + 0.7 * inner(start, end)
            case "weighted":
                return float(self.rng.choice([0.25, 0.9, 1, 0])) * inner(start, end)
            case "scale":
                return Scale(self.matrix(1, self.sizes[start])[0])
            case "sharpen":
                return Sharpen(int(self.rng.integers(1, 4)))
        steps = [0, 1, 2, 5, None][self.rng.integers(4 + self.limits)]
        damping = float(self.rng.choice([0.3, 0.8, 0 if steps is None else 1]))
        return Damped(inner(start, end, looping=True), damping, steps, 1e-9)


def largest(rows, merit, kept):
    """Zero all but the entries of each row that have the most merit."""
    places = np.argsort(np.argsort(-merit, axis=1, kind="stable"), axis=1)
    return np.where(places < kept, rows, 0)


def evaluate(walk, seeds, beam=None, x=None):
    """Queries × nodes, after pushing `x` through the walk."""

    def push(walk, x):
        return evaluate(walk, seeds, beam, x)

    match walk:
        case Seed(name):
            return seeds[name].astype(float)
        case Step(edges, beam_scale):
            edges = edges.matrix.to_scipy().toarray().astype(float)
            if beam is not None:
                x = largest(x, x, math.ceil(beam.width * beam_scale))
                edges = largest(edges, edges / np.sqrt(edges.sum(axis=0) + 1e-30), beam.fan_out)
            return x @ edges
        case Scale(factors):
            return x * factors
        case Sharpen(exponent):
            return (x / x.max(axis=1, keepdims=True, initial=1e-30)) ** exponent
        case Chain(first, second):
            return push(second, push(first, x))
        case Sum(left, right):
            return push(left, x) + push(right, x)
        case Weighted(inner, weight):
            return weight * push(inner, x)
        case Damped(inner, damping, steps):
            state = x
            for _ in range(120 if steps is None else steps):
                state = damping * push(inner, state) + (1 - damping) * x
            return state
