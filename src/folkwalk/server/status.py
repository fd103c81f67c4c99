"""How the server is doing, as the builder reports it and as /api/info shows it."""

from datetime import UTC, datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict  # the one that pydantic can read before Python 3.12

Task = Literal["rebuild", "relearn", "refresh", "snapshot", "log"]


class Failure(TypedDict):
    """A task's last try, for as long as none has succeeded since."""

    task: Task
    at: str
    detail: str


class SourceShare(TypedDict):
    source: str
    rows: int
    share: float | None


class Status(TypedDict):
    rebuilt_through: int
    rebuilt_at: str | None
    relearned_at: str | None
    refreshed_at: str | None
    summary: list[SourceShare]
    failures: list[Failure]


class Info(Status):
    """Everyone sees the events up to the sequence number `rebuilt_through`."""

    model: str
    read_only: bool
    workers: int
    users: int
    items: int
    tags: int
    pending: int


class Health(TypedDict):
    """A degraded server answers questions, but the tasks in `failing` do not work."""

    status: Literal["live", "ready", "degraded"]
    failing: NotRequired[list[Task]]


class Receipt(TypedDict):
    """`replayed` says that an earlier request with this Idempotency-Key was the one applied.

    `found` says whether the server knew the user or item that it was told to forget.
    """

    sequence: int
    replayed: bool
    found: NotRequired[bool]


def as_text(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")
