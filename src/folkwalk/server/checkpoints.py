"""The snapshot on the disk. The log is what is durable, so this may lag behind the rebuilds."""

import logging
import time
from dataclasses import asdict, replace
from typing import Any

from folkwalk import store
from folkwalk.errors import FolkwalkError
from folkwalk.recommender import model_file
from folkwalk.recommender.recommender import Recommender
from folkwalk.recommender.training import load
from folkwalk.server import refresh
from folkwalk.server.folder import private
from folkwalk.server.migration import migrate
from folkwalk.server.record import Record, fingerprint, row_counts
from folkwalk.server.settings import Origin, Settings
from folkwalk.server.state import FORMAT_VERSION, State

log = logging.getLogger("folkwalk.server")

#: Routine snapshots are spaced out to this rate, which is 1.4 GB an hour.
_BYTES_A_SECOND = 400_000
#: A restart replays the log, so it may grow only to this size, or to the snapshot's.
_LOG_BYTES = 32 << 20


def first_record(model: Recommender) -> Record:
    record = Record(learned_rows=row_counts(model.data)["rows"])
    return replace(record, **refresh.described(model.data, record))


class Checkpoints:
    def __init__(self, state: State) -> None:
        self.state = state
        #: The last event that the snapshot on the disk holds, and its record.
        self.sequence, self.record = 0, Record()
        self._size, self._saved_at = 0, time.monotonic()
        #: A snapshot that is written, but that the log may not name yet.
        self._unadopted: tuple[int, Record] | None = None
        self._is_swept = False
        self.is_new = state.saved() is None

    def open(self, settings: Settings) -> Recommender:
        """The folder's snapshot, if it grew out of the origin; or else a first one."""
        state, origin = self.state, settings.origin
        if state.version < FORMAT_VERSION:
            migrate(state)
        if (saved := state.saved()) is None:
            if origin is None:
                raise FolkwalkError(
                    f"{state.folder} holds no model yet. Give data or a model to serve."
                )
            model = origin.recommender()
            self.save(model, first_record(model), {})
            return model
        self.sequence, record = saved
        model = load(path := state.snapshot(self.sequence), threads=1)
        self._size = path.stat().st_size
        self.record = Record(**record)
        if not record:  # just migrated
            counts = row_counts(model.data)
            self.record = Record(self.sequence, learned_rows=counts["rows"], source_rows=counts)
            self.note()
        if origin is not None:
            self._check(origin, model, settings.refresh is not None)
        log.info("Going on from the snapshot in %s.", state.folder)
        return model

    def is_due(self, log_bytes: int) -> bool:
        affordable = _BYTES_A_SECOND * (time.monotonic() - self._saved_at + 1)
        return affordable >= self._size or log_bytes > max(_LOG_BYTES, self._size)

    def note(self, **changes: Any) -> None:
        self.state.note(asdict(record := replace(self.record, **changes)))
        self.record = record

    def save(self, model: Recommender, record: Record, forgotten: dict[bytes, bool]) -> None:
        """Write the rows and the fitted state. The cache is most of a model, and is made again."""
        self._adopt(forgotten)
        with private(path := self.state.snapshot(record.rebuilt_through)) as file:
            store.dump(file, *model_file.parts(model.saved._replace(cache={})))
        self._size, self._unadopted = path.stat().st_size, (record.rebuilt_through, record)
        self._adopt(forgotten)

    def sweep(self) -> bool:
        """Erase what the last snapshot left behind. False if that must be tried again."""
        # A commit that reports failure may still have landed, so until the next both files stay.
        if not self._is_swept and self._unadopted is None:
            self._is_swept = self.state.sweep()
        return self._is_swept

    def _adopt(self, forgotten: dict[bytes, bool]) -> None:
        if self._unadopted is not None:
            sequence, record = self._unadopted
            self.state.adopt(sequence, asdict(record), forgotten)
            forgotten.clear()
            self.sequence, self.record = sequence, record
            self._unadopted, self._is_swept, self._saved_at = None, False, time.monotonic()
            self.sweep()

    def _check(self, origin: Origin, model: Recommender, refreshes: bool) -> None:
        same = origin.model() == model.model
        if same and not refreshes:
            source = origin.dataset()
            # Format 1 hashed merged pairs, so a migrated folder takes the first data it is given.
            if self.record.fingerprint is None:
                self.note(**refresh.described(source, self.record))
            same = self.record.fingerprint == fingerprint(source)
        if not same:
            raise FolkwalkError(
                f"{self.state.folder} grew out of other data or another model. Leave them out to "
                "go on from the state as it is, give --refresh to take in newer data, or give "
                "--state a new folder to start again from these."
            )
