"""The tables and queries that the caller names, or else the tables that their columns choose."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import product

from folkwalk.data.notes import Note
from folkwalk.data.readers.folders import not_for_learning, skipped
from folkwalk.data.readers.formats import SUFFIXES
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.readers.raw_table import Heading, RawTable, Request
from folkwalk.data.readers.sql.addresses import Address, as_address
from folkwalk.data.readers.sql.drivers import Database, Relation, connected
from folkwalk.data.schema import THINGS, Column, TableName
from folkwalk.data.usual_names import FIELDS, among, simplify
from folkwalk.errors import FolkwalkError, shown

Named = list[tuple[TableName | None, str]]  # each source, and its role

_QUERY = re.compile(r"(\s|--.*\n|/\*.*?\*/|\()*+(select|with|values|table)\b", re.IGNORECASE)
_EXAMPLE = (
    'saves="SELECT customer_id, product_id, quantity, created_at FROM orders '
    'JOIN order_items ON order_id = orders.id" (--saves)'
)


@dataclass
class _Choice(Heading):
    relation: str


def is_query(text: str) -> bool:
    return bool(_QUERY.match(text)) and bool(re.search(r"\s", text.strip()))


def from_database(
    named: Named, options: ReadOptions, notes: list[Note]
) -> tuple[list[RawTable], Named]:
    """The tables of the database among the sources, if there is one, and the files."""
    addresses = [(role, text, as_address(text)) for role, text in named]
    files = [(role, text) for role, text, address in addresses if address is None]
    databases = [(role, address) for role, _, address in addresses if address]
    if not databases:
        return [], files
    if len(databases) > 1 or databases[0][0]:
        raise FolkwalkError("Name one database, first, and its tables or queries as the roles.")
    within = [(role, text) for role, text in files if role and not _is_file(text)]
    return _tables(databases[0][1], within, options, notes), [f for f in files if f not in within]


def _is_file(text: str) -> bool:
    """A table keeps its name though a folder nearby has the same."""
    has_suffix = os.path.splitext(text)[1].lower() in {*SUFFIXES, ".gz", ".zip", ".data"}  # noqa: PTH122
    return (has_suffix or os.sep in text) and os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111


def _tables(
    address: Address, named: list[tuple[TableName, str]], options: ReadOptions, notes: list[Note]
) -> list[RawTable]:
    """All are fetched before any is worked on, so that the transaction is short."""
    with connected(address) as database:
        relations = database.relations()

        def request(name: str, role: TableName | None, kind: str = "table") -> Request:
            label = f"{address.label}, {kind} {name}"
            return Request(label, name, role, options.for_file(name), owner=name)

        choices = []
        for role, text in named:
            if text in relations:
                relation, asked = relations[text].sql, request(text, role)
            elif is_query(text):
                relation = f"({text.strip().rstrip(';')}\n)"
                asked = request(role, role, "query for")
            else:
                close = get_close_matches(text, relations, 1)
                hint = f"Did you mean {shown(close[0])}?" if close else "Give a name or a SELECT."
                raise FolkwalkError(f"{address.label} has no table {shown(text)}. {hint}")
            names = database.column_names(relation)
            choices.append(_Choice(asked, names, asked.match(names), relation))
        if not named:
            tables = {name: each for name, each in relations.items() if each.is_plain}
            requests = [request(name, None) for name in tables]
            choices = _chosen(address.label, database, tables, requests)
            sql = " ".join(choice.relation for choice in choices)
            if others := ", ".join(name for name, each in tables.items() if each.sql not in sql):
                notes.append(skipped(address.label, f"the tables {others}"))
        return [_fetched(database, choice) for choice in choices]


def _chosen(
    label: str, database: Database, tables: dict[str, Relation], requests: list[Request]
) -> list[_Choice]:
    """A site has many tables with an id and a title, so its events say which is the catalogue."""
    requests = [request for request in requests if not not_for_learning(request.stem)]
    names = {each.stem: database.column_names(tables[each.stem].sql) for each in requests}
    for request in list(requests):
        if joined := _with_orders(database, request, tables, names):
            tables = tables | {request.stem: Relation(joined, True)}
            names[request.stem] = database.column_names(joined)
            label_ = f"{request.label}, joined with its orders"
            requests[requests.index(request)] = replace(request, label=label_)

    def matching(role: TableName | None) -> Iterator[_Choice]:
        for request in (replace(each, role=role) for each in requests):
            columns = names[request.stem]
            with suppress(FolkwalkError):
                yield _Choice(request, columns, request.match(columns), tables[request.stem].sql)

    found = list(matching(None))
    paired = [each for each in found if each.positions.keys() >= {"user", "item"}]
    # An author's own table of posts has a user and a title too, and is no log.
    logs = [each for each in paired if not _has_stand_in(each, "title", "url")]
    logs = logs or [each for each in paired if not _has_stand_in(each, "title")] or paired
    nouns = {each.name_of("item").removesuffix("id") for each in logs}
    if len(nouns) != 1:
        listed = ", ".join(_stems(logs) or tables) or "none"
        problem = "different kinds of item" if logs else "no user beside an item"
        raise FolkwalkError(
            f"{label} has {problem} in its tables ({listed}). Name a table, or give a query, as "
            f"in {_EXAMPLE}."
        )
    [noun] = nouns
    about = [each for each in found if "user" not in each.positions and "item" in each.positions]
    about = [each for each in about if each.name_of("item").removesuffix("id") == noun]
    listings = [each for each in matching("items") if each.request.stem not in _stems(logs)]
    catalogues = _named_for(noun, listings) or [c for c in about if "title" in c.positions]
    catalogue = sorted(catalogues, key=lambda each: len(each.request.stem))[:1]
    others = [each for each in about if each.positions.keys() & {"tag", "tags", "genres"}]
    others += [each for each in found if each.positions.keys() & {"friend", "tag number"}]
    return [*logs, *catalogue, *(c for c in others if c.request.stem not in _stems(catalogue))]


def _with_orders(
    database: Database, lines: Request, tables: dict[str, Relation], names: dict[str, list[str]]
) -> str | None:
    """An order's lines, such as `order_items`, with the customer and the date from `orders`."""
    own = {simplify(name): name for name in names[lines.stem]}
    if among("user", own) or not among("item", own):
        return None
    for noun, (stem, columns) in product(("order", "invoice"), names.items()):
        theirs = {simplify(name): name for name in columns}
        key, is_parent = (
            theirs.get(f"{noun}id") or theirs.get("id"),
            simplify(stem).endswith((noun, f"{noun}s")),
        )
        if f"{noun}id" in own and is_parent and key and among("user", theirs):
            fields = ("user", "session", "time", "event", "status", "deleted", "private")
            more = [theirs[n] for field in fields for n in among(field, theirs) if n not in own]
            chosen = ", ".join(f"parent.{database.quoted(name)}" for name in more)
            return (
                f"(SELECT line.*, {chosen} FROM {tables[lines.stem].sql} AS line "
                f"JOIN {tables[stem].sql} AS parent "
                f"ON line.{database.quoted(own[f'{noun}id'])} = parent.{database.quoted(key)})"
            )
    return None


def _named_for(noun: str, tables: list[_Choice]) -> list[_Choice]:
    """For a `product_id`: `products`, or a table with titles such as `shop_product`."""
    for kind in [noun] if noun in THINGS.split() else [noun, "item", *THINGS.split()]:
        found = [
            table
            for table, name in ((each, simplify(each.request.stem)) for each in tables)
            if name in (kind, f"{kind}s")
            or (name.endswith((kind, f"{kind}s")) and "title" in table.positions)
        ]
        if found:
            return found
    return []


def _stems(choices: list[_Choice]) -> list[str]:
    return [choice.request.stem for choice in choices]


def _has_stand_in(choice: _Choice, *fields: str) -> bool:
    return choice.positions["item"] in map(choice.positions.get, fields)


def _fetched(database: Database, choice: _Choice) -> RawTable:
    request, names, positions = choice.request, choice.names, choice.positions
    wanted = [
        (place, Column(field, FIELDS[field].type if field in FIELDS else "attribute"))
        for field, place in positions.items()
    ]
    cells = database.fetch(choice.relation, wanted)
    return RawTable(request, names, positions, database.format, cells, lambda row: f"row {row + 1}")
