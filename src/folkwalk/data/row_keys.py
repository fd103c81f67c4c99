"""Sorting, merging and matching rows of codes.

Rows are packed into 64-bit keys, which NumPy sorts several times faster than it finds an order.
Only a row's first code may be negative.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkwalk.data.rows import Codes, Friendships, Saves, Taggings, Times, if_dated, select, stack
from folkwalk.data.texts import Positions

_KEY_BITS = 63
_FEW_RUNS = 16  # up to this many sorted stretches, merging them beats sorting afresh


def distinct_saves(
    user: Codes, item: Codes, weight: NDArray[np.float32] | None, time: Times | None
) -> Saves:
    """Repeated pairs add up. A sum that is too large comes out infinite."""
    return group([user, item], with_order=weight is not None or time is not None).saves(
        weight, time
    )


def distinct_taggings(user: Codes, item: Codes, tag: Codes, time: Times | None) -> Taggings:
    groups = group([user, item, tag], with_order=time is not None)
    user, item, tag = groups.columns
    return Taggings(user, item, tag, groups.earliest(time))


def distinct_friendships(user: Codes, friend: Codes, *, directed: bool) -> Friendships:
    if not directed:
        user, friend = np.concatenate([user, friend]), np.concatenate([friend, user])
    return Friendships(*group([user, friend], with_order=False).columns)


def with_untagged(saves: Saves, taggings: Taggings, untagged: Taggings) -> Saves:
    """A row with no tag is a save of weight 1, unless another row already has its pair."""
    bare = distinct_saves(untagged.user, untagged.item, None, untagged.time)
    bare = select(bare, (locate(bare[:2], saves[:2]) < 0) & (locate(bare[:2], taggings[:2]) < 0))
    return distinct_saves(*stack(saves, bare._replace(weight=np.ones_like(bare.weight))))


@dataclass(frozen=True)
class Groups:
    """The distinct rows of a table in order, and how its repeated rows fold into them."""

    columns: list[Codes]
    owners: Positions  # for each repeated row, the distinct row that it repeats
    firsts: Positions  # where each distinct row stood in the table, if the order was asked for
    repeats: Positions  # where each repeated row stood, likewise

    def saves(self, weight: NDArray[np.float32] | None, time: Times | None) -> Saves:
        user, item = self.columns
        return Saves(user, item, self.total(weight), self.earliest(time))

    def total(self, weight: NDArray[np.float32] | None) -> NDArray[np.float32]:
        total = np.ones(len(self.columns[0]), np.float32) if weight is None else weight[self.firsts]
        if len(self.owners):
            # Sums of float32 values are all but exact in float64, so their order does not show.
            starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
            if weight is None:
                more = np.diff(starts, append=len(self.owners)).astype(np.float64)
            else:
                more = np.add.reduceat(weight[self.repeats], starts, dtype=np.float64)
            with np.errstate(over="ignore"):
                total[self.owners[starts]] += more
        return total

    def earliest(self, time: Times | None) -> Times | None:
        if time is None:
            return None
        earliest = time[self.firsts]
        np.minimum.at(earliest, self.owners, time[self.repeats])
        return if_dated(earliest)


def group(columns: Sequence[Codes], *, with_order: bool) -> Groups:
    widths = [_width(column) for column in columns]
    is_first = np.ones(len(columns[0]), np.bool_)
    if with_order or sum(widths) > _KEY_BITS:
        order = sort_order(columns)
        columns = [column[order] for column in columns]
        is_first[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
        distinct = [column[is_first] for column in columns]
        del columns
        firsts, repeats = order[is_first], order[~is_first]
    else:
        keys = _sort(_pack(columns, widths))
        np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
        distinct = _unpack(keys if is_first.all() else keys[is_first], widths)
        firsts = repeats = np.empty(0, np.int32)
    owners = np.flatnonzero(~is_first)
    owners -= np.arange(1, len(owners) + 1)
    return Groups(distinct, owners, firsts, repeats)


def sort_order(columns: Sequence[Codes]) -> Positions:
    """The stable order of the rows.

    Each key carries its row number in its low bits. Columns that do not fit beside it are sorted
    in further passes, from last to first.
    """
    count = len(columns[0])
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


def locate(rows: Sequence[Codes], table: Sequence[Codes]) -> Positions:
    """Where each row first stands in a sorted table, or -1."""
    if not len(table[0]) or not len(rows[0]):
        return np.full(len(rows[0]), -1, np.int32)
    sought, known = _pack(rows[:2], [32, 32]), _pack(table[:2], [32, 32])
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
