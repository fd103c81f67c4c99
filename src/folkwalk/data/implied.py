"""What a file of events says in passing, which an edit must not take for an order."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from folkwalk.data.contents import Contents
from folkwalk.data.row_keys import locate
from folkwalk.data.tables import Frames

_IDS = pl.selectors.ends_with("_id").cast(pl.String)
_PAIR = [pl.col(name).cast(pl.String) for name in ("user_id", "item_id")]


@dataclass(frozen=True, eq=False)
class Implied:
    #: The `user_id` and `item_id` of saves that only a row of tags stands for.
    saves: pl.DataFrame | None = None
    #: Items whose genres stood beside an event.
    classified: pl.Series | None = None
    #: Rows that were left out as private. They may have been added while they were public.
    private: Frames = field(default_factory=dict)

    def to_remove(self, change: Frames) -> Frames:
        """With the private rows, and without the genres, which belong to the item."""
        for name, rows in self.private.items():
            if len(rows) and name != "items":
                rows = rows.select(pl.selectors.ends_with("_id", "event", "tag"))
                both = (each.with_columns(_IDS) for each in (change.get(name, rows.clear()), rows))
                change = change | {name: pl.concat(both, how="diagonal")}
        if self.classified is None or "tags" not in change:
            return change
        genre = pl.col("item_id").cast(pl.String).is_in(self.classified.cast(pl.String).implode())
        return change | {"tags": change["tags"].remove(pl.col("user_id").is_null() & genre)}

    def to_add(self, change: Frames, base: Contents, remove: Frames) -> Frames:
        """Without the saves that would add to a weight in `base`, or undo a low rating there."""
        if self.saves is None or "saves" not in change:
            return change
        user, item = (base.names[n].find(self.saves.select(_PAIR)[:, n]) for n in (0, 1))
        known = np.flatnonzero((user >= 0) & (item >= 0))
        held = self.saves[known[locate([user[known], item[known]], base.rows.saves[:2]) >= 0]]
        if "saves" in remove:
            held = held.join(remove["saves"], on=_PAIR, how="anti")
        return change | {"saves": change["saves"].join(held, on=_PAIR, how="anti")}
