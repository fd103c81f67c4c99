"""A table's cells through the normaliser, with the few rules that only guessed columns need."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from folkwalk.data.attributes import as_written
from folkwalk.data.dates import without_placeholders
from folkwalk.data.lists import tag_lists
from folkwalk.data.normaliser import normalised_column
from folkwalk.data.raw import Notation, nearly_all
from folkwalk.data.readers.columns import stated_columns
from folkwalk.data.readers.raw_table import RawTable
from folkwalk.data.schema import QUANTITIES
from folkwalk.data.usual_names import FIELDS, names_things, simplify

# As exports spell a missing id. "NA" and "nan" may be someone's name.
_NOBODY = ["", "NULL", "null", r"\N", "NaN", "N/A", "undefined", "(not set)"]
_TOTAL = "(?i)^(grand )?totals?:?$"
_RATING_KINDS = ["rating", "rate", "rated", "review"]
_GUESTS = ["0", "guest", "Guest", "GUEST", "anonymous", "Anonymous"]
# Users who are numbered by their activity give user 0 about twice the rows of the next.
_GUESTS_LEAD, _FEWEST_GUEST_ROWS = 3, 5
_MOST_KINDS = 100  # a column with more holds names, such as those of concerts


def normalised_rows(table: RawTable) -> pl.DataFrame:
    """Under the schema's names, with "tags" and "genres" as lists. Users may be missing."""
    table.check_shapes()
    kinds = table.cells["event"].n_unique() if "event" in table.cells else 0
    if kinds > _MOST_KINDS and "event" not in stated_columns(table.request.options):
        table.ignore("event", "value")
    # A search in a log of all that happens, or a row that only adds a picture to a catalogue.
    if "item" in table.cells and ("event" in table.cells or table.attributes):
        what = "events" if "user" in table.cells else "rows"
        table.leave_out(_without_blanks(table.cells["item"]).is_null(), f"{what} with no item")
    if table.attributes and "title" in table.cells:  # a spreadsheet's last line
        is_total = table.column("item").cast(pl.String).str.contains(_TOTAL)
        table.leave_out(is_total & table.column("title").is_null(), "totals")
    special = {"user": _users, "time": _times, "weight": _weights, "value": _rating_values}
    special["status"] = _statuses
    columns = []
    for field in (field for field in table.cells.columns if field in FIELDS):
        listed = table.cells[field].dtype == pl.List or table.request.options.tag_separator
        if field in ("tags", "genres") or (field == "tag" and listed):
            columns.append(_tags(table, field))
        else:
            columns.append(special[field](table) if field in special else table.column(field))
    return pl.DataFrame([*columns, *_attributes(table)])


def _attributes(table: RawTable) -> Iterator[pl.Series]:
    # Where items repeat, it may be a log whose user went unrecognised.
    stated = table.request.role == "items" or names_things(table.request.stem)
    once = table.attributes and (
        stated or nearly_all(table.cells["item"].n_unique(), len(table.cells))
    )
    for name in table.attributes:
        raw = table.raw(name)
        if once and (cells := as_written(name, raw.cells, raw.notation or Notation())) is not None:
            yield cells
        else:
            table.ignore(name)


def _without_blanks(ids: pl.Series) -> pl.Series:
    if ids.dtype == pl.String and (missing := ids.is_in(_NOBODY)).any():
        return ids.set(missing, None)
    return ids


def _tags(table: RawTable, field: str) -> pl.Series:
    if isinstance(dtype := table.cells[field].dtype, pl.List) and not dtype.inner.is_nested():
        return table.cells[field].cast(pl.List(pl.String))
    return tag_lists(table.raw(field), table.column(field), table.request.options.tag_separator)


def _users(table: RawTable) -> pl.Series:
    raw = table.raw("user")
    raw.cells = _without_blanks(raw.cells)
    users = normalised_column(replace(FIELDS["user"], required="friend" in table.cells), raw)
    has_guests = table.plain_kind == "purchase" or "customer" in simplify(raw.name)
    if "friend" in table.cells or not (has_guests or "session" in table.cells):
        return users
    # Shops file all their guests under one id. Where ids just start at 0, it is a user like others.
    is_guest = users.is_in([0] if users.dtype.is_integer() else _GUESTS).fill_null(False)
    if (count := is_guest.sum()) >= _FEWEST_GUEST_ROWS:
        others = users.filter(~is_guest).drop_nulls().unique_counts().to_numpy()
        if len(others) > 1 and count > _GUESTS_LEAD * others.max():
            shared = users.filter(is_guest)[0]
            table.set_aside.append(f"{raw.name} {shared} taken for guests ({count:,} rows)")
            return users.set(is_guest, None)
    return users


def _statuses(table: RawTable) -> pl.Series:
    """A returned purchase is undone, unlike a returned loan."""
    statuses = table.column("status")
    return statuses.replace("returned", "refunded") if table.plain_kind == "purchase" else statuses


def _weights(table: RawTable) -> pl.Series:
    raw = table.raw("weight")
    has_returns = "event" in table.cells or simplify(raw.name) in QUANTITIES.split()
    return normalised_column(FIELDS["weight"], raw, signed=has_returns)


def _rating_values(table: RawTable) -> pl.Series:
    """Beside other kinds of event, a value may be anything: a price, or seconds watched."""
    raw, is_rating = table.raw("value"), table.column("event").is_in(_RATING_KINDS)
    raw.cells = raw.cells.set(~is_rating.fill_null(False), None)
    if not raw.cells.count():
        del table.positions["value"]
    return normalised_column(FIELDS["rating"], raw)


def _times(table: RawTable) -> pl.Series:
    raw = table.raw("time")
    is_bare = simplify(raw.name) == "time" and "time" not in stated_columns(table.request.options)
    return without_placeholders(
        raw, table.column("time"), of_events="user" in table.cells, may_be_duration=is_bare
    )
