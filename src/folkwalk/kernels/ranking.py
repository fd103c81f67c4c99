"""The k best admissible nodes for each query. Ties go to the lower code.

A list under construction is a heap with its worst entry first, kept in one row of `nodes` and
`scores`. It starts full of NO_NODE at the lowest score that is not worth listing.
"""

from typing import Any, NamedTuple

import numpy as np

from folkwalk.kernels.jit import Array, Index, helper, kernel, quick_kernel
from folkwalk.kernels.lanes import above, load
from folkwalk.kernels.sparse import find

NO_NODE = -1


class FilterArrays(NamedTuple):
    """A mask for all queries, and each query's sorted exclusions and permissions."""

    allowed: Array
    barred_indptr: Array
    barred: Array
    only_indptr: Array  #: empty if no permission is needed
    only: Array


@helper
def admits(candidates: FilterArrays, query: int, node: Index) -> bool:
    allowed, barred_indptr, barred, only_indptr, only = candidates
    if not allowed[node] or find(barred_indptr, barred, query, node) >= 0:
        return False
    return len(only_indptr) == 0 or bool(find(only_indptr, only, query, node) >= 0)


@helper
def _outranks(score: Any, node: Any, other_score: Any, other_node: Any) -> Any:
    return (score > other_score) | ((score == other_score) & (node < other_node))


@helper
def _replace_worst(nodes: Array, scores: Array, size: int, node: Index, score: Any) -> None:
    place = np.uint64(0)
    while 2 * np.int64(place) + 1 < size:
        left = np.uint64(2) * place + np.uint64(1)
        right = left + np.uint64(np.int64(left) + 1 < size)
        child = left + np.uint64(_outranks(scores[left], nodes[left], scores[right], nodes[right]))
        if not _outranks(score, node, scores[child], nodes[child]):
            break
        nodes[place], scores[place] = nodes[child], scores[child]
        place = child
    nodes[place], scores[place] = node, score


@helper
def offer(
    nodes: Array, scores: Array, candidates: FilterArrays, query: int, node: Index, score: Any
) -> None:
    """Put a node on one query's list if it earns a place."""
    if _outranks(score, node, scores[0], nodes[0]) and admits(candidates, query, node):
        _replace_worst(nodes, scores, len(nodes), node, score)


@helper
def finish(nodes: Array, scores: Array) -> None:
    """Turn one query's heap into a list, best first."""
    for last in range(len(nodes) - 1, 0, -1):
        node, score = np.int64(nodes[last]), scores[last]
        nodes[last], scores[last] = nodes[0], scores[0]
        _replace_worst(nodes, scores, last, node, score)


@kernel
def rank_block(
    block: Array,
    values: Array,
    floor_block: Array,
    floors: Array,
    candidates: FilterArrays,
    first_query: int,
    nodes: Array,
    scores: Array,
) -> None:
    """Rank a block of scores, nodes × queries. `values` and `floors` are the blocks as floats."""
    lanes = min(values.shape[1], len(nodes) - first_query)
    for node in range(len(block)):
        contenders = above(load(block, node), load(floor_block, 0))
        if contenders:
            for lane in range(lanes):
                if contenders >> lane & 1:
                    query = first_query + lane
                    offer(nodes[query], scores[query], candidates, query, node, values[node, lane])
                    floors[0, lane] = scores[query, 0]
    for query in range(first_query, first_query + lanes):
        finish(nodes[query], scores[query])


@quick_kernel
def fill(order_indptr: Array, order: Array, candidates: FilterArrays, nodes: Array) -> None:
    """Fill the lists' empty places in a fixed order: one for all queries, or one for each."""
    listed = np.zeros(len(candidates.allowed), np.bool_)
    for query in range(len(nodes)):
        row = nodes[query]
        ranked = 0
        while ranked < len(row) and row[ranked] != NO_NODE:
            listed[row[ranked]] = True
            ranked += 1
        own = min(query, len(order_indptr) - 2)
        length = ranked
        for place in range(order_indptr[own], order_indptr[own + 1]):
            if length == len(row):
                break
            node = np.int64(order[place])
            if not listed[node] and admits(candidates, query, node):
                row[length] = node
                length += 1
        for place in range(ranked):
            listed[row[place]] = False
