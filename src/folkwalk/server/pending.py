"""The rows of the events since a snapshot, as codes, to be had by user and by item."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from folkwalk.data.attributes import PREFIX, both
from folkwalk.data.contents import Names
from folkwalk.data.delta import Delta
from folkwalk.data.ids import canonical
from folkwalk.data.rows import FIELDS, TABLE_TYPES, Tables, table_of
from folkwalk.data.tags import fold
from folkwalk.server.events import Event, Row


class Entry(NamedTuple):
    side: str
    table: str
    fields: dict[str, Any]


class Pending:
    """An id that the snapshot lacks gets a code past its end. So does one that was forgotten."""

    def __init__(self, names: Names, directed: bool) -> None:
        self._names, self._directed, self._turn = names, directed, 0
        self._codes: dict[str, dict[Any, int]] = {noun: {} for noun in Names._fields}
        #: By noun, the ids of the codes past the snapshot's.
        self.new_ids: dict[str, list[Any]] = {noun: [] for noun in Names._fields}
        self.entries: list[Entry] = []
        self.by_user: defaultdict[int, list[Entry]] = defaultdict(list)
        self.by_item: defaultdict[int, list[Entry]] = defaultdict(list)
        #: The added rows of `items`, where their entries' `row` points.
        self.details: list[Row] = []
        self.forgettings: list[Entry] = []
        #: The "users" and "items" that were forgotten.
        self.forgotten: Tables = {}

    def append(self, event: Event) -> list[Entry]:
        self._turn += 1
        first, forgettings = len(self.entries), len(self.forgettings)
        for side in ("remove", "add"):
            for table, rows in event.get(side, {}).items():
                for row in _merged(rows) if table == "items" else rows:
                    self._append(side, table, row)
                    if table == "friends" and not self._directed:
                        mirrored = {"user_id": row["friend_id"], "friend_id": row["user_id"]}
                        self._append(side, table, row | mirrored)
        if len(self.forgettings) > forgettings:
            self.forgotten = _tables(self.forgettings, "remove")
        return self.entries[first:]

    def delta(self, entries: list[Entry]) -> Delta:
        """These entries, and whatever was forgotten."""
        return Delta(_tables(entries, "add"), _tables(entries, "remove") | self.forgotten)

    def corrected(self, noun: str, ids: Iterable[Any], codes: Any) -> Any:
        """The snapshot's codes of these ids, with -1 for the forgotten, and codes for the new."""
        if known := self._codes[noun]:
            found = [known.get(self._key(noun, id), c) for id, c in zip(ids, codes, strict=True)]
            return np.array(found, np.int32)
        return codes

    def count(self, noun: str) -> int:
        return len(getattr(self._names, noun)) + len(self.new_ids[noun])

    def _append(self, side: str, table: str, row: Row) -> None:
        fields = {"turn": self._turn}
        for name in TABLE_TYPES[table]._fields:
            column, _, _, noun = FIELDS[name]
            if column in row:
                fields[name] = self._code(noun, row[column]) if noun else row[column]
        entry = Entry(side, table, fields)
        self.entries.append(entry)
        if side == "remove" and table in ("users", "items"):
            noun = table.removesuffix("s")
            self._codes[noun][row[f"{noun}_id"]] = -1
            self.forgettings.append(entry)
            return
        if table == "items":
            fields["row"] = len(self.details)
            self.details.append(row)
        for name, index in (("user", self.by_user), ("item", self.by_item)):
            if name in fields:
                index[fields[name]].append(entry)
        if self._directed and "friend" in fields:
            self.by_user[fields["friend"]].append(entry)

    def _code(self, noun: str, id: Any) -> int:
        known, key = self._codes[noun], self._key(noun, id)
        code = known[key] if key in known else int(getattr(self._names, noun).find([id])[0])
        if code < 0:
            code = known[key] = self.count(noun)
            self.new_ids[noun].append(id)
        return code

    def _key(self, noun: str, id: Any) -> Any:
        return fold([str(id)], self._names.tag.stem)[0] if noun == "tag" else canonical(id)


def _merged(items: list[Row]) -> Iterable[Row]:
    """As in a rebuild, an attribute takes all its rows' values, and any other field the least."""
    merged: dict[Any, Row] = {}
    for row in items:
        own = merged.setdefault((row["item_id"], row.get("listed")), {})
        for name, value in row.items():
            settle: Any = both if name.startswith(PREFIX) else min
            own[name] = settle(own[name], value) if name in own else value
    return merged.values()


def _tables(entries: list[Entry], side: str) -> Tables:
    rows = defaultdict(list)
    for entry in entries:
        if entry.side == side:
            rows[entry.table].append(entry.fields)

    def as_table(table: str, rows: list[Row]) -> Any:
        return table_of(
            table,
            len(rows),
            lambda name, f: np.array([r.get(name, f.blank) for r in rows], f.dtype),
        )

    return {table: as_table(table, each) for table, each in rows.items()}
