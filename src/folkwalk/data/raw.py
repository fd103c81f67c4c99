"""A column as its source gave it, with the way back to where each cell stood."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from folkwalk.errors import FolkwalkError, shown

#: From a row's position to its name in a message, such as "plays.csv, line 12".
NameRow = Callable[[int], str]
#: Up to this many cells, Python is done with them before polars has planned a query.
FEW_CELLS = 16
#: How exports from databases and statistics programs spell an empty cell. As tags, they are words.
NO_VALUE = "NULL", "null", r"\N", "NA", "N/A", "n/a", "NaT"
#: How a flag is spelled, in small letters.
YES, NO = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")
_UUID_BYTES = 16


@dataclass(frozen=True)
class Notation:
    """What is known of how a file writes its numbers and dates."""

    decimal: str | None = None
    date_format: str | None = None
    # Files with semicolons mostly come from places where 1.234 is a thousand and more.
    may_group_with_points: bool = False


@dataclass
class RawColumn:
    name: str  # as the source has it
    cells: pl.Series
    name_row: NameRow
    notation: Notation | None = None  # None unless it comes from `read`, which has the options
    remarks: list[str] = field(default_factory=list)  # what had to be inferred
    is_trimmed: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.cells.dtype, pl.BaseExtension):  # as Arrow marks UUIDs and JSON
            self.cells = self.cells.ext.storage()

    def refuse(self, bad: pl.Series, rule: str) -> None:
        """Raise for the first bad row, if there is one."""
        if bad.any():
            rows = bad.arg_true()
            value = self.cells.slice(rows[0], 1).to_list()[0]
            raise bad_value(self.name_row(rows[0]), self.name, value, rule, len(rows))

    def text(self, rule: str) -> pl.Series:
        """The cells, trimmed. Any that is not text breaks the rule."""
        if self.cells.dtype == pl.Binary and (self.cells.bin.size() == _UUID_BYTES).all():
            parts = "(.{8})(.{4})(.{4})(.{4})(.{12})", "$1-$2-$3-$4-$5"
            distinct = self.cells.unique()
            return self.cells.replace_strict(
                distinct, distinct.bin.encode("hex").str.replace(*parts)
            )
        if self.cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            return self.cells if self.is_trimmed else trimmed(self.cells.cast(pl.String))
        self.refuse(self.cells.is_not_null(), rule)
        return pl.Series(dtype=pl.String).extend_constant(None, len(self.cells))

    def cure(self, field: str, option: str | None = None) -> str:
        """The options of `read` that get past a bad cell, where there are any."""
        if self.notation is None:
            return ""
        give = f" give {option}," if option else ""
        return f". Correct it,{give} or ignore the column with {column_option(field, None)}"


def bad_value(place: str, column: str, value: object, rule: str, count: int = 1) -> FolkwalkError:
    others = f" ({count:,} such rows)" if count > 1 else ""
    return FolkwalkError(f"{place}: {column} is {shown(value)}{others}; {rule}.")


def trimmed(text: pl.Series) -> pl.Series:
    """Without padding, and null where nothing else is left. Clean text is not copied."""
    if len(text) <= FEW_CELLS and all(cell is None or cell.strip() == cell != "" for cell in text):
        return text
    if _has_visible_ends(text):
        return text
    stripped = pl.first().str.strip_chars()
    length = stripped.str.len_bytes()
    untidy = (length == 0) | (length < pl.first().str.len_bytes())
    if not computed(text, untidy.any()).item():
        return text
    return computed(text, pl.when(length > 0).then(stripped))


def _has_visible_ends(text: pl.Series) -> bool:
    """Whether each cell starts and ends in visible ASCII. It takes a third as long as trimming."""
    letters = text.cast(pl.Binary).bin
    ends: Any = (letters.get(place, null_on_oob=True) for place in (0, -1))
    return all(
        end.count() == text.count() > 0 and ord("!") <= end.min() and end.max() <= ord("~")
        for end in ends
    )


def distinct(cells: pl.Series) -> set[Any]:
    """The values of a column that has few, without the null."""
    return set((cells if len(cells) <= FEW_CELLS else cells.unique()).to_list()) - {None}


def computed(cells: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression of `pl.first()`, in batches, so that its steps take no memory to speak of."""
    return cells.to_frame().lazy().select(expression).collect(engine="streaming").to_series()


def nearly_all(count: float, total: float) -> bool:
    """Whether so many cells settle how a column is written. One stray row must not unsettle it."""
    return 2 * count > total and total - count <= max(1, total / 100)


def option(name: str) -> str:
    """An option as a message names it, for Python and the command line alike."""
    return f"{name}= (--{name.replace('_', '-')})"


def column_option(field: str, column: str | int | None = "NAME") -> str:
    """The words that tie one of our columns to one of a file's."""
    quoted = f'"{column}"' if isinstance(column, str) else column
    flag = f"--column {field}={'' if column is None else column}"
    return f'columns={{"{field}": {quoted}}} ({flag})'
