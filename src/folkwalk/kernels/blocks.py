"""The exact executor's arithmetic.

All of a program's vectors are rows of one block, the arena. Row n of a product's matrix says how to
make the arena's row `targets[n]` out of its other rows.
"""

import numpy as np

from folkwalk.kernels.jit import Array, kernel
from folkwalk.kernels.lanes import add_distance, add_scaled, load, prefetch, store, where, zeros

#: Edges between asking for a row and needing it. `sources` has this many spare entries at its end.
AHEAD = 32


@kernel
def push(
    indptr: Array,
    indices: Array,
    weights: Array,
    seed_indptr: Array,
    seeds: Array,
    masses: Array,
    weight: float,
    target: Array,
) -> None:
    """Add one step from sparse seeds, a row of them for each lane, to a matrix of floats."""
    for lane in range(len(seed_indptr) - 1):
        for seed in range(seed_indptr[lane], seed_indptr[lane + 1]):
            node, mass = seeds[seed], np.float32(weight) * masses[seed]
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                target[np.uint32(indices[edge]), lane] += mass * weights[edge]


@kernel
def multiply(
    indptr: Array, sources: Array, weights: Array, targets: Array, arena: Array, motion: Array
) -> None:
    """Overwrite the target rows in turn.

    With an empty `motion` that is all. Otherwise only the lanes that are above zero in
    `motion[0]` move, and it is replaced by the L1 distance that each lane moved.
    """
    watched = len(motion) > 0
    moved = zeros(arena)
    for row in range(len(targets)):
        prefetch(arena, targets[min(row + 4, len(targets) - 1)])
        total = zeros(arena)
        for edge in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            prefetch(arena, sources[edge + np.uint64(AHEAD)])
            total = add_scaled(total, weights[edge], load(arena, sources[edge]))
        if watched:
            before = load(arena, targets[row])
            total = where(load(motion, 0), total, before)
            moved = add_distance(moved, total, before)
        store(arena, targets[row], total)
    if watched:
        store(motion, 0, moved)
