"""Between normalised frames and tables of codes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.attributes import PREFIX, merged
from folkwalk.data.catalog import TEXT_FIELDS
from folkwalk.data.codes import encode
from folkwalk.data.contents import Names
from folkwalk.data.ids import fits
from folkwalk.data.normaliser import respelled
from folkwalk.data.rows import FIELDS, TABLE_TYPES, Codes, Field, Tables, table_of
from folkwalk.data.tags import TagVocabulary, encode_tags
from folkwalk.data.vocabulary import Vocabulary

#: Normalised frames by table. A change's may have a `turn`, and its items say if they are `listed`.
Frames = dict[str, pl.DataFrame]
_UTC = pl.Datetime("us", "UTC")


class Encoded(NamedTuple):
    names: Names
    new_codes: dict[str, Codes]  #: by noun, for the names that were known before, and for -1
    tables: Tables  #: in the order of the frames' rows
    #: Rows of `items` and the titles beside events, one for each `item`, `turn` and `listed`.
    details: pl.DataFrame


def encoded(frames: Frames, stem: str | None, known: Names | None = None) -> Encoded:
    """Number the frames' ids, together with those that are known already."""
    names, new_codes = [], {}
    codes: dict[tuple[str, str], Codes] = {}
    for noun in Names._fields:
        columns = {
            (name, field.column): frame[field.column]
            for name, frame in frames.items()
            for field in map(FIELDS.__getitem__, TABLE_TYPES[name]._fields)
            if field.noun == noun and field.column in frame and len(frame)
        }
        old = None if known is None else getattr(known, noun)
        grow: Any = _with_tags if noun == "tag" else _with_ids
        values = list(columns.values())
        if noun == "kind" and values:
            values = respelled(values, [] if old is None else old.series.to_list())
        vocabulary, old_codes, *found = grow(old, values, stem)
        names.append(vocabulary)
        new_codes[noun] = np.append(old_codes, np.int32(-1))
        codes |= dict(zip(columns, found, strict=True))
    tables = {
        name: as_table(name, frame, lambda f, name=name: codes.get((name, f.column)))  # type: ignore[misc]
        for name, frame in frames.items()
    }
    return Encoded(Names(*names), new_codes, tables, _details(frames, tables))


def as_table(name: str, frame: pl.DataFrame, codes: Callable[[Field], Codes | None]) -> Any:
    """`codes` numbers a column of ids."""

    def column(_: str, field: Field) -> Any:
        if field.column not in frame:
            return None
        if field.noun:
            return codes(field)
        values = frame[field.column]
        if values.dtype == pl.Datetime:
            return values.to_numpy().view(np.int64)  # NumPy's "not a time" is UNDATED
        values = values.fill_null(field.blank) if values.has_nulls() else values
        return values.to_numpy().astype(field.dtype, copy=False)

    return table_of(name, len(frame), column)


def as_frame(table: Any, names: Names, *, spelled: bool = False) -> pl.DataFrame:
    """A table under its public columns. If `spelled`, its tags are codes of spellings."""
    columns = {}
    for name, values in table._asdict().items():
        if values is None:
            continue
        field = FIELDS[name]
        if field.noun:
            source = (
                names.tag.spellings if spelled and name == "tag" else getattr(names, field.noun)
            )
            if values.min(initial=0) < 0:
                column = source.series.gather(pl.Series(values).replace(-1, None))
            else:
                column = source.take(values)
        else:
            column = pl.Series(values)
            column = column if name == "weight" else column.replace(field.blank, None)
        columns[field.column] = column.cast(_UTC) if name == "time" else column
    return pl.DataFrame(columns)


def _with_ids(old: Vocabulary | None, columns: list[pl.Series], _: object) -> list[Any]:
    """The vocabulary, the new codes of its old ids, and those of each column.

    Integers stay integers, in their first type if that can hold them all.
    """
    if old is None or not len(old):
        vocabulary, codes = encode(columns)
        if old is not None and (old.dtype.is_integer() or not len(vocabulary)):
            vocabulary = _typed(vocabulary, old.dtype)
        return [vocabulary, np.empty(0, np.int32), *codes]
    if not any(column.has_nulls() for column in columns):
        found = [old.find(column) for column in columns]
        if all(each.min() >= 0 for each in found):
            return [old, np.arange(len(old), dtype=np.int32), *found]
    vocabulary, codes = encode([old.series, *columns])
    return [_typed(vocabulary, old.dtype), *codes]


def _typed(ids: Vocabulary, dtype: pl.DataType) -> Vocabulary:
    roomy = dtype == pl.String or fits(pl.Series(ids.numbers), dtype)
    return replace(ids, dtype=dtype if roomy else pl.Int64())


def _with_tags(old: TagVocabulary | None, columns: list[pl.Series], stem: str | None) -> list[Any]:
    known = 0 if old is None else len(old.spellings)
    if old is not None and not columns:
        return [old, np.arange(known, dtype=np.int32)]
    spellings = pl.Series(dtype=pl.String) if old is None else old.spellings.series
    vocabulary, codes = encode_tags(pl.concat([spellings, *columns]), stem)
    return [vocabulary, codes[:known], *([codes[known:]] if columns else [])]


def _details(frames: Frames, tables: Tables) -> pl.DataFrame:
    parts = []
    for name, frame in frames.items():
        if name != "items":
            frame = frame.select(c for c in (*TEXT_FIELDS, "turn") if c in frame)
        if len(frame) and (name == "items" or set(frame.columns) - {"turn"}):
            defaults = {"turn": pl.lit(1, pl.Int32), "listed": pl.lit(name == "items")}
            absent = {column: value for column, value in defaults.items() if column not in frame}
            frame = frame.with_columns(item=tables[name].item, **absent)
            parts.append(frame.drop("item_id", strict=False))
    if not parts:
        return pl.DataFrame(schema={"item": pl.Int32, "turn": pl.Int32, "listed": pl.Boolean})
    details = pl.concat(parts, how="diagonal")
    if np.bincount(details["item"]).max() > 1:
        # Where an item's rows disagree, the least value wins, so that their order is of no account:
        # the earliest date, and "unavailable".
        # An attribute takes all their values, as those of a product's variants.
        stated = pl.selectors.starts_with(PREFIX)
        groups = details.group_by("item", "turn", "listed")
        details = groups.agg(
            (~stated - pl.selectors.by_name("item", "turn", "listed")).min(), merged(stated)
        )
    return details
