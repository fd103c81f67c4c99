"""The options that every list of items takes, and the filter that they add up to."""

from datetime import date, datetime
from typing import Any, TypedDict

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.normaliser import as_time, id_pairs
from folkwalk.errors import FolkwalkError, shown, whole_number
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.recommender.ids import as_many, is_frame
from folkwalk.walks.lists import CandidateFilter


class ListOptions(TypedDict, total=False):
    """What narrows or annotates a list. A filter never changes a score."""

    #: Skip this many of the best, for paging.
    offset: int
    #: List only these: item ids, or a frame of `user_id` and `item_id`. `[]` gives nothing.
    allow: Any
    #: Never list these, given in the same way.
    deny: Any
    #: List only items that have any of these tags.
    tagged: str | list[str] | None
    #: List only items dated then or later.
    since: datetime | date | str | None
    #: Add a sentence, and the ids behind it, to each row.
    why: bool
    #: Also list what the user already has, or has dismissed.
    include_seen: bool


def page(k: int, offset: int, available: int) -> slice:
    """The places of a ranking that are asked for. Ranking at least one keeps the kernels simple."""
    k, offset = whole_number("k", k, 1), whole_number("offset", offset, 0)
    longest = max(available, 1)
    return slice(min(offset, longest), min(offset + k, longest))


class Filter:
    """The options, resolved to codes once for a whole batch of queries."""

    def __init__(
        self, data: Dataset, graph: Graph, users: pl.Series | None, options: ListOptions
    ) -> None:
        for name in options.keys() - ListOptions.__optional_keys__:
            known = ", ".join(ListOptions.__annotations__)
            raise FolkwalkError(f'There is no option "{name}". The options are: {known}.')
        self._data = data
        self._users = users
        self._include_seen = options.get("include_seen", False)
        self._allowed = data.rows.item_available
        self._only = self._pairs_or_mask("allow", options.get("allow"))
        self._denied = self._pairs_or_mask("deny", options.get("deny"))
        if (tagged := options.get("tagged")) is not None:
            tags = data.tag_names.find(as_many(tagged, "tag"))
            self._allowed = self._allowed & self._mask(graph.item_tags.T.matrix.take(tags).indices)
        if (since := options.get("since")) is not None:
            if data.rows.item_time is None:
                raise FolkwalkError("since needs dates, and this data has no timestamp column.")
            if (earliest := as_time(since)) is None:
                raise FolkwalkError(f"since is {shown(since)}; give a date such as 2024-01-31.")
            self._allowed = self._allowed & (data.rows.item_time >= earliest)

    def candidates(self, span: slice, seen: Sparse) -> CandidateFilter:
        """For the queries at these places in the batch."""
        places = np.arange(span.start, span.stop)
        barred = Sparse.empty(*seen.shape) if self._include_seen else seen
        if self._denied is not None:
            barred = barred.pattern() + self._denied.take(places)
        return CandidateFilter(
            self._allowed, barred, None if self._only is None else self._only.take(places)
        )

    def _pairs_or_mask(self, name: str, given: Any) -> Sparse | None:
        """Fold plain ids into the mask; return pairs as a row of items for each query."""
        if given is None:
            return None
        if not is_frame(given):
            codes = self._data.item_ids.find(as_many(given, "item"))
            mask = self._mask(codes[codes >= 0])
            self._allowed = self._allowed & (mask if name == "allow" else ~mask)
            return None
        if self._users is None:
            raise FolkwalkError(f"This query has no user, so {name} must be item ids, not pairs.")
        try:
            pairs = Dataset(saves=id_pairs(given))
        except FolkwalkError as error:
            raise FolkwalkError(
                f"{name} must be ids, or a table of pairs like saves. But {error}"
            ) from None
        user, item, _, _ = pairs.rows.saves
        item = self._data.item_ids.find(pairs.item_ids.series)[item]
        shape = len(pairs.user_ids), len(self._allowed)
        by_user = Sparse.from_pairs(user[item >= 0], item[item >= 0], 1, shape)
        return by_user.take(pairs.user_ids.find(self._users))

    def _mask(self, items: Array) -> Array:
        mask = np.zeros(len(self._allowed), np.bool_)
        mask[items] = True
        return mask
