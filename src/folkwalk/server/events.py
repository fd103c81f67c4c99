"""An event as the log keeps it: rows that are normalised and judged, so nothing can refuse them."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import polars as pl
from pydantic_core import to_json

from folkwalk.data import versions
from folkwalk.data.dataset import Dataset
from folkwalk.data.dates import usual_time
from folkwalk.data.ids import canonical
from folkwalk.data.meanings import Meanings, Scale
from folkwalk.data.normaliser import normalised
from folkwalk.data.schema import ID_COLUMNS, SCHEMA
from folkwalk.data.screening import screened_frames, without_private_tags
from folkwalk.data.tables import Frames
from folkwalk.errors import FolkwalkError
from folkwalk.server.state import Logged

Row = dict[str, Any]
#: "remove" and "add" have rows by table, with times in microseconds; "remove" may have "users",
#: and "events": rows of `saves` that each take out just the event that they describe.
#: "scales" are those that its ratings were judged on.
Event = dict[str, Any]

# A row of `items` that says no more than this, beside someone's save, is only their bookmark's.
_OF_A_BOOKMARK = {"item_id", "title", "url", "description", "timestamp"}
_PLAIN = {"user_id", "item_id", "event", "weight", "timestamp"}
_FEW_PLAIN, _CLOCK_SKEW_SECONDS = 3, 60
_TYPES = {"amount": pl.Float32, "number": pl.Float64, "time": pl.Int64, "flag": pl.Boolean}
_COLUMN_TYPES: dict[str, Any] = {"turn": pl.Int32, "listed": pl.Boolean} | {
    column.name: _TYPES.get(column.type, pl.String) for table in SCHEMA.values() for column in table
}


def to_log(request: Event, meanings: Meanings, *, stamp: bool) -> Event:
    """From a request's rows. If `stamp`, an added save or tag with no time takes the present."""
    event: Event = {}
    bare: list[Row] = []  # a private tag still saves its item
    if users := request.get("forget"):
        event["remove"] = {"users": [{"user_id": canonical(user)} for user in users]}
    for side in ("remove", "add"):
        for table, rows in request.get(side, {}).items():
            if (side, table) == ("add", "saves") and _are_plain(rows, request):
                event.setdefault(side, {})[table] = _plain_saves(rows, meanings)
                continue
            # Ids alone need no frame.
            if side == "remove" and all(row.keys() <= ID_COLUMNS for row in rows):
                event.setdefault(side, {})[table] = [
                    {name: canonical(id) for name, id in row.items()} for row in rows
                ]
                continue
            columns: Any = "saves" if table == "events" else table
            marked = (side, table) == ("add", "items")  # any field may come with an item
            frame = normalised(columns, rows, f"{side}.{table}[{{}}]".format, unscreened=marked)
            if marked:
                frame = screened_frames({table: frame}, include_private=False)[0][table]
            elif (side, table) == ("remove", "saves"):
                frame = meanings.removals(frame)
            elif (side, table) == ("add", "tags"):
                frame, private, _ = without_private_tags(frame)
                frame = frame.drop_nulls("tag")
                bare = _rows(private.drop("tag").unique(maintain_order=True))
            elif table == "saves":
                frame, judged, _ = meanings.judged(frame, request.get("min_weight"))
                if judged.doubt:
                    raise FolkwalkError(f"add.saves: {judged.doubt}")
                event |= {"scales": judged.scales} if judged.scales != meanings.scales else {}
            event.setdefault(side, {})[table] = _rows(frame)
    added = event.get("add", {})
    if bare:
        added["saves"] = added.get("saves", []) + bare
    own = [row for table in ("saves", "tags") for row in added.get(table, ())]
    # Among dated rows, an undated one would count as the oldest.
    now, stamp = round(datetime.now(UTC).timestamp() * 1e6), request.get("stamp", stamp)
    for row in own:
        if stamp or _is_impression(row, meanings):  # an undated one would never wear off
            row.setdefault("timestamp", now)
    # As sent, since a row that is ignored has been dropped by now.
    sent = (row for table in ("saves", "tags") for row in request.get("add", {}).get(table, ()))
    bookmarked = {canonical(row["item_id"]) for row in sent if row.get("user_id") is not None}
    for row in added.get("items", ()):
        if row["item_id"] in bookmarked and row.keys() <= _OF_A_BOOKMARK:
            row["listed"] = False
    for row in added.get("saves", ()):
        if details := {name: row.pop(name) for name in ("title", "url") if name in row}:
            details |= {"item_id": row["item_id"], "listed": False}
            added.setdefault("items", []).append(details)
    return event


def as_logged(event: Event, meanings: Meanings) -> Logged:
    """With sequence number 0, until the log gives it one."""
    body, saves = to_json(event), event.get("add", {}).get("saves", ())
    shown = [row for row in saves if _is_impression(row, meanings)]
    rows = sum(len(each) for side in ("add", "remove") for each in event.get(side, {}).values())
    backlog = len(body) - len(to_json(shown)) if shown else len(body)
    erases = any(event.get("remove", {}).get(table) for table in ("users", "items"))
    return Logged(0, body, 0 if shown and len(shown) == rows else backlog, erases)


def with_scales(meanings: Meanings, event: Event) -> Meanings:
    scales = tuple(Scale(*scale) for scale in event.get("scales", ()))
    return meanings.joined(Meanings(scales=scales)) if scales else meanings


def applied(data: Dataset, events: Iterable[Event]) -> Dataset:
    """The dataset that applying the events one by one would give."""
    meanings = data.contents.meanings
    sides: dict[str, dict[str, list[Row]]] = {"add": {}, "remove": {}}
    for turn, event in enumerate(events, 1):
        meanings = with_scales(meanings, event)
        for side, tables in sides.items():
            for table, rows in event.get(side, {}).items():
                tables.setdefault(table, []).extend(row | {"turn": turn} for row in rows)
    add, remove = map(_frames, sides.values())
    return Dataset.of(versions.edited(data.contents, add, remove, meanings))


def _is_impression(row: Row, meanings: Meanings) -> bool:
    return "event" in row and _meaning(row["event"], *meanings.events.items()) == "impression"


@lru_cache(maxsize=1024)
def _meaning(kind: str, *events: Any) -> str:
    return Meanings(dict(events)).of(kind)


def _are_plain(saves: list[Row], request: Event) -> bool:
    """Whether the rows are much alike, and each means by itself what it means among the others."""
    cells = {(row.get("event"), row.get("weight")) for row in saves}
    return (
        request.get("min_weight") is None
        and len(cells) <= _FEW_PLAIN
        and all((weight or 0) >= 0 for _, weight in cells)
        and all(row.keys() <= _PLAIN and _is_usual_and_past(row.get("timestamp")) for row in saves)
    )


def _is_usual_and_past(timestamp: object) -> bool:
    try:
        return (usual_time(timestamp) or 0) <= (time.time() + _CLOCK_SKEW_SECONDS) * 1e6
    except ValueError:
        return False


def _plain_saves(saves: list[Row], meanings: Meanings) -> list[Row]:
    """Most events differ only in their ids and times, and a frame costs more than all the rest."""
    return [
        {"user_id": canonical(row["user_id"]), "item_id": canonical(row["item_id"]), **judged}
        | ({} if row.get("timestamp") is None else {"timestamp": usual_time(row["timestamp"])})
        for row in saves
        for judged in _judged(row.get("event"), row.get("weight"), *meanings.events.items())
    ]


@lru_cache(maxsize=4096)
def _judged(kind: str | None, weight: float | None, *events: Any) -> list[Row]:
    """A row's other cells, or no row if it is ignored."""
    frame = normalised("saves", [{"user_id": 0, "item_id": 0, "event": kind, "weight": weight}])
    saves = Meanings(dict(events)).judged(frame).saves
    return [{n: v for n, v in row.items() if n not in ID_COLUMNS} for row in _rows(saves)]


def _rows(frame: pl.DataFrame) -> list[Row]:
    columns = {column.name: column.to_physical().to_list() for column in frame}
    return [
        {
            name: canonical(value) if name in ID_COLUMNS else value
            for name, value in zip(columns, row, strict=True)
            if value is not None
        }
        for row in zip(*columns.values(), strict=True)
    ]


def _frames(tables: dict[str, list[Row]]) -> Frames:
    frames = {}
    for table, rows in tables.items():
        names = dict.fromkeys(name for row in rows for name in row)
        frame = pl.DataFrame(
            rows, {name: _COLUMN_TYPES.get(name, pl.String) for name in names}, strict=False
        )
        times = pl.selectors.matches("^timestamp$").cast(pl.Datetime("us"))
        frames[table] = frame.with_columns(times, pl.selectors.matches("^listed$").fill_null(True))
    return frames
