"""Rows of a similarity matrix, pruned as they are made."""

import numpy as np

from folkwalk.kernels.beam import Code, Scratch, Seeds, walk
from folkwalk.kernels.jit import Array, kernel
from folkwalk.kernels.ranking import FilterArrays, finish, offer
from folkwalk.kernels.sparse import nth_largest

# Similarities that are equal on paper differ in their last float32 digits.
TIE = 1e-5


@kernel
def nearest_rows(
    code: Code,
    seeds: Seeds,
    output: int,
    scratch: Scratch,
    candidates: FilterArrays,
    left_out: Array,
    nodes: Array,
    similarities: Array,
) -> None:
    """For each query, the largest entries but its `left_out` node. Near ties go to lower nodes."""
    start, keep = code.registers[output].start, nodes.shape[1]
    reached, values = scratch.nodes[start:], scratch.values[start:]
    exact, spare = scratch.work_values, scratch.spare
    for query in range(len(nodes)):
        walk(code, seeds, query, scratch)
        count = scratch.lengths[output]
        for place in range(count):
            if reached[place] == left_out[query]:
                values[place] = 0
            exact[reached[place]] = spare[place] = values[place]
        cut = nth_largest(spare, count, keep) if count > keep else np.float32(0)
        best, levels = nodes[query], similarities[query]
        for place in range(count):
            level = cut if abs(values[place] - cut) <= TIE * cut else values[place]
            if level >= cut:
                offer(best, levels, candidates, query, np.int64(reached[place]), level)
        finish(best, levels)
        for rank in range(keep):
            if best[rank] >= 0:
                levels[rank] = exact[best[rank]]
