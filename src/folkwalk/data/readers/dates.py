"""From cells to times in UTC, however a column spells them."""

import re
from collections import Counter
from datetime import datetime

import polars as pl

from folkwalk.data.notations import from_epoch
from folkwalk.data.readers.columns import simplify, stated_columns
from folkwalk.data.readers.options import column_option, option
from folkwalk.data.readers.table import Table, trimmed
from folkwalk.errors import FolkwalkError

TIME = pl.Datetime("us")

_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"]
# %y goes before %Y, which would take 24 for the year 24.
_MONTH_NAMED = [
    shape.replace("%Y", year)
    for shape in ("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y")
    for year in ("%y", "%Y")
]
_CLOCKS = [""] + [
    joint + clock + zone
    for zone in ("", "Z", "%#z", " %#z", " UTC", " GMT")
    for joint in (" ", "T", ", ")
    for clock in ("%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
]
_YEAR_LAST = r"^(?<first>\d{1,2})(?<mark>[/.-])(?<second>\d{1,2})[/.-]\d{2}"
_NO_DATE = ["NA", "NaT", "NULL", "null", r"\N"]

_DAY = 86_400_000_000
_LONGEST_DURATION = 10**8  # as seconds since 1970, early in 1973
_SPREADSHEET_DAYS_TO_1970 = 25_569
_YEAR_1, _YEAR_10000 = -719_162 * _DAY, 2_932_897 * _DAY


def times(table: Table) -> pl.Series:
    """The time column, null where a row has none. A time with no zone is taken as UTC."""
    cells = table.cells["time"]
    if isinstance(cells.dtype, pl.Datetime | pl.Date):
        return _in_utc(cells)
    stated = table.request.options.date_format
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String)
    counts = cells if cells.dtype.is_numeric() else cells.cast(pl.Int64, strict=False)
    if counts.null_count() > cells.null_count():
        cells = trimmed(cells)
        cells = cells.set(cells.is_in(_NO_DATE), None)
        counts = cells.cast(pl.Float64, strict=False)
    if counts.dtype.is_float():
        counts = counts.fill_nan(None)

    if stated and _parse(cells.drop_nulls().head(1).cast(pl.String), stated).count():
        values = _from_text(cells.cast(pl.String), [stated])
    elif 2 * counts.count() >= cells.count():
        values = _from_counts(counts, table)
    else:
        shapes = [stated, *_YEAR_FIRST] if stated else _usual_shapes(cells, table)
        values = _from_text(cells, shapes)
    given = counts if cells.dtype.is_numeric() else cells
    cure = (
        f'it is not a date. Correct it, give {option("date_format")} such as "%d/%m/%Y", '
        f"or ignore the column with {column_option('time', None)}."
    )
    table.refuse("time", given.is_not_null() & values.is_null(), cure)
    return values


def _in_utc(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values.cast(TIME)


def _from_counts(counts: pl.Series, table: Table) -> pl.Series:
    """Numbers, whose size tells what they count."""
    if not counts.count():
        return counts.cast(pl.Int64).cast(TIME)
    low, high = counts.to_frame().select(low=pl.first().min(), high=pl.first().max()).row(0)
    for shape, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 1_000_000)):
        if 19000101 * scale <= low and high < 21000101 * scale:
            return _parse(counts.cast(pl.Int64).cast(pl.String), shape)
    if low >= 1800 and high <= 2100:
        return _parse(counts.cast(pl.Int64).cast(pl.String) + "0101", "%Y%m%d")
    if not (low >= 25_000 and high < 60_000):  # days of our own times, as a spreadsheet counts them
        _refuse_durations(table, high)
    if low >= 10_000 and high < 80_000:
        table.remarks.append("times are spreadsheet day numbers")
        counts = ((counts.cast(pl.Float64) - _SPREADSHEET_DAYS_TO_1970) * 86_400).round()
    micros = pl.first()
    in_range = pl.when(micros.is_between(_YEAR_1, _YEAR_10000, closed="left")).then(micros)
    return from_epoch(counts).to_frame().select(in_range.cast(TIME)).to_series()


def _refuse_durations(table: Table, highest: float) -> None:
    """Small numbers under a bare "time" are as often seconds spent as an order of events."""
    guessed = "time" not in stated_columns(table.request.options)
    name = table.names[table.positions["time"]]
    if guessed and simplify(name) == "time" and highest < _LONGEST_DURATION:
        cure = (
            f"that may be a duration. Ignore the column with {column_option('time', None)}, "
            f"or read it as a date with {column_option('time', name)}."
        )
        table.refuse("time", table.cells["time"].is_not_null(), cure)


def _usual_shapes(cells: pl.Series, table: Table) -> list[str]:
    """The date formats to try, with the order of day and month settled for the whole column."""
    year_last = cells.str.contains(_YEAR_LAST)
    if not year_last.any():
        return _YEAR_FIRST + _MONTH_NAMED
    parts = cells.str.extract_groups(_YEAR_LAST).struct.unnest()
    first, second = (parts[name].cast(pl.Int8, strict=False) for name in ("first", "second"))
    day_first, month_first = (first > 12).sum(), (second > 12).sum()
    if not day_first and not month_first:
        cure = (
            f"the day or the month may come first. Give {option('date_format')}: "
            '"%d/%m/%Y" or "%m/%d/%Y".'
        )
        table.refuse("time", (first != second) & (parts["mark"] != "."), cure)
    order = ("%m", "%d") if month_first > day_first else ("%d", "%m")
    table.remarks.append(f"dates have the {'month' if order[0] == '%m' else 'day'} first")
    numeric = [mark.join((*order, year)) for mark in "/.-" for year in ("%y", "%Y")]
    return numeric + _YEAR_FIRST + _MONTH_NAMED


def _from_text(cells: pl.Series, shapes: list[str]) -> pl.Series:
    """Find the format of the first cell still unread, apply it to them all, and go on."""
    values = pl.repeat(None, len(cells), dtype=TIME, eager=True)
    unread = cells.is_not_null().arg_true()
    while len(unread):
        format = _find_format(cells.gather(unread[:1]), shapes)
        if format is None:
            # Only this cell is known to be bad, so only it is reported.
            return values.fill_null(datetime.min).scatter(unread[:1], None)
        parsed = _parse(cells.gather(unread), format)
        values = parsed if len(parsed) == len(cells) else values.scatter(unread, parsed)
        unread = unread.filter(parsed.is_null())
    return values


def _find_format(cell: pl.Series, shapes: list[str]) -> str | None:
    """A try takes polars half a millisecond, so only those that have the cell's signs are made."""
    signs = Counter(cell[0].upper())
    for shape in shapes:
        if _signs(shape) <= signs:
            for clock in _CLOCKS if ":" in signs and "%M" not in shape else [""]:
                if _signs(clock) <= signs and _parse(cell, shape + clock).count():
                    return shape + clock
    return None


def _signs(format: str) -> Counter[str]:
    """The characters that every date in this format has."""
    return Counter(re.sub(r"%[-_#:.\d]*.|\s", "", format.replace("%p", "M")).upper())


def _parse(cells: pl.Series, format: str) -> pl.Series:
    try:
        values = _in_utc(cells.str.to_datetime(format, time_unit="us", strict=False))
    except pl.exceptions.PolarsError as error:
        raise FolkwalkError(
            f'{option("date_format")} is "{format}"; it must be like "%d/%m/%Y %H:%M".'
        ) from error
    # A year of two digits, read as one of four, belongs to another format.
    too_early = values.to_physical() < _YEAR_1 + 100 * 366 * _DAY
    return values.set(too_early, None) if too_early.any() else values
