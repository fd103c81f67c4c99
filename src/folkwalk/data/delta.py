"""The rules of editing. They apply to any slice of a dataset's tables, or to the whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from folkwalk.data.codes import gather
from folkwalk.data.events import with_turns_settled
from folkwalk.data.order import ordered
from folkwalk.data.row_keys import are_among, locate, run_starts
from folkwalk.data.rows import (
    PLAIN,
    Codes,
    Items,
    Saves,
    Tables,
    code_columns,
    filled,
    select,
    stack,
    take,
)

_NEVER = np.iinfo(np.int32).max
#: Some columns of a table's rows; the same columns of the removals that match them; their turns.
_Match = tuple[Sequence[Codes], Sequence[Codes], Codes]
#: Rows' items, the turns that brought them, and the turns that take them out.
_Lives = tuple[Codes, Codes, Codes]


@dataclass(frozen=True)
class Delta:
    """Any number of changes, as codes. Applying them at once equals applying them in turn.

    Each row has the `turn` of its change, from 1. Within a turn, removals come first.
    """

    added: Tables = field(default_factory=dict)
    removed: Tables = field(default_factory=dict)
    #: The tag of each spelling, where taggings hold spellings.
    spelling_tag: Codes | None = None

    def applied(self, base: Tables) -> Tables:
        """The tables of `base` after the changes.

        Of "items", it gives the rows that survive, each item's in rising order of authority. An
        item of `base` must be marked as listed if rows outside this slice hold it.
        """
        result, lives = dict(base), []
        for name in base.keys() - {"items"}:
            if name in self.added or self.removed or "items" in base:
                rows, born, ends = self._lives(name, base[name])
                left = select(rows, ends == _NEVER)
                result[name] = ordered(left) if name in self.added else left
                lives += [] if name == "friends" else [(rows.item, born, ends)]
        if "saves" in self.added or self.removed.keys() & {"saves", "events"}:
            result["saves"] = with_turns_settled(result["saves"])
        if "items" in base:
            result["items"] = _surviving(*self._lives("items", base["items"]), lives)
        return result

    def users(self, table: Any, name: str) -> Codes:
        """Those whose rows in this table may change."""
        changes = [self.added.get(name), self.removed.get(name), self.removed.get("users")]
        changes += [self.removed.get("saves")] if name == "tags" else []
        changes += [self.removed.get("events")] if name == "saves" else []
        users = [rows.user for rows in changes if rows is not None]
        for column, noun, codes in code_columns(table):
            if column != "user" and (gone := self.removed.get(f"{noun}s")) and noun != "tag":
                users.append(table.user[are_among(codes, gone[0])])
        return np.concatenate([np.empty(0, np.int32), *users])

    def _lives(self, name: str, base: Any) -> tuple[Any, Codes, Codes]:
        """All rows that the table ever has, and the turns at which each comes and goes."""
        rows, born = base, np.zeros(len(base[0]), np.int32)
        if (added := self.added.get(name)) is not None and len(added[0]):
            earlier = 0 if base.turn is None else base.turn.max()
            rows = stack(base, added._replace(turn=added.turn + earlier))
            born = np.concatenate([born, added.turn])
        ends = np.full(len(born), _NEVER, np.int32)
        for match in self._matches(name, rows):
            np.minimum(ends, _next_removal(born, *match), out=ends)
        return rows, born, ends

    def _matches(self, name: str, rows: Any) -> Iterator[_Match]:
        for _, noun, codes in code_columns(rows):
            if noun in ("user", "item") and (gone := self.removed.get(f"{noun}s")):
                yield [codes], gone[:1], filled(gone, "turn")
        if name in ("saves", "tags") and (gone := self.removed.get("saves")):
            yield from _matching_saves(rows, gone)
        if name == "saves" and (gone := self.removed.get("events")):
            yield _matching_events(rows, gone)
        if name == "tags" and (gone := self.removed.get("tags")):
            tags = rows.tag if self.spelling_tag is None else gather(self.spelling_tag, rows.tag)
            yield [rows.user, rows.item, tags], gone[:3], filled(gone, "turn")
        if name == "friends" and (gone := self.removed.get("friends")):
            yield rows[:2], gone[:2], filled(gone, "turn")


def _matching_saves(rows: Any, gone: Saves) -> Iterator[_Match]:
    """A plain row takes out the whole pair, tags and all. One that has a kind takes that kind.

    Any kind of dismissal takes out every dismissal.
    """
    kind, turn = filled(gone, "kind"), filled(gone, "turn")
    plain = kind == PLAIN
    yield rows[:2], [gone.user[plain], gone.item[plain]], turn[plain]
    if isinstance(rows, Saves) and not plain.all():
        yield [*rows[:2], filled(rows, "kind") + 1], [*gone[:2], kind + 1], turn
        undoing = ~plain & (gone.weight == 0)
        liked = [(each.weight > 0).astype(np.int32) for each in (rows, gone)]
        yield [*rows[:2], liked[0]], [c[undoing] for c in (*gone[:2], liked[1])], turn[undoing]


def _matching_events(rows: Saves, gone: Saves) -> _Match:
    """An event is known by its pair, its kind, its time and whether it is a dismissal."""
    times = np.union1d(filled(rows, "time"), filled(gone, "time"))

    def key(each: Saves) -> list[Codes]:
        rest = filled(each, "kind") + 1, each.weight > 0, times.searchsorted(filled(each, "time"))
        return [each.user, each.item, *(column.astype(np.int32) for column in rest)]

    return key(rows), key(gone), filled(gone, "turn")


def _next_removal(born: Codes, keys: Sequence[Codes], gone: Sequence[Codes], turn: Codes) -> Codes:
    """For each row, the first turn after its own that removes its key."""
    ends = np.full(len(born), _NEVER, np.int32)
    rows = np.flatnonzero(are_among(keys[-1], gone[-1]))
    if len(keys) == 1 and turn.min(initial=_NEVER) == turn.max(initial=0):  # as pruning has it
        ends[rows[born[rows] < turn[0]]] = turn[0]
    elif len(rows):
        order = np.lexsort([turn, *reversed(gone)])
        gone, turn = [column[order] for column in gone], turn[order]
        first = locate([column[rows] for column in keys], gone).astype(np.int64)
        group = np.append(locate(gone, gone), -1).astype(np.int64)
        places = np.searchsorted(group[:-1] << 32 | turn, first << 32 | born[rows], "right")
        found = (first >= 0) & (group[places] == first)
        ends[rows[found]] = turn[places[found]]
    return ends


def _surviving(rows: Items, born: Codes, ends: Codes, lives: list[_Lives]) -> Items:
    """What is said of an item is lost once the item has neither an event nor a listing."""
    listed = filled(rows, "listed")
    # A row that lists nothing keeps its item for no time, but has the count taken at its turn.
    lives = [*lives, (rows.item, born, np.where(listed, ends, born))]
    doubtful = rows.item[~listed]
    among = [are_among(life[0], doubtful) for life in lives]
    parts = ([column[mark] for column in life] for life, mark in zip(lives, among, strict=True))
    items, starts, stops = map(np.concatenate, zip(*parts, strict=True))
    marks = np.tile(items, 2).astype(np.int64) << 32 | np.concatenate([starts, stops])
    order = marks.argsort()
    marks, count = marks[order], np.where(order < len(items), 1, -1).cumsum()
    is_last = np.roll(run_starts(marks), -1)
    empty = marks[is_last & (count == 0) & (marks & _NEVER != _NEVER)]
    own = rows.item.astype(np.int64) << 32
    kept = (ends == _NEVER) & (empty.searchsorted(own | born) == empty.searchsorted(own | _NEVER))
    # A catalogue's latest word stands. An event only fills in what nobody has said yet.
    order = np.lexsort([np.where(listed, born, -born), rows.item])
    return take(rows, order[kept[order]])
