"""Keeping up with what the server was started on: reading data again, and watching a model file."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from folkwalk.data.dataset import Dataset, require_dataset
from folkwalk.errors import FolkwalkError
from folkwalk.server import refresh
from folkwalk.server.events import applied
from folkwalk.server.jobs import on_the_side
from folkwalk.server.record import Record
from folkwalk.server.settings import Origin
from folkwalk.server.state import Logged

_LONGEST_READ_SECONDS = 3600
#: How long a file must have stayed the same, so that a copy in progress is not read.
_SETTLE_SECONDS = 0.5


class Read(NamedTuple):
    data: Dataset  #: as of the moment that the read began
    described: dict[str, Any]
    changed_rows: int


class Reading:
    """One read of the source, on the side. `own` and `pending` are all that the server has now."""

    def __init__(
        self,
        origin: Origin,
        record: Record,
        own: Dataset | None,
        pending: list[Logged],
        forgotten: refresh.Forgotten,
    ) -> None:
        self.began_at = time.monotonic()
        #: The events since, which the source may lack, and so stay on top of it.
        self.later: list[Logged] = []
        pending, forgotten = list(pending), forgotten.copy()

        def read() -> Read | None:
            require_dataset("The source", data := origin.dataset(quiet=True))
            refresh.check_size(data, record.source_rows)
            described = refresh.described(data, record)
            if described["fingerprint"] == record.fingerprint:
                return None
            if own is not None:
                now = applied(own, (from_json(e.body) for e in pending)) if pending else own
                data = refresh.merged(data, now, described["source_parts"], forgotten)
            grown = described["source_rows"]["rows"] - record.source_rows["rows"]
            return Read(data, described, abs(grown) or 1)

        self._future = on_the_side(read)

    def is_over(self) -> bool:
        return self._future.done() or time.monotonic() > self.began_at + _LONGEST_READ_SECONDS

    def result(self) -> Read | None:
        """None if the source is as it was. Last night's export must not undo today's events."""
        if not self._future.done():
            raise FolkwalkError(f"The source was still not read after {_LONGEST_READ_SECONDS} s.")
        return self._future.result()


class Watch:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._taken = self._seen = self._signature()
        self._seen_at = time.monotonic()

    def has_changed(self) -> bool:
        """True once for each new state of the file, however it was put there."""
        if (signature := self._signature()) != self._seen:
            self._seen, self._seen_at = signature, time.monotonic()
        if self._seen == self._taken or time.monotonic() < self._seen_at + _SETTLE_SECONDS:
            return False
        self._taken = self._seen
        return True

    def _signature(self) -> tuple[int, ...]:
        try:
            found = self._path.stat()
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
