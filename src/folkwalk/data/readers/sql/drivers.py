"""One read-only transaction on a database, so that all its tables are from the same moment."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import polars as pl

from folkwalk.data.frames import from_values
from folkwalk.data.ids import fits
from folkwalk.data.readers.sql.addresses import Address
from folkwalk.data.schema import Column
from folkwalk.errors import FolkwalkError, import_extra

_BATCH_ROWS = 100_000
_CONNECT_SECONDS = 10
_NUMERIC = "type_name=numeric"
_MYSQL_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "charset")


class Relation(NamedTuple):
    sql: str  # as it stands after FROM
    #: A table that no other repeats, unlike a view or a partition. Only these are chosen unasked.
    is_plain: bool


class Database:
    """SQLite. The others differ in how they connect, list their tables and hand rows over."""

    format = "SQLite"
    _quote = '"'
    _begin: Sequence[str] = ("BEGIN",)
    _tables = (
        "SELECT 'main', name, type = 'table', 1 FROM sqlite_master "
        "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    )

    def __init__(self) -> None:
        self.driver: Any = sqlite3
        self.cursor: Any = None

    def connect(self, address: Address) -> Any:
        return sqlite3.connect(f"{Path(address.place).absolute().as_uri()}?mode=ro", uri=True)

    def begin(self, connection: Any) -> None:
        self.cursor = connection.cursor()
        for statement in self._begin:
            self.cursor.execute(statement)

    def end(self) -> None:
        if self.cursor is not None:
            self.cursor.close()

    def quoted(self, name: str) -> str:
        return self._quote + name.replace(self._quote, 2 * self._quote) + self._quote

    def relations(self) -> dict[str, Relation]:
        """By `schema.name`, and by the bare name where that finds it."""
        self.cursor.execute(self._tables)
        found: dict[str, Relation] = {}
        for schema, name, is_plain, is_visible in sorted(self.cursor.fetchall()):
            sql = f"{self.quoted(schema)}.{self.quoted(name)}"
            found.setdefault(f"{schema}.{name}", Relation(sql, False))
            if is_visible:
                found[name] = Relation(sql, bool(is_plain))
        return found

    def column_names(self, relation: str) -> list[str]:
        self.cursor.execute(f"SELECT * FROM {relation} AS source LIMIT 0")
        names = [column[0] for column in self.cursor.description]
        self.cursor.fetchall()
        return names

    def fetch(self, relation: str, wanted: Sequence[tuple[int, Column]]) -> pl.DataFrame:
        """The columns at these places, each under its `Column`'s name."""
        names = self.column_names(relation)
        chosen = ", ".join(self.quoted(names[place]) for place, _ in wanted)
        self.cursor.execute(f"SELECT {chosen} FROM {relation} AS source")
        batches: list[pl.DataFrame] = []

        def name_row(row: int) -> str:
            return f"{relation}, row {len(batches) * _BATCH_ROWS + row + 1}"

        while (rows := self.cursor.fetchmany(_BATCH_ROWS)) or not batches:
            columns = (
                from_values(name_row, column, _plain(column, [row[at] for row in rows]))
                for at, (_, column) in enumerate(wanted)
            )
            batches.append(pl.DataFrame(list(columns)))
        return pl.concat(batches, how="vertical_relaxed", rechunk=True)


def _plain(column: Column, values: list[Any]) -> list[Any]:
    """Nobody asked for a catalogue's pictures and durations, so they must not stop the reading."""
    if column.type != "attribute":
        return values
    return [None if isinstance(value, bytes | timedelta) else value for value in values]


class _MySQL(Database):
    """Through PyMySQL. ConnectorX has no transactions, and panics on a zero date."""

    format = "MySQL"
    _quote = "`"
    _begin = (
        "SET time_zone = '+00:00'",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    )
    _tables = (
        "SELECT table_schema, table_name, table_type <> 'VIEW', 1 FROM information_schema.tables "
        "WHERE table_schema = DATABASE()"
    )

    def __init__(self) -> None:
        self.driver = import_extra("pymysql", "sql")

    def connect(self, address: Address) -> Any:
        place, options = urlsplit(f"//{address.place}"), dict(parse_qsl(address.query))
        if unknown := sorted(options.keys() - {*_MYSQL_OPTIONS}):
            raise ValueError(f"it takes the options {', '.join(_MYSQL_OPTIONS)}, not {unknown[0]}")
        types = self.driver.constants.FIELD_TYPE
        dates = types.DATE, types.DATETIME, types.TIMESTAMP  # polars parses their text far sooner
        conversions = self.driver.converters.conversions.items()
        verified = "ssl_ca" in options or None
        return self.driver.connect(
            host=place.hostname,
            port=place.port or 3306,
            user=address.user or None,
            password=address.password.encode(),
            database=unquote(place.path[1:]) or None,
            connect_timeout=_CONNECT_SECONDS,
            cursorclass=self.driver.cursors.SSCursor,
            conv={key: way for key, way in conversions if key not in dates}
            | {types.BIT: int.from_bytes},
            ssl_verify_cert=verified,
            ssl_verify_identity=verified,
            **options,
        )

    def end(self) -> None:
        # Closing a cursor reads its result to the end, even from a connection that is gone.
        if result := getattr(self.cursor, "_result", None):
            result.unbuffered_active = result.has_next = False
        super().end()


class _PostgreSQL(Database):
    """Through ADBC, which streams the rows into Arrow."""

    format = "PostgreSQL"
    _begin = ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",)
    _tables = (
        "SELECT nspname::text, relname::text, relkind IN ('r', 'p') AND NOT EXISTS "
        "(SELECT FROM pg_inherits WHERE inhrelid = c.oid), pg_table_is_visible(c.oid) "
        "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND has_table_privilege(c.oid, 'SELECT') "
        "AND nspname !~ '^(pg_|information_schema$)'"
    )

    def __init__(self) -> None:
        import_extra("pyarrow", "sql")
        self.driver = import_extra("adbc_driver_postgresql.dbapi", "sql")

    def connect(self, address: Address) -> Any:
        login = {"user": address.user, "password": address.password}
        options = [f"{name}={quote(value, safe='')}" for name, value in login.items() if value]
        # Of two values for one option the later holds, so the caller's come last.
        options += filter(None, [f"connect_timeout={_CONNECT_SECONDS}", address.query])
        return self.driver.connect(f"postgresql://{address.place}?{'&'.join(options)}")

    def fetch(self, relation: str, wanted: Sequence[tuple[int, Column]]) -> pl.DataFrame:
        self.cursor.execute(f"SELECT * FROM {relation} AS source LIMIT 0")
        types = self.cursor.fetch_arrow_table().schema.types
        chosen = ", ".join(_readable(f"c{place}", str(types[place])) for place, _ in wanted)
        numbered = ", ".join(f"c{place}" for place in range(len(types)))
        self.cursor.execute(f"SELECT {chosen} FROM {relation} AS source({numbered})")
        rows = self.cursor.fetch_arrow_table().rename_columns([each.name for _, each in wanted])
        columns = pl.DataFrame(rows).rechunk().get_columns()
        for at, (place, _) in enumerate(wanted):
            if _NUMERIC in str(types[place]) and columns[at].dtype == pl.String:
                columns[at] = (
                    columns[at].cast(pl.Int64) if fits(columns[at], pl.Int64()) else columns[at]
                )
        return pl.DataFrame(columns)


def _readable(column: str, arrow_type: str) -> str:
    """The server spells out what the driver would hand over in PostgreSQL's own binary form."""
    if arrow_type.startswith("list<"):
        return f"{column}::text[]"
    if _NUMERIC in arrow_type:
        return f"trim_scale({column})::text"
    unusual = arrow_type.startswith(("extension<", "month_day")) and "uuid" not in arrow_type
    return f"{column}::text" if unusual else column


@contextmanager
def connected(address: Address) -> Iterator[Database]:
    database = {"sqlite": Database, "postgresql": _PostgreSQL, "mysql": _MySQL}[address.dialect]()
    failures = database.driver.Error, OSError, ValueError
    try:
        connection = database.connect(address)
        try:
            database.begin(connection)
            yield database
        finally:
            with suppress(*failures):  # it may have been dropped
                database.end()
            with suppress(*failures):
                connection.close()
    except failures as error:
        reason = address.without_password(str(error)).partition("\n")[0].strip()
    else:
        return
    # Raised out here, so that the driver's own error, which may quote the address, is let go.
    raise FolkwalkError(f"Cannot read {address.label}: {reason.removesuffix('.')}.")
