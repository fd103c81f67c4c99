"""How flags and times are written, in a frame, a file and an argument alike."""

import re
from datetime import UTC, datetime, timedelta

import polars as pl

_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)
# A count since 1970 below each bound is in seconds, milliseconds, microseconds; above, nanoseconds.
_SECONDS, _MILLISECONDS, _MICROSECONDS = 10**11, 10**14, 10**17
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


def as_time(value: object) -> int | None:
    """Microseconds from one date, ISO text, year or count since 1970. None if it is no such."""
    text = re.sub(r"^(\d{4})$", r"\1-01-01", str(value).strip())
    try:
        if text[4:5] != "-":
            count = int(text) if text.lstrip("-").isdecimal() else float(text)
            time: int | None = from_epoch(pl.Series([count])).item()
            return time
        moment = datetime.fromisoformat(text)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    except (OverflowError, TypeError, ValueError):
        return None
