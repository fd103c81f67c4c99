"""Runs an ASGI application on other threads, so that a slow request holds up no small one."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from starlette.types import ASGIApp, Message, Scope, Send

from folkwalk.server.live import Live

#: More would only fight over the GIL, and each needs a view of its own.
_LANES = 4


class Lanes:
    def __init__(self, app: ASGIApp, live: Live) -> None:
        self._app, self._live = app, live
        self._own = threading.local()
        self._pool = ThreadPoolExecutor(_LANES, "folkwalk-lane", self._start_lane)

    async def answer(self, scope: Scope, body: bytes, send: Send) -> None:
        messages: list[Message] = []
        unread = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            # Whoever asks again is listening for a disconnection, which never comes.
            return unread.pop() if unread else await asyncio.Future[Message]()

        async def gather(message: Message) -> None:
            messages.append(message)

        def run() -> None:
            self._own.loop.run_until_complete(self._app(scope, receive, gather))

        try:
            await self._live.loop.run_in_executor(self._pool, self._live.lending(run))
        finally:  # after a fault there is a 500 to send
            for message in messages:
                await send(message)

    def _start_lane(self) -> None:
        self._own.loop = type(self._live.loop)()
