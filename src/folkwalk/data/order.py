"""The one order of each table's rows, and which repeated rows become one."""

from typing import Any

import numpy as np

from folkwalk.data.row_keys import fold_runs, locate, run_starts, sort_order, sorted_columns
from folkwalk.data.rows import (
    UNDATED,
    UNRATED,
    Codes,
    Friendships,
    Mask,
    Saves,
    Table,
    Taggings,
    filled,
    select,
    stack,
    take,
    tidied,
)
from folkwalk.data.texts import Positions


def ordered_saves(saves: Saves) -> Saves:
    """Undated repeats of one kind add up, which loses nothing. Too large a sum is infinite."""
    if all(column is None for column in saves[3:]) and (saves.weight == 1).all():
        return _counted(*sorted_columns([saves.user, saves.item]))
    saves = take(saves, sort_order([saves.user, saves.item]))
    starts = run_starts(saves.user, saves.item)
    if starts.all():
        return saves
    rows = np.flatnonzero(~(starts & np.roll(starts, -1)))  # those of pairs that have several
    repeated = take(saves, rows)
    firsts = starts[rows]
    if (order := _order_within_pairs(repeated, firsts)) is not None:
        repeated = take(repeated, order)
        for column, values in zip(saves[2:], repeated[2:], strict=True):
            if column is not None and values is not None:
                column[rows] = values
    firsts |= run_starts(repeated.turn, repeated.kind, repeated.weight > 0)
    for column, blank in ((repeated.time, UNDATED), (repeated.rating, UNRATED)):
        if column is not None:
            firsts |= (column != blank) | run_starts(column)
    saves.weight[rows[firsts]], starts[rows] = fold_runs(np.add, repeated.weight, firsts), firsts
    return select(saves, starts)


def ordered_taggings(taggings: Taggings) -> Taggings:
    """A repeated triple keeps its earliest time."""
    user, item, tag = keys = [taggings.user, taggings.item, taggings.tag]
    if taggings.time is None:
        plain = Taggings(*sorted_columns(keys))  # type: ignore[arg-type]
        return select(plain, run_starts(*plain))
    order = sort_order(keys)
    plain = Taggings(user[order], item[order], tag[order])
    starts = run_starts(*plain)
    earliest = fold_runs(np.minimum, taggings.time[order], starts)
    return tidied(select(plain, starts)._replace(time=earliest))


def ordered_friendships(friendships: Friendships) -> Friendships:
    """Of a repeated pair, the latest change's row stands, and then the strongest."""
    keys = [friendships.user, friendships.friend]
    if friendships.weight is None:
        links = Friendships(*sorted_columns(keys))  # type: ignore[arg-type]
    else:
        order = np.lexsort([-friendships.weight, -filled(friendships, "turn"), *reversed(keys)])
        links = take(friendships._replace(turn=None), order)
    return select(links, run_starts(links.user, links.friend))


def both_ways(friendships: Friendships) -> Friendships:
    return stack(
        friendships, friendships._replace(user=friendships.friend, friend=friendships.user)
    )


def ordered(table: Table) -> Table:
    ways: Any = {Saves: ordered_saves, Taggings: ordered_taggings, Friendships: ordered_friendships}
    result: Table = ways[type(table)](table)
    return result


def _counted(user: Codes, item: Codes) -> Saves:
    starts = run_starts(user, item)
    if starts.all():
        return Saves(user, item, np.ones(len(user), np.float32))
    firsts, counts = np.flatnonzero(starts), np.empty(np.count_nonzero(starts), np.float32)
    np.subtract(firsts[1:], firsts[:-1], out=counts[:-1], casting="unsafe")
    counts[-1] = len(user) - firsts[-1]
    return Saves(user.take(firsts), item.take(firsts), counts)


def _order_within_pairs(saves: Saves, starts: Mask) -> Positions | None:
    """None if they are in order already, as a log's mostly are."""
    adds_up = saves.time is None and saves.rating is None
    weight = saves.weight > 0 if adds_up else saves.weight
    keys = [k for k in (saves.turn, saves.time, saves.kind, saves.rating, weight) if k is not None]
    descends, tied = np.zeros(len(starts) - 1, np.bool_), ~starts[1:]
    for key in keys:
        descends |= tied & (key[1:] < key[:-1])
        tied &= key[1:] == key[:-1]
    return np.lexsort([*reversed(keys), starts.cumsum()]) if descends.any() else None


def with_untagged(saves: Saves, taggings: Taggings, untagged: Taggings) -> Saves:
    """A row with no tag is a save of weight 1, unless another row already has its pair."""
    bare = ordered_taggings(untagged._replace(tag=np.zeros_like(untagged.tag)))
    bare = select(bare, (locate(bare[:2], saves[:2]) < 0) & (locate(bare[:2], taggings[:2]) < 0))
    ones = np.ones(len(bare.user), np.float32)
    return ordered_saves(stack(saves, Saves(bare.user, bare.item, ones, bare.time)))
