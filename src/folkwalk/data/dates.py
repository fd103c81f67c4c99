"""From cells to times in UTC, however a column spells them."""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from time import time_ns

import polars as pl

from folkwalk.data.raw import (
    FEW_CELLS,
    NO_VALUE,
    RawColumn,
    column_option,
    computed,
    nearly_all,
    option,
)
from folkwalk.errors import FolkwalkError

TIME = pl.Datetime("us")

_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"]
# %y goes before %Y, which would take 24 for the year 24.
_MONTH_NAMED = [
    shape.replace("%Y", year)
    for shape in ("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y")
    for year in ("%y", "%Y")
] + ["%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S %Y"]
_CLOCKS = [""] + [
    joint + clock + zone
    for zone in ("", "Z", "%#z", " %#z", " UTC", " GMT", " %z %Z")
    for joint in (" ", "T", ", ")
    for clock in ("%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
]
_YEAR_LAST = r"^(?<first>\d{1,2})(?<mark>[/.-])(?<second>\d{1,2})[/.-]\d{2}"
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:[0-5]\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?")
# MySQL's zero date, and that of Go and .NET.
_ZERO_DATES = "0000-00-00", "0001-01-01"

_SECOND, DAY = 1_000_000, 86_400_000_000
_SPREADSHEET_DAYS_TO_1970 = 25_569
_YEAR_1, _YEAR_10000 = -719_162 * DAY, 2_932_897 * DAY
#: As seconds since 1970 this is early in 1973, so a smaller number is seldom a moment.
SMALL_COUNT = 10**8
# A count since 1970 below each bound is in seconds, milliseconds, microseconds; above, nanoseconds.
_SECONDS, _MILLISECONDS, _MICROSECONDS = 10**11, 10**14, 10**17


def past_times(column: RawColumn) -> pl.Series:
    """Refuse a time that is still to come: it would stay the latest, and make all else look old.

    A day's grace allows for local times that have no zone, and for clocks that are fast.
    """
    values, limit = times(column), time_ns() // 1_000 + DAY
    if values.to_numpy().view("int64").max(initial=0) > limit:
        ahead = values.to_physical() > limit
        rule = f"that is {values.filter(ahead)[0]:%Y-%m-%d}, more than a day ahead of the clock"
        column.refuse(ahead, rule + column.cure("time"))
    return values


def times(column: RawColumn) -> pl.Series:
    """Null where a row has no time. A time with no zone is taken as UTC."""
    cells = column.cells
    if isinstance(cells.dtype, pl.Datetime | pl.Date):
        return _without_extremes(_in_utc(cells))
    if len(cells) <= FEW_CELLS and column.notation is None:
        with suppress(ValueError):
            return pl.Series([usual_time(cell) for cell in cells], dtype=pl.Int64).cast(TIME)
    stated = column.notation and column.notation.date_format
    if not stated and (values := _in_one_iso_format(cells)) is not None:
        return values
    rule = "it is not a date, such as 2024-05-31T12:00:00Z, or a count since 1970"
    rule += column.cure("time", f'{option("date_format")} such as "%d/%m/%Y"')
    counts = cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    if not cells.dtype.is_numeric():
        cells = column.text(rule)
        counts = cells.cast(pl.Int64, strict=False)
        if counts.null_count() > cells.null_count():
            undated = cells.is_in(NO_VALUE) | cells.str.head(10).is_in(_ZERO_DATES)
            cells = cells.set(undated, None) if undated.any() else cells
            if (fractions := cells.cast(pl.Float64, strict=False)).count() > counts.count():
                counts = fractions

    values = _parse(cells.cast(pl.String), stated) if stated else None
    if values is None or not values.count():
        values = _from_counts(counts, column)
    if values.null_count() > cells.null_count():
        cells = cells.cast(pl.String)
        shapes = [stated, *_YEAR_FIRST] if stated else _usual_shapes(cells, column)
        values = _from_text(cells, shapes, values)
        column.refuse(cells.is_not_null() & values.is_null(), rule)
    return values


def without_placeholders(
    column: RawColumn, values: pl.Series, *, of_events: bool, may_be_duration: bool
) -> pl.Series:
    """Among real counts since 1970, a 0 means no date, as does an event's negative count."""
    early = values.to_physical() < SMALL_COUNT * _SECOND
    if column.cells.dtype.is_temporal() or not early.any():
        return values
    counts = column.cells.cast(pl.String).cast(pl.Float64, strict=False)
    small = early & (counts < SMALL_COUNT)
    mostly_small = 2 * small.sum() > values.count()
    if may_be_duration and mostly_small:  # as often seconds spent as an order of events
        rule = (
            f"that may be a duration. Ignore the column with {column_option('time', None)}, "
            f"or read it as a date with {column_option('time', column.name)}"
        )
        column.refuse(small, rule)
    unknown = ((counts < 0) & of_events | (counts == 0) & (not mostly_small)).fill_null(False)
    if not 0 < 2 * unknown.sum() < values.count():
        return values
    column.remarks.append(f"times before 1970 taken as unknown: {unknown.sum():,}")
    return values.set(unknown, None)


def usual_time(cell: object) -> int | None:
    """The forms in which events come, at a hundredth of polars' cost for one cell."""
    if cell is None:
        return None
    if isinstance(cell, int | float) and SMALL_COUNT <= cell < _SECONDS:
        return round(cell * _SECOND)
    if isinstance(cell, int) and 10**12 <= cell < 10**13:  # milliseconds, as JavaScript counts
        return cell * 1_000
    if not (isinstance(cell, str) and _ISO.fullmatch(cell)):
        raise ValueError(cell)
    moment = datetime.fromisoformat(cell)
    since_1970 = moment.replace(tzinfo=None) - datetime(1970, 1, 1)
    return (since_1970 - (moment.utcoffset() or timedelta())) // timedelta(microseconds=1)


def without_zone(values: pl.Series) -> pl.Series:
    """What a column of times holds is in UTC, whatever its zone. Other columns pass."""
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        return values.to_physical().cast(pl.Datetime(values.dtype.time_unit))
    return values


def _in_one_iso_format(cells: pl.Series) -> pl.Series | None:
    """Most columns are written so, and need none of the search for counts and empty cells."""
    is_iso = cells.dtype == pl.String and len(cells) and _ISO.fullmatch(cells[0] or "")
    if is_iso and (format := _find_format(cells[:1], _YEAR_FIRST)):
        values = _parse(cells, format)
        return values if values.null_count() == cells.null_count() else None
    return None


def _in_utc(values: pl.Series) -> pl.Series:
    return without_zone(values).cast(TIME, strict=False)


def _without_extremes(values: pl.Series) -> pl.Series:
    """A zero date is no date, and nor is PostgreSQL's infinity."""
    micros, first, last = values.to_physical(), _YEAR_1 + 2 * DAY, _YEAR_10000 - 1
    if not values.count() or first <= micros.min() <= micros.max() <= last:  # type: ignore[operator]
        return values
    return values.set(~micros.is_between(first, last).fill_null(True), None)


def _from_counts(counts: pl.Series, column: RawColumn) -> pl.Series:
    """Numbers, each of whose size tells what it counts. Null where there is no such time."""
    whole = counts.dtype.is_integer()
    counts = counts.cast(pl.Int64 if whole else pl.Float64, strict=False)
    count, size = pl.first(), pl.first().abs()

    def as_time(micros: pl.Expr) -> pl.Expr:
        micros = (micros if whole else micros.round()).cast(pl.Int64, strict=False)
        return pl.when(micros.is_between(_YEAR_1, _YEAR_10000, "left")).then(micros).cast(TIME)

    def as_digits(number: pl.Expr, format: str) -> pl.Expr:
        digits = number.cast(pl.Int64, strict=False).cast(pl.String)
        return digits.str.to_datetime(format, time_unit="us", strict=False)

    def among(low: int, high: int) -> int:
        return int(computed(counts, count.is_between(low, high, "left").sum()).item())

    time = as_time(
        pl.when(size < _SECONDS)
        .then(count * _SECOND)
        .when(size < _MILLISECONDS)
        .then(count * 1_000)
        .when(size < _MICROSECONDS)
        .then(count)
        .when(size < 2.0**63)
        .then(count // 1_000)
    )
    if among(19000101 * 10**6, 21000101 * 10**6):  # as milliseconds, these lie past the year 2500
        spelled = count.is_between(19000101 * 10**6, 21000101 * 10**6)
        time = pl.when(spelled).then(as_digits(count, "%Y%m%d%H%M%S")).otherwise(time)
    # Small numbers that merely put events in order pass through each of these ranges.
    notations = {(19000101, 21000101): as_digits(count, "%Y%m%d")}
    if column.notation or not column.cells.dtype.is_numeric():
        notations[1800, 2101] = as_digits(count * 10_000 + 101, "%Y%m%d")
        seconds = ((count.cast(pl.Float64) - _SPREADSHEET_DAYS_TO_1970) * 86_400).round()
        notations[10_000, 80_000] = as_time(seconds * _SECOND)
    small = among(1, SMALL_COUNT)
    for (low, high), reading in notations.items():
        if small and nearly_all(among(low, high), small):
            time = pl.when(count.is_between(low, high, "left")).then(reading).otherwise(time)
            if low == 10_000:
                column.remarks.append("times are spreadsheet day numbers")
    return computed(counts, time)


def _usual_shapes(cells: pl.Series, column: RawColumn) -> list[str]:
    """The date formats to try, with the order of day and month settled for the whole column."""
    year_last = cells.str.contains(_YEAR_LAST)
    if not year_last.any():
        return _YEAR_FIRST + _MONTH_NAMED
    parts = cells.str.extract_groups(_YEAR_LAST).struct.unnest()
    first, second = (parts[name].cast(pl.Int8, strict=False) for name in ("first", "second"))
    day_first, month_first = int((first > 12).sum()), int((second > 12).sum())
    # Dates with points have the day first, and it takes more than one row to say otherwise.
    day_first += bool((parts["mark"] == ".").sum() > 1)
    if not day_first and not month_first:
        cure = f'{option("date_format")}: "%d/%m/%Y" or "%m/%d/%Y"'
        cure = cure if column.notation else "the year first, as in 2024-05-31"
        rule = f"the day or the month may come first. Give {cure}"
        column.refuse((first != second) & (parts["mark"] != "."), rule)
    order = ("%m", "%d") if month_first > day_first else ("%d", "%m")
    column.remarks.append(f"dates have the {'month' if order[0] == '%m' else 'day'} first")
    numeric = [mark.join((*order, year)) for mark in "/.-" for year in ("%y", "%Y")]
    return numeric + _YEAR_FIRST + _MONTH_NAMED


def _from_text(cells: pl.Series, shapes: list[str], values: pl.Series) -> pl.Series:
    """Find the format of the first cell still unread, apply it to them all, and go on."""
    unread = (cells.is_not_null() & values.is_null()).arg_true()
    while len(unread):
        format = _find_format(cells.gather(unread[:1]), shapes)
        if format is None:
            # Only this cell is known to be bad, so only it is reported.
            return values.fill_null(datetime.min).scatter(unread[:1], None)
        parsed = _parse(cells if len(unread) == len(cells) else cells.gather(unread), format)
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


@lru_cache(maxsize=1024)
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
    too_early = values.to_physical() < _YEAR_1 + 100 * 366 * DAY
    return values.set(too_early, None) if too_early.any() else values
