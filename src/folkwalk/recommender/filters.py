"""From a list's options to the items that may be in it."""

from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.codes import encode
from folkwalk.data.normaliser import as_time, id_pairs
from folkwalk.errors import FolkwalkError, shown
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries
from folkwalk.options import OPTIONS, ListOptions
from folkwalk.recommender.ids import as_many, is_frame
from folkwalk.recommender.rules import matches
from folkwalk.recommender.view import View
from folkwalk.walks.lists import CandidateFilter


class Filter:
    """The options, resolved to codes once for a whole batch of queries."""

    def __init__(
        self, view: View, users: pl.Series | list[Any] | None, options: ListOptions
    ) -> None:
        for name in options.keys() - OPTIONS.keys():
            known = ", ".join(OPTIONS)
            raise FolkwalkError(f'There is no option "{name}". The options are: {known}.')
        if users is None and options.get("recent") is not None:
            raise FolkwalkError("recent holds users' events, and this query has no user.")
        self._view, self._users = view, users
        self._include_seen = options.get("include_seen", False)
        self._allowed = view.visible.items
        self._only = self._pairs_or_mask("allow", options.get("allow"))
        self._denied = self._pairs_or_mask("deny", options.get("deny"))
        if (tagged := options.get("tagged")) is not None:
            self._keep(view.matching("tag", tuple(as_many(tagged, "tag"))))
        for mask in matches(view, "where", options.get("where")):
            self._keep(mask)
        for mask in matches(view, "unless", options.get("unless")):
            self._allowed = self._allowed > mask
        if (since := options.get("since")) is not None:
            if (earliest := as_time(since)) is None:
                raise FolkwalkError(f"since is {shown(since)}; give a date such as 2024-01-31.")
            if (dates := view.graph.rows.item_time) is None:
                raise FolkwalkError("since needs dates, and this data has no timestamp column.")
            self._keep(dates >= earliest)

    def candidates(self, span: slice, queries: Queries) -> CandidateFilter:
        """For the queries at these places in the batch."""
        places = np.arange(span.start, span.stop)
        barred = queries.dismissed if self._include_seen else self._view.scorer.seen(queries)
        if self._denied is not None:
            barred = barred.pattern() + self._denied.take(places)
        only = None if self._only is None else self._only.take(places)
        return CandidateFilter(self._allowed, barred, only)

    def _pairs_or_mask(self, name: str, given: Any) -> Sparse | None:
        """Fold plain ids into the mask; return pairs as a row of items for each query."""
        if given is None:
            return None
        if not is_frame(given):
            codes = self._items(as_many(given, "item"))
            self._keep(self._mask(codes[codes >= 0]) == (name == "allow"))
            return None
        if self._users is None:
            raise FolkwalkError(f"This query has no user, so {name} must be item ids, not pairs.")
        try:
            pairs = id_pairs(given)
        except FolkwalkError as error:
            raise FolkwalkError(
                f"{name} must be ids, or a table of pairs like saves. But {error}"
            ) from None
        (users, (user,)), item = encode([pairs["user_id"]]), self._items(pairs["item_id"])
        shape = len(users), len(self._allowed)
        by_user = Sparse.from_pairs(user[item >= 0], item[item >= 0], 1, shape)
        return by_user.take(users.find(self._users))

    def _items(self, ids: Any) -> Array:
        return self._view.nodes("item", self._view.find("item", ids))

    def _keep(self, items: Array) -> None:
        self._allowed = self._allowed & items

    def _mask(self, items: Array) -> Array:
        mask = np.zeros(len(self._allowed), np.bool_)
        mask[items] = True
        return mask
