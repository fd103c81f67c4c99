"""The options that say where results go, and in what form."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from folkwalk.cli.help import output_option
from folkwalk.cli.messages import UsageError
from folkwalk.cli.targets import check_target, tidy_on_termination

if TYPE_CHECKING:
    import polars as pl


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"
    PARQUET = "parquet"


_BY_SUFFIX = {
    ".csv": Format.CSV,
    ".json": Format.JSON,
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".parquet": Format.PARQUET,
    ".txt": Format.TABLE,
}

FormatOption = Annotated[
    Format | None,
    output_option(
        "--format",
        "FORMAT",
        "table (the default), csv, json, jsonl or parquet.",
        case_sensitive=False,
    ),
]


@dataclass(frozen=True)
class Output:
    format: FormatOption = None
    output: Annotated[
        Path | None,
        output_option("--output -o", "FILE", "Write a file, in the format of its suffix."),
    ] = None

    @property
    def file(self) -> Path | None:
        """None for stdout."""
        return None if self.output in (None, Path("-")) else self.output

    @property
    def chosen_format(self) -> Format:
        if self.format or not self.file:
            return self.format or Format.TABLE
        if self.file.suffix.lower() not in _BY_SUFFIX:
            suffixes = ", ".join(_BY_SUFFIX)
            raise UsageError(f"-o is {self.file}; end it in one of {suffixes}, or give --format.")
        return _BY_SUFFIX[self.file.suffix.lower()]

    def check(self, *inputs: Path | None) -> None:
        """Call before the work: refuses an output that cannot be written, or that is an input."""
        if self.chosen_format is Format.PARQUET and not self.file and sys.stdout.isatty():
            raise UsageError("Parquet is not for a terminal. Name a file with -o.")
        if self.file:
            check_target(self.file, inputs)

    def write(
        self,
        result: "pl.DataFrame | Iterable[pl.DataFrame]",
        readable: "Sequence[str | pl.DataFrame] | None" = None,
        ready: Mapping[Format, str] | None = None,
    ) -> None:
        """Write one frame, or a stream of at least one.

        `readable` gives the lines and frames that stand for the result in the table format, and
        `ready` the very text for some formats.
        """
        import polars as pl

        from folkwalk.cli import writers
        from folkwalk.cli.readable import report, table

        frames = iter([result] if isinstance(result, pl.DataFrame) else result)
        format = self.chosen_format
        with self._opened() as stream:
            if format is Format.PARQUET:
                # Beside a file there is room; the system's temporary folder may be memory.
                on_disk = self.file and Path(stream.name).is_file()
                beside = Path(stream.name).parent if on_disk else None
                writers.write_parquet(frames, stream, beside)
                return
            on_terminal = stream.isatty()
            texts: Iterable[str]
            if ready and format in ready:
                texts = [ready[format], "\n"]
            elif format is not Format.TABLE:
                texts = writers.TEXT_FORMATS[format](frames, on_terminal)
            elif readable is None:
                texts = table(frames, on_terminal)
            else:
                texts = report(readable, on_terminal)
            encoding = sys.stdout.encoding if on_terminal else "utf-8"
            stream.writelines(text.encode(encoding, "backslashreplace") for text in texts)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """stdout, or a file that takes its name only once it is whole."""
        from folkwalk.runtime.files import replacing

        try:
            if self.file:
                with tidy_on_termination(), replacing(self.file) as aside, aside.open("wb") as file:
                    yield file
            else:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
        except OSError as error:
            if not self.file:  # Python flushes stdout again at exit, and would fail again
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):  # the reader, such as head, has all it wants
                raise typer.Exit from None
            raise
