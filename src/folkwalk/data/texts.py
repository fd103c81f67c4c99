"""Strings kept as two flat arrays, so that a model file can map them instead of parsing them."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Positions = NDArray[np.integer[Any]]

FEW = 64  # up to this many values, a Python loop beats the overhead of a vectorised call
_FEW_TO_SEARCH = 2_000  # and up to this many, a binary search beats hashing all the strings
_BATCH = 1 << 18  # strings converted at a time, since one polars value holds at most 4 GB


def is_few(count: int, total: int) -> bool:
    """Whether handling `count` strings one by one is cheaper than decoding all there are."""
    return count <= max(FEW, total // 256)


@dataclass(frozen=True, eq=False)
class Texts:
    """String `n` is the UTF-8 in `letters[offsets[n]:offsets[n + 1]]`. An empty one is missing."""

    letters: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, strings: pl.Series) -> "Texts":
        offsets = np.zeros(len(strings) + 1, np.int64)
        if len(strings) <= FEW:
            parts = [(text or "").encode() for text in strings.to_list()]
            offsets[1:] = list(accumulate(map(len, parts)))
            return cls(np.frombuffer(b"".join(parts), np.uint8), offsets)
        strings = strings.fill_null("")
        np.cumsum(strings.str.len_bytes().to_numpy(), dtype=np.int64, out=offsets[1:])
        letters = b"".join(
            strings.slice(start, _BATCH).str.join("").item().encode()
            for start in range(0, len(strings), _BATCH)
        )
        return cls(np.frombuffer(letters, np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def series(self) -> pl.Series:
        if len(self) <= FEW:
            return self.take(np.arange(len(self)))
        batches = [pl.Series(dtype=pl.String)]
        for start in range(0, len(self), _BATCH):
            edges = self.offsets[start : start + _BATCH + 1]
            letters = pl.lit(self.letters[edges[0] : edges[-1]].tobytes())
            cut = letters.bin.slice(pl.Series(edges[:-1] - edges[0]), pl.Series(np.diff(edges)))
            batches.append(pl.select(cut.cast(pl.String).replace("", None).alias("")).to_series())
        return pl.concat(batches, rechunk=True)

    def strings(self, positions: Iterable[int]) -> list[str]:
        letters, offsets = self.letters.data, self.offsets.data
        return [str(letters[offsets[n] : offsets[n + 1]], "utf-8") for n in positions]

    def take(self, positions: Positions) -> pl.Series:
        if is_few(len(positions), len(self)):
            strings = self.strings(positions.tolist())
            return pl.Series("", [text or None for text in strings], pl.String)
        return self.series.gather(positions)

    def keep(self, kept: NDArray[np.bool_]) -> "Texts":
        lengths = np.diff(self.offsets)
        offsets = np.concatenate([[0], np.cumsum(lengths[kept])])
        return Texts(self.letters[np.repeat(kept, lengths)], offsets)

    def place(self, text: str) -> int:
        """Where `text` is, or would go, among sorted strings."""
        letters, offsets = self.letters.data, self.offsets.data
        return bisect_left(
            range(len(self)),
            text.encode(errors="surrogatepass"),
            key=lambda n: letters[offsets[n] : offsets[n + 1]].tobytes(),
        )

    def find_one(self, text: str) -> int:
        """The position of `text` among sorted strings, or -1."""
        place = self.place(text)
        return place if place < len(self) and self.strings([place]) == [text] else -1

    def find(self, strings: pl.Series) -> NDArray[np.int32]:
        if not len(self):
            return np.full(len(strings), -1, np.int32)
        if is_few(len(strings), len(self)):
            return np.array([self.find_one(text) for text in strings], np.int32)
        if len(strings) <= _FEW_TO_SEARCH:
            places = self.series.search_sorted(strings).to_numpy().clip(max=len(self) - 1)
            return np.where(
                (self.series[places] == strings).to_numpy(), places.astype(np.int32), -1
            )
        positions = pl.int_range(len(self), dtype=pl.Int32, eager=True)
        return strings.replace_strict(self.series, positions, default=-1).to_numpy()
