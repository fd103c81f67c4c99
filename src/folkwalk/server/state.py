"""The state folder: a snapshot of the model, and a log in SQLite of the events since.

The log names the snapshot. One transaction moves that name on and drops the events that the new
snapshot holds, so a crash at any moment leaves each event in exactly one of the two.
"""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from folkwalk.errors import FolkwalkError
from folkwalk.server import limits

#: The most events for one `append`: a statement holds only so many values.
LARGEST_GROUP = 1_000
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"fwlk")

_SETTINGS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
"""
_SCHEMA = f"""
BEGIN;
CREATE TABLE snapshot (sequence INTEGER NOT NULL, provenance TEXT NOT NULL);
CREATE TABLE events (sequence INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE keys (
    key BLOB PRIMARY KEY, fingerprint BLOB NOT NULL, sequence INTEGER NOT NULL, time REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX keys_by_time ON keys (time);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class StorageError(FolkwalkError):
    """The state folder cannot be read or written."""

    status = 503


class Key(NamedTuple):
    """Hashes of an Idempotency-Key and of its request, from which no id can be had."""

    key: bytes
    fingerprint: bytes


class Logged(NamedTuple):
    sequence: int
    body: bytes


class Outcome(NamedTuple):
    sequence: int
    #: The fingerprint of the request that had the key first, if another did.
    earlier: bytes | None = None


class State:
    """Holds the folder against other servers until it is closed. One thread at a time uses it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: The last event that the snapshot holds, and what the first snapshot was made from.
        self.rebuilt_through, self.version = 0, FORMAT_VERSION
        self.provenance: dict[str, Any] | None = None
        with self._explained():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._log = sqlite3.connect(
                folder / "events.sqlite", timeout=1, check_same_thread=False
            )
            try:
                self._open()
            except BaseException:
                self._log.close()
                raise

    def snapshot(self, sequence: int) -> Path:
        return self.folder / f"snapshot-{sequence}.fwalk"

    def begin(self, provenance: dict[str, Any]) -> None:
        """Say what the snapshot, which is already written, grew out of."""
        with self._explained(), self._log:
            self._log.execute("DELETE FROM snapshot")
            self._insert("snapshot", [(self.rebuilt_through, json.dumps(provenance))])
        self.provenance = provenance

    def upgrade(self, events: list[Logged]) -> None:
        """Move to the present format, with these in place of the pending events, all at once."""
        with self._explained(), self._log:
            self._log.execute("DELETE FROM events")
            self._log.executemany("INSERT INTO events VALUES (?, ?)", events)
            self._log.execute("ALTER TABLE snapshot RENAME COLUMN beginnings TO provenance")
            self._log.execute("UPDATE snapshot SET provenance = '{}'")
            self._log.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.version, self.provenance = FORMAT_VERSION, self.provenance and {}

    def events(self) -> list[Logged]:
        with self._explained():
            rows = self._log.execute("SELECT sequence, body FROM events ORDER BY sequence")
            return list(map(Logged._make, rows))

    def append(self, events: list[tuple[bytes, Key | None]]) -> list[Outcome]:
        """Log all of these on the disk or none, but for those whose key has been seen."""
        seen = self.recall([key for _, key in events if key is not None])
        outcomes: list[Outcome] = []
        logged: list[Logged] = []
        keys = []
        for body, key in events:
            if key is not None and key.key in seen:
                outcomes.append(seen[key.key])
                continue
            sequence = self._last + len(logged) + 1
            logged.append(Logged(sequence, body))
            outcomes.append(Outcome(sequence))
            if key is not None:
                seen[key.key] = Outcome(sequence, key.fingerprint)
                keys.append((*key, sequence, time.time()))
        with self._explained(), self._log:
            self._insert("events", logged)
            self._insert("keys", keys)
        self._last += len(logged)
        return outcomes

    def recall(self, keys: list[Key]) -> dict[bytes, Outcome]:
        """What became of the requests that first had these keys."""
        if not keys:
            return {}
        query = f"SELECT key, sequence, fingerprint FROM keys WHERE key IN {_blanks(len(keys))}"
        with self._explained():
            rows = self._log.execute(query, [key.key for key in keys]).fetchall()
        return {key: Outcome(*outcome) for key, *outcome in rows}

    def adopt(self, sequence: int) -> None:
        """Take up a newer snapshot, and leave no byte of the older one or of its events."""
        with self._explained(), self._log:
            self._log.execute("UPDATE snapshot SET sequence = ?", [sequence])
            # Deleting only some rows could leave copies of them in the gaps of pages that stay.
            later = "CREATE TABLE later AS SELECT * FROM events WHERE sequence > ?"
            self._log.execute(later, [sequence])
            self._log.execute("DELETE FROM events")
            self._log.execute("INSERT INTO events SELECT * FROM later")
            self._log.execute("DROP TABLE later")
            expired = time.time() - limits.IDEMPOTENCY_SECONDS
            self._log.execute("DELETE FROM keys WHERE time < ?", [expired])
        self.rebuilt_through = sequence
        with self._explained():
            self._sweep()

    def close(self) -> None:
        self._log.close()

    def _open(self) -> None:
        # The system lifts this lock when the process ends, however it ends.
        self._log.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._log.execute("BEGIN EXCLUSIVE").execute("COMMIT")
        application, version, tables = (
            self._log.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
        if tables and application != APPLICATION_ID:
            raise sqlite3.DatabaseError("events.sqlite belongs to another program")
        if tables and not 1 <= version <= FORMAT_VERSION:
            raise FolkwalkError(
                f"{self.folder} holds state of version {version}, and this folkwalk reads version "
                f"{FORMAT_VERSION}. Upgrade folkwalk, or give --state another folder."
            )
        if not tables and self._snapshots():
            raise sqlite3.DatabaseError("it has a snapshot but no log")
        self._log.executescript(_SETTINGS)
        if tables:
            self.version = version
        else:
            self._log.executescript(_SCHEMA)
        for sequence, provenance in self._log.execute("SELECT * FROM snapshot").fetchall():
            self.rebuilt_through, self.provenance = sequence, json.loads(provenance)
        if self.provenance is not None and not self.snapshot(self.rebuilt_through).is_file():
            raise sqlite3.DatabaseError(f"{self.snapshot(self.rebuilt_through).name} is missing")
        (last,) = self._log.execute("SELECT max(sequence) FROM events").fetchone()
        self._last: int = last or self.rebuilt_through
        self._sweep()

    def _insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """In one statement, since each takes the GIL from the reads and gives it back."""
        if rows:
            blanks = ", ".join([_blanks(len(rows[0]))] * len(rows))
            cells = [cell for row in rows for cell in row]
            self._log.execute(f"INSERT INTO {table} VALUES {blanks}", cells)

    def _snapshots(self) -> list[Path]:
        found = self.folder.glob("snapshot-*.fwalk")
        return [path for path in found if path.stem.removeprefix("snapshot-").isdecimal()]

    def _sweep(self) -> None:
        """Empty the write-ahead file, and remove old and half-written snapshots."""
        self._log.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        for path in (*self._snapshots(), *self.folder.glob(".folkwalk-*.fwalk")):
            if path != self.snapshot(self.rebuilt_through):
                with suppress(PermissionError):  # Windows keeps a mapped file until the next sweep
                    path.unlink(missing_ok=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise StorageError(
                    f"Another server is using {self.folder}. Stop it, or give another --state."
                ) from error
            raise StorageError(
                f"Cannot write to the state folder {self.folder}: "
                f"{getattr(error, 'strerror', None) or error}. "
                "Check that it is a writable folder, on a disk with room."
            ) from error
        except sqlite3.DatabaseError as error:
            raise StorageError(
                f"The state folder {self.folder} is damaged: {error}. "
                "Restore it, or give --state another folder."
            ) from error


def _blanks(count: int) -> str:
    return f"({', '.join('?' * count)})"
