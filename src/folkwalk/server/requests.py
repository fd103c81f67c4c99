"""What a request may hold.

The rules for rows are narrower than a Dataset's, so that whatever is acknowledged can be rebuilt.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    WithJsonSchema,
    model_validator,
)

from folkwalk.data.ids import ID_RULE, canonical
from folkwalk.data.tags import fold
from folkwalk.errors import FolkwalkError
from folkwalk.server import limits

_TEXT = {"type": "string", "minLength": 1, "maxLength": limits.TEXT_LENGTH}
_LAST_COUNT = 2**62


def _id(value: object) -> int | str:
    try:
        id = canonical(value)
    except FolkwalkError:
        raise ValueError(ID_RULE) from None
    if isinstance(id, str) and not 0 < len(id.encode()) <= limits.TEXT_LENGTH:
        raise ValueError(f"give 1 to {limits.TEXT_LENGTH:,} bytes")
    return id


def _tag(value: object) -> str:
    tag = str(_id(value))
    if not fold([tag], None)[0]:
        raise ValueError("a tag cannot be blank")
    return tag


def _moment(value: object) -> str | int | float:
    """A count since 1970 as it is, and text in the one form that a Dataset is sure to read."""
    try:
        if isinstance(value, str) and value.removeprefix("-").isdecimal():
            value = int(value)
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()
    except (OverflowError, ValueError):
        pass
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _LAST_COUNT:
        return value
    raise ValueError("give ISO text such as 2024-05-31T12:00:00Z, or a count since 1970")


_ID = WithJsonSchema({"anyOf": [_TEXT, {"type": "integer"}]})
_MOMENT = WithJsonSchema({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]})

Id = Annotated[int | str, PlainValidator(_id), _ID]
Tag = Annotated[str, PlainValidator(_tag), _ID]
Moment = Annotated[str | int | float, PlainValidator(_moment), _MOMENT]
Text = Annotated[str, Field(max_length=limits.TEXT_LENGTH)]


def _at_most(count: int, description: str | None = None) -> Any:
    return Field(max_length=count, description=description)


class Strict(BaseModel):
    """A misspelt name is an error, rather than an option that silently does nothing."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SaveRow(Strict):
    user_id: Id
    item_id: Id
    weight: float | None = Field(
        default=None,
        ge=0,
        le=limits.WEIGHT,
        strict=True,
        description="1 if missing; 0 is not interested",
    )
    timestamp: Moment | None = None


class TagRow(Strict):
    item_id: Id
    tag: Tag
    user_id: Id | None = Field(
        default=None, description="Without a user, the tag describes the item"
    )
    timestamp: Moment | None = None


class FriendRow(Strict):
    user_id: Id
    friend_id: Id


class ItemRow(Strict):
    item_id: Id
    title: Text | None = None
    url: Text | None = None
    timestamp: Moment | None = None
    available: StrictBool | None = None


class Tables(Strict):
    saves: Annotated[list[SaveRow], _at_most(limits.EVENT_ROWS)] = []
    tags: Annotated[list[TagRow], _at_most(limits.EVENT_ROWS)] = []
    friends: Annotated[list[FriendRow], _at_most(limits.EVENT_ROWS)] = []
    items: Annotated[list[ItemRow], _at_most(limits.EVENT_ROWS)] = []


class Events(Strict):
    """Rows to take out, and then rows to put in."""

    add: Tables | None = None
    remove: Tables | None = None


class Page(Strict):
    k: int = Field(default=10, ge=1, le=limits.K, description="How many to list")
    offset: int = Field(
        default=0, ge=0, le=limits.OFFSET, description="How many of the best to skip"
    )


class ItemPage(Page):
    """The options of every list of items."""

    tagged: Annotated[list[Tag] | None, _at_most(limits.SEEDS, "Only with any of these")] = None
    allow: Annotated[list[Id] | None, _at_most(limits.FILTER_IDS, "Only these items")] = None
    deny: Annotated[list[Id] | None, _at_most(limits.FILTER_IDS, "Never these items")] = None
    since: Moment | None = Field(default=None, description="Only items dated then or later")
    why: bool = Field(default=False, description="Add each item's reasons")
    include_seen: bool = Field(
        default=False, description="Also list what the user has, or dismissed"
    )

    @model_validator(mode="after")
    def _few_reasons(self) -> Self:
        if self.why and self.k > limits.EXPLAINED_K:
            raise ValueError(f"k is {self.k}; with why, it is at most {limits.EXPLAINED_K}")
        return self


class UserItems(ItemPage):
    user: Id


class SimilarItems(ItemPage):
    item: Id


class UserPage(Page):
    user: Id


class ItemAudience(Page):
    item: Id


class OneUser(Strict):
    user: Id


class OneItem(Strict):
    item: Id


class UserAndItem(OneUser, OneItem):
    pass


class TagPage(Page):
    user: Id | None = None
    item: Id | None = None


class Search(Strict):
    q: Text = Field(default="", description="Part of a name; nothing gives the most used")
    k: int = Field(default=10, ge=1, le=limits.K, description="How many of each kind to list")


class Wishes(ItemPage):
    """A batch of `users`; or one `user`, a visitor's seeds, or a user steered by seeds."""

    model_config = ConfigDict(strict=True)

    user: Id | None = None
    users: Annotated[list[Id] | None, _at_most(limits.BATCH_USERS)] = None
    items: Annotated[list[Id], _at_most(limits.SEEDS)] = []
    tags: Annotated[list[Tag], _at_most(limits.SEEDS)] = []
    friends: Annotated[list[Id], _at_most(limits.SEEDS)] = []

    @model_validator(mode="after")
    def _plain_batch(self) -> Self:
        if self.users is None:
            return self
        if self.user is not None or self.items or self.tags or self.friends:
            raise ValueError("give users for a batch, or user, items, tags and friends, not both")
        most = limits.EXPLAINED_ROWS if self.why else limits.BATCH_ROWS
        if (rows := len(self.users) * self.k) > most:
            raise ValueError(
                f"users × k is {rows:,}; split the batch so that it is {most:,} or less"
            )
        return self
