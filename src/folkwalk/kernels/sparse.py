"""Row operations on compressed sparse rows that NumPy and SciPy do too slowly."""

from typing import Any, NamedTuple

import numpy as np

from folkwalk.kernels.jit import Array, Index, helper, kernel, quick_kernel

# Floats' top 12 bits order them coarsely, so a histogram of those finds a beam's cut.
_BUCKET_SHIFT = 19
BUCKETS = 1 << 12


class SparseArrays(NamedTuple):
    indptr: Array
    indices: Array
    values: Array


@quick_kernel
def take_rows(
    indptr: Array, indices: Array, values: Array, rows: Array
) -> tuple[Array, Array, Array]:
    """The given rows, in the given order. A negative row is empty."""
    starts = np.empty(len(rows) + 1, np.int64)
    starts[0] = 0
    for place in range(len(rows)):
        row = rows[place]
        starts[place + 1] = starts[place] + (indptr[row + 1] - indptr[row] if row >= 0 else 0)
    columns = np.empty(starts[-1], np.int32)
    weights = np.empty(starts[-1], np.float32)
    for place in range(len(rows)):
        # Unsigned places need no check for counting from the end, so the copy is vectorised.
        source, target = np.uint64(indptr[max(rows[place], 0)]), np.uint64(starts[place])
        for edge in range(np.uint64(starts[place + 1] - starts[place])):
            columns[target + edge] = indices[source + edge]
            weights[target + edge] = values[source + edge]
    return starts, columns, weights


@helper
def find(indptr: Array, indices: Array, row: Index, column: Index) -> Index:
    """The place of an entry, or -1."""
    low, high = indptr[row], indptr[row + 1]
    while low < high:
        middle = (low + high) >> 1
        if indices[middle] == column:
            return np.int64(middle)
        if indices[middle] < column:
            low = middle + 1
        else:
            high = middle
    return -1


@quick_kernel
def find_each(indptr: Array, indices: Array, rows: Array, columns: Array) -> Array:
    places = np.empty(len(rows), np.int64)
    for pair in range(len(rows)):
        row, column = np.int64(rows[pair]), np.int64(columns[pair])
        places[pair] = find(indptr, indices, row, column) if row >= 0 else -1
    return places


@helper
def nth_largest(values: Array, count: Index, rank: Index) -> np.float32:
    """The value that ranks `rank` (from 1) in `values[:count]`, which it reorders."""
    low, high, wanted = 0, count - 1, rank - 1
    while low < high:
        pivot = values[wanted]
        left, right = low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left += 1
                right -= 1
        if right < wanted:
            low = left
        if wanted < left:
            high = right
    return np.float32(values[wanted])


@helper
def _bucket(value: Any) -> Any:
    return np.uint32(np.float32(value).view(np.uint32) >> _BUCKET_SHIFT) & np.uint32(BUCKETS - 1)


@helper
def heaviest(
    nodes: Array, values: Array, count: Index, beam: int, histogram: Array, borderline: Array
) -> int:
    """Move the `beam` largest of `count` values, none negative, to the front. Return how many.

    `histogram` has BUCKETS counts, which are zero between calls.
    """
    if count <= beam:
        return int(count)
    top = np.uint32(0)
    for place in range(np.uint64(count)):
        histogram[_bucket(values[place])] += 1
        top = max(top, _bucket(values[place]))
    cut_bucket, room = np.int64(top), np.int64(beam)
    while histogram[cut_bucket] < room:
        room -= histogram[cut_bucket]
        cut_bucket -= 1
    for bucket in range(BUCKETS):
        histogram[bucket] = 0

    contenders, close = np.int64(0), np.int64(0)
    for place in range(np.uint64(count)):
        value = values[place]
        nodes[np.uint64(contenders)], values[np.uint64(contenders)] = nodes[place], value
        contenders += _bucket(value) >= cut_bucket
    for place in range(np.uint64(contenders)):
        borderline[np.uint64(close)] = values[place]
        close += _bucket(values[place]) == cut_bucket
    cut = nth_largest(borderline, close, room)
    ties = 0
    for place in range(room):
        ties += borderline[place] == cut

    kept = 0
    for place in range(np.uint64(contenders)):
        value = values[place]
        nodes[np.uint64(kept)], values[np.uint64(kept)] = nodes[place], value
        tied = (value == cut) & (ties > 0)
        ties -= tied
        kept += (value > cut) | tied
    return kept


@kernel
def keep_strongest(
    indptr: Array,
    indices: Array,
    values: Array,
    priority: Array,
    kept_indptr: Array,
    kept_indices: Array,
    kept_values: Array,
    strengths: Array,
) -> None:
    """Copy as many of each row's edges as `kept_indptr` has room for, by value × priority."""
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        place = kept_indptr[row]
        room = kept_indptr[row + 1] - place
        cut, ties = np.float32(-np.inf), 0
        if stop - start > room:
            for edge in range(start, stop):
                strengths[edge - start] = values[edge] * priority[indices[edge]]
            cut = nth_largest(strengths, stop - start, room)
            for rank in range(room):
                ties += strengths[rank] == cut
        for edge in range(start, stop):
            if stop - start > room:
                strength = values[edge] * priority[indices[edge]]
                if strength == cut and ties > 0:
                    ties -= 1
                elif not strength > cut:
                    continue
            kept_indices[place], kept_values[place] = indices[edge], values[edge]
            place += 1
