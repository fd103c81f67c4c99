"""Blend's whole query: walk, solve for a taste, score every item reached, keep the best."""

from typing import Any, NamedTuple

import numpy as np

from folkwalk.kernels.beam import Code, Scratch, Seeds, walk
from folkwalk.kernels.factors import refine, times
from folkwalk.kernels.jit import Array, helper, kernel
from folkwalk.kernels.lanes import add_scaled, dot, load, prefetch_entry, store, zeros
from folkwalk.kernels.ranking import FilterArrays, finish, offer
from folkwalk.kernels.sparse import SparseArrays

# With v the route's value over its peak among unseen items, a route adds
# (root + bold * boldness) * √v + linear * v, where boldness is how unusual the peak is.
ROUTE = np.dtype(
    [("register", "i8"), *[(name, "f4") for name in ("root", "linear", "bold", "usual", "slope")]],
    align=True,
)
MOST_BOLDNESS = 0.9

_SEEN, _REACHED = 1, 2
_AHEAD = 24  # items between asking for one's numbers and needing them
_TASTE_STEPS = 8
# More of a history than this hardly moves a taste, and would make heavy users slow.
_TASTE_ITEMS = 512


class Taste(NamedTuple):
    """The items' side of a factorisation V."""

    factors: Array
    confidence: Array
    gram: Array  #: as the solver takes it
    spread: Array  #: VᵀV
    best_roots: Array  #: the root of the most that any taste can like each item


class Prior(NamedTuple):
    scores: Array
    staples: Array  #: the items that are always candidates


@helper
def _solve_taste(
    taste: Taste, held: SparseArrays, query: int, scratch: Scratch, solution: Array
) -> Any:
    """Find the query's factor; divide out, and return, the length of its products with items."""
    factors, confidence, gram, spread, _ = taste
    columns, confidences = scratch.work_nodes, scratch.work_values
    start, stop = held.indptr[query], held.indptr[query + 1]
    stride = 1 + (stop - start) // _TASTE_ITEMS
    count = 0
    for edge in range(start, stop, stride):
        columns[count] = held.indices[edge]
        confidences[count] = stride * held.values[edge] * confidence[held.indices[edge]]
        count += confidences[count] > 0
    store(solution, 0, zeros(solution))
    refine(solution, np.int64(0), columns[:count], confidences[:count], factors, gram, _TASTE_STEPS)
    length = np.sqrt(max(dot(load(solution, 0), times(spread, solution, np.int64(0))), 0))
    scale = np.float32(1 / length if length > 1e-15 else 0)
    store(solution, 0, add_scaled(zeros(solution), scale, load(solution, 0)))
    return length


@helper
def _add_route(route: Any, code: Code, scratch: Scratch, marks: Array, reached: int) -> Any:
    """Add a route's part to `totals`, and leave its values divided by their peak."""
    start, count = code.registers[route.register].start, np.uint64(scratch.lengths[route.register])
    nodes, values = scratch.nodes[start:], scratch.values[start:]
    totals, listed, parts = scratch.totals, scratch.work_nodes, scratch.work_values
    peak = np.float32(0)
    for place in range(count):
        if values[place] > peak and not marks[nodes[place]] & _SEEN:
            peak = values[place]
    if peak < 1e-30:
        scratch.lengths[route.register] = 0
        return reached, np.float32(0)

    boldness = max(-MOST_BOLDNESS, min((np.log(peak) - route.usual) * route.slope, MOST_BOLDNESS))
    root, linear = np.float32(route.root + route.bold * boldness), route.linear
    for place in range(count):
        values[place] = value = min(values[place] / peak, np.float32(1))
        parts[place] = root * np.sqrt(value) + linear * value
    last: Any = count - np.uint64(1)
    for place in range(count):
        coming = nodes[min(place + np.uint64(_AHEAD), last)]
        prefetch_entry(totals, coming)
        prefetch_entry(marks, coming)
        node = nodes[place]
        totals[node] += parts[place]
        listed[np.uint64(reached)] = node
        reached += marks[node] < _REACHED
        marks[node] |= _REACHED
    return reached, peak


@helper
def _read(register: int, code: Code, scratch: Scratch, nodes: Array, readings: Array) -> None:
    start, totals = code.registers[register].start, scratch.totals
    for place in range(start, start + scratch.lengths[register]):
        totals[scratch.nodes[place]] = scratch.values[place]
    for place in range(len(nodes)):
        readings[place] = totals[nodes[place]] if nodes[place] >= 0 else 0
    for place in range(start, start + scratch.lengths[register]):
        totals[scratch.nodes[place]] = 0


@kernel
def blend(
    code: Code,
    seeds: Seeds,
    scratch: Scratch,
    routes: Array,
    held: SparseArrays,
    seen: SparseArrays,
    taste: Taste,
    taste_weights: tuple[float, float],
    prior: Prior,
    marks: Array,
    solution: Array,
    candidates: FilterArrays,
    nodes: Array,
    scores: Array,
    readings: Array,
    peaks: Array,
) -> None:
    """List each query's best items in `scores` and the first columns of `nodes`.

    Unless it is empty, `readings` (queries × routes + 1 × columns) gets each route's relative
    value at every column's item, and last the taste's liking; `peaks` gets what each was divided
    by. `marks` is zero between calls.
    """
    totals, listed = scratch.totals, scratch.work_nodes
    priors, staples = prior
    best_roots = taste.best_roots
    for query in range(len(nodes)):
        walk(code, seeds, query, scratch)
        peaks[query, len(routes)] = length = _solve_taste(taste, held, query, scratch, solution)
        linear, root = np.float32(taste_weights[0]), np.float32(taste_weights[1] * np.sqrt(length))
        most_linear, most_root = abs(linear), max(root, np.float32(0))
        own_taste = load(solution, 0)
        for edge in range(seen.indptr[query], seen.indptr[query + 1]):
            marks[seen.indices[edge]] = _SEEN
        for place in range(len(staples)):
            listed[place] = staples[place]
            marks[staples[place]] |= _REACHED
        reached = len(staples)
        for route in range(len(routes)):
            reached, peaks[query, route] = _add_route(routes[route], code, scratch, marks, reached)

        best, best_scores = nodes[query, : scores.shape[1]], scores[query]
        floor = best_scores[0] if len(best) else np.float32(np.inf)
        for place in range(np.uint64(reached)):
            ahead: Any = min(np.int64(place) + _AHEAD, reached - 1)
            coming = listed[ahead]
            prefetch_entry(priors, coming)
            prefetch_entry(best_roots, coming)
            prefetch_entry(totals, coming)
            node = listed[place]
            total, best_root = totals[node] + priors[node], best_roots[node]
            totals[node], marks[node] = 0, 0
            # Most items could not get on the list with any taste, so their factors go unread.
            if total + best_root * (most_linear * best_root + most_root) >= floor:
                liking = dot(own_taste, load(taste.factors, node))
                total += linear * liking + root * np.sqrt(max(liking, np.float32(0)))
                if total < floor:
                    continue
                offer(best, best_scores, candidates, query, np.int64(node), total)
                floor = best_scores[0]
        for edge in range(seen.indptr[query], seen.indptr[query + 1]):
            marks[seen.indices[edge]] = 0
        finish(best, best_scores)

        if len(readings):
            for route in range(len(routes)):
                _read(routes[route].register, code, scratch, nodes[query], readings[query, route])
            for place in range(nodes.shape[1]):
                factor = load(taste.factors, max(nodes[query, place], 0))
                readings[query, len(routes), place] = dot(own_taste, factor)
