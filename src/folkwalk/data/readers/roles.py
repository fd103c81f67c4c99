"""From a file's table to saves, tags, friends and items in the columns of a Dataset."""

from dataclasses import dataclass, field, replace

import polars as pl

from folkwalk.data.dates import SMALL_COUNT
from folkwalk.data.meanings import Meanings
from folkwalk.data.notes import Note
from folkwalk.data.raw import column_option, trimmed
from folkwalk.data.readers.columns import simplify, stated_columns
from folkwalk.data.readers.raw_table import RawTable
from folkwalk.data.readers.tag_lists import tag_lists
from folkwalk.data.schema import SCHEMA
from folkwalk.errors import FolkwalkError

_NO_GENRE = "(no genres listed)"  # how MovieLens leaves the cell empty
_MEASURES = [
    column.field for column in SCHEMA["saves"] if column.type in ("amount", "kind", "number")
]


@dataclass
class Parts:
    """What some files hold, each part as a list of frames, and how they were understood."""

    saves: list[pl.DataFrame] = field(default_factory=list)
    tags: list[pl.DataFrame] = field(default_factory=list)
    friends: list[pl.DataFrame] = field(default_factory=list)
    items: list[pl.DataFrame] = field(default_factory=list)
    # Rows of a tag file are saves too, but they must not add to a weight or undo a low rating.
    implied_saves: list[pl.DataFrame] = field(default_factory=list)
    # Titles and addresses, and genres, that stood beside events and not in a catalogue.
    implied_items: list[pl.DataFrame] = field(default_factory=list)
    implied_genres: list[pl.DataFrame] = field(default_factory=list)
    meanings: Meanings = field(default_factory=Meanings)
    notes: list[Note] = field(default_factory=list)

    def frames(self) -> list[pl.DataFrame]:
        implied = self.implied_saves + self.implied_items + self.implied_genres
        return self.saves + self.tags + self.friends + self.items + implied

    def add(self, table: RawTable) -> None:
        table.check_shapes()
        if "private" in table.cells and not table.request.options.include_private:
            table.leave_out(table.column("private").fill_null(False), "private entries")
        if "friend" in table.cells:
            given = (column.field for column in SCHEMA["friends"] if column.field in table.cells)
            self.friends.append(pl.DataFrame(map(table.column, given)))
            roles = ["friends"]
        else:
            roles = self._add_item_rows(table)
        self.notes += _describe(table, roles)

    def _add_item_rows(self, table: RawTable) -> list[str]:
        rows = pl.DataFrame({"item_id": table.column("item")})
        if "time" in table.cells:
            rows = rows.with_columns(timestamp=_times(table))
        tags = [_tags(table, name) for name in ("tag", "tags") if name in table.cells]
        roles = []
        if "user" in table.cells:
            tagged = None
            if tags:
                tagged = pl.int_range(len(rows), eager=True).is_in(pl.concat(tags)["row"].implode())
            rows = rows.with_columns(user_id=table.column("user", required=tagged is None))
            if tagged is not None:
                rule = "fill in the id or drop the row"
                table.raw("user").refuse(rows["user_id"].is_null() & ~tagged, rule)
            if self._add_saves(table, rows, tagged):
                roles.append("saves")
        self.tags += [rows[found["row"]].with_columns(found["tag"]) for found in tags]
        if "genres" in table.cells:
            genres = _tags(table, "genres").filter(pl.col("tag") != _NO_GENRE)
            names = "genre:" + genres["tag"].str.to_lowercase()
            kept = self.implied_genres if "user" in table.cells else self.tags
            kept.append(rows.select("item_id")[genres["row"]].with_columns(tag=names))
        if tags or "genres" in table.cells:
            roles.append("tags")

        details = {name: table.column(name) for name in ("title", "url") if name in table.cells}
        if "available" in table.cells:
            details["available"] = table.column("available")
        if "user" in table.cells and details:
            self.implied_items.append(rows.select("item_id", **details, listed=False))
        elif "user" not in table.cells and (details or not tags):
            self.items.insert(0, rows.with_columns(**details, listed=True))
        return [*roles, "items"] if details or not roles else roles

    def _judged(self, table: RawTable, rows: pl.DataFrame) -> pl.DataFrame:
        """Each file's ratings have a scale of their own."""
        rows, own, facts = Meanings(self.meanings.events).judged(
            rows, table.request.options.min_weight
        )
        if own.doubt:
            raise FolkwalkError(f"{table.request.label}: {own.doubt}")
        if own.scales:
            guessed = own.guessed and self.meanings.scales in ((), own.scales)
            self.meanings = replace(self.meanings.joined(own), guessed=guessed)
        table.set_aside += facts
        return rows

    def _add_saves(self, table: RawTable, rows: pl.DataFrame, tagged: pl.Series | None) -> bool:
        if measures := [name for name in _MEASURES if name in table.cells]:
            rows, saves = (
                self._judged(table, rows.with_columns(map(table.column, measures))),
                self.saves,
            )
        elif tagged is None or ("tag" not in table.cells and table.request.role == "saves"):
            saves = self.saves
        else:
            saves = self.implied_saves
            if "tag" in table.cells and table.request.role != "saves":
                rows = rows.filter(~tagged)
        rows = rows.drop_nulls("user_id")
        if rows.is_empty() and tagged is not None:
            return False
        saves.append(rows)
        return True


def _times(table: RawTable) -> pl.Series:
    """Small numbers under a bare "time" are as often seconds spent as an order of events."""
    times, raw = table.column("time"), table.raw("time")
    if simplify(raw.name) == "time" and "time" not in stated_columns(table.request.options):
        counts = raw.cells.cast(pl.String).cast(pl.Float64, strict=False)
        small = (counts < SMALL_COUNT) & (times.dt.year() < 1974)
        if 2 * small.sum() > times.count():
            rule = (
                f"that may be a duration. Ignore the column with {column_option('time', None)}, "
                f"or read it as a date with {column_option('time', raw.name)}"
            )
            raw.refuse(small, rule)
    return times


def _tags(table: RawTable, column: str) -> pl.DataFrame:
    """Each tag, with the row that it stands in."""
    single = column == "tag" and not isinstance(table.cells[column].dtype, pl.List)
    if single and table.request.options.tag_separator is None:
        found = pl.DataFrame({"tag": table.column(column)}).with_row_index("row")
    else:
        found = pl.DataFrame({"tag": tag_lists(table, column)}).with_row_index("row")
        found = found.explode("tag")
    return found.with_columns(trimmed(found["tag"])).drop_nulls()


def _describe(table: RawTable, roles: list[str]) -> list[Note]:
    used = sorted(table.positions.items(), key=lambda pair: pair[1])
    mapping = [
        name if table.names[place] == name else f"{name}={table.names[place]}"
        for name, place in used
    ]
    places = set(table.positions.values())
    ignored = [name for place, name in enumerate(table.names) if name and place not in places]
    rows = len(table.cells)
    facts = [
        f"{table.format}, {rows:,} row{'s' * (rows != 1)} of {', '.join(roles)}",
        f"columns {', '.join(mapping)}",
        *table.remarks,
    ]
    unused = [f"ignored {', '.join(ignored)}"] if ignored else []
    label = table.request.label
    return [Note(label, facts), Note(label, unused + table.set_aside, set_aside=True)]
