"""Sorting and matching rows of codes.

Rows are packed into 64-bit keys, which NumPy sorts several times faster than it finds an order.
Only a row's first code may be negative.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkwalk.data.rows import Codes, Mask
from folkwalk.data.texts import Positions

_KEY_BITS = 63
_FEW_RUNS = 16  # up to this many sorted stretches, merging them beats sorting afresh
_FEW_ROWS = 500  # up to this many, packing keys takes longer than sorting without them


def sorted_columns(columns: Sequence[Codes]) -> list[Codes]:
    widths = [_width(column) for column in columns]
    if sum(widths) <= _KEY_BITS:
        return _unpack(_sort(_pack(columns, widths)), widths)
    order = sort_order(columns)
    return [column[order] for column in columns]


def run_starts(*columns: NDArray[Any] | None) -> Mask:
    """Which rows differ from the one before. A column that is None is the same throughout."""
    present = [column for column in columns if column is not None]
    starts = np.zeros(len(present[0]), np.bool_)
    starts[:1] = True
    for column in present:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def fold_runs(how: np.ufunc, values: NDArray[Any], starts: Mask) -> NDArray[Any]:
    """One value for each run, such as its sum. The work is in step with the repeated rows."""
    repeats = np.flatnonzero(~starts)
    if not len(repeats):
        return values
    owners, folded = repeats - np.arange(1, len(repeats) + 1), values[starts]
    firsts = np.flatnonzero(run_starts(owners))
    # Sums of float32 values are all but exact in float64, so their order does not show.
    exact = np.float64 if values.dtype == np.float32 else values.dtype
    more = how.reduceat(values[repeats], firsts, dtype=exact)
    with np.errstate(over="ignore"):
        folded[owners[firsts]] = how(folded[owners[firsts]], more)
    return folded


def sort_order(columns: Sequence[Codes]) -> Positions:
    """The stable order of the rows.

    Each key carries its row number in its low bits. Columns that do not fit beside it are sorted
    in further passes, from last to first.
    """
    count = len(columns[0])
    if count <= _FEW_ROWS:
        return np.lexsort(columns[::-1])
    row_bits = count.bit_length()
    row_type = np.min_scalar_type(count)
    pending, order = list(columns), None
    while pending:
        batch = [pending.pop()]
        while pending and sum(map(_width, [pending[-1], *batch])) + row_bits <= _KEY_BITS:
            batch.insert(0, pending.pop())
        if order is not None:
            batch = [column[order] for column in batch]
        keys = _pack(batch, [_width(column) for column in batch])
        keys <<= row_bits
        keys |= np.arange(count, dtype=row_type)
        _sort(keys)
        keys &= (1 << row_bits) - 1
        order = keys.astype(row_type) if order is None else order[keys]
        del keys
    assert order is not None
    return order


def by_visit(user: Codes, time: NDArray[np.int64]) -> tuple[Positions, Mask]:
    """The stable order of events by user and time, and which in that order begin a visit.

    A visit is one user's events with one timestamp.
    """
    order: Positions
    if len(time) <= _FEW_ROWS:
        order = np.lexsort((time, user))
    else:
        order = sort_order([user, np.unique(time, return_inverse=True)[1].astype(np.int32)])
    return order, run_starts(user[order], time[order])


def are_among(codes: Codes, others: Codes) -> Mask:
    """A quicker `np.isin`, since codes are small and dense."""
    marked = np.zeros(max(codes.max(initial=0), others.max(initial=0)) + 2, np.bool_)
    marked[others] = True  # the extra place takes NOBODY
    return marked[codes]


def locate(rows: Sequence[Codes], table: Sequence[Codes]) -> Positions:
    """Where each row first stands in a sorted table, or -1."""
    if not len(table[0]) or not len(rows[0]):
        return np.full(len(rows[0]), -1, np.int32)
    sought, known = (_pack(each[:2], [32] * len(each[:2])) for each in (rows, table))
    for row_codes, table_codes in zip(rows[2:], table[2:], strict=True):
        # A pair's position in the table stands in for it, which leaves room for a third code.
        sought = np.searchsorted(known, sought) << 32 | row_codes
        known = np.searchsorted(known, known) << 32 | table_codes
    places = np.searchsorted(known, sought).clip(max=len(known) - 1)
    same = np.all([codes[places] == row for row, codes in zip(rows, table, strict=True)], axis=0)
    return np.where(same, places, -1)


def _width(column: Codes) -> int:
    return int(column.max(initial=0)).bit_length()


def _pack(columns: Sequence[Codes], widths: Sequence[int]) -> NDArray[np.int64]:
    keys = columns[0].astype(np.int64)
    for column, width in zip(columns[1:], widths[1:], strict=True):
        keys <<= width
        keys |= column
    return keys


def _unpack(keys: NDArray[np.int64], widths: Sequence[int]) -> list[Codes]:
    columns = []
    for width in reversed(widths[1:]):
        column = keys.astype(np.int32)
        column &= (1 << width) - 1
        columns.append(column)
        keys >>= width
    return [keys.astype(np.int32), *reversed(columns)]


def _sort(keys: NDArray[Any]) -> NDArray[Any]:
    descents = np.count_nonzero(keys[1:] < keys[:-1])
    if descents:
        keys.sort(kind="stable" if descents < _FEW_RUNS else None)
    return keys
