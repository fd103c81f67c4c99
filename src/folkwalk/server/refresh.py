"""Taking in a new read of the source. It is the truth, but for what it cannot know."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from folkwalk.data import versions
from folkwalk.data.dataset import Dataset
from folkwalk.data.rows import PLAIN, filled
from folkwalk.data.tables import Frames
from folkwalk.errors import FolkwalkError
from folkwalk.server.events import Event
from folkwalk.server.record import Record, fingerprint, row_counts

_DISMISSALS = "dismissals"
_OF_EVERY_ROW = ("item_id", "listed")


class Forgotten:
    """Hashes of the ids that a source must not bring back."""

    def __init__(self, salt: str, digests: Iterable[bytes]) -> None:
        self._salt, self._digests = salt, set(digests)
        #: Since they were last saved: whether each of these is forgotten now.
        self.changes: dict[bytes, bool] = {}

    def follow(self, event: Event) -> None:
        """Listing an item again is the site's word that it is back."""
        for noun in ("user", "item"):
            for row in event.get("remove", {}).get(f"{noun}s", ()):
                self._digests.add(digest := self._digest(noun, row[f"{noun}_id"]))
                self.changes[digest] = True
        for row in event.get("add", {}).get("items", ()) if self._digests else ():
            digest = self._digest("item", row["item_id"])
            if row.get("listed", True) and digest in self._digests:
                self._digests.remove(digest)
                self.changes[digest] = False

    def among(self, noun: str, ids: pl.Series) -> list[str]:
        texts = ids.cast(pl.String) if self._digests else ()
        return [id for id in texts if self._digest(noun, id) in self._digests]

    def copy(self) -> "Forgotten":
        return Forgotten(self._salt, self._digests)

    def _digest(self, noun: str, id: Any) -> bytes:
        return hashlib.blake2b(f"{self._salt} {noun} {id}".encode(), digest_size=16).digest()


def described(source: Dataset, record: Record) -> dict[str, Any]:
    """The fields of a record that tell of the source, once this read of it is taken up."""
    parts = sorted({*record.source_parts, *_parts(source)})
    counts = row_counts(source)
    return {"fingerprint": fingerprint(source), "source_rows": counts, "source_parts": parts}


def check_size(source: Dataset, before: dict[str, int]) -> None:
    """An export that was cut short, or a table that is being filled again, must not be served."""
    for what, count in row_counts(source).items():
        if 2 * count < before[what]:
            raise FolkwalkError(
                f"The source has {count:,} {what} and had {before[what]:,}, so over half are "
                "missing. If that is meant, serve it from a new state folder."
            )


def merged(source: Dataset, own: Dataset, parts: list[str], forgotten: Forgotten) -> Dataset:
    """The source without the forgotten, and with the rows of `own` that it could never have.

    Those are the tables, kinds and columns outside `parts`, and what a forgotten id did later.
    """
    users = forgotten.among("user", source.user_ids.series)
    items = forgotten.among("item", source.item_ids.series)
    data = source.without(users, items) if users or items else source
    user, friend, item = (pl.col(f"{n}_id").cast(pl.String) for n in ("user", "friend", "item"))
    has_catalogue = "items" in parts
    # An item that has left the catalogue takes its impressions and the rest along.
    stays = item.is_in(data.item_ids.series.cast(pl.String).implode()) | (not has_catalogue)
    came_back = user.is_in(users) | item.is_in(items)
    kept: Frames = {}
    for table, frame in own.frames().items():
        if table == "saves":
            kind = pl.col("event").cast(pl.String) if "event" in frame else pl.lit(None, pl.String)
            foreign = ~("kind " + kind.fill_null("")).is_in(parts)
            foreign |= (pl.col("weight") == 0) & (_DISMISSALS not in parts)
            frame = frame.filter(foreign & stays | came_back)
        elif table == "tags":
            owner = user.is_in(users) if "user_id" in frame else False
            frame = frame.filter(stays & (table not in parts) | owner | item.is_in(items))
        elif table == "friends":
            frame = frame.filter(user.is_in(users) | friend.is_in(users) | (table not in parts))
        else:
            frame = frame.drop(name for name in frame.columns if f"items.{name}" in parts)
            stated = [pl.col(n).is_not_null() for n in frame.columns if n not in _OF_EVERY_ROW]
            frame = frame.filter(stays & pl.any_horizontal(not has_catalogue, *stated))
        kept |= {table: frame} if len(frame) else {}
    meanings = data.contents.meanings.joined(own.contents.meanings)
    if not kept:
        return Dataset.of(replace(data.contents, meanings=meanings))
    return Dataset.of(versions.edited(data.contents, kept, {}, meanings))


def _parts(source: Dataset) -> set[str]:
    rows, catalog = source.rows, source.contents.catalog
    parts = {f"kind {kind.name}" for kind in rows.kinds}
    parts |= {f"items.{name}" for name in catalog.texts}
    present = {
        "kind ": (filled(rows.saves, "kind") == PLAIN).any(),
        _DISMISSALS: (rows.saves.weight == 0).any(),
        "tags": len(rows.taggings.user),
        "friends": len(rows.friendships.user),
        "items": catalog.listed.any(),
        "items.timestamp": catalog.time is not None,
        "items.available": (catalog.available >= 0).any(),
    }
    return parts | {part for part, is_there in present.items() if is_there}
