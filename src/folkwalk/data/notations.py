"""How flags and times are written, in a frame, a file and an argument alike."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import polars as pl

_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)
# A count since 1970 below each bound is in seconds, milliseconds, microseconds; above, nanoseconds.
_SECONDS, _MILLISECONDS, _MICROSECONDS = 10**11, 10**14, 10**17
_ISO_FORMATS = [
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%dT%H:%M%#z",
]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def from_flag_words(words: pl.Series) -> pl.Series:
    """True or false, in any letter case. Null for any other word."""
    return words.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)


def from_epoch(counts: pl.Series) -> pl.Series:
    """Microseconds, taking each count's unit from its size. Null where there is no such time."""
    whole = counts.dtype.is_integer()
    count = pl.first().cast(pl.Int64 if whole else pl.Float64, strict=False)

    def below(bound: int) -> pl.Expr:
        return count.is_between(-bound, bound, "none")

    times = (
        pl.when(below(_SECONDS))
        .then(count * 1_000_000)
        .when(below(_MILLISECONDS))
        .then(count * 1_000)
        .when(below(_MICROSECONDS))
        .then(count)
        .otherwise(count // 1_000)
    )
    if not whole:
        times = pl.when(count.abs() < 2.0**63).then(times.round()).cast(pl.Int64, strict=False)
    return counts.to_frame().lazy().select(times).collect(engine="streaming").to_series()


def from_time_text(texts: pl.Series) -> pl.Series:
    """Microseconds from ISO text or digits. Each form is tried on what the earlier ones left."""
    times = from_epoch(texts.cast(pl.Int64, strict=False))
    for form in [*_ISO_FORMATS, None]:
        rows = (times.is_null() & texts.is_not_null()).arg_true()
        if rows.is_empty():
            break
        rest = texts.gather(rows)
        if form is None:
            parsed = from_epoch(rest.cast(pl.Float64, strict=False))
        else:
            # The year must come first and in full, or 01-02-03 would pass for the year 1.
            iso = rest.set(rest.str.slice(4, 1) != "-", None).str.replace(" ", "T", literal=True)
            parsed = iso.str.to_datetime(form, time_unit="us", strict=False).dt.epoch("us")
        times = times.scatter(rows, parsed)
    return times


def as_time(value: object) -> int | None:
    """Microseconds from one date, year, ISO text or count since 1970. None if it is no such."""
    text = re.sub(r"^(\d{4})$", r"\1-01-01", str(value).strip())
    if text[4:5] == "-":
        with suppress(ValueError):  # the usual forms, in a thousandth of polars' time
            moment = datetime.fromisoformat(text)
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(
                microseconds=1
            )
    time: int | None = from_time_text(pl.Series([text])).item() if text.isascii() else None
    return time
