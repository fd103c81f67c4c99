"""What a request may hold. Rows and list options follow their declarations."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    WithJsonSchema,
    create_model,
    model_validator,
)
from pydantic_core import from_json

from folkwalk.data.ids import ID_RULE, canonical
from folkwalk.data.normaliser import as_time
from folkwalk.data.schema import SCHEMA, Column, TableName
from folkwalk.data.tags import fold
from folkwalk.errors import FolkwalkError
from folkwalk.options import OPTIONS
from folkwalk.server import limits

_TEXT = {"type": "string", "minLength": 1, "maxLength": limits.TEXT_LENGTH}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _id(value: object) -> int | str:
    try:
        id = canonical(value)
    except FolkwalkError:
        raise ValueError(ID_RULE) from None
    if isinstance(id, str) and not 0 < len(id.encode()) <= limits.TEXT_LENGTH:
        raise ValueError(f"give 1 to {limits.TEXT_LENGTH:,} bytes, not all blank")
    return id


def _tag(value: object) -> str:
    tag = str(_id(value))
    if not fold([tag], None)[0]:
        raise ValueError("a tag cannot be blank")
    return tag


def _moment(value: object) -> str | int | float:
    """A number as it is, and other text in one form, so that a retry is known in any spelling."""
    time = as_time(value) if type(value) in (str, int, float) else None
    if time is None:
        raise ValueError("give ISO text such as 2024-05-31T12:00:00Z, or a count since 1970")
    if isinstance(value, int | float):
        return value
    is_count = str(value).removeprefix("-").isdecimal()
    return int(str(value)) if is_count else (_EPOCH + timedelta(microseconds=time)).isoformat()


_ID = WithJsonSchema({"anyOf": [_TEXT, {"type": "integer"}]})
_MOMENT = WithJsonSchema({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]})

Id = Annotated[int | str, PlainValidator(_id), _ID]
Tag = Annotated[str, PlainValidator(_tag), _ID]
Moment = Annotated[str | int | float, PlainValidator(_moment), _MOMENT]
Text = Annotated[str, Field(max_length=limits.TEXT_LENGTH)]
Value = Text | StrictBool | int | float


def _at_most(count: int, description: str | None = None) -> Any:
    return Field(max_length=count, description=description)


class Strict(BaseModel):
    """A misspelt name is an error, rather than an option that silently does nothing."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


Number = Annotated[float, Field(ge=-limits.WEIGHT, le=limits.WEIGHT, strict=True)]
_CELLS: dict[str, Any] = {
    "id": Id,
    "tag": Tag,
    "text": Text,
    "kind": Annotated[str, Field(max_length=limits.KIND_LENGTH)],
    "amount": Number,
    "number": Number,
    "time": Moment,
    "flag": StrictBool,
}


class _WithAttributes(Strict):
    """Any other field is an attribute, such as a brand or a price."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Value | Annotated[list[Value], _at_most(limits.SEEDS)] | None]

    @model_validator(mode="after")
    def _few_attributes(self) -> Self:
        names = self.__pydantic_extra__
        if len(names) > limits.ATTRIBUTES or any(len(n) > limits.KIND_LENGTH for n in names):
            raise ValueError(
                f"give at most {limits.ATTRIBUTES} attributes, "
                f"with names of at most {limits.KIND_LENGTH} characters"
            )
        return self


def _rows(table: TableName) -> Any:
    def cell(column: Column) -> Any:
        if column.required:
            return _CELLS[column.type], ...
        return _CELLS[column.type] | None, Field(None, description=column.meaning or None)

    # Stored Idempotency-Keys hash a row's fields in this order: the required ones first.
    columns = sorted(SCHEMA[table], key=lambda column: not column.required)
    cells = {column.name: cell(column) for column in columns}
    base = _WithAttributes if table == "items" else Strict
    row: Any = create_model(f"{table[:-1].title()}Row", __base__=base, **cells)
    return Annotated[list[row], _at_most(limits.EVENT_ROWS)]


def _rules(rule: Any) -> tuple[Any, None]:
    """An object, which a query spells as JSON."""
    rules = Annotated[dict[Text, rule], _at_most(limits.ATTRIBUTES)]
    parsed = BeforeValidator(lambda given: from_json(given) if isinstance(given, str) else given)
    return Annotated[rules | None, parsed], None


_TABLES: dict[str, Any] = {table: (_rows(table), []) for table in SCHEMA}
_FORMS: dict[str, Any] = {
    "count": (Annotated[int, Field(ge=0, le=limits.OFFSET)], 0),
    "flag": (bool, False),
    "items": (Annotated[list[Id], _at_most(limits.FILTER_IDS)] | None, None),
    "tags": (Annotated[list[Tag], _at_most(limits.SEEDS)] | None, None),
    "time": (Moment | None, None),
    "events": (_TABLES["saves"][0] | None, None),
    "conditions": _rules(Value | list[Value] | dict[Literal["min", "max"], Text | float]),
    "limits": _rules(Annotated[int, Field(ge=1)]),
    "factors": _rules(dict[Text, float]),
}


def _options(*forms: str) -> dict[str, Any]:
    return {
        name: (_FORMS[form][0], Field(_FORMS[form][1], description=meaning))
        for name, (form, meaning) in OPTIONS.items()
        if form in forms
    }


if TYPE_CHECKING:

    class Tables(Strict): ...

    class _InQuery(Strict):
        why: bool = False

    class _InBody(Strict): ...

else:
    Tables = create_model("Tables", __base__=Strict, **_TABLES)
    _InQuery = create_model("InQuery", __base__=Strict, **_options(*_FORMS.keys() - {"events"}))
    _InBody = create_model("InBody", __base__=Strict, **_options("events"))
#: The names that a query may repeat, to give several values.
REPEATABLE = frozenset(_options("items", "tags"))


class Events(Strict):
    """Rows to take out, and then rows to put in."""

    add: Tables | None = None
    remove: Tables | None = None
    min_weight: float | None = Field(
        default=None, ge=0, le=limits.WEIGHT, description="The lowest good rating, or else weight"
    )


class Page(Strict):
    k: int = Field(default=10, ge=1, le=limits.K, description="How many to list")
    offset: int = Field(
        default=0, ge=0, le=limits.OFFSET, description="How many of the best to skip"
    )


class ItemPage(Page, _InQuery):
    """The options of every list of items."""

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


class RecentUserAndItem(UserAndItem, _InBody):
    pass


class TagPage(Page):
    user: Id | None = None
    item: Id | None = None


class Search(Strict):
    q: Text = Field(default="", description="Part of a name; nothing gives the most used")
    k: int = Field(default=10, ge=1, le=limits.K, description="How many of each kind to list")


class Seeded(ItemPage, _InBody):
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
