"""The ranking kernels against sorting."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from folkwalk.kernels.lanes import aligned_zeros
from folkwalk.walks.exact import WIDE
from folkwalk.walks.lists import CandidateFilter, Lists
from tests.walks.twin import sparse

CASES = {
    "seed": st.integers(0, 2**20),
    "nodes": st.sampled_from([1, 2, 7, 200]),
    "queries": st.sampled_from([1, 5, WIDE, 2 * WIDE + 3]),
    "length": st.sampled_from([1, 2, 10, 300]),
    "with_only": st.booleans(),
}


def random_sieve(rng, queries, nodes, with_only):
    """A candidates, and the same as a mask of queries × nodes."""
    allowed = rng.random(nodes) < 0.8
    barred, only = rng.random((2, queries, nodes)) < 0.3
    candidates = CandidateFilter(allowed, sparse(barred), sparse(only) if with_only else None)
    return candidates, allowed & ~barred & (only | (not with_only))


def ranked(scores, candidates, length, width):
    lists = Lists.empty(len(scores), length)
    for first in range(0, len(scores), width):
        block, rows = aligned_zeros(scores.shape[1], width), scores[first : first + width]
        block[:, : len(rows)] = rows.T
        lists.rank(block, candidates, first)
    return lists


def padded(nodes, length):
    return (nodes + [-1] * length)[:length]


@settings(max_examples=60)
@given(width=st.sampled_from([1, WIDE]), **CASES)
def test_ranking_equals_a_stable_sort(width, seed, nodes, queries, length, with_only):
    rng = np.random.default_rng(seed)
    scores = rng.choice([0, 0, 1e-30, 0.5, 1, 2, 3, 1e30], (queries, nodes)).astype(np.float32)
    candidates, admitted = random_sieve(rng, queries, nodes, with_only)
    lists = ranked(scores, candidates, length, width)
    for query, row in enumerate(scores * admitted):
        best = [node for node in np.argsort(-row, kind="stable").tolist() if row[node]][:length]
        assert lists.nodes[query].tolist() == padded(best, length)
        assert lists.scores[query, : len(best)].tolist() == row[best].tolist()


@settings(max_examples=60)
@given(**CASES)
def test_filling_adds_admitted_nodes_in_order_and_once(seed, nodes, queries, length, with_only):
    rng = np.random.default_rng(seed)
    candidates, admitted = random_sieve(rng, queries, nodes, with_only)
    lists = ranked(rng.random((queries, nodes)) < 0.1, candidates, length, WIDE)
    before = lists.nodes.copy()
    order = rng.permutation(nodes).astype(np.int32)[: rng.choice([nodes, nodes // 2])]
    for query, row in enumerate(lists.filled(order, candidates)):
        listed = [node for node in before[query].tolist() if node >= 0]
        rest = [node for node in order.tolist() if admitted[query, node] and node not in listed]
        assert row.tolist() == padded(listed + rest, length)
    np.testing.assert_array_equal(lists.nodes, before)
