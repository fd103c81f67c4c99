"""The routes that the page needs beside the lists. Any other client may use them too."""

from typing import Annotated

from fastapi import APIRouter, Header, Query

from folkwalk.server import history, limits, offers, requests
from folkwalk.server.live import Live

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=limits.IDEMPOTENCY_KEY_LENGTH,
        description="A retry with the same key, within a day, applies nothing more",
    ),
]


def add_routes(routes: APIRouter, live: Live) -> None:
    @routes.get("/api/history")
    async def user_history(asked: Annotated[history.HistoryPage, Query()]) -> history.History:
        """A user's events and tags, newest first."""
        return history.history(live.view, asked)

    @routes.post("/api/history")
    async def change_history(
        change: history.Change, key: IdempotencyKey = None
    ) -> history.ChangeReceipt:
        """Take out exactly these entries, and put in others, on one item that exists."""
        receipt = await live.submit(history.as_events(live.view, change), key)
        return {**receipt, "item_exists": history.exists(live.view, change.item)}

    @routes.post("/api/marks")
    async def marks(asked: history.SomeItems) -> history.Marks:
        """Some items' titles, and what a user has done with each."""
        return history.marks(live.view, asked)

    @routes.post("/api/steering")
    async def steering(asked: requests.Seeded) -> offers.Steering:
        """Tags that would change the list that /api/recommend gives for this body."""
        return offers.steering(live.view, asked)

    @routes.get("/api/attributes")
    async def attributes() -> offers.Attributes:
        """The catalogue's attributes, which rules can name, and their commonest values."""
        return offers.attributes(live.view)
