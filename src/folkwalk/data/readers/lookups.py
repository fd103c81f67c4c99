"""Tables that need another to be understood: numbered tags, and items known by a second id."""

import polars as pl

from folkwalk.data.normaliser import normalised_column
from folkwalk.data.notes import Note
from folkwalk.data.readers.raw_table import RawTable
from folkwalk.data.usual_names import FIELDS, among
from folkwalk.errors import counted


def needs_others(table: RawTable) -> bool:
    """Whether it must wait until every table has been seen."""
    return "user" not in table.cells or table.name_of("tag") == "tagid" or _has_unusual_item(table)


def _has_unusual_item(table: RawTable) -> bool:
    item = table.name_of("item")
    return item.endswith("id") and item != "id" and not among("item", [item])


def looked_up(tables: list[RawTable], notes: list[Note]) -> list[RawTable]:
    """The tables with names for their tags and the catalogue's ids, less the lists of tag names."""
    glossaries = [table for table in tables if "tag number" in table.cells]
    tables = [table for table in tables if "tag number" not in table.cells]
    for glossary in glossaries:
        facts = [f"{glossary.format}, {counted(len(glossary.cells), 'row')} of tag names"]
        notes.append(Note(glossary.request.label, facts))
    for table in tables:
        if glossaries and table.name_of("tag") == "tagid":
            _translate(table, "tag", glossaries[0], "tag number")
        item = table.name_of("item")
        keys = [(t, key) for t in tables for key in t.attributes if t.name_of(key) == item]
        if keys and _has_unusual_item(table):
            _translate(table, "item", *keys[0])
    return tables


def _translate(table: RawTable, field: str, through: RawTable, key: str) -> None:
    def keys(source: RawTable, name: str) -> pl.Series:
        return normalised_column(FIELDS["session"], source.raw(name)).cast(pl.String)

    pairs = pl.DataFrame({"old": keys(through, key), "new": through.column(field)})
    old, new = pairs.drop_nulls().unique("old", keep="first")
    given = keys(table, field)
    table.cells = table.cells.with_columns(
        given.replace_strict(old, new, default=None).alias(field)
    )
    table.remarks.append(f"{field}s looked up in {through.request.label}")
    table.leave_out(given.is_not_null() & table.cells[field].is_null(), f"unknown {field}s")
