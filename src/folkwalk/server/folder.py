"""The state folder as a whole: holding it against other servers, its key, and copying it."""

import fcntl
import os
import secrets
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from folkwalk.errors import FolkwalkError
from folkwalk.runtime.files import flush, replacing
from folkwalk.server.state import LOG_NAME, OWNER_ONLY, State, explained, snapshot_path

KEY_NAME = "api-key"
#: The processes of a server that was just killed take a moment to end.
_RIVAL_SECONDS = 2
_BACKUP_TRIES = 10


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """The system lifts this lock when the last of the server's processes ends, however it ends."""
    with ExitStack() as stack:
        with explained(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            deadline = time.monotonic() + _RIVAL_SECONDS
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.05)
        with closing(State(folder)) as state:
            state.check()
        yield


def own_key(folder: Path | None) -> str:
    """The folder's key, which is made when first needed. With no folder, one for this run."""
    key = secrets.token_hex(24)
    if folder is None:
        return key
    with explained(folder):
        if (path := folder / KEY_NAME).exists():
            return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    with private(path) as file:
        file.write(f"{key}\n".encode())
    return key


@contextmanager
def private(path: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all, for its owner alone."""
    with replacing(path, OWNER_ONLY) as temporary, temporary.open("wb") as file:
        yield file


def back_up(folder: Path, target: Path) -> int:
    """Copy a folder, whether or not a server is using it. Returns the copy's last event."""
    if not (folder / LOG_NAME).is_file():
        raise FolkwalkError(f"{folder} is not a state folder: it has no {LOG_NAME}.")
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise FolkwalkError(f"{target} is in the way. Name a new or empty folder.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=".folkwalk-", dir=target.parent))
        try:
            last = _copy(folder, aside)
            aside.replace(target)
        finally:
            shutil.rmtree(aside, ignore_errors=True)
        flush(target.parent)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise FolkwalkError(f"Cannot copy {folder} to {target}: {reason}.") from error
    return last


def _copy(folder: Path, target: Path) -> int:
    with closing(sqlite3.connect(folder / LOG_NAME)) as log:
        sequence, snapshot = _one_moment(log, folder)
        (last,) = log.execute(
            "SELECT coalesce(max(sequence), ?) FROM events", [sequence]
        ).fetchone()
        with snapshot:
            (target / LOG_NAME).touch(OWNER_ONLY)
            with closing(sqlite3.connect(target / LOG_NAME)) as copy:
                log.backup(copy)
            log.rollback()  # while it lasts, the server cannot erase anything
            with private(snapshot_path(target, sequence)) as file:
                shutil.copyfileobj(snapshot, file)
    if (key := folder / KEY_NAME).exists():
        with private(target / KEY_NAME) as file:
            file.write(key.read_bytes())
    return int(last)


def _one_moment(log: sqlite3.Connection, folder: Path) -> tuple[int, BinaryIO]:
    """Begin a transaction, and open the snapshot that it names before the server removes that."""
    for _ in range(_BACKUP_TRIES):
        log.rollback()
        log.execute("BEGIN")
        if not (row := log.execute("SELECT sequence FROM snapshot").fetchone()):
            raise FolkwalkError(f"{folder} holds no model yet. Wait until its server is ready.")
        with suppress(FileNotFoundError):
            return row[0], snapshot_path(folder, row[0]).open("rb")
    raise FolkwalkError(f"{folder} is damaged: {snapshot_path(folder, row[0]).name} is missing.")
