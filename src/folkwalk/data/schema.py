"""The four tables and their columns, declared once. Frames, files, HTTP and Spark all read this."""

from dataclasses import dataclass
from typing import Literal

TableName = Literal["saves", "tags", "friends", "items"]
#: How a cell is read. An "amount" is a number from 0 up, and a "kind" is a name whose letter case
#: and separators do not matter.
CellType = Literal["id", "tag", "text", "kind", "amount", "number", "time", "flag"]


@dataclass(frozen=True)
class Column:
    name: str
    type: CellType
    meaning: str = ""
    required: bool = False


_USER, _ITEM = Column("user_id", "id", required=True), Column("item_id", "id", required=True)
_TIME = Column("timestamp", "time")
# A bookmark brings its item's title along. That makes no catalogue: it leaves with the last event.
_DETAILS = Column("title", "text"), Column("url", "text")

SCHEMA: dict[TableName, tuple[Column, ...]] = {
    "saves": (
        _USER,
        _ITEM,
        Column("weight", "amount", "1 if missing; 0 is a dismissal"),
        _TIME,
        Column("event", "kind", "Such as view, purchase or dislike"),
        Column("rating", "number", "Replaces an earlier one; a low one is a dismissal"),
        *_DETAILS,
    ),
    "tags": (
        Column("user_id", "id", "Without a user, the tag describes the item"),
        _ITEM,
        Column("tag", "tag", required=True),
        _TIME,
    ),
    "friends": (_USER, Column("friend_id", "id", required=True)),
    "items": (_ITEM, *_DETAILS, _TIME, Column("available", "flag")),
}
