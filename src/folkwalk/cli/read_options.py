"""The options that say how to read data files."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import folkwalk as fw
from folkwalk.cli.help import reading_option
from folkwalk.cli.messages import UsageError
from folkwalk.errors import FolkwalkWarning

if TYPE_CHECKING:
    from folkwalk.data.dataset import Dataset


def assignments(
    flag: str, texts: Sequence[str] | None, example: str, *, once: bool = False
) -> dict[str, str]:
    """The values of a repeated NAME=VALUE option."""
    pairs = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f'{flag} is "{text}"; write it like {flag} {example}.')
        if once and name.strip() in pairs:
            raise UsageError(f"{flag} gives {name.strip()} twice. Give it once.")
        pairs[name.strip()] = value.strip()
    return pairs


@dataclass(frozen=True)
class ReadFlags:
    """The keywords of `ReadOptions`."""

    column: Annotated[
        list[str] | None,
        reading_option(
            "--column",
            "OURS=THEIRS",
            "Such as user=member, user=0 by position, or FILE:user=0 for one file. Repeatable.",
        ),
    ] = None
    event: Annotated[
        list[str] | None,
        reading_option("--event", "NAME=MEANING", "Such as skip=dismissal. Repeatable."),
    ] = None
    min_weight: Annotated[
        float | None,
        reading_option("--min-weight", "N", "Lower ratings or weights mean not interested."),
    ] = None
    include_private: Annotated[
        bool, reading_option("--include-private", None, "Also read entries marked private.")
    ] = False
    allow_partial: Annotated[
        bool,
        reading_option("--allow-partial", None, "Read on though most rows are left out."),
    ] = False
    encoding: Annotated[str | None, reading_option("--encoding", "NAME", "Such as cp1251.")] = None
    separator: Annotated[
        str | None, reading_option("--separator", "TEXT", "Between cells, such as ';' or tab.")
    ] = None
    tag_separator: Annotated[
        str | None, reading_option("--tag-separator", "TEXT", "Between the tags in one cell.")
    ] = None
    decimal: Annotated[
        str | None, reading_option("--decimal", "CHAR", "The decimal mark: '.' or ','.")
    ] = None
    date_format: Annotated[
        str | None, reading_option("--date-format", "FORMAT", "Such as %d/%m/%Y.")
    ] = None
    sheet: Annotated[
        str | None, reading_option("--sheet", "NAME", "The one sheet of a workbook to read.")
    ] = None

    def read_more(self, data: "Dataset", paths: Sequence[str | Path], **roles: Any) -> "Dataset":
        """Read rows that join a dataset. A day's may well be all returns, or all new items."""
        alike: dict[str, Any] = {
            "directed": data.directed,
            "stem": data.stem,
            "allow_partial": True,
        }
        return self.read(paths, events=dict(data.contents.meanings.events), **alike, **roles)

    def read(self, paths: Sequence[str | Path], *, quiet: bool = False, **more: Any) -> "Dataset":
        """Read data, and unless `quiet`, warn of the rows and columns that will not count."""
        options = asdict(self) | more
        columns: dict[str, Any] = {}
        for key, theirs in assignments(
            "--column", options.pop("column"), "user=member", once=True
        ).items():
            file, _, ours = key.rpartition(":")
            (columns.setdefault(file, {}) if file else columns)[ours] = theirs
        events = options.pop("events", {}) | assignments(
            "--event", options.pop("event"), "skip=dismissal"
        )
        with warnings.catch_warnings():
            if quiet:
                warnings.simplefilter("ignore", FolkwalkWarning)
            return fw.read(*paths, columns=columns or None, events=events, **options)
