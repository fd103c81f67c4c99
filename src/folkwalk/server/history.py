"""A user's events and tags, and changes to them that can be undone exactly."""

from datetime import UTC, datetime
from typing import Annotated, Any, NotRequired, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from folkwalk.data.events import standing
from folkwalk.data.rows import PLAIN, UNDATED, UNRATED, Rows, filled, rows_of, select
from folkwalk.kernels.jit import Array
from folkwalk.recommender import wording
from folkwalk.recommender.ids import code_of
from folkwalk.server import limits, requests, responses
from folkwalk.server.answers import described
from folkwalk.server.status import Receipt
from folkwalk.server.view import LiveView

_NO_TAG = -1


class HistoryPage(requests.UserPage):
    offset: int = Field(default=0, ge=0, lt=2**31, description="How many of the newest to skip")
    item: requests.Id | None = Field(default=None, description="Only the entries on this item")


class Entry(requests.Strict):
    """One tag, or else one event, with the fields of a row of `tags` or `saves`."""

    tag: requests.Tag | None = None
    event: Annotated[str | None, Field(max_length=limits.KIND_LENGTH)] = None
    weight: requests.Number | None = None
    rating: requests.Number | None = None
    timestamp: requests.Moment | None = None

    @model_validator(mode="after")
    def _tag_or_event(self) -> Self:
        if self.tag is not None and (self.event, self.weight, self.rating) != (None, None, None):
            raise ValueError("a tag has no event, weight or rating")
        return self


class Bookmark(requests.Strict):
    title: requests.Text | None = None
    url: requests.Text | None = None


class Change(requests.UserAndItem):
    """Entries to take out, and then entries to put in. Swap the two lists to undo it."""

    remove: list[Entry] = Field(default=[], max_length=limits.SEEDS)
    add: list[Entry] = Field(default=[], max_length=limits.SEEDS)
    bookmark: Bookmark | None = Field(
        default=None, description="Brings back an item that left with its last entry"
    )


class SomeItems(requests.Strict):
    user: requests.Id | None = None
    items: Annotated[list[requests.Id], Field(max_length=limits.FILTER_IDS)]


class PastEntry(TypedDict, total=False):
    tag: str
    event: str
    weight: float
    rating: float
    timestamp: str


class ItemEntry(responses.Item):
    entry: PastEntry


class History(TypedDict):
    """`now` is the server's time, for dating a change."""

    entries: list[ItemEntry]
    count: int
    now: str


class ChangeReceipt(Receipt):
    """`item_exists` is false if the item left with its last entry."""

    item_exists: bool


class MarkedItem(responses.Item):
    """`mark` is "dismissed", "saved", "tagged", or else the kind of the user's latest event.

    `verb` says the same in the words of reasons, such as "played".
    """

    mark: NotRequired[str]
    verb: NotRequired[str]


class Marks(TypedDict):
    items: list[MarkedItem]


def history(view: LiveView, asked: HistoryPage) -> History:
    """Someone unknown has an empty history: their first change makes them known."""
    item = None if asked.item is None else code_of(view, "item", asked.item)
    rows = _own_rows(view, asked.user, item)
    entries = _newest_first(rows)
    shown = entries.slice(asked.offset, asked.k)
    tags = iter(view.ids("tag", shown["tag"].filter(shown["tag"] != _NO_TAG).to_numpy()))

    def as_entry(row: dict[str, Any]) -> Any:
        entry = {"tag": next(tags)} if row["tag"] != _NO_TAG else {"weight": row["weight"]}
        entry |= {} if row["kind"] == PLAIN else {"event": rows.kinds[row["kind"]].name}
        entry |= {} if row["rating"] == UNRATED else {"rating": row["rating"]}
        return entry | ({} if row["time"] == UNDATED else {"timestamp": _iso(row["time"])})

    pairs = zip(described(view, shown["item"].to_numpy()), shown.to_dicts(), strict=True)
    return {
        "entries": [item | {"entry": as_entry(row)} for item, row in pairs],
        "count": len(entries),
        "now": datetime.now(UTC).isoformat(),
    }


def marks(view: LiveView, asked: SomeItems) -> Marks:
    """Unknown items are left out."""
    items = view.find("item", asked.items)
    items = items[items >= 0]
    rows = _own_rows(view, asked.user, items)
    events, dismissed = standing(rows.saves, rows.kinds)
    done: list[tuple[int, dict[str, str]]] = []
    for item, code, rating in zip(
        *(filled(events, name).tolist() for name in ("item", "kind", "rating")), strict=True
    ):
        kind = wording.kind_of(code, rating, rows.kinds, view.meanings.plain_kind)
        mark = "saved" if code == PLAIN or kind == wording.SAVE else kind
        done.append((item, {"mark": mark, "verb": wording.verb(kind) or kind}))
    found: dict[int, Any] = (
        dict(done)
        | {item: {"mark": "tagged", "verb": "tagged"} for item in rows.taggings.item.tolist()}
        | {item: said for item, said in done if said["mark"] == "saved"}
        | {item: {"mark": "dismissed", "verb": "dismissed"} for item in dismissed.item.tolist()}
    )
    pairs = zip(items.tolist(), described(view, items), strict=True)
    return {"items": [row | found.get(item, {}) for item, row in pairs]}


def as_events(view: LiveView, change: Change) -> dict[str, Any]:
    """The change as a request for the log. It does not depend on the view, so a retry is equal."""
    if change.add and change.bookmark is None:  # or an item that was deleted would come back
        code_of(view, "item", change.item)
    pair = {"user_id": change.user, "item_id": change.item}
    request: dict[str, Any] = {"stamp": False, "remove": {}, "add": {}}
    for side, events in (("remove", "events"), ("add", "saves")):
        for entry in getattr(change, side):
            row = pair | entry.model_dump(exclude_none=True)
            if side == "remove" and entry.event and view.meanings.of(entry.event) == "dismissal":
                row["weight"] = 0
            request[side].setdefault(events if entry.tag is None else "tags", []).append(row)
    if change.add and change.bookmark is not None:
        details = change.bookmark.model_dump(exclude_none=True)
        request["add"]["items"] = [{"item_id": change.item, **details}]
    return request


def exists(view: LiveView, item: requests.Id) -> bool:
    return bool(view.find("item", [item])[0] >= 0)


def _own_rows(view: LiveView, user_id: requests.Id | None, items: Array | None) -> Rows:
    user = np.empty(0, np.int32) if user_id is None else view.find("user", [user_id])
    rows = view.rows(user) or view.graph.rows
    own = {name: rows_of(table, user) for name, table in rows.tables.items()}
    for name in () if items is None else ("saves", "tags"):
        own[name] = select(own[name], np.isin(own[name].item, items))  # type: ignore[arg-type]
    return rows.with_tables(own)


def _newest_first(rows: Rows) -> pl.DataFrame:
    """Events that no removal could tell apart are one entry. Of one time, heavy items lead."""
    saves = {
        name: filled(rows.saves, name) for name in ("item", "time", "kind", "weight", "rating")
    }
    tags = {name: filled(rows.taggings, name) for name in ("item", "time", "tag")}
    events = (
        pl.DataFrame(saves)
        .group_by("item", "time", "kind", liked=pl.col("weight") > 0)
        .agg(pl.sum("weight"), pl.max("rating"))
    )
    blanks = {"tag": _NO_TAG, "kind": PLAIN, "rating": UNRATED, "weight": 0}
    return (
        pl.concat([events, pl.DataFrame(tags)], how="diagonal")
        .with_columns(pl.col(name).fill_null(blank) for name, blank in blanks.items())
        .with_columns(heaviest=pl.max("weight").over("item", "time"))
        .sort(
            "time", "heaviest", "item", "tag", "kind", "weight", descending=[True] * 2 + [False] * 4
        )
    )


def _iso(microseconds: int) -> str:
    return f"{np.datetime64(microseconds, 'us')}Z"
