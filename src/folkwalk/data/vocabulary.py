"""Users' ids and the integer codes that stand for them."""

import zlib
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from folkwalk.data.ids import as_numbers_or_text, canonical, fits, inexact, numbers_and_words
from folkwalk.data.rows import Codes
from folkwalk.data.texts import FEW, Positions, Texts, is_few

_NEARBY = 100  # how many neighbours in sorted order, on each side, `closest` considers
_LONGEST_HINT = 200


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """Distinct ids in order: integers by value, then other text by code point.

    An id's code is its position. The order is the same whether integers came as numbers or as
    digits, so that ties between equal scores fall the same way for a frame and for a text file.
    """

    numbers: NDArray[np.int64]
    words: Texts
    dtype: pl.DataType

    def __len__(self) -> int:
        return len(self.numbers) + len(self.words)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} {self.dtype} values>"

    @cached_property
    def widest(self) -> pl.DataType:
        """The type that holds every id: text, once an update has put a word among integers."""
        fit = self.dtype == pl.String or not len(self.words) or fits(self.words.series, self.dtype)
        return self.dtype if fit else pl.String()

    @cached_property
    def series(self) -> pl.Series:
        """Every id, in the order of the codes."""
        numbers = pl.Series(self.numbers).cast(self.widest)
        return pl.concat([numbers, self.words.series.cast(self.widest)], rechunk=True)

    def hashes(self) -> NDArray[np.uint64]:
        """A number for each id, which depends on that id alone."""
        return self._hashes

    @cached_property
    def _hashes(self) -> NDArray[np.uint64]:
        letters, spans = self.words.letters.data, pairwise(self.words.offsets.data)
        words = np.fromiter((zlib.crc32(letters[start:stop]) for start, stop in spans), np.uint64)
        return np.concatenate([self.numbers.view(np.uint64), words])

    def find(self, ids: Iterable[Any]) -> Codes:
        """The code of each id, or -1 where it is unknown."""
        if isinstance(ids, list | tuple) and len(ids) <= FEW:
            return np.array([self._find_one(value) for value in ids], np.int32)
        column = _plain_column(ids)
        if column is None:
            return np.array([self._find_one(value) for value in ids], np.int32)
        if column.dtype.is_integer():
            return self._find_numbers(column.to_numpy())
        is_number, numbers, words = numbers_and_words(column.str.strip_chars())
        codes = np.empty(len(column), np.int32)
        codes[is_number] = self._find_numbers(numbers)
        found = self.words.find(words)
        codes[~is_number] = np.where(found < 0, -1, found + len(self.numbers))
        return codes

    def codes_of(self, other: "Vocabulary") -> Codes:
        """The code here of each of another vocabulary's ids, or -1."""
        if other is self:
            return np.arange(len(self), dtype=np.int32)
        words = self.words.find(other.words.series)
        words = np.where(words < 0, -1, words + len(self.numbers))
        return np.concatenate([self._find_numbers(other.numbers), words], dtype=np.int32)

    def take(self, codes: ArrayLike) -> pl.Series:
        """The ids of these codes, in the type in which they came if that can hold them all."""
        positions = as_positions(codes)
        numbers = not len(self.words) or positions.max(initial=-1) < len(self.numbers)
        if numbers and self.dtype != pl.String:
            ids = pl.Series(self.numbers[positions])
            return ids if self.dtype == ids.dtype else ids.cast(self.dtype)
        if not is_few(len(positions), len(self)):
            return self.series.gather(positions)
        ids = pl.Series("", self._strings(positions.tolist()), pl.String)
        return ids if self.widest == ids.dtype else ids.cast(self.widest)

    def closest(self, id: object) -> str | None:
        """A known id that looks like this one, sought among its neighbours in sorted order."""
        text = str(canonical(id))
        if len(text) > _LONGEST_HINT:
            return None
        variants = [text, text.lower(), text.capitalize(), text.title(), text.upper()]
        padded = [text.zfill(width) for width in range(len(text) + 1, 14) if text.isdecimal()]
        for variant in (*variants, text.lstrip("0"), text.removesuffix(".0"), *padded):
            if self._find_one(variant) >= 0:
                return variant
        nearby: set[int] = set()
        for variant in (*variants, text[:-1]):
            place = len(self.numbers) + self.words.place(variant)
            start = max(len(self.numbers), place - _NEARBY)
            nearby.update(range(start, min(len(self), place + _NEARBY)))
        words = self._strings(sorted(nearby))
        by_case = {word.casefold(): word for word in words if len(word) <= _LONGEST_HINT}
        matches = get_close_matches(text.casefold(), by_case, n=1, cutoff=0.65)
        return by_case[matches[0]] if matches else None

    def keep(self, kept: NDArray[np.bool_]) -> Self:
        """The vocabulary of the ids marked in `kept`."""
        if kept.all():
            return self
        count = len(self.numbers)
        return replace(
            self, numbers=self.numbers[kept[:count]], words=self.words.keep(kept[count:])
        )

    def _strings(self, codes: list[int]) -> list[str]:
        count = len(self.numbers)
        if not count:
            return self.words.strings(codes)
        words = iter(self.words.strings([code - count for code in codes if code >= count]))
        numbers = self.numbers.data
        return [str(numbers[code]) if code < count else next(words) for code in codes]

    def _find_one(self, value: object) -> int:
        id = canonical(value)
        if isinstance(id, str):
            place = self.words.find_one(id)
            return place + len(self.numbers) if place >= 0 else -1
        numbers = self.numbers.data
        place = bisect_left(numbers, id)
        return place if place < len(numbers) and numbers[place] == id else -1

    def _find_numbers(self, numbers: NDArray[np.int64]) -> Codes:
        if not len(self.numbers):
            return np.full(len(numbers), -1, np.int32)
        places = np.searchsorted(self.numbers, numbers).clip(max=len(self.numbers) - 1)
        return np.where(self.numbers[places] == numbers, places, -1).astype(np.int32)


def as_positions(codes: ArrayLike) -> Positions:
    positions = np.asarray(codes)
    return positions if positions.size else np.empty(0, np.int32)


def _plain_column(ids: Any) -> pl.Series | None:
    """Many ids as one Int64 or String column. None if they need looking at one by one."""
    if not hasattr(ids, "__len__") or len(ids) <= FEW:
        return None
    if not isinstance(ids, pl.Series):
        if hasattr(ids, "dtype") and (array := np.asarray(ids)).dtype.kind in "iuf":
            ids = pl.Series(array)
        elif (kinds := set(map(type, ids))) in ({int}, {str}, {np.str_}):
            try:
                ids = pl.Series(list(ids), dtype=pl.Int64 if kinds == {int} else pl.String)
            except (OverflowError, TypeError, UnicodeError):
                return None
        else:
            return None
    if ids.dtype.is_float() and not inexact(ids).any():
        ids = ids.cast(pl.Int64)
    plain = ids.dtype.is_integer() or ids.dtype in (pl.String, pl.Categorical, pl.Enum)
    return as_numbers_or_text(ids) if plain and not ids.has_nulls() else None
