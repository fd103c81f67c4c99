"""Blend's whole query: walk, solve for the user's factors, and rank every item reached."""

from typing import Any, NamedTuple

import numpy as np

from folkwalk.kernels.beam import Code, Scratch, Seeds, list_above, read, walk
from folkwalk.kernels.factors import refine, times
from folkwalk.kernels.jit import Array, Index, helper, kernel
from folkwalk.kernels.lanes import (
    add_scaled,
    dot,
    filled,
    larger,
    load,
    prefetch,
    prefetch_entry,
    store,
    zeros,
)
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
# Dense routes' items are ranked in tiers: those within some depth of the best, if each got some
# share of its most from the factors. That raises the floor, which few of the rest can then reach.
_TIERS = (0.25, 2.0), (0.4, 4.0), (1.0, np.inf)
_FAR = np.float32(1e30)
_ROUNDING = np.float32(1e-3)  # so that an item that ties with the floor is listed too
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


class Workspace(NamedTuple):
    """One thread's memory, beside the walk's."""

    marks: Array  #: for each item; zero between queries
    ceilings: Array  #: for each item, where routes are dense; -inf beyond the last
    ceiling_blocks: Array  #: the same memory, as blocks
    solutions: Array  #: a block, with a row for each solved seed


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
    """Add a route's part to `totals`. Return how many items are listed, and the route's maximum."""
    register, count = code.registers[route.register], np.uint64(scratch.lengths[route.register])
    nodes, values, dense = (
        scratch.nodes[register.start :],
        scratch.values[register.start :],
        register.dense,
    )
    totals, listed = scratch.totals, scratch.work_nodes
    maximum = np.float32(0)
    for place in range(count):
        node = place if dense else nodes[place]
        maximum = larger(maximum, values[place] * np.float32(not marks[node] & _SEEN))
    if maximum < 1e-30:
        return reached, np.float32(0)

    confidence = max(
        -MOST_CONFIDENCE, min((np.log(maximum) - route.usual) * route.slope, MOST_CONFIDENCE)
    )
    root, linear = np.float32(route.root + route.confident * confidence), route.linear
    inverse, parts = np.float32(1) / maximum, scratch.work_values
    for place in range(count):
        value = min(values[place] * inverse, np.float32(1))
        part = root * np.sqrt(value) + linear * value
        if dense:
            totals[place] += part
            marks[place] |= np.uint8(_REACHED * (value > 0))
        else:
            parts[place] = part
    last: Any = count - np.uint64(1)
    for place in range(np.uint64(0 if dense else count)):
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
def _before_factors(item: Any, totals: Array, prior: Prior, leaning: Any) -> Any:
    return totals[item] + prior.scores[item] + leaning * prior.popularity[item]


@helper
def _most_from_factors(best_root: Any, most: Any) -> Any:
    linear, root = most
    return best_root * (linear * best_root + root)


@helper
def _mark_ceilings(
    totals: Array, prior: Prior, leaning: Any, best_roots: Array, most: Any, workspace: Workspace
) -> Any:
    """Note the most that each reached item could score, and return the highest of the unseen."""
    marks, ceilings, top = workspace.marks, workspace.ceilings, -_FAR
    for item in range(np.uint64(len(marks))):
        ceiling = _before_factors(item, totals, prior, leaning)
        ceiling += _most_from_factors(best_roots[item], most)
        ceilings[item] = ceiling - _FAR * np.float32(marks[item] < _REACHED)
        top = larger(top, ceiling - _FAR * np.float32(marks[item] != _REACHED))
    return top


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
    workspace: Workspace,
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
    divided by.
    """
    totals, listed, sums = scratch.totals, scratch.work_nodes, scratch.work_values
    priors, popularity, default_candidates = prior
    marks, _, ceiling_blocks, solutions = workspace
    factors, best_roots = item_factors.factors, item_factors.best_roots
    dense = False
    for route in range(len(routes)):
        dense |= code.registers[routes[route].register].dense > 0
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
        leaning, most = popularity_weights[query], (most_linear, most_root)
        for share, depth in _TIERS:
            if dense:
                hope = np.float32(share) * most_linear, np.float32(share) * most_root
                top = _mark_ceilings(totals, prior, leaning, best_roots, hope, workspace)
                cut = np.float32(max(top - depth, floor - _ROUNDING, -_FAR / 2))
                reached = list_above(
                    ceiling_blocks, len(marks), filled(ceiling_blocks, cut), listed
                )
            for first in range(0, reached, _CHUNK):
                # Most items could not get on the list whatever their factors, so those go unread.
                hopeful = np.uint64(0)
                for place in range(first, min(first + _CHUNK, reached)):
                    coming = listed[np.uint64(min(place + _AHEAD, reached - 1))]
                    prefetch_entry(priors, coming)
                    prefetch_entry(popularity, coming)
                    prefetch_entry(best_roots, coming)
                    prefetch_entry(totals, coming)
                    node = listed[np.uint64(place)]
                    total = _before_factors(node, totals, prior, leaning)
                    totals[node], marks[node] = 0, 0
                    listed[hopeful], sums[hopeful] = node, total
                    ceiling = total + _most_from_factors(best_roots[node], most)
                    hopeful += np.uint64((ceiling >= floor) & candidates.allowed[node])
                _add_factor_parts(solved, lengths, solutions, factors, listed[:hopeful], sums)
                for place in range(hopeful):
                    if sums[place] >= floor:
                        offer(
                            best,
                            best_scores,
                            candidates,
                            query,
                            np.int64(listed[place]),
                            sums[place],
                        )
                        floor = best_scores[0]
            if not dense:
                break
        for item in range(np.uint64(len(marks) * dense)):
            totals[item], marks[item] = 0, 0
        for edge in range(seen.indptr[query], seen.indptr[query + 1]):
            marks[seen.indices[edge]] = 0
        finish(best, best_scores)

        if len(route_scores):
            for route in range(len(routes)):
                found, maximum = route_scores[query, route], maxima[query, route]
                read(routes[route].register, code, scratch, nodes[query], found)
                for place in range(len(found)):
                    found[place] = min(found[place] / maximum, np.float32(1)) if maximum else 0
            for place in range(nodes.shape[1]):
                factor = load(factors, max(nodes[query, place], 0))
                for row in range(len(solved)):
                    route_scores[query, len(routes) + row, place] = dot(
                        load(solutions, row), factor
                    )
