"""The options that say how to read data files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import folkwalk as fw
from folkwalk.cli.help import reading_option
from folkwalk.cli.messages import UsageError, say

if TYPE_CHECKING:
    from folkwalk.data.dataset import Dataset

_MOST_NOTES = 8


def assignments(flag: str, texts: Sequence[str] | None, example: str) -> dict[str, str]:
    """The values of a repeated NAME=VALUE option."""
    pairs = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f'{flag} is "{text}"; write it like {flag} {example}.')
        pairs[name.strip()] = value.strip()
    return pairs


@dataclass(frozen=True)
class ReadFlags:
    """The keywords of `ReadOptions`."""

    column: Annotated[
        list[str] | None,
        reading_option(
            "--column", "OURS=THEIRS", "Such as user=member, or user=0 by position. Repeatable."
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
    encoding: Annotated[str | None, reading_option("--encoding", "NAME", "Such as cp1251.")] = None
    separator: Annotated[
        str | None, reading_option("--separator", "CHAR", "Between cells, such as ';' or tab.")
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

    def read(self, paths: Sequence[Path], *, quiet: bool = False, **more: Any) -> "Dataset":
        """Read files, and unless `quiet`, say which of their rows and columns will not count."""
        options = asdict(self)
        columns = assignments("--column", options.pop("column"), "user=member")
        options["events"] = assignments("--event", options.pop("event"), "skip=dismissal")
        data = fw.read(*paths, columns=columns or None, **options, **more)
        notes = () if quiet else data.set_aside
        for note in notes[:_MOST_NOTES]:
            say(note)
        if len(notes) > _MOST_NOTES:
            say(f"... and {len(notes) - _MOST_NOTES:,} more, which folkwalk inspect lists.")
        return data
