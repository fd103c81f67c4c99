"""The checked, immutable data that every model is fitted on."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from folkwalk.data import editing
from folkwalk.data.builder import build
from folkwalk.data.contents import Contents, compacted
from folkwalk.data.implied import Implied
from folkwalk.data.k_core import survivors
from folkwalk.data.notes import Note, as_lines
from folkwalk.data.rows import NOBODY, UNDATED, Rows, Times
from folkwalk.data.state import from_state, to_state
from folkwalk.data.vocabulary import Vocabulary, as_positions
from folkwalk.errors import FolkwalkError, whole_number
from folkwalk.runtime.threads import refuse_forked

_UTC = pl.Datetime("us", "UTC")


class Dataset:
    """Saves, tags, friends and items, cleaned and numbered.

    Each table is a polars, pandas or Arrow frame, a dict of columns or a list of dicts.

    Args:
        saves: `user_id`, `item_id`, and optionally `weight` and `timestamp`. A missing weight is 1
            and repeated pairs add up. Weight 0 means seen, but not interested.
        tags: `item_id`, `tag`, and optionally `user_id` and `timestamp`. A tag with no user
            describes the item; a user with no tag has just saved it.
        friends: `user_id` lists `friend_id`.
        items: `item_id`, and optionally `title`, `url`, `timestamp` and `available`.
        directed: Whether friendships run one way only, as follows do.
        stem: A Snowball language, such as "english", to make "running" and "runs" one tag.

    >>> Dataset(saves={"user_id": ["ada", "ada", "bo"], "item_id": [1, 2, 1]})
    <Dataset: 2 users, 2 items, 3 saves>
    """

    __slots__ = ("_contents", "_implied", "_notes")

    def __init__(
        self,
        saves: Any = None,
        tags: Any = None,
        friends: Any = None,
        items: Any = None,
        *,
        directed: bool = False,
        stem: str | None = None,
    ) -> None:
        refuse_forked()
        self._contents = build(saves, tags, friends, items, directed=directed, stem=stem)
        self._notes: tuple[Note, ...] = ()
        self._implied = Implied()

    @classmethod
    def _of(
        cls, contents: Contents, notes: tuple[Note, ...], implied: Implied | None = None
    ) -> "Dataset":
        data = cls.__new__(cls)
        data._contents, data._notes, data._implied = contents, notes, implied or Implied()
        return data

    def __repr__(self) -> str:
        return f"<Dataset: {self.in_words()}>"

    def in_words(self) -> str:
        """Such as "2 users, 1 item, 2 saves"."""
        counts = self.counts().items()
        return (
            ", ".join(f"{n:,} {nouns[:-1] if n == 1 else nouns}" for nouns, n in counts if n)
            or "empty"
        )

    def counts(self) -> dict[str, int]:
        """How many users, items, tags, saves, taggings, and friendships or follows there are."""
        rows = self.rows
        user, friend = rows.friendships
        links = len(user) if self.directed else int(np.count_nonzero(user <= friend))
        return {
            "users": rows.user_count,
            "items": rows.item_count,
            "tags": rows.tag_count,
            "saves": len(rows.saves.user),
            "taggings": len(rows.taggings.user),
            "follows" if self.directed else "friendships": links,
        }

    @property
    def rows(self) -> Rows:
        """The tables as integer codes."""
        return self._contents.rows

    @property
    def user_ids(self) -> Vocabulary:
        return self._contents.user_ids

    @property
    def item_ids(self) -> Vocabulary:
        return self._contents.item_ids

    @property
    def tag_names(self) -> Vocabulary:
        return self._contents.tag_names

    @property
    def directed(self) -> bool:
        return self._contents.directed

    @property
    def stem(self) -> str | None:
        return self._contents.tag_names.stem

    @property
    def notes(self) -> tuple[str, ...]:
        """How the files that this came from were understood."""
        return as_lines(self._notes)

    @property
    def set_aside(self) -> tuple[str, ...]:
        """What the notes say of rows and columns that do not count."""
        return as_lines(note for note in self._notes if note.set_aside)

    @property
    def saves(self) -> pl.DataFrame:
        """One row for each pair, with its total weight and, where known, its earliest time."""
        user, item, weight, time = self.rows.saves
        users, items = self.user_ids.take(user), self.item_ids.take(item)
        return pl.DataFrame({"user_id": users, "item_id": items, "weight": weight, **_dates(time)})

    @property
    def tags(self) -> pl.DataFrame:
        """One row for each user, item and tag, in the tag's commonest spelling."""
        user, item, tag, time = self.rows.taggings
        users = self.user_ids.series.gather(pl.Series(user).replace(NOBODY, None))
        items, tags = self.item_ids.take(item), self.tag_names.take(tag)
        return pl.DataFrame({"user_id": users, "item_id": items, "tag": tags, **_dates(time)})

    @property
    def friends(self) -> pl.DataFrame:
        """Who lists whom. Mutual friends appear in both directions."""
        user, friend = map(self.user_ids.take, self.rows.friendships)
        return pl.DataFrame({"user_id": user, "friend_id": friend})

    @property
    def items(self) -> pl.DataFrame:
        """What the items table stated. `item_ids.series` has every item."""
        stated = self._contents.catalog.frame()
        fields = (
            stated.drop("item", "listed").rename({"time": "timestamp"}).cast({"timestamp": _UTC})
        )
        ids = self.item_ids.take(stated["item"].to_numpy()).alias("item_id")
        return pl.DataFrame([ids, *(field for field in fields if field.is_not_null().any())])

    def details(self, item_codes: ArrayLike) -> dict[str, pl.Series]:
        """The "title" and "url" of these items, each only if some item of the dataset has one."""
        positions = as_positions(item_codes)
        return {name: texts.take(positions) for name, texts in self._contents.catalog.texts.items()}

    def with_notes(self, notes: Iterable[Note]) -> "Dataset":
        return self._of(self._contents, tuple(notes), self._implied)

    def implying(self, implied: Implied, thresholds: Iterable[float]) -> "Dataset":
        """The same rows, with what their files only implied, and their lowest good ratings."""
        contents = replace(implied.unlisted(self._contents), thresholds=tuple(sorted(thresholds)))
        return self._of(contents, self._notes, implied)

    def with_rows(self, rows: Rows, *, compact: bool = False) -> "Dataset":
        """Other rows under the same codes, such as one side of a split.

        `compact` then drops the ids that neither a row nor the items table mentions.
        """
        contents = editing.with_rows(self._contents, rows)
        return self._of(compacted(contents) if compact else contents, self._notes)

    def prune(self, *, min_items: int = 0, min_users: int = 0) -> "Dataset":
        """Drop users with too few items and items with too few users, until none is left to drop.

        A user holds what they saved or tagged, unless they gave it weight 0.
        """
        least = whole_number("min_items", min_items, 0), whole_number("min_users", min_users, 0)
        return self._among(*survivors(self.rows, *least))

    def edited(self, add: "Dataset | None" = None, remove: "Dataset | None" = None) -> "Dataset":
        """A dataset with the rows of `remove` taken out, and then those of `add` put in.

        Removing a save also removes that user's tags on the item, and removing a row of `items`
        removes the item everywhere. Added weights add up, and an added row of `items` overwrites
        only the fields that it states. This dataset's `directed` and `stem` apply to both.
        """
        for name, change in (("add", add), ("remove", remove)):
            if change is not None:
                require_dataset(name, change)
        leaving = None if remove is None else remove._implied.to_remove(remove._contents)
        joining = None if add is None else partial(add._implied.to_add, add._contents)
        return self._of(editing.edited(self._contents, leaving, joining), ())

    def without(self, users: Any = (), items: Any = ()) -> "Dataset":
        """A dataset with no trace of these users and items. Unknown ids have none already."""
        masks = []
        for vocabulary, ids in ((self.user_ids, users), (self.item_ids, items)):
            many = ids if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
            masks.append(editing.all_but(vocabulary.find(many), len(vocabulary)))
        return self._among(masks[0], masks[1]).with_notes(())

    def _among(self, users: NDArray[np.bool_], items: NDArray[np.bool_]) -> "Dataset":
        return self._of(compacted(editing.restricted(self._contents, users, items)), self._notes)

    def state(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        """Named arrays and JSON values from which `from_state` restores this dataset."""
        return to_state(self._contents)

    @classmethod
    def from_state(cls, arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> "Dataset":
        """Check the arrays and use them where they lie, which may be a read-only memory map."""
        return cls._of(from_state(arrays, meta), ())


def require_dataset(name: str, value: object) -> None:
    if not isinstance(value, Dataset):
        kind = type(value).__name__
        raise FolkwalkError(f"{name} is a {kind}; use read(path), or Dataset(saves=frame).")


def _dates(time: Times | None) -> dict[str, pl.Series]:
    return {} if time is None else {"timestamp": pl.Series(time).replace(UNDATED, None).cast(_UTC)}
