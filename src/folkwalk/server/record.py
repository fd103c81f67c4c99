"""What the builder remembers about a snapshot. The log keeps it, as JSON."""

import hashlib
import secrets
import time
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.events import impressions


@dataclass(frozen=True)
class Record:
    """Times are seconds since 1970."""

    #: The last event that everyone has been served. The snapshot on the disk may be older.
    rebuilt_through: int = 0
    began_at: float = field(default_factory=time.time)
    rebuilt_at: float | None = None
    relearned_at: float | None = None
    refreshed_at: float | None = None
    #: How many rows the weights were learned from, and how many have come or gone since.
    learned_rows: int = 0
    changed_rows: int = 0
    #: Of the source as it was last taken up. A folder of format 1 does not know them.
    fingerprint: str | None = None
    source_rows: dict[str, int] = field(default_factory=dict)
    #: The tables, kinds of event and columns of `items` that the source has ever had.
    source_parts: list[str] = field(default_factory=list)
    #: Forgotten ids are kept as hashes under this.
    salt: str = field(default_factory=lambda: secrets.token_hex(16))


def row_counts(data: Dataset) -> dict[str, int]:
    """Without impressions, which teach nothing and come and go by themselves."""
    rows = data.rows
    saves = int(np.count_nonzero(~impressions(rows.saves, rows.kinds)))
    others = len(rows.taggings.user) + len(rows.friendships.user)
    return {"events": saves, "rows": saves + others + int(data.contents.catalog.listed.sum())}


def fingerprint(data: Dataset) -> str:
    """A hash of the public tables, which unlike the arrays behind them is the same next release."""
    digest = hashlib.sha256(repr((data.directed, data.stem)).encode())
    for table in (data.saves, data.tags, data.friends, data.items):
        for rows in table.with_columns(pl.col(pl.Datetime).dt.epoch()).iter_slices(1 << 18):
            digest.update(rows.write_ndjson().encode())
    return digest.hexdigest()
