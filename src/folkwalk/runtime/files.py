"""Writing a file so that a crash or Ctrl-C leaves the earlier one whole."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from folkwalk.errors import FolkwalkError

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath, permissions: int | None = None) -> Iterator[Path]:
    """Yield an empty file beside `path`, with its suffix, which takes its place on success.

    On any failure, Ctrl-C included, the file is removed and `path` is as it was. A link is
    followed, and an earlier file's permissions are kept unless others are given. A device or
    pipe is yielded as it is.
    """
    try:
        mode = Path(path).stat().st_mode if Path(path).exists() else None
        if mode is None or stat.S_ISREG(mode):
            yield from _aside(Path(os.path.realpath(path)), permissions or mode)
        elif stat.S_ISDIR(mode):
            raise FolkwalkError(f"Cannot write {path}: it is a folder. Name a file.")
        else:
            yield Path(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FolkwalkError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, is writable and has room."
        ) from error


def _aside(target: Path, mode: int | None) -> Iterator[Path]:
    temporary = target.with_name(f".folkwalk-{secrets.token_hex(8)}{target.suffix}")
    try:
        temporary.touch(0o666 if mode is None else 0o600, exist_ok=False)
        yield temporary
        flush(temporary, os.O_RDWR)
        if mode is not None:
            temporary.chmod(stat.S_IMODE(mode))
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    with suppress(OSError):  # not every system can flush a folder
        flush(target.parent)


def flush(path: Path, access: int = os.O_RDONLY) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
