"""A model as it stands now: its last snapshot, corrected by the events since."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from folkwalk.data.ids import canonical
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import UnknownIdError, shown
from folkwalk.kernels.jit import Array
from folkwalk.models.people import People
from folkwalk.models.queries import Queries
from folkwalk.recommender.reasons import Visible
from folkwalk.recommender.recommender import Recommender
from folkwalk.server.changes import Changes, Event
from folkwalk.server.responses import Id, Item

UNKNOWN = -1


class IdTypes(NamedTuple):
    """Whether ids began as integers. They stay so even once an event has brought in a word."""

    integer_users: bool
    integer_items: bool

    @staticmethod
    def of(model: Recommender) -> "IdTypes":
        data = model.data
        return IdTypes(data.user_ids.dtype.is_integer(), data.item_ids.dtype.is_integer())

    def user(self, id: Id) -> Id:
        return canonical(id) if self.integer_users else str(id)

    def item(self, id: Id) -> Id:
        return canonical(id) if self.integer_items else str(id)


class Kept(NamedTuple):
    """Masks of the snapshot's nodes that the next rebuild will still have."""

    users: Array
    items: Array
    tags: Array


class View:
    """Only the event loop touches a view once it serves, so every answer sees whole events.

    An id that was forgotten has no code here. If it comes back, it is as new as any other.
    """

    def __init__(self, model: Recommender, id_types: IdTypes) -> None:
        self.data, self.graph, self.scorer = model.data, model.graph, model.scorer
        self.model_name = model.model.name
        self.people = People(self.graph)
        self.id_types = id_types
        self.changes = Changes(model.data)
        #: The queries of users who have events of their own, made when first asked for.
        self.histories: dict[Id | None, Queries] = {}
        self._forgotten = np.zeros(self.graph.users, np.bool_)
        self._removed = np.zeros(self.graph.items, np.bool_)
        self._withdrawn = np.zeros(self.graph.items, np.bool_)

    def apply(self, event: Event) -> None:
        self.changes.apply(event)
        add, remove = event.get("add", {}), event.get("remove", {})
        users, items = event.get("forget", []), [row["item_id"] for row in remove.get("items", ())]
        if users or items:
            self._forgotten[_found(self.data.user_ids, users)] = True
            self._removed[_found(self.data.item_ids, items)] = True
            self.histories.clear()
            self._expire("kept", "visible")
        for row in add.get("items", ()):
            if "available" in row:
                self._withdrawn[_found(self.data.item_ids, [row["item_id"]])] = not row["available"]
                self._expire("visible")
        for rows in (*add.values(), *remove.values()):
            for row in rows:
                self.histories.pop(row.get("user_id"), None)
                self.histories.pop(row.get("friend_id"), None)
        # A new item stands for its tags in its holders' queries.
        for item in {row["item_id"] for row in (*add.get("tags", ()), *remove.get("tags", ()))}:
            for holder, _ in self.changes.holders(item):
                self.histories.pop(holder, None)

    @cached_property
    def kept(self) -> Kept:
        """An item or a tag leaves with the last row that mentions it: it may be someone's own."""
        graph, users, items = self.graph, ~self._forgotten, ~self._removed
        if users.all() and items.all():
            return Kept(users, items, np.ones(graph.tags, np.bool_))
        taggings = graph.rows.taggings
        stays = np.append(users, True)[taggings.user] & items[taggings.item]  # NOBODY stays
        if not users.all():
            leaving = graph.seen.matrix.take(np.flatnonzero(self._forgotten)).indices
            held = graph.seen.T.matrix.lengths() > np.bincount(leaving, minlength=graph.items)
            held[taggings.item[stays]] = True
            items &= held | self._listed
        return Kept(users, items, np.bincount(taggings.tag[stays], minlength=graph.tags) > 0)

    @cached_property
    def visible(self) -> Visible:
        available = self.graph.rows.item_available & ~self._withdrawn
        return Visible(self.kept.items & available, self.kept.tags)

    def user_code(self, user: Id) -> int:
        return _code(self.data.user_ids, user, self.kept.users)

    def item_code(self, item: Id) -> int:
        return _code(self.data.item_ids, item, self.kept.items)

    def tag_code(self, tag: str) -> int:
        return _code(self.data.tag_names, tag, self.kept.tags)

    def knows_user(self, user: Id) -> bool:
        return self.user_code(user) != UNKNOWN or self.changes.adds_user(user)

    def knows_item(self, item: Id) -> bool:
        return self.item_code(item) != UNKNOWN or self.changes.adds_item(item)

    def shows_item(self, item: Id) -> bool:
        """Whether the item may be named in an answer."""
        code = self.item_code(item)
        if code != UNKNOWN:
            return bool(self.visible.items[code])
        stated = self.changes.items.get(item, {})
        return self.changes.adds_item(item) and stated.get("available", True)

    def require(self, user: Id | None = None, item: Id | None = None) -> None:
        if user is not None and not self.knows_user(user):
            raise unknown("user", user)
        if item is not None and not self.knows_item(item):
            raise unknown("item", item)

    def user_ids(self, codes: Array) -> list[Id]:
        return list(map(self.id_types.user, self.data.user_ids.take(codes).to_list()))

    def described(self, codes: Array) -> list[Item]:
        """The snapshot's items, under their latest titles and URLs."""
        ids = map(self.id_types.item, self.data.item_ids.take(codes).to_list())
        items: list[Item] = [{"item_id": id} for id in ids]
        for name, texts in self.data.details(codes).items():
            for item, text in zip(items, texts.to_list(), strict=True):
                item[name] = text  # type: ignore[literal-required]
        return list(map(self._restated, items)) if self.changes.items else items

    def describe(self, items: Sequence[Id]) -> list[Item]:
        """Any known items, new ones too."""
        codes = np.array([self.item_code(item) for item in items], np.int32)
        old = iter(self.described(codes[codes != UNKNOWN]))
        return [
            self._restated({"item_id": self.id_types.item(item)}) if code == UNKNOWN else next(old)
            for item, code in zip(items, codes.tolist(), strict=True)
        ]

    def _restated(self, item: Item) -> Item:
        stated = self.changes.items.get(canonical(item["item_id"]), {})
        if "title" in stated:
            item["title"] = stated["title"]
        if "url" in stated:
            item["url"] = stated["url"]
        return item

    @cached_property
    def _listed(self) -> Array:
        """Not all of `data.items`: one that only got its title from an event leaves with it."""
        listed: Array = self.data.state()[0]["catalog.listed"]
        return listed

    def _expire(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)


def unknown(noun: str, id: Id) -> UnknownIdError:
    # No "did you mean": the closest id could be one that was just forgotten.
    return UnknownIdError(f"No {noun} {shown(id)}. Look ids up at /api/search.")


def _code(vocabulary: Vocabulary, id: Id, kept: Array) -> int:
    code = int(vocabulary.find([id])[0])
    return code if code != UNKNOWN and kept[code] else UNKNOWN


def _found(vocabulary: Vocabulary, ids: list[Id]) -> Array:
    codes = vocabulary.find(ids)
    return codes.compress(codes != UNKNOWN)
