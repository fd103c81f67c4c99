"""Blend's whole query: walk, solve for the user's factors, and rank every item reached."""

from typing import Any, NamedTuple

import numpy as np

from folkwalk.kernels.beam import Code, Scratch, Seeds, walk
from folkwalk.kernels.factors import refine, times
from folkwalk.kernels.jit import Array, Index, helper, kernel
from folkwalk.kernels.lanes import add_scaled, dot, load, prefetch, prefetch_entry, store, zeros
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
# User factors are solved from a seed's register. With f the factor score over its length among all
# items, they add linear * f + root * √(f * length).
SOLVED = np.dtype([("register", "i8"), ("linear", "f4"), ("root", "f4")], align=True)

_SEEN, _REACHED = 1, 2
_AHEAD = 24  # items between asking for one's numbers and needing them
_CHUNK = 128  # items whose factors are fetched together, and stay in the first cache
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
    lengths: Array  #: of each item's factors, over the usual length


class Prior(NamedTuple):
    scores: Array
    popularity: Array  #: which each query weighs for itself
    default_candidates: Array  #: the items that are always candidates


@helper
def _solve_user_factors(
    item_factors: ItemFactors,
    register: int,
    code: Code,
    scratch: Scratch,
    solutions: Array,
    row: Index,
) -> Any:
    """Find a seed's factors; divide out, and return, the length of their products with items."""
    factors, confidence, gram, spread, _, _ = item_factors
    columns, confidences = scratch.work_nodes, scratch.work_values
    start, size = code.registers[register].start, scratch.lengths[register]
    stride = 1 + size // _FACTOR_ITEMS
    count = 0
    for place in range(start, start + size, stride):
        columns[count] = item = scratch.nodes[place]
        confidences[count] = stride * scratch.values[place] * confidence[item]
        count += confidences[count] > 0
    store(solutions, row, zeros(solutions))
    refine(solutions, row, columns[:count], confidences[:count], factors, gram, _FACTOR_STEPS)
    length = np.sqrt(max(dot(load(solutions, row), times(spread, solutions, row)), 0))
    scale = np.float32(1 / length if length > 1e-15 else 0)
    store(solutions, row, add_scaled(zeros(solutions), scale, load(solutions, row)))
    return length


@helper
def _add_factor_parts(
    solved: Array, lengths: Array, solutions: Array, factors: Array, items: Array, totals: Array
) -> None:
    for row in range(len(solved)):
        solution, length = load(solutions, row), lengths[row]
        linear, root = solved[row].linear, solved[row].root
        for place in range(len(items)):
            prefetch(factors, items[np.uint64(min(place + 8, len(items) - 1))])
            score = dot(solution, load(factors, items[place]))
            totals[place] += linear * score + root * np.sqrt(max(score * length, np.float32(0)))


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
    solved: Array,
    seen: SparseArrays,
    own: SparseArrays,
    own_walks: float,
    item_factors: ItemFactors,
    prior: Prior,
    popularity_weights: Array,
    marks: Array,
    solutions: Array,
    candidates: FilterArrays,
    nodes: Array,
    scores: Array,
    route_scores: Array,
    maxima: Array,
) -> None:
    """List each query's best items in `scores` and the first columns of `nodes`.

    Each of the query's `own` items gains its value there, and `own_walks` times what the routes and
    factors gave it. Unless it is empty, `route_scores` (queries × routes and then solved seeds ×
    columns) gets each one's relative value at every column's item; `maxima` gets what each was
    divided by. `marks` is zero between calls.
    """
    totals, listed, sums = scratch.totals, scratch.work_nodes, scratch.work_values
    priors, popularity, default_candidates = prior
    factors, best_roots = item_factors.factors, item_factors.best_roots
    for query in range(len(nodes)):
        walk(code, seeds, query, scratch)
        lengths, most_linear, most_root = maxima[query, len(routes) :], np.float32(0), np.float32(0)
        for row in range(len(solved)):
            register = solved[row].register
            lengths[row] = _solve_user_factors(
                item_factors, register, code, scratch, solutions, row
            )
            most_linear += abs(solved[row].linear)
            most_root += max(solved[row].root, np.float32(0)) * np.sqrt(lengths[row])
        for edge in range(seen.indptr[query], seen.indptr[query + 1]):
            marks[seen.indices[edge]] = _SEEN
        for place in range(len(default_candidates)):
            listed[place] = default_candidates[place]
            marks[default_candidates[place]] |= _REACHED
        reached = len(default_candidates)
        for route in range(len(routes)):
            reached, maxima[query, route] = _add_route(routes[route], code, scratch, marks, reached)
        had = own.indices[own.indptr[query] : own.indptr[query + 1]]
        for place in range(len(had)):
            sums[place] = totals[had[place]]
        _add_factor_parts(solved, lengths, solutions, factors, had, sums)
        for place in range(len(had)):
            node = had[place]
            totals[node] += own_walks * sums[place] + own.values[own.indptr[query] + place]
            listed[reached] = node
            reached += marks[node] < _REACHED
            marks[node] |= _REACHED

        best, best_scores = nodes[query, : scores.shape[1]], scores[query]
        floor = best_scores[0] if len(best) else np.float32(np.inf)
        for first in range(0, reached, _CHUNK):
            # Most items could not get on the list whatever their factor score, so it goes unread.
            hopeful = np.uint64(0)
            for place in range(first, min(first + _CHUNK, reached)):
                coming = listed[np.uint64(min(place + _AHEAD, reached - 1))]
                prefetch_entry(priors, coming)
                prefetch_entry(popularity, coming)
                prefetch_entry(best_roots, coming)
                prefetch_entry(totals, coming)
                node = listed[np.uint64(place)]
                total, best_root = totals[node] + priors[node], best_roots[node]
                total += popularity_weights[query] * popularity[node]
                totals[node], marks[node] = 0, 0
                listed[hopeful], sums[hopeful] = node, total
                most = total + best_root * (most_linear * best_root + most_root)
                hopeful += np.uint64((most >= floor) & candidates.allowed[node])
            _add_factor_parts(solved, lengths, solutions, factors, listed[:hopeful], sums)
            for place in range(hopeful):
                if sums[place] >= floor:
                    offer(
                        best, best_scores, candidates, query, np.int64(listed[place]), sums[place]
                    )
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
                factor = load(factors, max(nodes[query, place], 0))
                for row in range(len(solved)):
                    route_scores[query, len(routes) + row, place] = dot(
                        load(solutions, row), factor
                    )
