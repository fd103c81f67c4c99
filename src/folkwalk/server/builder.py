"""The process that keeps the model fresh: it rebuilds, relearns, refreshes and saves.

Relearning and reading the source run on the side, and the next rebuild takes up their results. So
events keep reaching everyone's lists meanwhile.
"""

import logging
import os
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any

from pydantic_core import from_json
from threadpoolctl import threadpool_limits

from folkwalk.recommender.recommender import Recommender
from folkwalk.recommender.training import fit
from folkwalk.server import limits, snapshots
from folkwalk.server.checkpoints import Checkpoints, first_record
from folkwalk.server.events import applied
from folkwalk.server.jobs import Attempts, on_the_side
from folkwalk.server.metrics import Metrics
from folkwalk.server.record import row_counts
from folkwalk.server.refresh import Forgotten
from folkwalk.server.settings import Settings
from folkwalk.server.sources import Reading, Watch
from folkwalk.server.state import Logged, State, StorageError
from folkwalk.server.status import Status, as_text

log = logging.getLogger("folkwalk.server")

_TICK_SECONDS = 0.05
_NICENESS = 10
#: The weights are learned again once this share of the rows has changed, and at least so many.
_RELEARN_SHARE, _RELEARN_ROWS = 0.25, 100


class Builder:
    def __init__(self, settings: Settings, metrics: Metrics, pipe: Connection) -> None:
        self._settings, self._metrics, self._pipe = settings, metrics, pipe
        self._disk = Checkpoints(State(settings.folder)) if settings.folder else None
        self._rebuilds = Attempts("rebuild", "its events stay in the log", 60)
        self._saves = Attempts("snapshot", "its events stay in the log", 10)
        self._relearns = Attempts("relearn", "the old weights go on serving", 3600)
        self._refreshes = Attempts("refresh", "the old data goes on serving", 0)
        self._relearning: Future[Recommender] | None = None
        self._reading: Reading | None = None
        self._pending: list[Logged] = []
        self._impression_bytes = self._unsaved_bytes = 0
        #: On the monotonic clock: since when events have waited, and when the next tasks may start.
        self._waiting_since: float | None = None
        self._rested_at = self._refresh_at = 0.0
        self._lists_an_item = self._must_save = self._is_stopping = False
        self._reported: Status | None = None
        self._summary: list[Any] = []

    def run(self) -> None:
        self._open()
        _lower_priority()
        while not self._is_stopping:
            self._step()
            self._report()
            if self._pipe.poll(_TICK_SECONDS):
                self._receive()
        self._finish()

    def _open(self) -> None:
        """Serve what was served before a restart. The snapshot on the disk may be older."""
        origin, disk = self._settings.origin, self._disk
        path = origin and origin.saved_model()
        self._watch = Watch(path) if path and disk is None else None
        if disk is not None:
            model, self._record, self._through = (
                disk.open(self._settings),
                disk.record,
                disk.sequence,
            )
            self._forgotten = Forgotten(disk.record.salt, disk.state.forgotten())
        else:
            assert origin is not None
            model, self._through = origin.recommender(), 0
            self._record, self._forgotten = first_record(model), Forgotten("", ())
        if disk is None or disk.is_new:  # the source was read just now
            self._refresh_at = time.monotonic() + (self._settings.refresh or 0)
        self._read_log()
        if served := [e for e in self._pending if e.sequence <= self._record.rebuilt_through]:
            model = model.rebuilt(applied(model.data, (from_json(e.body) for e in served)))
            self._taken(served)
        self._keep(model)
        del model
        self._summary = self._model.summary().to_dicts()
        self._report()
        self._publish()

    def _step(self) -> None:
        self._read_log()
        self._start_or_end_refresh()
        self._start_or_end_relearning()
        if self._is_time_to_rebuild():
            with self._rebuilds.attempt():
                self._rebuild()
            self._metrics.failed_rebuilds[0] += self._rebuilds.failure is not None
        if self._disk is not None and self._saves.may_try():
            with self._saves.attempt():
                self._save(self._disk, when_due=True)

    def _finish(self) -> None:
        """What was forgotten leaves the folder. Other pending events can wait for the next run."""
        if self._disk is not None:
            self._read_log()
            if any(event.erases for event in self._pending):
                log.info("Erasing what was forgotten from the state folder before stopping.")
                self._rebuild()
            self._save(self._disk, when_due=False)
            while not self._disk.sweep():  # until a backup has copied the log
                time.sleep(_TICK_SECONDS)

    def _read_log(self) -> None:
        last = self._pending[-1].sequence if self._pending else self._through
        events = self._disk.state.events(last) if self._disk else []
        self._pending += events
        if self._reading is not None:
            self._reading.later += events
        for event in events:
            self._impression_bytes += len(event.body) - event.backlog
            if event.backlog and self._waiting_since is None:
                self._waiting_since = time.monotonic()
            if event.erases or b'"items"' in event.body:
                self._forgotten.follow(rows := from_json(event.body))
                items = rows.get("add", {}).get("items", ())
                self._lists_an_item |= any(row.get("listed", True) for row in items)

    def _start_or_end_refresh(self) -> None:
        origin, every = self._settings.origin, self._settings.refresh
        if self._watch is not None:
            if origin is not None and self._watch.has_changed():
                with self._refreshes.attempt():
                    self._keep(origin.recommender())
                    self._publish()
                    self._record = replace(self._record, refreshed_at=time.time())
        elif (reading := self._reading) is None:
            if origin is not None and every is not None and time.monotonic() >= self._refresh_at:
                self._refresh_at = time.monotonic() + every
                own = self._model.data if self._disk else None
                self._reading = Reading(origin, self._record, own, self._pending, self._forgotten)
        elif reading.is_over():
            self._reading = None
            with self._refreshes.attempt():
                if reading.result() is not None:
                    self._rebuild(reading=reading)
                self._record = replace(self._record, refreshed_at=time.time())
            # A slow source gets as long a rest as it took.
            self._refresh_at = max(self._refresh_at, 2 * time.monotonic() - reading.began_at)

    def _start_or_end_relearning(self) -> None:
        record, model = self._record, self._model
        if (relearning := self._relearning) is None:
            age = time.time() - (record.relearned_at or record.began_at)
            enough = max(_RELEARN_SHARE * record.learned_rows, _RELEARN_ROWS)
            is_due = record.changed_rows >= (1 if age >= self._settings.relearn_after else enough)
            if is_due and self._relearns.may_try() and row_counts(model.data)["events"]:
                self._learning_from = record.changed_rows
                self._relearning = on_the_side(lambda: fit(model.data, model.model, threads=1))
        elif relearning.done():
            self._relearning = None
            with self._relearns.attempt():
                self._rebuild(relearned=relearning.result())

    def _is_time_to_rebuild(self) -> bool:
        now = time.monotonic()
        if not self._rebuilds.may_try():
            return False
        if self._impression_bytes > limits.IMPRESSION_BYTES // 8:
            return True
        if self._waiting_since is None or now < self._waiting_since + self._settings.rebuild_after:
            return False
        # Resting as long as it worked, the builder takes half a core at most. But news cannot wait.
        return now >= self._rested_at or self._lists_an_item

    def _rebuild(
        self, reading: Reading | None = None, relearned: Recommender | None = None
    ) -> None:
        started, events = time.monotonic(), list(self._pending)
        data, later, changes = self._model.data, events, dict[str, Any]()
        if reading is not None and (read := reading.result()) is not None:
            data, later, changes = read.data, reading.later, dict(read.described)
            changes["changed_rows"] = self._record.changed_rows + read.changed_rows
        if relearned is not None:
            changes |= {
                "relearned_at": time.time(),
                "learned_rows": row_counts(relearned.data)["rows"],
                "changed_rows": self._record.changed_rows - self._learning_from,
            }
        model = relearned or self._model
        if later:
            data = applied(data, (from_json(event.body) for event in later))
        self._keep(model if data is model.data else model.rebuilt(data))
        del data, model
        self._record = replace(self._record, **changes, rebuilt_at=time.time())
        self._taken(events)
        self._must_save |= bool(changes)  # the log could not bring these back
        self._publish()
        self._metrics.rebuilds.observe(spent := time.monotonic() - started)
        self._rested_at = time.monotonic() + spent
        self._read_log()
        if self._waiting_since is not None:  # they came at some time during this rebuild
            self._waiting_since = started
        if self._disk is not None:
            with suppress(StorageError):  # a restart then takes these events for pending
                self._disk.note(rebuilt_through=self._through, rebuilt_at=self._record.rebuilt_at)

    def _taken(self, events: list[Logged]) -> None:
        """The model now holds these first few of the pending events."""
        del self._pending[: len(events)]
        self._through = events[-1].sequence if events else self._through
        # A row has one of these, and counting them is far quicker than parsing.
        rows = sum(e.body.count(b'{"user_id"') or 1 for e in events if e.backlog)
        self._record = replace(
            self._record,
            rebuilt_through=self._through,
            changed_rows=self._record.changed_rows + rows,
        )
        self._must_save |= any(event.erases for event in events)
        self._unsaved_bytes += sum(len(event.body) for event in events)
        self._impression_bytes = sum(len(event.body) - event.backlog for event in self._pending)
        if not any(event.backlog for event in self._pending):
            self._waiting_since, self._lists_an_item = None, False

    def _keep(self, model: Recommender) -> None:
        """The builder works from the copy that the workers will map, and frees its own."""
        file = snapshots.shared(model)
        self._model, self._unpublished = snapshots.mapped(file.fileno()), file

    def _publish(self) -> None:
        """Returns once every worker serves the model. Only then may the log drop its events."""
        with self._unpublished as file:
            self._pipe.send(("snapshot", self._through))
            send_handle(self._pipe, file.fileno(), None)
        self._summary = self._model.summary().to_dicts()
        while self._receive() != "swapped":
            pass

    def _save(self, disk: Checkpoints, *, when_due: bool) -> None:
        is_due = self._unsaved_bytes and (not when_due or disk.is_due(self._unsaved_bytes))
        if self._must_save or is_due:
            disk.save(self._model, self._record, self._forgotten.changes)
            self._must_save, self._unsaved_bytes = False, 0
        disk.sweep()

    def _receive(self) -> str:
        (kind,) = self._pipe.recv()
        self._is_stopping |= kind == "stop"
        return str(kind)

    def _report(self) -> None:
        record = self._record
        times = record.rebuilt_at, record.relearned_at, record.refreshed_at
        rebuilt_at, relearned_at, refreshed_at = (None if t is None else as_text(t) for t in times)
        tasks = self._rebuilds, self._relearns, self._refreshes, self._saves
        status: Status = {
            "rebuilt_through": self._through,
            "rebuilt_at": rebuilt_at,
            "relearned_at": relearned_at,
            "refreshed_at": refreshed_at,
            "summary": self._summary,
            "failures": [task.failure for task in tasks if task.failure is not None],
        }
        if status != self._reported:
            self._pipe.send(("status", status))
            self._reported = status


def _lower_priority() -> None:
    """From now on, reads come first for a CPU. On Linux each thread has a priority of its own."""
    threadpool_limits(1)
    lowered = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
    for thread in (0, *(int(task.name) for task in Path("/proc/self/task").glob("*"))):
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, thread, lowered)
