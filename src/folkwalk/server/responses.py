"""The shapes of the answers, for the type checker and for the OpenAPI schema."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # the one that pydantic can read before Python 3.12

Id = int | str


class Item(TypedDict):
    item_id: Id
    title: NotRequired[str | None]
    url: NotRequired[str | None]


class Because(TypedDict, total=False):
    """The asker's own things that led to an item. Friends are counted, never named."""

    because_items: list[Id]
    because_titles: list[str | None]
    because_tags: list[str]
    because_friends: int
    because_events: list[str]
    because_picked: bool
    because_status: Literal["trending", "new", "popular"] | None


class ListedItem(Item, Because):
    score: float
    rank: int
    source: Literal["walk", "popular"]
    why: NotRequired[str]


class ItemList(TypedDict):
    """`ignored` has the seeds that the server does not know; `warnings`, a tag in `tagged`."""

    items: list[ListedItem]
    warnings: NotRequired[list[str]]
    ignored: NotRequired[list[Id]]


class UserList(TypedDict):
    user_id: Id
    items: list[ListedItem]


class Lists(TypedDict):
    lists: list[UserList]


class ListedUser(TypedDict):
    user_id: Id
    score: float
    rank: int


class People(TypedDict):
    users: list[ListedUser]


class ListedTag(TypedDict):
    tag: str
    score: float
    rank: int


class Tags(TypedDict):
    tags: list[ListedTag]


class Route(Because):
    route: str
    share: float


class Explanation(TypedDict):
    """The routes' shares add up to the score."""

    score: float
    why: str
    routes: list[Route]


class Profile(TypedDict):
    """A page of the items that a user holds, those not yet rebuilt first."""

    user_id: Id
    items: list[Item]
    item_count: int
    friend_count: int


class FoundUser(TypedDict):
    user_id: Id


class FoundTag(TypedDict):
    tag: str


class Found(TypedDict):
    """`matches` counts each kind that has any, beginning with the kind of the best match."""

    users: list[FoundUser]
    items: list[Item]
    tags: list[FoundTag]
    matches: dict[str, int]


class Problem(TypedDict):
    detail: str
