"""What the items table stated, kept apart from what is derived from events."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from folkwalk.data.rows import UNDATED, Codes, Times, if_dated
from folkwalk.data.texts import Texts

UNSTATED = -1
TEXT_FIELDS = ("title", "url")


@dataclass(frozen=True, eq=False)
class Catalog:
    """One entry for each item of the dataset.

    It is edited as a frame with a row for each item of which anything is known: `item` (its code),
    `listed`, `title`, `url`, `time` and `available`, null where nothing was stated.
    """

    # A listed item stays without events. One that got its title from an event leaves with the last.
    listed: NDArray[np.bool_]
    available: NDArray[np.int8]  # 1, 0 or UNSTATED
    time: Times | None
    texts: dict[str, Texts]  # those of TEXT_FIELDS that any item has

    @classmethod
    def blank(cls, item_count: int) -> "Catalog":
        return cls(np.zeros(item_count, np.bool_), np.full(item_count, UNSTATED, np.int8), None, {})

    @classmethod
    def of(cls, frame: pl.DataFrame, item_count: int) -> "Catalog":
        """From a frame with at most one row for an item."""
        if frame.is_empty():
            return cls.blank(item_count)
        row = np.full(item_count, len(frame), np.uint32)
        row[frame["item"].to_numpy()] = np.arange(len(frame))
        spread = pl.concat([frame, frame.clear(1)])[row]
        return cls(
            listed=spread["listed"].fill_null(False).to_numpy(),
            available=spread["available"].cast(pl.Int8).fill_null(UNSTATED).to_numpy(),
            time=if_dated(spread["time"].fill_null(UNDATED).to_numpy()),
            texts={
                name: Texts.of(spread[name])
                for name in TEXT_FIELDS
                if frame[name].null_count() < len(frame)
            },
        )

    def frame(self) -> pl.DataFrame:
        known = self.listed | (self.available != UNSTATED)
        for each in self.texts.values():
            known |= np.diff(each.offsets) > 0
        items = np.flatnonzero(known).astype(np.int32)
        time = np.full(len(items), UNDATED) if self.time is None else self.time[items]
        nothing = pl.Series(dtype=pl.String).extend_constant(None, len(items))
        texts = {name: texts.take(items) for name, texts in self.texts.items()}
        return pl.DataFrame(
            {
                "item": items,
                "listed": pl.Series(self.listed[items]).replace(False, None),
                **{name: texts.get(name, nothing) for name in TEXT_FIELDS},
                "time": pl.Series(time).replace(UNDATED, None),
                "available": pl.Series(self.available[items]).replace(UNSTATED, None) == 1,
            }
        )

    def moved(self, new_code: Codes) -> pl.DataFrame:
        """The frame under other item codes, without the items whose new code is -1."""
        frame = self.frame()
        codes = new_code[frame["item"].to_numpy()]
        return frame.with_columns(item=codes).filter(codes >= 0)

    def keep(self, kept: NDArray[np.bool_]) -> "Catalog":
        """The catalog of a dataset that has only the kept items."""
        if kept.all():
            return self
        texts = {name: texts.keep(kept) for name, texts in self.texts.items()}
        return Catalog(
            self.listed[kept],
            self.available[kept],
            None if self.time is None else if_dated(self.time[kept]),
            {name: texts for name, texts in texts.items() if len(texts.letters)},
        )
