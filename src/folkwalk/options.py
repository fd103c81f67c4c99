"""The options of every list of items, declared once for Python, the command, HTTP and Spark."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_type_hints

#: What an option's value is. Each interface knows how to take each form.
Form = Literal[
    "count", "flag", "items", "tags", "time", "events", "conditions", "limits", "factors"
]
#: By the name of an attribute, or "tag".
Rules = Mapping[str, Any] | None


class Option(NamedTuple):
    form: Form
    meaning: str


class ListOptions(TypedDict, total=False):
    """What narrows or annotates a list. Only `boost` changes a score.

    Items are ids, or a frame of `user_id` and `item_id`. Events are a table like `saves`.
    """

    offset: Annotated[int, Option("count", "Skip this many of the best")]
    allow: Annotated[Any, Option("items", "Only these items")]
    deny: Annotated[Any, Option("items", "Never these items")]
    tagged: Annotated[str | list[str] | None, Option("tags", "Only items with any of these tags")]
    since: Annotated[date | str | int | None, Option("time", "Only items dated then or later")]
    where: Annotated[Rules, Option("conditions", "Only items that meet all of these")]
    unless: Annotated[Rules, Option("conditions", "No item that meets any of these")]
    max_per: Annotated[Rules, Option("limits", "At most this many items that share a value")]
    boost: Annotated[Rules, Option("factors", "Multiply the odds of items that have these values")]
    recent: Annotated[Any, Option("events", "Events that the model does not hold yet")]
    include_seen: Annotated[bool, Option("flag", "Also list what the user already has")]
    why: Annotated[bool, Option("flag", "Give a reason for each item")]


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(ListOptions, include_extras=True).items()
}
