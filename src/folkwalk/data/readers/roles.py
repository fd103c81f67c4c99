"""From a file's table to saves, tags, friends and items in the columns of a Dataset."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

import polars as pl

from folkwalk.data.attributes import PREFIX, as_cells
from folkwalk.data.meanings import Meanings
from folkwalk.data.notes import Note
from folkwalk.data.raw import option, trimmed
from folkwalk.data.readers.raw_table import RawTable
from folkwalk.data.readers.rows import normalised_rows
from folkwalk.data.schema import SCHEMA, TableName
from folkwalk.data.screening import (
    refuse_most,
    screened,
    user_columns,
    with_agreed_titles,
    withdrawn,
    without_private_tags,
)
from folkwalk.errors import FolkwalkError, counted

_NO_GENRE = "(no genres listed)"  # how MovieLens leaves the cell empty
_DETAILS = [column.name for column in SCHEMA["items"] if column.name != "timestamp"]
_PARTIAL = f"Check the file's columns, or pass {option('allow_partial')} to read the rest"

FramesByTable = defaultdict[str, list[pl.DataFrame]]


@dataclass
class Parts:
    """What some files hold, as lists of frames, and how they were understood."""

    meanings: Meanings
    stated: FramesByTable = field(default_factory=lambda: defaultdict(list))
    #: Saves that a row of tags stands for, and genres that stood beside an event.
    implied: FramesByTable = field(default_factory=lambda: defaultdict(list))
    private: FramesByTable = field(default_factory=lambda: defaultdict(list))
    #: The items that each table without users describes, by its label.
    catalogues: dict[str, pl.Series] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    users: list[pl.Series] = field(default_factory=list)
    #: For each table of events that names no kinds, the kind that its columns suggest.
    plain_kinds: set[str | None] = field(default_factory=set)
    # One person among many may keep most of their bookmarks private, so all of them count as one.
    _personal: list[tuple[RawTable, int, int]] = field(default_factory=list)

    def add(self, table: RawTable) -> None:
        total, options = len(table.cells), table.request.options
        rows = normalised_rows(table)
        self.users += user_columns(rows)
        if "friend_id" not in rows and "user_id" in rows:
            rows = self._judged(table, rows)
        rows, private, facts = screened(
            rows, include_private=options.include_private, needs_user=~_is_tagged(rows)
        )
        table.set_aside += facts
        if table.is_personal:
            self._personal.append((replace(table, cells=table.cells.clear()), total, len(rows)))
        elif not options.allow_partial:
            refuse_most(table.request.label, total, len(rows), table.set_aside, _PARTIAL)

        if "friend_id" in rows:
            self.stated["friends"].append(rows)
            self.private["friends"].append(private)
            roles = ["friends"]
        elif "user_id" in rows:
            self.private["saves"].append(private.select("user_id", "item_id").drop_nulls())
            roles = self._add_events(table, rows)
        else:
            roles = self._add_catalogue(table, rows, private)
        self.notes += _describe(table, len(rows), roles)

    def check_personal_files(self) -> None:
        if self._personal and not self._personal[0][0].request.options.allow_partial:
            tables, totals, kept = zip(*self._personal, strict=True)
            worst = min(self._personal, key=lambda each: each[2] - each[1])[0]
            label = worst.request.label + (" and the other exports" if len(tables) > 1 else "")
            refuse_most(label, sum(totals), sum(kept), worst.set_aside, _PARTIAL)

    def _judged(self, table: RawTable, rows: pl.DataFrame) -> pl.DataFrame:
        """Each file's ratings are on a scale of their own."""
        alone, name_row = Meanings(self.meanings.events), table.raw("item").name_row
        rows, own, facts = alone.judged(rows, table.request.options.min_weight, name_row)
        doubt = own.doubt and f"{table.request.label}: {own.doubt}"
        if doubt and not table.request.options.allow_partial:  # a model's own scale may settle it
            raise FolkwalkError(doubt)
        both = self.meanings.joined(own)
        guessed = (own.guessed or self.meanings.guessed) and len(both.scales) <= 1
        self.meanings = replace(both, guessed=guessed, doubt=doubt or self.meanings.doubt)
        table.set_aside += facts
        return rows

    def _add_events(self, table: RawTable, rows: pl.DataFrame) -> list[str]:
        if not table.is_personal:
            rows, facts = with_agreed_titles(rows)
            table.set_aside += facts
        roles, as_saves = [], table.request.role == "saves"
        saves, target = rows, self.stated
        weighed = {"weight", "rating"} & {*rows.columns} or ("event" in rows and "tag" not in rows)
        if not weighed and ("tag" in rows or ("tags" in rows and not as_saves)):
            # A row of tags is a save too, but it must not add to a weight or undo a low rating.
            target = self.implied
            saves = rows.remove(_is_tagged(rows)) if "tag" in rows and not as_saves else rows
        saves = _columns_of("saves", saves).drop(_DETAILS[1:], strict=False).drop_nulls("user_id")
        if len(saves) or "tag" not in rows:
            target["saves"].append(saves)
            roles.append("saves")
        if target is self.stated and not {"event", "rating"} & {*rows.columns}:
            self.plain_kinds.add(table.plain_kind)
        for tags in _tags(rows):
            if not table.request.options.include_private:
                tags, private, facts = without_private_tags(tags)
                self.private["tags"].append(private)
                table.set_aside += facts
            self.stated["tags"].append(tags)
        self.implied["tags"] += _genres(rows)
        if {"tag", "tags", "genres"} & {*rows.columns}:
            roles.append("tags")
        if (details := rows.select(name for name in _DETAILS if name in rows)).width > 1:
            self.stated["items"].append(details.unique().with_columns(listed=False))
            roles.append("items")
        return roles

    def _add_catalogue(
        self, table: RawTable, rows: pl.DataFrame, private: pl.DataFrame
    ) -> list[str]:
        self.catalogues[table.request.label] = rows["item_id"]
        tags = [*_tags(rows), *_genres(rows)]
        self.stated["tags"] += tags
        if tags and not {*_DETAILS[1:], *table.attributes} & {*rows.columns}:
            return ["tags"]
        described = _columns_of("items", rows).hstack(rows.select(table.attributes))
        if "genres" in rows:  # rules know them by the column's name, as they do from a frame
            name = re.sub(r"^column \d+$", "genres", table.raw("genres").name)
            genres = rows["genres"].list.filter(pl.element() != _NO_GENRE)
            described = described.with_columns(as_cells(name, genres))
        self.stated["items"].append(described.with_columns(listed=True))
        if len(private):
            self.stated["items"].append(withdrawn(private).with_columns(listed=True))
        return ["tags", "items"] if tags else ["items"]


def _columns_of(table: TableName, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(column.name for column in SCHEMA[table] if column.name in rows)


def _is_tagged(rows: pl.DataFrame) -> pl.Expr:
    tests = {
        "tag": pl.col("tag").is_not_null(),
        "tags": pl.col("tags").list.drop_nulls().list.len() > 0,
    }
    found = [test for name, test in tests.items() if name in rows]
    return pl.any_horizontal(found).fill_null(False) if found else pl.lit(False)


def _tags(rows: pl.DataFrame, names: tuple[str, ...] = ("tag", "tags")) -> list[pl.DataFrame]:
    """A frame for each column of tags, with one tag a row."""
    found = []
    for name in (name for name in names if name in rows):
        tags = _columns_of("tags", rows.with_columns(tag=name))
        tags = tags.explode("tag") if tags["tag"].dtype == pl.List else tags
        found.append(tags.with_columns(trimmed(tags["tag"])).drop_nulls("tag"))
    return found


def _genres(rows: pl.DataFrame) -> list[pl.DataFrame]:
    tag = pl.col("tag")
    return [
        genres.remove(tag == _NO_GENRE).select("item_id", tag="genre:" + tag.str.to_lowercase())
        for genres in _tags(rows, ("genres",))
    ]


def _describe(table: RawTable, count: int, roles: list[str]) -> list[Note]:
    mapping = [
        name if table.names[place] == name else f"{name}={table.names[place]}"
        for name, place in sorted(table.positions.items(), key=lambda pair: pair[1])
        if name not in table.attributes
    ]
    if attributes := ", ".join(name.removeprefix(PREFIX) for name in table.attributes):
        table.remarks.append(f"attributes {attributes}")
    places = set(table.positions.values())
    ignored = [name for place, name in enumerate(table.names) if name and place not in places]
    facts = [
        f"{table.format}, {counted(count, 'row')} of {', '.join(roles)}",
        f"columns {', '.join(mapping)}",
        *table.remarks,
    ]
    unused = [f"ignored {', '.join(ignored)}"] if ignored and not table.request.is_published else []
    label = table.request.label
    return [Note(label, facts), Note(label, unused + table.set_aside, set_aside=True)]
