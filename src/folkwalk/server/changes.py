"""Any number of events, folded into their net effect on the last snapshot."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.implied import Implied
from folkwalk.data.tags import fold
from folkwalk.server.responses import Id

Row = dict[str, Any]
#: As it is logged: "forget" has user ids; "remove" and "add" have rows under their tables' names.
Event = dict[str, Any]


@dataclass
class Edits:
    """One user's part. What is taken out leaves the snapshot before anything is put in."""

    saves: dict[Id, list[Row]] = field(default_factory=dict)
    #: By item, then by the tag's folded form.
    tags: dict[Id, dict[str, list[Row]]] = field(default_factory=dict)
    friends: set[Id] = field(default_factory=set)
    unsaved: set[Id] = field(default_factory=set)
    untagged: dict[tuple[Id, str], Row] = field(default_factory=dict)
    unfriended: set[Id] = field(default_factory=set)

    def adds_any(self) -> bool:
        return bool(self.saves or self.tags or self.friends)

    def weight(self, item: Id) -> float:
        """What was added to an item that was saved or tagged."""
        return float(sum(row.get("weight", 1) for row in self.saves.get(item, [{}])))

    def drop(self, item: Id) -> None:
        self.saves.pop(item, None)
        self.tags.pop(item, None)


class Changes:
    """Answers are corrected by these at once, and a rebuild applies them all in one edit."""

    def __init__(self, base: Dataset) -> None:
        self._base = base
        #: The user None gives the tags that describe items.
        self.edits: dict[Id | None, Edits] = {}
        #: The fields stated by rows of `items`.
        self.items: dict[Id, Row] = {}
        self.forgotten_users: set[Id] = set()
        self.removed_items: set[Id] = set()
        #: Items that others had taken up by the time that a user was first forgotten.
        self._taken_up: set[Id] = set()
        self._adders: defaultdict[Id, set[Id | None]] = defaultdict(set)

    def apply(self, event: Event) -> None:
        for user in event.get("forget", ()):
            self._forget(user)
        self._remove(event.get("remove", {}))
        self._add(event.get("add", {}))

    def edited(self) -> Dataset:
        """The dataset that applying the events one by one would give."""
        add: dict[str, list[Row]] = {"saves": [], "tags": [], "friends": []}
        remove: dict[str, list[Row]] = {"saves": [], "tags": [], "friends": []}
        for user, edits in self.edits.items():
            add["saves"] += [row for rows in edits.saves.values() for row in rows]
            for tags in edits.tags.values():
                add["tags"] += [row for rows in tags.values() for row in rows]
            add["friends"] += [{"user_id": user, "friend_id": each} for each in edits.friends]
            remove["saves"] += [{"user_id": user, "item_id": item} for item in edits.unsaved]
            remove["tags"] += edits.untagged.values()
            remove["friends"] += [{"user_id": user, "friend_id": each} for each in edits.unfriended]
        data = self._base
        if self.forgotten_users or self.removed_items:
            data = data.without(list(self.forgotten_users), list(self.removed_items))
        # An unlisted item would lose its title with a forgotten user, though others took it up.
        shared = [item for item in self._taken_up - self.removed_items if self.adds_item(item)]
        titled = _details(self._base, shared)
        add["items"] = [titled.get(i, {}) | self.items.get(i, {}) for i in titled | self.items]
        added = _dataset(add)
        if added is not None and (unlisted := [str(i) for i in titled if i not in self.items]):
            added = added.implying(Implied(titled=pl.Series(unlisted)), ())
        return data.edited(added, _dataset(remove))

    def key(self, tag: str) -> str:
        return fold([tag], self._base.stem)[0]

    def holders(self, item: Id) -> Iterator[tuple[Id | None, Edits]]:
        """Those who have saved or tagged the item since the snapshot."""
        for user in self._adders.get(item, ()):
            edits = self.edits.get(user)
            if edits is not None and (item in edits.saves or item in edits.tags):
                yield user, edits

    def tags_of(self, item: Id) -> list[str]:
        """The tags given to the item since the snapshot, once for each giver."""
        given = (edits.tags.get(item, {}) for _, edits in self.holders(item))
        return sorted(rows[0]["tag"] for tags in given for rows in tags.values())

    def adds_item(self, item: Id) -> bool:
        return item in self.items or any(self.holders(item))

    def adds_user(self, user: Id) -> bool:
        if user in self.edits and self.edits[user].adds_any():
            return True
        # Only a directed dataset has users who are followed and have done nothing.
        return user in self.edits and any(user in edits.friends for edits in self.edits.values())

    def added_items(self) -> list[Id]:
        return [item for item in {**self.items, **self._adders} if self.adds_item(item)]

    def added_tags(self) -> list[str]:
        given = (tags for edits in self.edits.values() for tags in edits.tags.values())
        return list({key: rows[0]["tag"] for tags in given for key, rows in tags.items()}.values())

    def _of(self, user: Id | None) -> Edits:
        if user not in self.edits:
            self.edits[user] = Edits()
        return self.edits[user]

    def _links(self, rows: list[Row]) -> Iterator[tuple[Id, Id]]:
        for row in rows:
            yield row["user_id"], row["friend_id"]
            if not self._base.directed:
                yield row["friend_id"], row["user_id"]

    def _forget(self, user: Id) -> None:
        if not self.forgotten_users:
            self._taken_up = set(self._adders)
        self.forgotten_users.add(user)
        self.edits.pop(user, None)
        for edits in self.edits.values():
            edits.friends.discard(user)

    def _remove(self, tables: dict[str, list[Row]]) -> None:
        for row in tables.get("saves", ()):
            edits = self._of(row["user_id"])
            edits.unsaved.add(row["item_id"])
            edits.drop(row["item_id"])
        for row in tables.get("tags", ()):
            edits, item, key = self._of(row.get("user_id")), row["item_id"], self.key(row["tag"])
            edits.untagged[item, key] = row
            if edits.tags.get(item, {}).pop(key, None) and not edits.tags[item]:
                del edits.tags[item]
        for user, friend in self._links(tables.get("friends", [])):
            self._of(user).unfriended.add(friend)
            self._of(user).friends.discard(friend)
        for row in tables.get("items", ()):
            item = row["item_id"]
            self.removed_items.add(item)
            self.items.pop(item, None)
            for _, edits in self.holders(item):
                edits.drop(item)

    def _add(self, tables: dict[str, list[Row]]) -> None:
        for row in tables.get("saves", ()):
            self._of(row["user_id"]).saves.setdefault(row["item_id"], []).append(row)
            self._adders[row["item_id"]].add(row["user_id"])
        for row in tables.get("tags", ()):
            tags = self._of(row.get("user_id")).tags.setdefault(row["item_id"], {})
            tags.setdefault(self.key(row["tag"]), []).append(row)
            self._adders[row["item_id"]].add(row.get("user_id"))
        for user, friend in self._links(tables.get("friends", [])):
            self._of(user).friends.add(friend)
            self._of(friend)
        for row in tables.get("items", ()):
            stated = {name: value for name, value in row.items() if value != ""}
            self.items.setdefault(row["item_id"], {}).update(stated)


def _details(data: Dataset, items: list[Id]) -> dict[Id, Row]:
    """A row of `items` for each of these that has a title or a URL."""
    codes = data.item_ids.find(items)
    known = [item for item, code in zip(items, codes, strict=True) if code >= 0]
    rows: dict[Id, Row] = {}
    for name, texts in data.details(codes[codes >= 0]).items():
        for item, text in zip(known, texts, strict=True):
            if text:
                rows.setdefault(item, {"item_id": item})[name] = text
    return rows


def _dataset(tables: dict[str, list[Row]]) -> Dataset | None:
    filled: dict[str, Any] = {name: rows for name, rows in tables.items() if rows}
    return Dataset(**filled) if filled else None
