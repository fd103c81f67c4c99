"""The checked, immutable data that every model is fitted on."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from folkwalk.data import versions
from folkwalk.data.attributes import PREFIX, typed
from folkwalk.data.contents import Contents
from folkwalk.data.events import without_turns
from folkwalk.data.implied import Implied
from folkwalk.data.k_core import survivors
from folkwalk.data.meanings import Meanings
from folkwalk.data.normaliser import normalised, unused_columns
from folkwalk.data.notes import Note, as_lines
from folkwalk.data.rows import Items, Meaning, Rows, Users
from folkwalk.data.schema import SCHEMA, Column, TableName, marks_of
from folkwalk.data.screening import screened_frames, user_columns
from folkwalk.data.state import from_state, to_state
from folkwalk.data.tables import Frames, as_frame
from folkwalk.data.texts import Positions
from folkwalk.data.vocabulary import Vocabulary, as_positions
from folkwalk.errors import FolkwalkError, FolkwalkWarning, counted, shown, whole_number
from folkwalk.runtime.forks import guarded


@guarded
class Dataset:
    """Saves, tags, friends and items, cleaned and numbered.

    Each table is a polars, pandas or Arrow frame, a dict of columns or a list of dicts. A column
    that is not used brings a warning.

    Args:
        saves: Events: `user_id`, `item_id`, and optionally `weight`, `timestamp`, `event` and
            `rating`. Interest adds up, a rating replaces an earlier one, and weight 0 dismisses.
        tags: `item_id`, `tag`, and optionally `user_id` and `timestamp`. A tag with no user
            describes the item; a user with no tag has just saved it.
        friends: `user_id` lists `friend_id`.
        items: `item_id`, and optionally `title`, `url`, `description`, `timestamp` and
            `available`. Any other column is an attribute, such as a brand or a price.
        directed: Whether friendships run one way only, as follows do.
        stem: A Snowball language, such as "english", to make "running" and "runs" one tag.
        events: What your own kinds of event mean, such as `{"skip": "dismissal"}`.
        min_weight: The lowest good rating; or without ratings, the lowest weight of interest.
        include_private: Keep rows that a `private`, `public` or `visibility` column marks as
            private, and people's tags that start with a dot.

    >>> Dataset(saves={"user_id": ["ada", "ada", "bo"], "item_id": [1, 2, 1]})
    <Dataset: 2 users, 2 items, 3 saves>
    """

    __slots__ = ("_implied", "_notes", "contents")

    def __init__(
        self,
        saves: Any = None,
        tags: Any = None,
        friends: Any = None,
        items: Any = None,
        *,
        directed: bool = False,
        stem: str | None = None,
        events: Mapping[str, Meaning] | None = None,
        min_weight: float | None = None,
        include_private: bool = False,
    ) -> None:
        sources = dict(zip(SCHEMA, (saves, tags, friends, items), strict=True))
        frames: Frames = {
            name: normalised(name, each, unscreened=True) for name, each in sources.items()
        }
        users = user_columns(*frames.values())
        frames, private, screening = screened_frames(frames, include_private=include_private)
        frames["saves"], meanings, facts = Meanings.stated(events).judged(
            frames["saves"], min_weight
        )
        self.contents = versions.built(frames, meanings, directed, stem, users)
        self._implied = Implied(private=private)
        notes = [Note("saves", facts, set_aside=True), *screening]
        for line in as_lines(notes):
            warnings.warn(line, FolkwalkWarning, stacklevel=3)
        notes += [unused_note(name, each) for name, each in sources.items()]
        self._notes: tuple[Note, ...] = tuple(notes)

    @classmethod
    def of_frames(
        cls,
        frames: Frames,
        meanings: Meanings,
        notes: Iterable[Note] = (),
        implied: Implied | None = None,
        *,
        directed: bool,
        stem: str | None,
        users: list[pl.Series] | None = None,
    ) -> "Dataset":
        """From frames that are normalised already, and whose events are judged."""
        frames = {name: normalised(name, None) for name in SCHEMA} | frames
        return cls.of(versions.built(frames, meanings, directed, stem, users or []), notes, implied)

    @classmethod
    def of(
        cls, contents: Contents, notes: Iterable[Note] = (), implied: Implied | None = None
    ) -> "Dataset":
        data = cls.__new__(cls)
        data.contents, data._notes, data._implied = contents, tuple(notes), implied or Implied()
        return data

    def __repr__(self) -> str:
        return f"<Dataset: {self.in_words()}>"

    def in_words(self) -> str:
        """Such as "2 users, 1 item, 2 saves"."""
        counts = self.counts().items()
        return ", ".join(counted(n, nouns[:-1]) for nouns, n in counts if n) or "empty"

    def counts(self) -> dict[str, int]:
        """How many users, items, tags, saves, taggings, and friendships or follows there are."""
        rows, links = self.rows, self.rows.friendships
        distinct = self.directed | (links.user <= links.friend)
        return {
            "users": rows.user_count,
            "items": rows.item_count,
            "tags": rows.tag_count,
            "saves": len(rows.saves.user),
            "taggings": len(rows.taggings.user),
            "follows" if self.directed else "friendships": int(np.count_nonzero(distinct)),
        }

    @property
    def rows(self) -> Rows:
        """The tables as integer codes."""
        return self.contents.rows

    @property
    def user_ids(self) -> Vocabulary:
        return self.contents.names.user

    @property
    def item_ids(self) -> Vocabulary:
        return self.contents.names.item

    @property
    def tag_names(self) -> Vocabulary:
        return self.contents.names.tag

    @property
    def directed(self) -> bool:
        return self.contents.directed

    @property
    def stem(self) -> str | None:
        return self.contents.names.tag.stem

    @property
    def notes(self) -> tuple[str, ...]:
        """How the files or frames that this came from were understood."""
        return as_lines(self._notes)

    @property
    def set_aside(self) -> tuple[str, ...]:
        """What the notes say of rows and columns that do not count."""
        return as_lines(note for note in self._notes if note.set_aside)

    @property
    def saves(self) -> pl.DataFrame:
        """The events, with weight 0 for a dismissal. Undated repeats of one kind are added up."""
        return as_frame(without_turns(self.rows.saves, self.rows.kinds), self.contents.names)

    @property
    def tags(self) -> pl.DataFrame:
        """One row for each user, item and tag, in the tag's commonest spelling."""
        return as_frame(self.rows.taggings, self.contents.names)

    @property
    def friends(self) -> pl.DataFrame:
        """Who lists whom. Mutual friends appear in both directions."""
        return as_frame(self.rows.friendships, self.contents.names)

    @property
    def items(self) -> pl.DataFrame:
        """What the items table stated. `item_ids.series` has every item."""
        stated = self._stated().drop("listed").cast({"timestamp": pl.Datetime("us", "UTC")})
        known = [c for c in stated if c.count() or c.name.startswith(("item_id", PREFIX))]
        return pl.DataFrame([typed(c) if c.name.startswith(PREFIX) else c for c in known])

    def details(self, item_codes: ArrayLike) -> dict[str, pl.Series]:
        """The "title" and "url" of these items, each only if some item of the dataset has one."""
        positions, texts = as_positions(item_codes), self.contents.catalog.texts
        return {name: texts[name].take(positions) for name in ("title", "url") if name in texts}

    def with_rows(self, rows: Rows, *, compact: bool = False) -> "Dataset":
        """Some of the rows under the same codes, such as one side of a split.

        `compact` then drops the ids that neither a row nor the items table mentions, and works
        the items' dates out afresh.
        """
        return self.of(versions.with_rows(self.contents, rows, compact), self._notes)

    def prune(self, *, min_items: int = 0, min_users: int = 0) -> "Dataset":
        """Drop users with too few items and items with too few users, until none is left to drop.

        A user holds what they saved or tagged, unless they dismissed it.
        """
        least = whole_number("min_items", min_items, 0), whole_number("min_users", min_users, 0)
        users, items = (np.flatnonzero(~kept) for kept in survivors(self.rows, *least))
        return self.of(self._without(users, items), self._notes)

    def edited(self, add: "Dataset | None" = None, remove: "Dataset | None" = None) -> "Dataset":
        """A dataset with the rows of `remove` taken out, and then those of `add` put in.

        Removing a save removes all that user's events and tags on the item, unless it names a kind
        of event. Removing a row of `items` removes the item everywhere. An added row of `items`
        overwrites only the fields that it states. This dataset's settings apply to both.
        """
        base, meanings = self.contents, self.contents.meanings
        leaving: Frames = {}
        joining: Frames = {}
        if remove is not None:
            leaving = _as_dataset("remove", remove)._implied.to_remove(remove.frames())
            if "saves" in leaving:
                both = meanings.joined(remove.contents.meanings)
                leaving["saves"] = both.removals(leaving["saves"])
            if "items" in leaving:
                leaving["items"] = leaving["items"].filter("listed")
        if add is not None:
            joining = _as_dataset("add", add)._implied.to_add(add.frames(), base, leaving)
            own = add.contents.meanings
            for name, meaning in self.rows.kinds:
                if meanings.joined(own).of(name) != meaning:
                    raise FolkwalkError(
                        f"To the model, {shown(name)} means {meaning}, and the added rows' events "
                        "say otherwise. To change what a kind means, fit again."
                    )
            if "saves" not in joining:
                joining["saves"] = add.saves
            joining["saves"], meanings, _ = meanings.rejudged(joining["saves"], own)
        return self.of(versions.edited(base, joining, leaving, meanings))

    def without(self, users: Any = (), items: Any = ()) -> "Dataset":
        """A dataset with no trace of these users and items. Unknown ids have none already."""
        found = []
        for vocabulary, ids in ((self.user_ids, users), (self.item_ids, items)):
            many = ids if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
            codes = vocabulary.find(many)
            found.append(codes[codes >= 0])
        return self.of(self._without(*found))

    def frames(self) -> Frames:
        """The tables that have rows, as they were given."""
        contents, frames = self.contents, {}
        follows = contents.follows or self.rows.friendships
        if len(self.rows.saves.user):
            frames["saves"] = self.saves
        if len(contents.spelled.user):
            frames["tags"] = as_frame(contents.spelled, contents.names, spelled=True)
        if len(follows.user):
            frames["friends"] = as_frame(follows, contents.names)
        if contents.catalog.known.any():
            frames["items"] = self._stated().with_columns(pl.col("listed").fill_null(False))
        return frames

    def state(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        """Named arrays and JSON values from which `from_state` restores this dataset."""
        return to_state(self.contents)

    @classmethod
    def from_state(cls, arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> "Dataset":
        """Check the arrays and use them where they lie, which may be a read-only memory map."""
        return cls.of(from_state(arrays, meta))

    def _without(self, users: Positions, items: Positions) -> Contents:
        user, item = users.astype(np.int32), items.astype(np.int32)
        return versions.without(self.contents, {"users": Users(user), "items": Items(item, item)})

    def _stated(self) -> pl.DataFrame:
        stated = self.contents.catalog.frame()
        ids = self.item_ids.take(stated["item"].to_numpy()).alias("item_id")
        return stated.drop("item").insert_column(0, ids)


def unused_note(
    table: TableName, source: Any, label: str | None = None, marks: Sequence[Column] = ()
) -> Note:
    """Warn of the columns that a table has no use for."""
    if names := [] if source is None else unused_columns(table, source, marks or marks_of(table)):
        known = ", ".join(column.name for column in SCHEMA[table])
        message = f"{label or table}: ignored {', '.join(map(shown, names))}. It takes {known}."
        warnings.warn(message, FolkwalkWarning, stacklevel=6 if label else 5)
    return Note(table, [f"ignored {', '.join(names)}"] if names else [], set_aside=True)


def require_dataset(name: str, value: object) -> None:
    """Refuse what cannot be learned from."""
    if doubt := _as_dataset(name, value).contents.meanings.doubt:
        raise FolkwalkError(doubt)


def _as_dataset(name: str, value: object) -> Dataset:
    if not isinstance(value, Dataset):
        kind = type(value).__name__
        raise FolkwalkError(f"{name} is a {kind}; use read(path), or Dataset(saves=frame).")
    return value
