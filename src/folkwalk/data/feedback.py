"""A log's column of likes and dislikes, beside or instead of its kinds of event."""

from typing import Any

import polars as pl

from folkwalk.data.meanings import Meanings
from folkwalk.data.normaliser import as_kind, kind_key, normalised
from folkwalk.data.raw import NO, NO_VALUE, YES, column_option, distinct
from folkwalk.data.schema import FEEDBACK
from folkwalk.errors import FolkwalkError

_AGAINST = {*NO, "negative", "down", "thumbdown", "downvoted", "bad", "hate", "👎"}
_FOR = {*YES, "like", "liked", "love", "positive", "up", "thumbsup", "upvote", "good", "👍"}
_LONGEST_VERDICT = 24  # characters; anything longer is a comment


def says_no(words: pl.Series) -> pl.Series:
    """Which cells are a word such as "dislike" or "false", or the number -1."""
    against = [
        word
        for word, key in _keys(words).items()
        if key in _AGAINST or Meanings().of(key) == "dismissal"
    ]
    numbers = words.cast(pl.Float64, strict=False)
    return (numbers.is_in([0.0, -1.0]) | words.is_in(against)).fill_null(False)


def with_feedback(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Feedback against an item makes its row a dismissal. Also gives facts for the notes."""
    words = rows["feedback"].replace(NO_VALUE, None)
    numbers = words.cast(pl.Float64, strict=False).fill_nan(None)
    if (is_graded := ~numbers.is_in([-1.0, 0.0, 1.0])).any():
        if "rating" in rows:
            return rows, ["ignored the feedback, which is neither for nor against"]
        raise FolkwalkError(
            f"A row's feedback is {numbers.filter(is_graded)[0]:g}, which is neither for nor "
            f"against. Name the column rating, or read it with {column_option('rating')}; or "
            f"drop it, or ignore it with {column_option('feedback', None)}."
        )
    against = says_no(words)
    if (numbers < 0).any():  # between -1 and 1, a 0 is no verdict
        against &= numbers.ne_missing(0)
    liked = words.is_in([word for word, key in _keys(words).items() if key in _FOR])
    counts = {
        "rows with negative feedback have weight 0": against.sum(),
        "feedback that is neither for nor against ignored": (
            ~liked & ~against & numbers.is_null()
        ).sum(),
    }
    if against.any():
        weight = pl.col("weight") if "weight" in rows else None
        rows = rows.with_columns(weight=pl.when(against).then(0).otherwise(weight).cast(pl.Float32))
    return rows, [f"{what}: {count:,}" for what, count in counts.items() if count]


def recent_events(source: Any) -> pl.DataFrame:
    """Normalised rows for one request. They are the caller's choice, so none is left out."""
    rows = normalised("saves", source, label="recent", marks=[FEEDBACK])
    return with_feedback(rows)[0].drop("feedback") if "feedback" in rows else rows


def _keys(words: pl.Series) -> dict[str, str]:
    is_word = words.cast(pl.Float64, strict=False).is_null()
    short = words.filter(is_word & (words.str.len_chars() <= _LONGEST_VERDICT))
    return {word: kind_key(as_kind(word) or "") for word in distinct(short)}
