"""A model as it stands now: its last snapshot, with the events since laid over it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.attributes import PREFIX
from folkwalk.data.ids import canonical
from folkwalk.data.impressions import MOST_A_USER
from folkwalk.data.rows import Items, Kind, Rows, Tables, filled, rows_of, select, span_of
from folkwalk.errors import UnknownIdError, shown
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries
from folkwalk.recommender.attributes import Attribute, Condition
from folkwalk.recommender.recommender import Recommender
from folkwalk.recommender.view import Noun, View, Visible
from folkwalk.server.events import Event, Row, with_scales
from folkwalk.server.pending import Entry, Pending

_NO_CODES = np.empty(0, np.int32)
_FEW_CODES = 10


class ItemNow(NamedTuple):
    """An item that events have touched."""

    exists: bool
    fields: Row  #: its title, URL and availability
    tags: list[int]  #: once for each giver; complete only if the item has no node


class LiveView(View):
    """One thread at a time touches a view, so every answer sees whole events."""

    def __init__(self, model: Recommender) -> None:
        super().__init__(model.data, model.scorer)
        self.model_name = model.model.name
        self.pending = Pending(model.data.contents.names, model.data.directed)
        self._visible = Visible(*(mask.copy() for mask in self._visible))
        self._exists = np.ones(self.graph.items, np.bool_)
        self._items: dict[int, ItemNow] = {}
        self._stale_items: set[int] = set()
        self._restated: dict[str, tuple[list[int], Attribute] | None] = {}
        #: How many of the pending forgettings the visible tags allow for.
        self._forgettings_counted = 0
        self._queries: dict[int, Queries] = {}
        self._trimmed_to: dict[int, int] = {}

    def apply(self, event: Event) -> None:
        self.meanings = with_scales(self.meanings, event)
        for side, table, fields in self.pending.append(event):
            self._queries.pop(fields.get("user", -1), None)
            if side == "add" and "kind" in fields:
                self._trim_impressions(fields["user"])
            if table == "users":
                self._forget_user(fields["user"])
            elif (side, table) == ("remove", "items"):
                self._forget_item(fields["item"])
            elif (item := fields.get("item")) is not None:
                is_new = item >= self.graph.items
                if table == "items" or self._may_change(side, table, item, is_new):
                    self._stale_items.add(item)
                if table == "tags" and is_new:  # it stands for its tags
                    for entry in self.pending.by_item[item]:
                        self._queries.pop(entry.fields.get("user", -1), None)
            if side == "remove" and table in ("users", "items"):
                self._queries.clear()

    def settle(self) -> None:
        """Do now the work that events leave for the next question."""
        self._refresh()

    def history_size(self, user: Any) -> int:
        """How many rows a query for this user has to read."""
        code = int(self.codes("user", [user])[0])
        spans = (span_of(code, table.user) for table in self.graph.rows.tables.values())
        own = sum(int(span.stop - span.start) for span in spans) if code >= 0 else 0
        return own + len(self.pending.by_user.get(code, ()))

    @property
    def visible(self) -> Visible:
        self._refresh()
        return self._visible

    @property
    def items_now(self) -> dict[int, ItemNow]:
        self._refresh()
        return self._items

    def counts(self) -> dict[str, int]:
        users, _, tags = self.visible
        masks = {"users": users, "items": self._exists, "tags": tags}
        return {name: int(mask.sum()) for name, mask in masks.items()}

    def codes(self, noun: Noun, ids: Sequence[Any]) -> Array:
        """As `find`, but an id keeps its code when its last row has gone."""
        codes: Array = self.pending.corrected(noun, ids, super().find(noun, ids))
        return codes

    def find(self, noun: Noun, ids: Sequence[Any]) -> Array:
        codes = self.codes(noun, ids)
        if self.pending.entries:
            codes[[code >= 0 and not self._has(noun, code) for code in codes.tolist()]] = -1
        return codes

    def ids(self, noun: Noun, codes: Array) -> list[Any]:
        """Integers stay so, even beside a word."""
        vocabulary, new = self.vocabulary(noun), self.pending.new_ids[noun]
        if new and (codes >= (count := len(vocabulary))).any():
            old = iter(super().ids(noun, codes[codes < count]))
            ids = [next(old) if code < count else new[code - count] for code in codes.tolist()]
        else:
            ids = super().ids(noun, codes)
        return list(map(canonical if vocabulary.dtype.is_integer() else str, ids))

    def details(self, items: Array) -> dict[str, list[str | None]]:
        if not (changed := self.items_now):
            return super().details(items)
        details = super().details(items.clip(max=self.graph.items - 1)) if self.graph.items else {}
        for place, item in enumerate(items.tolist()):
            for name in ("title", "url") if item in changed else ():
                if (text := changed[item].fields.get(name)) or name in details:
                    details.setdefault(name, [None] * len(items))[place] = text
        return details

    def matching(self, name: Any, condition: Condition) -> Array:
        attribute, changed = self.attribute(name), self.items_now
        if (column := PREFIX + attribute.name) not in self._restated:
            items = [
                i for i, now in changed.items() if i < self.graph.items and column in now.fields
            ]
            cells = pl.Series([changed[item].fields[column] for item in items], dtype=pl.String)
            self._restated[column] = (items, Attribute(name, cells)) if items else None
        if (restated := self._restated[column]) is None:
            return attribute.matching(condition)
        mask = attribute.matching(condition).copy()
        mask[restated[0]] = restated[1].meeting(condition)
        return mask

    def shows(self, item: int) -> bool:
        """Whether an answer may name the item."""
        now = self.items_now.get(item)
        return bool(self._visible.items[item]) if now is None else _shows(now)

    def rows(self, users: Array) -> Rows | None:
        by_user, distinct = self.pending.by_user, sorted(set(users.tolist()))
        entries = [entry for user in distinct if user in by_user for entry in by_user[user]]
        return self._applied(entries, np.array(distinct, np.int32)) if entries else None

    def arrivals(self) -> Rows:
        """The pending rows that still stand."""
        return self._applied(self.pending.entries, _NO_CODES)

    def remembered(self, user: int, make: Any) -> Queries:
        """One user's query. That of a user who has events is kept until they have another."""
        if user not in self._queries:
            query: Queries = make()
            if user not in self.pending.by_user:
                return query
            self._queries[user] = query
        return self._queries[user]

    def tags_of_new(self, items: Array) -> Sparse:
        tags = [self.items_now[i].tags if i >= self.graph.items else [] for i in items.tolist()]
        rows = np.arange(len(tags)).repeat(list(map(len, tags)))
        shape = len(tags), self.pending.count("tag")
        return Sparse.from_pairs(rows, [tag for each in tags for tag in each], 1, shape)

    def new_holders(self, item: int) -> Array:
        rows = self._applied(self.pending.by_item.get(item, []), _NO_CODES)
        return np.concatenate([rows.saves.user, rows.taggings.user])

    def unknown(self, noun: Noun, id: Any, cure: str = "") -> UnknownIdError:
        # The closest id could be one that was just forgotten, so only a visible tag is offered.
        close = self.data.tag_names.closest(id) if noun == "tag" else None
        if close is not None and self.visible.tags[self.data.tag_names.find([close])[0]]:
            return super().unknown(noun, id)
        return UnknownIdError(f"No {noun} {shown(id)}. Look ids up at /api/search.")

    def mentions(self) -> Array:
        """How many of the snapshot's rows name each item."""

        def count() -> Array:
            counts = np.zeros(self.graph.items, np.int64)
            for table in (self.graph.rows.saves, self.graph.rows.taggings):
                np.add.at(counts, table.item, 1)
            return counts

        return self.graph.cache.array("mentions", (self.graph.items,), count)

    def _has(self, noun: Noun, code: int) -> bool:
        if noun == "item":
            return code not in self.items_now or self._items[code].exists
        if noun == "tag" and code < self.graph.tags and self.visible.tags[code]:
            return True
        if noun == "tag":
            return bool(code in self.arrivals().taggings.tag)
        rows = None if code < self.graph.users else self.rows(np.array([code]))
        return code < self.graph.users or (
            rows is not None and any(len(t.user) for t in rows.tables.values())
        )

    def _snapshot_of(self, users: Array) -> Tables:
        return {name: rows_of(table, users) for name, table in self.graph.rows.tables.items()}

    def _applied(self, entries: list[Entry], users: Array) -> Rows:
        """The snapshot's rows of these users, after these entries."""
        tables, pending = (
            self.pending.delta(entries).applied(self._snapshot_of(users)),
            self.pending,
        )
        new_kinds = (Kind(name, self.meanings.of(name)) for name in pending.new_ids["kind"])
        return replace(
            self.graph.rows.with_tables(tables),
            user_count=pending.count("user"),
            item_count=pending.count("item"),
            tag_count=pending.count("tag"),
            kinds=(*self.graph.rows.kinds, *new_kinds),
        )

    def _may_change(self, side: str, table: str, item: int, is_new: bool) -> bool:
        """Whether a user's row can bring its item in, take it out, or give a new one a tag."""
        if side == "remove":  # each row and each forgetting takes one holder at most
            lost = len(self.pending.by_item[item]) + len(self.pending.forgettings)
            return is_new or bool(self.graph.holders[item] <= lost)
        exists = self._items[item].exists if item in self._items else not is_new
        return not exists or (is_new and table == "tags")

    def _trim_impressions(self, user: int) -> None:
        """Only a user's latest impressions count, so their query need not read the others."""
        entries = self.pending.by_user[user]
        if len(entries) > self._trimmed_to.get(user, 0) + 2 * MOST_A_USER:
            names = [kind.name for kind in self.graph.rows.kinds] + self.pending.new_ids["kind"]
            kinds = {n for n, name in enumerate(names) if self.meanings.of(name) == "impression"}
            shown = [e for e in entries if e.side == "add" and e.fields.get("kind") in kinds]
            worn = set(map(id, shown[:-MOST_A_USER]))
            entries[:] = [entry for entry in entries if id(entry) not in worn]
            self._trimmed_to[user] = len(entries) - MOST_A_USER

    def _forget_user(self, user: int) -> None:
        """An item may leave with them, and what was said of it."""
        self._visible.users[user : user + 1] = False
        own = self._snapshot_of(np.array([user]))
        entries = self.pending.by_user.get(user, [])
        lately = np.array([e.fields["item"] for e in entries if "item" in e.fields], np.int32)
        items = np.concatenate([own["saves"].item, own["tags"].item, lately])
        listed = items < self.graph.items
        listed[listed] = self.data.contents.catalog.listed[items[listed]]
        self._stale_items.update(items[~listed].tolist())

    def _forget_item(self, item: int) -> None:
        """No event can bring its code back: the same id would get a new one."""
        self._items[item] = ItemNow(False, {}, [])
        self._exists[item : item + 1] = self._visible.items[item : item + 1] = False
        self._restated.clear()

    def _refresh(self) -> None:
        if self._stale_items:
            self._refresh_items(np.array(sorted(self._stale_items), np.int32))
            self._stale_items.clear()
            self._restated.clear()
        if forgettings := self.pending.forgettings[self._forgettings_counted :]:
            self._hide_tags_of(forgettings)
            self._forgettings_counted += len(forgettings)

    def _hide_tags_of(self, forgettings: list[Entry]) -> None:
        """A tag leaves with its last row: it may be someone's own."""
        taggings, (uses, stays) = self.graph.rows.taggings, self._taggings_left
        users, items = (
            np.array(
                [entry.fields[noun] for entry in forgettings if noun in entry.fields], np.int32
            )
            for noun in ("user", "item")
        )
        found = [np.r_[span_of(user, taggings.user)] for user in users.tolist()]
        if len(items):
            # A few codes are then compared one by one, which is quicker than NumPy's table.
            kind: Any = "sort" if len(items) < _FEW_CODES else None
            found.append(np.flatnonzero(np.isin(taggings.item, items, kind=kind)))
        rows = np.unique(np.concatenate(found))
        rows = rows[stays[rows]]
        stays[rows] = False
        np.subtract.at(uses, taggings.tag[rows], 1)
        self._visible.tags[:] = uses

    @cached_property
    def _taggings_left(self) -> tuple[Array, Array]:
        """Of the snapshot's taggings that are not forgotten: how many each tag has, and a mask."""
        tags = self.graph.rows.taggings.tag
        return np.bincount(tags, minlength=self.graph.tags), np.ones(len(tags), np.bool_)

    def _refresh_items(self, items: Array) -> None:
        """Apply the events to these items' slice: of the snapshot, only rows that could leave."""
        pending, old = self.pending, items[items < self.graph.items]
        delta = pending.delta([e for item in items.tolist() for e in pending.by_item.get(item, ())])
        leavers = [rows.user for name, rows in delta.removed.items() if name != "items"]
        base = self._snapshot_of(np.unique(np.concatenate([_NO_CODES, *leavers])))
        base = {n: select(base[n], np.isin(base[n].item, old)) for n in ("saves", "tags")}
        in_slice = old.searchsorted(np.concatenate([rows.item for rows in base.values()]))
        held = self.mentions()[old] > np.bincount(in_slice, minlength=len(old))
        listed = self.data.contents.catalog.listed[old]
        base["items"] = Items(old, -1 - np.arange(len(old), dtype=np.int32), listed | held)
        saves, tags, said = delta.applied(base).values()

        stated = {**super().details(old), "available": self.graph.rows.item_available[old].tolist()}
        existing = {*saves.item.tolist(), *tags.item.tolist()}
        existing.update(said.item[filled(said, "listed")].tolist())
        now = {item: ItemNow(item in existing, {}, []) for item in items.tolist()}
        for item, row in zip(said.item.tolist(), said.row.tolist(), strict=True):
            before = {
                n: v[-1 - row] for n, v in stated.items() if row < 0 and v[-1 - row] is not None
            }
            now[item].fields.update(before if row < 0 else pending.details[row])
        for item, tag in zip(tags.item.tolist(), tags.tag.tolist(), strict=True):
            now[item].tags.append(tag)
        self._items |= now
        self._exists[old] = [now[item].exists for item in old.tolist()]
        self._visible.items[old] = [_shows(now[item]) for item in old.tolist()]


def _shows(item: ItemNow) -> bool:
    return item.exists and item.fields.get("available", True)
