"""What the items table stated, kept apart from what is derived from events."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from folkwalk.data.rows import UNDATED, Codes, Times, if_dated
from folkwalk.data.schema import SCHEMA
from folkwalk.data.texts import Texts

UNSTATED = -1
TEXT_FIELDS = tuple(column.name for column in SCHEMA["items"] if column.type == "text")
_FRAME = pl.Schema(
    {"item": pl.Int32, "listed": pl.Boolean}
    | dict.fromkeys(TEXT_FIELDS, pl.String)
    | {"timestamp": pl.Datetime("us"), "available": pl.Boolean}
)


@dataclass(frozen=True, eq=False)
class Catalog:
    """One entry for each item of the dataset.

    It is edited as a frame with a row for each item of which anything is known: `item` (its code),
    `listed` and the columns of `items`, null where nothing was stated.
    """

    # A listed item stays without events. One that got its title from an event leaves with the last.
    listed: NDArray[np.bool_]
    available: NDArray[np.int8]  # 1, 0 or UNSTATED
    time: Times | None
    # Those of TEXT_FIELDS that any item has, and all attributes: a rule may name one that is empty.
    texts: dict[str, Texts]

    @classmethod
    def blank(cls, item_count: int) -> "Catalog":
        return cls(np.zeros(item_count, np.bool_), np.full(item_count, UNSTATED, np.int8), None, {})

    @classmethod
    def of(cls, frame: pl.DataFrame, item_count: int) -> "Catalog":
        """From rows in rising order of authority: an item takes the last value of each field."""
        if frame.is_empty():
            return cls.blank(item_count)
        frame = pl.concat([pl.DataFrame(schema=_FRAME), frame], how="diagonal")
        if np.bincount(frame["item"]).max() > 1:
            frame = frame.group_by("item").last(ignore_nulls=True)
        row = np.full(item_count, len(frame), np.uint32)
        row[frame["item"].to_numpy()] = np.arange(len(frame))
        spread = pl.concat([frame, frame.clear(1)])[row]
        return cls(
            listed=spread["listed"].fill_null(False).to_numpy(),
            available=spread["available"].cast(pl.Int8).fill_null(UNSTATED).to_numpy(),
            time=if_dated(spread["timestamp"].to_physical().fill_null(UNDATED).to_numpy()),
            texts={
                name: Texts.of(spread[name])
                for name in [*TEXT_FIELDS, *sorted(set(frame.columns) - set(_FRAME))]
                if name not in TEXT_FIELDS or (frame[name] != "").any()
            },
        )

    @property
    def known(self) -> NDArray[np.bool_]:
        """The items of which anything is stated."""
        known: NDArray[np.bool_] = self.listed | (self.available != UNSTATED)
        known |= False if self.time is None else self.time > UNDATED
        for each in self.texts.values():
            known |= np.diff(each.offsets) > 0
        return known

    def frame(self) -> pl.DataFrame:
        items = np.flatnonzero(self.known).astype(np.int32)
        time = np.full(len(items), UNDATED) if self.time is None else self.time[items]
        nothing = pl.Series(dtype=pl.String).extend_constant(None, len(items))
        texts = {name: texts.take(items) for name, texts in self.texts.items()}
        return pl.DataFrame(
            {
                "item": items,
                "listed": pl.Series(self.listed[items]).replace(False, None),
                **{name: texts.get(name, nothing) for name in (*TEXT_FIELDS, *texts)},
                "timestamp": pl.Series(time).replace(UNDATED, None).cast(pl.Datetime("us")),
                "available": pl.Series(self.available[items]).replace(UNSTATED, None) == 1,
            }
        )

    def spread(self, codes: Codes, item_count: int) -> "Catalog":
        """The same entries at these ascending codes, among more items."""
        if item_count == len(codes):
            return self

        def wider(values: NDArray[Any], blank: int) -> NDArray[Any]:
            column = np.full(item_count, blank, values.dtype)
            column[codes] = values
            return column

        return Catalog(
            wider(self.listed, False),
            wider(self.available, UNSTATED),
            None if self.time is None else wider(self.time, UNDATED),
            {
                name: Texts(texts.letters, np.append(0, wider(np.diff(texts.offsets), 0).cumsum()))
                for name, texts in self.texts.items()
            },
        )

    def keep(self, kept: NDArray[np.bool_]) -> "Catalog":
        """The catalog of a dataset that has only the kept items."""
        if kept.all():
            return self
        texts = {name: texts.keep(kept) for name, texts in self.texts.items()}
        return Catalog(
            self.listed[kept],
            self.available[kept],
            None if self.time is None else if_dated(self.time[kept]),
            {n: each for n, each in texts.items() if len(each.letters) or n not in TEXT_FIELDS},
        )
