"""A worker's hold on the model: it follows the log, and lends views to the threads that answer."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from folkwalk.recommender.view import Noun
from folkwalk.server import limits
from folkwalk.server.board import Board
from folkwalk.server.commits import Committer, submission
from folkwalk.server.events import Event
from folkwalk.server.limits import Refusal
from folkwalk.server.metrics import Metrics
from folkwalk.server.responses import Id
from folkwalk.server.search import Index
from folkwalk.server.state import Submission
from folkwalk.server.status import Failure, Health, Info, Receipt, Status, as_text
from folkwalk.server.tail import Replica, Tail
from folkwalk.server.view import LiveView

Result = TypeVar("Result")

_TICK_SECONDS = 0.05
#: The events that the event loop applies at once: a few milliseconds' worth.
_LIGHT_BYTES = 16 << 10


class _Loan(threading.local):
    tail: Tail | None = None
    replica: Replica | None = None

    def end(self) -> None:
        if self.tail is not None and self.replica is not None:
            self.tail.give_back(self.replica)
        self.tail = self.replica = None


class Live:
    """Its methods belong to the event loop, but for `view`, `index`, `info` and changes."""

    def __init__(self, folder: Path | None, board: Board, metrics: Metrics, number: int) -> None:
        self.folder, self.board, self.metrics, self.number = folder, board, metrics, number
        self.warm = asyncio.Event()
        self._tail: Tail | None = None
        self._own: Replica
        self._loan = _Loan()
        self._committer = Committer(folder, board, metrics, number, self.reach) if folder else None
        self._catching_up: asyncio.Task[None] | None = None
        #: The events that await a rebuild, among those up to `_counted`.
        self._pending: deque[int] = deque()
        self._counted = 0

    def start(self, tasks: asyncio.TaskGroup) -> None:
        self.loop, self._tasks = asyncio.get_running_loop(), tasks
        tasks.create_task(self._keep_following())
        if self._committer:
            tasks.create_task(self._committer.keep_committing())

    @property
    def view(self) -> LiveView:
        """The calling thread's own, with every event that was acknowledged before its request."""
        return self._replica().view

    @property
    def index(self) -> Index:
        return self._replica().index

    async def current(self) -> LiveView:
        """The event loop's view, which is the caller's until it next awaits."""
        self._ready()
        await self.reach(max(self.board.acknowledged))
        return self._own.view

    def lending(self, work: Callable[[], Result]) -> Callable[[], Result]:
        """`work`, made fit for another thread: it borrows a replica if it asks for a view."""
        self._read_log()

        def with_loan() -> Result:
            try:
                return work()
            finally:
                self._loan.end()

        return with_loan

    def info(self) -> Info:
        counts = self.view.counts()
        # In this order, so that no pending event means that the status is of after the last one.
        pending, status = len(self._pending), self._status
        return {
            "model": self.view.model_name,
            "read_only": self.folder is None,
            "workers": self.board.workers,
            "users": counts["users"],
            "items": counts["items"],
            "tags": counts["tags"],
            "pending": pending,
            **status,
            "failures": self._failures(),
        }

    def progress(self) -> tuple[int, list[Failure]]:
        """How many events are pending, and what is failing. It needs no model."""
        return len(self._pending), self._failures() if self.warm.is_set() else []

    def health(self) -> Health:
        self._ready()
        failing = [failure["task"] for failure in self._failures()]
        return {"status": "degraded", "failing": failing} if failing else {"status": "ready"}

    async def submit(
        self, request: Event, idempotency_key: str | None, *, found: bool | None = None
    ) -> Receipt:
        """Returns once the event is on the disk. A forgetting gives `found`, and has no limit."""
        if self._committer is None:
            raise Refusal(
                403, "This server is read-only. Start it with --state DIR to take events."
            )
        self._ready()
        # Judging rows reads only what never changes in a view, or is replaced whole.
        committing = self._commit(submission(request, idempotency_key, found, self._own.view))
        if asyncio.get_running_loop() is self.loop:
            return await committing
        receipt = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(committing, self.loop))
        self._loan.end()  # the next view that this thread asks for has the event
        return receipt

    async def forget(
        self, view: LiveView, noun: Noun, id: Id, idempotency_key: str | None
    ) -> Receipt:
        request = {"forget": [id]} if noun == "user" else {"remove": {"items": [{"item_id": id}]}}
        found = bool(view.find(noun, [id])[0] >= 0)
        return await self.submit(request, idempotency_key, found=found)

    async def reach(self, sequence: float) -> None:
        """Wait until the event loop's view has this event."""
        while (catching_up := self._follow()) and self._own.through < sequence:
            await asyncio.shield(catching_up)

    async def swap(self, tail: Tail, replica: Replica) -> Tail | None:
        """Serve another snapshot. Returns the last one, for a thread to free."""
        old = self._tail
        if old is not None:
            old.give_back(self._own)
        self._tail, self._own = tail, replica
        self.board.heartbeats[self.number] = time.monotonic()
        self._read_log(always=True)
        self.warm.set()
        return old

    def take_status(self, status: Status) -> None:
        self._status = status
        self._counted = max(self._counted, status["rebuilt_through"])
        while self._pending and self._pending[0] <= status["rebuilt_through"]:
            self._pending.popleft()

    async def _commit(self, submitted: Submission) -> Receipt:
        assert self._committer is not None
        tail, event, refusal = self._ready(), submitted.event, None
        if event.backlog:
            size, most, what = tail.backlog, limits.BACKLOG_BYTES, "events"
        else:
            size, most, what = tail.impressions, limits.IMPRESSION_BYTES, "impressions"
        if submitted.found is None and size + self._committer.waiting + len(event.body) > most:
            message = f"{most >> 20} MiB of {what} await a rebuild. Retry in a few seconds."
            refusal = Refusal(429, message)
        del tail  # or a slow disk would keep an old snapshot in memory
        return await self._committer.commit(submitted, refusal)

    def _ready(self) -> Tail:
        if self._tail is None or not self.board.ready[0]:
            raise Refusal(503, "The server is still warming up. Wait for /api/health/ready.")
        return self._tail

    def _replica(self) -> Replica:
        if (loan := self._loan).replica is None:
            loan.tail = self._ready()
            replica = loan.tail.borrow()
            replica.caught_up()
            loan.replica = replica
        return loan.replica

    def _failures(self) -> list[Failure]:
        if (written_at := max(self.board.written_at, key=abs)) >= 0:
            return self._status["failures"]
        detail = "The last event could not be written to the state folder. Is its disk full?"
        log: Failure = {"task": "log", "at": as_text(-written_at), "detail": detail}
        return [*self._status["failures"], log]

    async def _keep_following(self) -> None:
        """So that an idle worker has nothing to catch up on when a request comes."""
        while True:
            self.board.heartbeats[self.number] = time.monotonic()
            self._follow()
            await asyncio.sleep(_TICK_SECONDS)

    def _read_log(self, *, always: bool = False) -> None:
        if (tail := self._tail) is not None and (always or max(self.board.logged) > tail.last):
            tail.read()
            self._pending.extend(e.sequence for e in tail.after(self._counted) if e.backlog)
            self._counted = max(self._counted, tail.last)

    def _follow(self) -> asyncio.Task[None] | None:
        """Apply new events here if that is quick, or else return the task that sees to them."""
        self._read_log()
        tail = self._tail
        if self._catching_up is None and tail is not None and self._own.through < tail.last:
            events = self._own.behind()
            if any(e.erases for e in events) or sum(len(e.body) for e in events) > _LIGHT_BYTES:
                self._catching_up = self._tasks.create_task(self._catch_up(tail))
            else:
                self._own.caught_up()
        return self._catching_up

    async def _catch_up(self, tail: Tail) -> None:
        """Reads go on from the event loop's replica, until another is ready to take its place."""

        def caught_up() -> Replica:
            replica = tail.borrow()
            replica.caught_up().settle()
            return replica

        replica = await asyncio.to_thread(caught_up)
        if tail is self._tail:
            tail.give_back(self._own)
            self._own = replica
        self._catching_up = None
