"""Takes events in, and keeps the view up with them."""

import asyncio
import hashlib
import hmac
import json
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, TypeVar, TypeVarTuple

from pydantic_core import to_json

from folkwalk.server import limits, snapshots
from folkwalk.server.events import Event, to_log
from folkwalk.server.limits import Refusal
from folkwalk.server.metrics import Metrics
from folkwalk.server.rebuilder import Rebuilder
from folkwalk.server.responses import Info, Receipt
from folkwalk.server.search import Index
from folkwalk.server.state import LARGEST_GROUP, Key, Logged, Outcome, State, StorageError
from folkwalk.server.view import LiveView

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

log = logging.getLogger("folkwalk.server")

_EVENTS_A_TURN = 20
_LONGEST_RETRY_SECONDS = 60


class _Waiting(NamedTuple):
    event: Event
    body: bytes
    key: Key | None
    outcome: asyncio.Future[Outcome]


class Live:
    """Runs on the event loop. The disk, and the making of the next view, get threads."""

    def __init__(self, state: State | None, rebuild_after: float) -> None:
        self.metrics = Metrics()
        self._state = state
        self._rebuild_after = rebuild_after
        self._serving: tuple[LiveView, Index] | None = None
        self._rebuilt_through = 0 if state is None else state.rebuilt_through
        self._pending: list[Logged] = []
        self._backlog_bytes = 0
        self._waiting: list[_Waiting] = []
        self._to_commit, self._to_rebuild = asyncio.Event(), asyncio.Event()
        self._stopping = asyncio.Event()
        self._disk = ThreadPoolExecutor(1, "folkwalk-log")
        self._rebuilder = Rebuilder()
        self._tasks: list[asyncio.Task[None]] = []
        self.metrics.pending.set_function(lambda: len(self._pending))

    @property
    def view(self) -> LiveView:
        return self._ready()[0]

    @property
    def index(self) -> Index:
        return self._ready()[1]

    def info(self) -> Info:
        counts = self.view.counts()
        return {
            "model": self.view.model_name,
            "read_only": self._state is None,
            "users": counts["users"],
            "items": counts["items"],
            "tags": counts["tags"],
            "pending": len(self._pending),
            "rebuilt_through": self._rebuilt_through,
        }

    async def start(self, view: LiveView) -> None:
        if (state := self._state) is not None:
            self._pending = await self._on_disk(state.events)
            self._backlog_bytes = sum(len(event.body) for event in self._pending)
            work = self._keep_committing(state), self._keep_rebuilding(state)
            self._tasks = list(map(asyncio.create_task, work))
        await self._swap(view, self._rebuilt_through)

    async def stop(self) -> None:
        """What was forgotten leaves the folder first. Other events can wait for the next run."""
        self._stopping.set()
        forgotten = self._serving is not None and self.view.pending.forgotten
        try:
            if self._tasks and forgotten:
                log.info("Erasing what was forgotten from the state folder before stopping.")
                await self._tasks[1]
        finally:
            for task in self._tasks:
                task.cancel()
            self._rebuilder.stop()
            self._disk.shutdown()

    async def submit(
        self, event: Event, idempotency_key: str | None, *, urgent: bool = False
    ) -> Receipt:
        """Returns once the event is on the disk and in the view. `urgent` ignores the backlog."""
        if self._state is None:
            raise Refusal(
                403, "This server is read-only. Start it with --state DIR to take events."
            )
        key = None if idempotency_key is None else _key(idempotency_key, event)
        event = to_log(event, self.view.meanings, stamp=self.view.data.rows.item_time is not None)
        body = to_json(event)
        if urgent or self._backlog_bytes + len(body) <= limits.BACKLOG_BYTES:
            waiting = _Waiting(event, body, key, asyncio.get_running_loop().create_future())
            self._backlog_bytes += len(body)
            self._waiting.append(waiting)
            self._to_commit.set()
            outcome = await asyncio.shield(waiting.outcome)
        elif key is not None and (seen := await self._on_disk(self._state.recall, [key])):
            outcome = seen[key.key]
        else:
            size = limits.BACKLOG_BYTES >> 20
            raise Refusal(429, f"{size} MiB of events await a rebuild. Retry in a few seconds.")
        if key is not None and outcome.earlier not in (None, key.fingerprint):
            raise Refusal(409, "This Idempotency-Key came with another request. Use a new key.")
        return {"sequence": outcome.sequence, "replayed": outcome.earlier is not None}

    def _ready(self) -> tuple[LiveView, Index]:
        if self._serving is None:
            raise Refusal(503, "The server is still warming up. Wait for /api/health/ready.")
        return self._serving

    async def _on_disk(self, work: Callable[[*Arguments], Result], *args: *Arguments) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._disk, work, *args)

    async def _keep_committing(self, state: State) -> None:
        """The events that arrive during one flush to the disk share the next."""
        while await self._to_commit.wait():
            group, self._waiting = self._waiting[:LARGEST_GROUP], self._waiting[LARGEST_GROUP:]
            if not self._waiting:
                self._to_commit.clear()
            try:
                outcomes = await self._on_disk(state.append, [(w.body, w.key) for w in group])
            except StorageError as error:
                log.error("%s", error)
                for waiting in group:
                    self._backlog_bytes -= len(waiting.body)
                    waiting.outcome.set_exception(Refusal(503, f"Nothing was applied. {error}"))
                continue
            for waiting, outcome in zip(group, outcomes, strict=True):
                if outcome.earlier is None:
                    self._pending.append(Logged(outcome.sequence, waiting.body))
                    self.view.apply(waiting.event)
                    self.metrics.events.inc()
                    self._to_rebuild.set()
                else:
                    self._backlog_bytes -= len(waiting.body)
                waiting.outcome.set_result(outcome)

    async def _keep_rebuilding(self, state: State) -> None:
        pause, ended = 0.0, time.monotonic()
        while await self._to_rebuild.wait():
            rested = time.monotonic() - ended
            last_round = await self._rest(max(self._rebuild_after, pause - rested))
            started = time.monotonic()
            try:
                await self._rebuild(state)
            except Exception as error:  # whatever it is, the rebuilds must not end with it
                log.error("A rebuild failed, and its events stay in the log. %s", error)
                self.metrics.failed_rebuilds.inc()
                pause = min(2 * pause + 1, _LONGEST_RETRY_SECONDS)
            else:
                # Resting at least as long as it worked, the rebuilder takes half a core at most.
                pause = time.monotonic() - started
                self.metrics.rebuilds.observe(pause)
            ended = time.monotonic()
            if last_round or (self._stopping.is_set() and not self._pending):
                return

    async def _rest(self, seconds: float) -> bool:
        """Whether the server began to stop before the time was up."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)
        return self._stopping.is_set()

    async def _rebuild(self, state: State) -> None:
        sequence, bodies = self._pending[-1].sequence, [event.body for event in self._pending]
        old, new = state.snapshot(self._rebuilt_through), state.snapshot(sequence)
        try:
            await asyncio.to_thread(self._rebuilder.rebuild, old, bodies, new)
            view = await asyncio.to_thread(snapshots.open_view, state, sequence)
        except Exception:
            with suppress(OSError):
                new.unlink()
            raise
        # A commit that reports failure may still have landed, so from here both files must stay.
        while True:
            try:
                await self._on_disk(state.adopt, sequence)
                break
            except StorageError as error:
                log.error("A new snapshot waits to be taken up. %s", error)
                if await self._rest(1):
                    raise
        await self._swap(view, sequence)

    async def _swap(self, view: LiveView, sequence: int) -> None:
        """Bring a view up with the events after its snapshot, and then serve it."""
        held = place = sum(event.sequence <= sequence for event in self._pending)
        while place < len(self._pending):
            view.apply(json.loads(self._pending[place].body))
            place += 1
            if place % _EVENTS_A_TURN == 0:
                await asyncio.sleep(0)
        self._backlog_bytes -= sum(len(event.body) for event in self._pending[:held])
        del self._pending[:held]
        self._serving, self._rebuilt_through = (view, Index(view)), sequence
        if self._pending:
            self._to_rebuild.set()
        else:
            self._to_rebuild.clear()


def _key(idempotency_key: str, event: Event) -> Key:
    secret = idempotency_key.encode()
    return Key(
        hashlib.sha256(secret).digest()[:16], hmac.digest(secret, to_json(event), "sha256")[:16]
    )
