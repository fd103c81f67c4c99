"""The state folder's log: every event since the snapshot, in SQLite, shared by all processes.

The log names the snapshot. One transaction moves that name on and drops the events that the new
snapshot holds, so a crash at any moment leaves each event in exactly one of the two.
"""

import fcntl
import json
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from folkwalk.errors import FolkwalkError
from folkwalk.server import limits

#: The most events for one `append`: a statement holds only so many values.
LARGEST_GROUP = 1_000
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"fwlk")
LOG_NAME = "events.sqlite"
OWNER_ONLY = 0o600

# Writers queue on a lock of their own, so this is only ever a wait for readers.
_BUSY_SECONDS = 1
_SETTINGS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
"""
_EVENTS = """CREATE TABLE events (
    sequence INTEGER PRIMARY KEY, body BLOB NOT NULL, backlog INTEGER NOT NULL,
    erases INTEGER NOT NULL
)"""
_FORGOTTEN = "CREATE TABLE forgotten (digest BLOB PRIMARY KEY) WITHOUT ROWID"
_SCHEMA = f"""
BEGIN;
CREATE TABLE snapshot (sequence INTEGER NOT NULL, record TEXT NOT NULL);
{_EVENTS};
{_FORGOTTEN};
CREATE TABLE keys (
    key BLOB PRIMARY KEY, fingerprint BLOB NOT NULL, sequence INTEGER NOT NULL, time REAL NOT NULL,
    found INTEGER
) WITHOUT ROWID;
CREATE INDEX keys_by_time ON keys (time);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_LAST = "SELECT coalesce((SELECT max(sequence) FROM events), sequence) FROM snapshot"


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
    #: How many of its bytes call for a rebuild. Those of impressions do not.
    backlog: int
    #: Whether it forgets a user or an item.
    erases: bool = False


class Submission(NamedTuple):
    event: Logged  #: as yet without its sequence number
    key: Key | None = None
    #: Whether the id that it forgets was known.
    found: bool | None = None


class Outcome(NamedTuple):
    sequence: int
    #: The fingerprint of the request that had the key first, if another did.
    earlier: bytes | None = None
    found: bool | None = None


class State:
    """One connection to the log, for one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.version = folder, FORMAT_VERSION
        with explained(folder), ExitStack() as stack:
            self._turn = os.open(folder / "write.lock", os.O_CREAT | os.O_RDWR, OWNER_ONLY)
            stack.callback(os.close, self._turn)
            # Closing any descriptor of a log that is in use would drop SQLite's locks on it.
            with suppress(FileExistsError):
                (folder / LOG_NAME).touch(OWNER_ONLY, exist_ok=False)
            self._log = sqlite3.connect(folder / LOG_NAME, _BUSY_SECONDS, check_same_thread=False)
            stack.callback(self._log.close)
            self._open()
            self.close = stack.pop_all().close

    def snapshot(self, sequence: int) -> Path:
        return snapshot_path(self.folder, sequence)

    def saved(self) -> tuple[int, dict[str, Any]] | None:
        """The last event that the snapshot holds, and the builder's record, if any."""
        rows = self._read("SELECT * FROM snapshot")
        return (rows[0][0], json.loads(rows[0][1])) if rows else None

    def events(self, after: int) -> list[Logged]:
        rows = self._read("SELECT * FROM events WHERE sequence > ? ORDER BY sequence", after)
        return list(map(Logged._make, rows))

    def forgotten(self) -> set[bytes]:
        return {digest for (digest,) in self._read("SELECT digest FROM forgotten")}

    def recall(self, keys: list[Key]) -> dict[bytes, Outcome]:
        """What became of the requests that first had these keys."""
        if not keys:
            return {}
        query = f"SELECT key, sequence, fingerprint, found FROM keys WHERE key IN {_blanks(keys)}"
        return {key: Outcome(*rest) for key, *rest in self._read(query, *(k.key for k in keys))}

    def append(self, submissions: list[Submission]) -> list[Outcome]:
        """Log all of these on the disk or none, but for those whose key has been seen."""
        outcomes: list[Outcome] = []
        logged, keys = [], []
        with self._writing():
            seen = self.recall([key for _, key, _ in submissions if key is not None])
            ((sequence,),) = self._read(_LAST)
            for event, key, found in submissions:
                if key is not None and key.key in seen:
                    outcomes.append(seen[key.key])
                    continue
                sequence += 1
                logged.append((sequence, *event[1:]))
                outcomes.append(Outcome(sequence, None, found))
                if key is not None:
                    seen[key.key] = Outcome(sequence, key.fingerprint, found)
                    keys.append((*key, sequence, time.time(), found))
            self._insert("events", logged)
            self._insert("keys", keys)
        return outcomes

    def note(self, record: dict[str, Any]) -> None:
        with self._writing():
            self._log.execute("UPDATE snapshot SET record = ?", [json.dumps(record)])

    def adopt(self, sequence: int, record: dict[str, Any], forgotten: Mapping[bytes, bool]) -> None:
        """Take up a snapshot that is written, and drop its events. `sweep` then erases them."""
        run = self._log.execute
        with self._writing():
            run("DELETE FROM snapshot")
            self._insert("snapshot", [(sequence, json.dumps(record))])
            # Deleting only some rows could leave copies of them in the gaps of pages that stay.
            run("CREATE TABLE later AS SELECT * FROM events WHERE sequence > ?", [sequence])
            run("DELETE FROM events")
            run("INSERT INTO events SELECT * FROM later")
            run("DROP TABLE later")
            run("DELETE FROM keys WHERE time < ?", [time.time() - limits.IDEMPOTENCY_SECONDS])
            for digest, is_forgotten in forgotten.items():
                change = "REPLACE INTO forgotten VALUES (?)", "DELETE FROM forgotten WHERE digest=?"
                run(change[not is_forgotten], [digest])

    def sweep(self) -> bool:
        """Remove other snapshots and empty the write-ahead file. False while a backup reads it."""
        saved = self.saved()
        with explained(self.folder):
            for path in (*self._snapshots(), *self.folder.glob(".folkwalk-*")):
                if path.is_file() and (saved is None or path != self.snapshot(saved[0])):
                    path.unlink()
        # The long wait, for readers, is done before the writers are held up.
        if len(set(self._read("PRAGMA wal_checkpoint(PASSIVE)")[0][1:])) > 1:
            return False
        with self._in_turn():
            return not self._read("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def upgrade(self, events: list[Logged]) -> None:
        """From format 1, with these in place of the pending events, all at once."""
        run = self._log.execute
        with self._writing():
            run("DROP TABLE events")
            run(_EVENTS)
            run(_FORGOTTEN)
            self._log.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", events)
            run("ALTER TABLE keys ADD COLUMN found INTEGER")
            run("ALTER TABLE snapshot RENAME COLUMN beginnings TO record")
            run("UPDATE snapshot SET record = '{}'")
            run(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.version = FORMAT_VERSION

    def bodies_of_format_1(self) -> list[tuple[int, bytes]]:
        return self._read("SELECT sequence, body FROM events ORDER BY sequence")

    def check(self) -> None:
        """Refuse a folder whose snapshot has gone. Only true while no builder runs."""
        if (saved := self.saved()) and not (path := self.snapshot(saved[0])).is_file():
            with explained(self.folder):
                raise sqlite3.DatabaseError(f"{path.name} is missing")

    def _open(self) -> None:
        application, version, tables = (
            self._log.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
        if tables and application != APPLICATION_ID:
            raise sqlite3.DatabaseError(f"{LOG_NAME} belongs to another program")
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

    def _read(self, query: str, *values: object) -> list[Any]:
        with explained(self.folder):
            return self._log.execute(query, values).fetchall()

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """SQLite's own lock has writers poll for it, which starves some under load."""
        fcntl.flock(self._turn, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._turn, fcntl.LOCK_UN)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with explained(self.folder), self._in_turn(), self._log:
            self._log.execute("BEGIN IMMEDIATE")
            yield

    def _insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """In one statement, since each takes the GIL from the reads and gives it back."""
        if rows:
            blanks = ", ".join([_blanks(rows[0])] * len(rows))
            cells = [cell for row in rows for cell in row]
            self._log.execute(f"INSERT INTO {table} VALUES {blanks}", cells)

    def _snapshots(self) -> list[Path]:
        found = self.folder.glob("snapshot-*.fwalk")
        return [path for path in found if path.stem.removeprefix("snapshot-").isdecimal()]


def snapshot_path(folder: Path, sequence: int) -> Path:
    return folder / f"snapshot-{sequence}.fwalk"


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        is_busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
        if is_busy or isinstance(error, BlockingIOError):
            raise StorageError(
                f"Another server is using {folder}. Stop it, or give another --state."
            ) from error
        raise StorageError(
            f"Cannot write to the state folder {folder}: "
            f"{getattr(error, 'strerror', None) or error}. "
            "Check that it is a writable folder, on a disk with room."
        ) from error
    except sqlite3.DatabaseError as error:
        raise StorageError(
            f"The state folder {folder} is damaged: {error}. "
            "Restore it, or give --state another folder."
        ) from error


def _blanks(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"
