"""All that is not a result: one line each, on stderr, and safe for a terminal."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import typer

from folkwalk.errors import FolkwalkWarning, printable


class UsageError(typer.TyperException):
    """Arguments that do not go together."""

    exit_code = 2


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def warn(message: object, *_origin: object, **_: object) -> None:
    say(f"Warning: {message}")


class _Relay(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a log on a full disk, or a closed terminal, must stop no work
            say(record.getMessage())


@contextmanager
def notices_on_stderr() -> Iterator[None]:
    """Show the library's warnings and log without the source lines that a programmer would want."""
    log, relay = logging.getLogger("folkwalk"), _Relay()
    log.addHandler(relay)
    try:
        with warnings.catch_warnings(action="always", category=FolkwalkWarning):
            warnings.showwarning = warn
            yield
    finally:
        log.removeHandler(relay)
