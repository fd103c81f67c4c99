"""Puts a worker's events in the log. Those that arrive during one flush share the next."""

import asyncio
import hashlib
import hmac
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from pydantic_core import to_json

from folkwalk.server.board import Board
from folkwalk.server.events import Event, as_logged, to_log
from folkwalk.server.limits import Refusal
from folkwalk.server.metrics import Metrics
from folkwalk.server.state import LARGEST_GROUP, Key, Outcome, State, StorageError, Submission
from folkwalk.server.status import Receipt
from folkwalk.server.view import LiveView

log = logging.getLogger("folkwalk.server")


def submission(
    request: Event, idempotency_key: str | None, found: bool | None, view: LiveView
) -> Submission:
    key = None
    if idempotency_key is not None:
        secret = idempotency_key.encode()
        fingerprint = hmac.digest(secret, to_json(request), "sha256")
        key = Key(hashlib.sha256(secret).digest()[:16], fingerprint[:16])
    event = to_log(request, view.meanings, stamp=view.data.rows.item_time is not None)
    return Submission(as_logged(event, view.meanings), key, found)


class Committer:
    def __init__(
        self,
        folder: Path,
        board: Board,
        metrics: Metrics,
        worker: int,
        reach: Callable[[int], Awaitable[None]],
    ) -> None:
        self._folder, self._board, self._metrics = folder, board, metrics
        self._worker, self._reach = worker, reach
        #: The bytes that are not in the log yet.
        self.waiting = 0
        self._queue: list[tuple[Submission, asyncio.Future[Outcome]]] = []
        self._has_work = asyncio.Event()
        self._disk = ThreadPoolExecutor(1, "folkwalk-log")

    @cached_property
    def _state(self) -> State:
        """Opened by the first event, by when the builder has brought the folder up to date."""
        return State(self._folder)

    async def commit(self, submitted: Submission, refusal: Refusal | None) -> Receipt:
        """With a `refusal`, only a retry of what was logged before gets a receipt."""
        loop, key = asyncio.get_running_loop(), submitted.key
        if refusal is None:
            self.waiting += len(submitted.event.body)
            self._queue.append((submitted, committed := loop.create_future()))
            self._has_work.set()
            outcome = await committed
        elif key and (seen := await loop.run_in_executor(self._disk, self._recall, key)):
            await self._announce(seen.sequence)
            outcome = seen
        else:
            raise refusal
        if key is not None and outcome.earlier not in (None, key.fingerprint):
            raise Refusal(409, "This Idempotency-Key came with another request. Use a new key.")
        receipt: Receipt = {"sequence": outcome.sequence, "replayed": outcome.earlier is not None}
        return receipt if outcome.found is None else {**receipt, "found": bool(outcome.found)}

    async def keep_committing(self) -> None:
        loop = asyncio.get_running_loop()
        while await self._has_work.wait():
            group, self._queue = self._queue[:LARGEST_GROUP], self._queue[LARGEST_GROUP:]
            if not self._queue:
                self._has_work.clear()
            submissions = [submitted for submitted, _ in group]
            try:
                outcomes = await loop.run_in_executor(self._disk, self._append, submissions)
            except StorageError as error:
                if self._board.written_at[self._worker] >= 0:
                    log.error("%s", error)
                self._board.written_at[self._worker] = -time.time()
                for _, committed in group:
                    if not committed.cancelled():
                        committed.set_exception(Refusal(503, f"Nothing was applied. {error}"))
                continue
            finally:
                self.waiting -= sum(len(submitted.event.body) for submitted in submissions)
            if logged := sum(outcome.earlier is None for outcome in outcomes):
                self._board.written_at[self._worker] = time.time()
                self._metrics.events[self._worker] += logged
            await self._announce(max(outcome.sequence for outcome in outcomes))
            for (_, committed), outcome in zip(group, outcomes, strict=True):
                if not committed.cancelled():
                    committed.set_result(outcome)

    def _append(self, submissions: list[Submission]) -> list[Outcome]:
        return self._state.append(submissions)

    def _recall(self, key: Key) -> Outcome | None:
        return self._state.recall([key]).get(key.key)

    async def _announce(self, sequence: int) -> None:
        """Workers start on an event once it is logged. Reads wait for it once it is acknowledged.

        So a large event holds up only its sender, while every worker applies it on the side.
        """
        logged, acknowledged = self._board.logged, self._board.acknowledged
        logged[self._worker] = max(logged[self._worker], sequence)
        await self._reach(sequence)
        acknowledged[self._worker] = max(acknowledged[self._worker], sequence)
