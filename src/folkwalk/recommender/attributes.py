"""The items that have each value of an attribute, for rules to look up."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.attributes import values_of
from folkwalk.data.codes import factorize, rank_words
from folkwalk.data.texts import Texts
from folkwalk.data.usual_names import simplify
from folkwalk.errors import FolkwalkError, shown
from folkwalk.graph.cache import ArrayCache
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array, frozen

DAY = r"\d{4}-\d\d-\d\d"
_REMEMBERED_MASKS = 16
_NAMES_IN_AN_ERROR = 30


@dataclass(frozen=True)
class Range:
    """Both ends are included. Text is for dates, whose ISO spellings sort as they do."""

    low: float | str | None
    high: float | str | None

    @property
    def is_of_dates(self) -> bool:
        return isinstance(self.low, str) or isinstance(self.high, str)


#: Any of some texts and numbers, or a range.
Condition = tuple[str | float, ...] | Range


class Values:
    """A matrix of items × values. `find` gives the columns of some texts, or -1."""

    def __init__(self, name: str, relation: Relation, find: Callable[[list[Any]], Array]) -> None:
        self.name, self.of_items = name, relation.matrix
        self._relation, self._find = relation, find

    @cached_property
    def most_an_item(self) -> int:
        return int(self.of_items.lengths().max(initial=0))

    def codes(self, choices: Sequence[str | float]) -> Array:
        codes = self._find(list(choices))
        return codes[codes >= 0]

    def having(self, codes: Array) -> Array:
        """A mask of the items that have any of these values."""
        mask = np.zeros(self.of_items.height, np.bool_)
        mask[self._relation.T.matrix.take(codes).indices] = True
        return mask

    def matching(self, condition: Condition) -> Array:
        if isinstance(condition, Range):
            raise FolkwalkError(f"{shown(self.name)} has no numbers, so it takes no min or max.")
        return self.having(self.codes(condition))


class Attribute(Values):
    """One of the catalogue's columns. Letter case does not matter, nor how a number is spelled."""

    def __init__(self, name: str, cells: pl.Series) -> None:
        distinct, cell_of_item = factorize(cells)
        rows = values_of(distinct)
        keys, [codes] = rank_words([_keys(rows["value"])])
        self._keys = texts = Texts.of(keys)
        of_cells = Sparse.from_pairs(rows["item"].to_numpy(), codes, 1, (len(distinct), len(keys)))
        make = partial(of_cells.take, cell_of_item)
        relation = Relation(ArrayCache(), name, (len(cells), len(keys)), make)
        super().__init__(name, relation, partial(_find, texts))
        self._has_dates = keys.str.contains(f"^{DAY}").any()
        numbers = keys.cast(pl.Float64, strict=False).to_numpy()
        self._by_number = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
        self._numbers = numbers[self._by_number]
        self._masks: dict[Condition, Array] = {}

    def codes(self, choices: Sequence[str | float]) -> Array:
        spans = (slice(*self._span(each, each)) for each in choices if not isinstance(each, str))
        texts = super().codes([each for each in choices if isinstance(each, str)])
        return np.concatenate([texts, *(self._by_number[span] for span in spans)])

    def matching(self, condition: Condition) -> Array:
        if isinstance(condition, Range) and self.of_items.edges:
            kind = "dates" if condition.is_of_dates else "numbers"
            if not (self._has_dates if condition.is_of_dates else len(self._numbers)):
                raise FolkwalkError(f"{shown(self.name)} has no {kind} to compare with min or max.")
        if (mask := self._masks.get(condition)) is None:
            mask = frozen(self.meeting(condition))
            self._masks = dict(
                [*self._masks.copy().items(), (condition, mask)][-_REMEMBERED_MASKS:]
            )
        return mask

    def meeting(self, condition: Condition) -> Array:
        """As `matching`, but nothing is refused or remembered."""
        if not isinstance(condition, Range):
            return super().matching(condition)
        low, high = condition.low, condition.high
        if condition.is_of_dates:
            # A day includes its hours, and a date starts with a digit.
            first = re.sub(r" 00:00(:00)?$", "", f"{low or 0}")
            ends = self._keys.place(first), self._keys.place(f"{high or 9}\U0010ffff")
            return self.having(np.arange(*ends))
        start, stop = self._span(
            -np.inf if low is None else float(low), np.inf if high is None else float(high)
        )
        if self.most_an_item > 1:
            return self.having(self._by_number[start:stop])
        below: Array = self._ranks < stop
        return below & (self._ranks >= start) if start else below

    def _span(self, low: float, high: float) -> tuple[int, int]:
        return int(self._numbers.searchsorted(low)), int(self._numbers.searchsorted(high, "right"))

    @cached_property
    def _ranks(self) -> Array:
        """Each item's place among the numbers. So narrow an array compares ten times as fast."""
        count = len(self._numbers)
        of_value = np.full(self.of_items.width, count, np.min_scalar_type(count))
        of_value[self._by_number] = np.arange(count)
        ranks = np.full(self.of_items.height, count, of_value.dtype)
        ranks[self.of_items.row_of_each_edge()] = of_value[self.of_items.indices]
        return ranks


def known_name(name: Any, names: Collection[str]) -> str:
    """The one of `names` that is meant, whatever its letter case, separators and number."""
    for spelled in (str, simplify, _singular):
        for each in names:
            if spelled(each) == spelled(str(name)) != "":
                return each
    known = ", ".join(map(shown, [*names][:_NAMES_IN_AN_ERROR]))
    raise FolkwalkError(
        f"The items have no attribute {shown(name)}. Rules can name: {known}. "
        "An attribute is a column of the items table."
    )


def _singular(name: str) -> str:
    return re.sub("ies$", "y", simplify(name)).removesuffix("s")


def _keys(values: pl.Series) -> pl.Series:
    return values.str.to_lowercase().str.replace(f"^({DAY})t", "${1} ")


def _find(keys: Texts, texts: list[str]) -> Array:
    spelled = (re.sub(f"^({DAY})t", r"\1 ", text.strip().lower()) for text in texts)
    return np.array([*map(keys.find_one, spelled)], np.int32)
