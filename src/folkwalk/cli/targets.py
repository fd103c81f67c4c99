"""Care for the file that -o names."""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from folkwalk.errors import FolkwalkError

_LIST_COLUMNS = ("item_id", "score", "rank", "source")


def check_target(target: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any long work, a file that cannot be written or that the command reads."""
    if target.is_dir():
        raise FolkwalkError(f"Cannot write {target}: it is a folder. Name a file.")
    if not target.parent.is_dir():
        raise FolkwalkError(f"Cannot write {target}: there is no folder {target.parent}.")
    if target.is_file() and any(_is_read_from(path, target) for path in inputs if path):
        raise FolkwalkError(f"-o would overwrite {target}, which is an input. Name another file.")


def is_data_file(path: Path) -> bool:
    from folkwalk.data.readers.formats import SUFFIXES

    return path.is_file() and path.suffix.lower() in {*SUFFIXES, ".gz", ".zip"}


def _is_read_from(given: Path, target: Path) -> bool:
    if not os.path.isdir(given):  # noqa: PTH112 (Path's raises on an id too long for a name)
        return os.path.exists(given) and given.samefile(target)  # noqa: PTH110
    entries = [path for path in given.iterdir() if not path.name.startswith((".", "_"))]
    files = list(filter(is_data_file, entries))
    if not files:  # a folder that only wraps another is read as that one
        folders = [path for path in entries if path.is_dir() and not path.is_symlink()]
        return len(folders) == 1 and _is_read_from(folders[0], target)
    return any(map(target.samefile, files)) and not _holds_recommendations(target)


def _holds_recommendations(path: Path) -> bool:
    """An earlier run's lists, which reading a folder skips."""
    import polars as pl

    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith(b"PAR1"):
        try:
            return pl.read_parquet_schema(path).keys() >= set(_LIST_COLUMNS)
        except pl.exceptions.PolarsError:
            return False
    first_row = start.lstrip(b"[\n").partition(b"\n")[0]
    return all(name.encode() in first_row for name in _LIST_COLUMNS)


@contextmanager
def tidy_on_termination() -> Iterator[None]:
    """Let `kill` unwind the stack as Ctrl-C does, so that no partial file is left behind."""
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
