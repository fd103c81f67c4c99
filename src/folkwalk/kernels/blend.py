"""Blend's whole query: walk, solve for the user's factors, and rank every item reached."""

from typing import Any, NamedTuple

import numpy as np

from folkwalk.kernels.beam import Code, Scratch, Seeds, walk
from folkwalk.kernels.factors import refine, times
from folkwalk.kernels.jit import Array, helper, kernel
from folkwalk.kernels.lanes import add_scaled, dot, load, prefetch_entry, store, zeros
from folkwalk.kernels.ranking import FilterArrays, finish, offer
from folkwalk.kernels.sparse import SparseArrays

# With v the route's value over its maximum among unseen items, a route adds
# (root + confident * confidence) * √v + linear * v. Confidence is how unusual the maximum is.
ROUTE = np.dtype(
    [
        ("register", "i8"),
        *[(name, "f4") for name in ("root", "linear", "confident", "usual", "slope")],
    ],
    align=True,
)
MOST_CONFIDENCE = 0.9

_SEEN, _REACHED = 1, 2
_AHEAD = 24  # items between asking for one's numbers and needing them
_FACTOR_STEPS = 8
# More of a history than this hardly moves the factors, and would make heavy users slow.
_FACTOR_ITEMS = 512


class ItemFactors(NamedTuple):
    """The items' side of a factorisation V."""

    factors: Array
    confidence: Array
    gram: Array  #: as the solver takes it
    spread: Array  #: VᵀV
    best_roots: Array  #: the root of the most that any user's factors can score each item


class Prior(NamedTuple):
    scores: Array
    default_candidates: Array  #: the items that are always candidates


@helper
def _solve_user_factors(
    item_factors: ItemFactors, history: SparseArrays, query: int, scratch: Scratch, solution: Array
) -> Any:
    """Find the query's factor; divide out, and return, the length of its products with items."""
    factors, confidence, gram, spread, _ = item_factors
    columns, confidences = scratch.work_nodes, scratch.work_values
    start, stop = history.indptr[query], history.indptr[query + 1]
    stride = 1 + (stop - start) // _FACTOR_ITEMS
    count = 0
    for edge in range(start, stop, stride):
        columns[count] = history.indices[edge]
        confidences[count] = stride * history.values[edge] * confidence[history.indices[edge]]
        count += confidences[count] > 0
    store(solution, 0, zeros(solution))
    refine(
        solution, np.int64(0), columns[:count], confidences[:count], factors, gram, _FACTOR_STEPS
    )
    length = np.sqrt(max(dot(load(solution, 0), times(spread, solution, np.int64(0))), 0))
    scale = np.float32(1 / length if length > 1e-15 else 0)
    store(solution, 0, add_scaled(zeros(solution), scale, load(solution, 0)))
    return length


@helper
def _add_route(route: Any, code: Code, scratch: Scratch, marks: Array, reached: int) -> Any:
    """Add a route's part to `totals`, and leave its values divided by their maximum."""
    start, count = code.registers[route.register].start, np.uint64(scratch.lengths[route.register])
    nodes, values = scratch.nodes[start:], scratch.values[start:]
    totals, listed, parts = scratch.totals, scratch.work_nodes, scratch.work_values
    maximum = np.float32(0)
    for place in range(count):
        if values[place] > maximum and not marks[nodes[place]] & _SEEN:
            maximum = values[place]
    if maximum < 1e-30:
        scratch.lengths[route.register] = 0
        return reached, np.float32(0)

    confidence = max(
        -MOST_CONFIDENCE, min((np.log(maximum) - route.usual) * route.slope, MOST_CONFIDENCE)
    )
    root, linear = np.float32(route.root + route.confident * confidence), route.linear
    for place in range(count):
        values[place] = value = min(values[place] / maximum, np.float32(1))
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
    return reached, maximum


@helper
def _read(register: int, code: Code, scratch: Scratch, nodes: Array, route_scores: Array) -> None:
    start, totals = code.registers[register].start, scratch.totals
    for place in range(start, start + scratch.lengths[register]):
        totals[scratch.nodes[place]] = scratch.values[place]
    for place in range(len(nodes)):
        route_scores[place] = totals[nodes[place]] if nodes[place] >= 0 else 0
    for place in range(start, start + scratch.lengths[register]):
        totals[scratch.nodes[place]] = 0


@kernel
def blend(
    code: Code,
    seeds: Seeds,
    scratch: Scratch,
    routes: Array,
    history: SparseArrays,
    seen: SparseArrays,
    item_factors: ItemFactors,
    factor_weights: tuple[float, float],
    prior: Prior,
    marks: Array,
    solution: Array,
    candidates: FilterArrays,
    nodes: Array,
    scores: Array,
    route_scores: Array,
    maxima: Array,
) -> None:
    """List each query's best items in `scores` and the first columns of `nodes`.

    Unless it is empty, `route_scores` (queries × routes + 1 × columns) gets each route's relative
    value at every column's item, and last the factor score; `maxima` gets what each was divided
    by. `marks` is zero between calls.
    """
    totals, listed = scratch.totals, scratch.work_nodes
    priors, default_candidates = prior
    best_roots = item_factors.best_roots
    for query in range(len(nodes)):
        walk(code, seeds, query, scratch)
        maxima[query, len(routes)] = length = _solve_user_factors(
            item_factors, history, query, scratch, solution
        )
        linear, root = (
            np.float32(factor_weights[0]),
            np.float32(factor_weights[1] * np.sqrt(length)),
        )
        most_linear, most_root = abs(linear), max(root, np.float32(0))
        user_factors = load(solution, 0)
        for edge in range(seen.indptr[query], seen.indptr[query + 1]):
            marks[seen.indices[edge]] = _SEEN
        for place in range(len(default_candidates)):
            listed[place] = default_candidates[place]
            marks[default_candidates[place]] |= _REACHED
        reached = len(default_candidates)
        for route in range(len(routes)):
            reached, maxima[query, route] = _add_route(routes[route], code, scratch, marks, reached)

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
            # Most items could not get on the list whatever their factor score, so it goes unread.
            if total + best_root * (most_linear * best_root + most_root) >= floor:
                factor_score = dot(user_factors, load(item_factors.factors, node))
                total += linear * factor_score + root * np.sqrt(max(factor_score, np.float32(0)))
                if total < floor:
                    continue
                offer(best, best_scores, candidates, query, np.int64(node), total)
                floor = best_scores[0]
        for edge in range(seen.indptr[query], seen.indptr[query + 1]):
            marks[seen.indices[edge]] = 0
        finish(best, best_scores)

        if len(route_scores):
            for route in range(len(routes)):
                _read(
                    routes[route].register, code, scratch, nodes[query], route_scores[query, route]
                )
            for place in range(nodes.shape[1]):
                factor = load(item_factors.factors, max(nodes[query, place], 0))
                route_scores[query, len(routes), place] = dot(user_factors, factor)
