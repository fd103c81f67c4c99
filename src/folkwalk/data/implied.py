"""What a file of events says in passing, which an edit must not take for an order."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from folkwalk.data.contents import Contents
from folkwalk.data.editing import all_but
from folkwalk.data.row_keys import distinct_saves, locate
from folkwalk.data.rows import NOBODY, select
from folkwalk.errors import FolkwalkError


@dataclass(frozen=True, eq=False)
class Implied:
    #: The `user_id` and `item_id` of saves that only a row of tags stands for.
    saves: pl.DataFrame | None = None
    #: Items that are in the items table only since an event gave their title or address.
    titled: pl.Series | None = None
    #: Items whose genres stood beside an event.
    classified: pl.Series | None = None
    #: Thresholds for ratings that were guessed from a file's values.
    thresholds: frozenset[float] = frozenset()

    def unlisted(self, contents: Contents) -> Contents:
        """Titled items go when their last event does, and removing one event spares the rest."""
        if self.titled is None:
            return contents
        others = all_but(contents.item_ids.find(self.titled), len(contents.item_ids))
        catalog = replace(contents.catalog, listed=contents.catalog.listed & others)
        return replace(contents, catalog=catalog)

    def to_remove(self, change: Contents) -> Contents:
        """Without the genres, which belong to the item and not to the event."""
        if self.classified is None:
            return change
        others = all_but(change.item_ids.find(self.classified), len(change.item_ids))
        spelled = change.spelled
        kept = (spelled.user != NOBODY) | others[spelled.item]
        return replace(change, spelled=select(spelled, kept))

    def to_add(self, change: Contents, base: Contents) -> Contents:
        """Without the saves that would add to a weight in `base`, or undo a low rating there."""
        # A few new rows seldom show their whole scale: 4 of 10 would pass for 4 of 5.
        if base.thresholds and (guesses := self.thresholds - set(base.thresholds)):
            raise FolkwalkError(
                f"The added ratings look good from {min(guesses):g} up, but the earlier ones "
                f"counted from {base.thresholds[-1]:g}. Say which holds for the added ones, as in "
                f"min_weight={base.thresholds[-1]:g} (--min-weight)."
            )
        if self.saves is None:
            return change
        users, items = self.saves["user_id"], self.saves["item_id"]
        user, item = base.user_ids.find(users), base.item_ids.find(items)
        known = np.flatnonzero((user >= 0) & (item >= 0))
        held = known[locate([user[known], item[known]], base.rows.saves[:2]) >= 0]
        codes = change.user_ids.find(users.gather(held)), change.item_ids.find(items.gather(held))
        repeats = distinct_saves(*codes, None, None)
        saves = select(change.rows.saves, locate(change.rows.saves[:2], repeats[:2]) < 0)
        return replace(change, rows=replace(change.rows, saves=saves))
