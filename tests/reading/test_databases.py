"""SQLite files, and real PostgreSQL and MariaDB servers."""

import itertools
import shlex
import sqlite3
import threading
import time
import traceback
from contextlib import closing
from datetime import UTC, datetime
from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest

import folkwalk as fw
from folkwalk.cli.entry import run
from folkwalk.data.readers.sql import drivers
from tests.conftest import skip_unless
from tests.pages import blocks
from tests.reading import servers

UUID = "123e4567-e89b-12d3-a456-426614174000"
NOON = datetime(2024, 5, 31, 12, tzinfo=UTC)
_numbers = itertools.count()


class Site:
    """An empty database of one dialect."""

    def __init__(self, address, run, server=None):
        self.address, self.run, self.server = address, run, server
        self.quote = "`" if address.startswith("mysql") else '"'

    def table(self, name, columns, *rows):
        def literal(value):
            return "NULL" if value is None else repr(value)

        name = self.quote + name.replace(self.quote, 2 * self.quote) + self.quote
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        self.run(f"CREATE TABLE {name} ({columns})")
        if rows:
            self.run(f"INSERT INTO {name} VALUES {values}")


def _on(server, first):
    name = f"site{next(_numbers)}"
    server.run(first, f"CREATE DATABASE {name}")
    return Site(server.address(name), lambda *statements: server.run(name, *statements), server)


@pytest.fixture(scope="module")
def postgresql_server():
    present = servers.program("initdb") and find_spec("adbc_driver_postgresql")
    skip_unless(present, "install PostgreSQL and the sql extra")
    with servers.postgresql() as server:
        yield server


@pytest.fixture(scope="module")
def mariadb_server():
    present = servers.program("mariadbd") and find_spec("pymysql")
    skip_unless(present, "install MariaDB and the sql extra")
    with servers.mariadb() as server:
        yield server


@pytest.fixture
def postgresql(postgresql_server):
    return _on(postgresql_server, "postgres")


@pytest.fixture
def mariadb(mariadb_server):
    return _on(mariadb_server, "mysql")


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "my site?#1.db"

    def run(*statements):
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            return [connection.execute(statement).fetchall() for statement in statements][-1]

    run("PRAGMA journal_mode = WAL")
    return Site(str(path), run)


@pytest.fixture(params=["sqlite", "postgresql", "mariadb"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgresql", "mariadb"])
def served(request):
    return request.getfixturevalue(request.param)


def test_an_order_log_gives_the_same_lists_as_its_csv(site, write):
    random = np.random.default_rng(0)
    log = []
    for order in range(900):
        customer = int(random.integers(60))
        product = customer % 3 * 10 + int(random.integers(10))  # each keeps to one aisle
        kind = str(random.choice(["view", "cart", "purchase", "refund"], p=[0.4, 0.2, 0.35, 0.05]))
        quantity = -1 if order % 29 == 0 else int(random.integers(1, 4))
        when = f"2024-03-{order // 40 + 1:02} 10:{order % 40:02}:00"
        log.append((order, None if order % 11 == 0 else customer, product, kind, quantity, when))
    products = [(number, f"Product {number}", int(number != 3) * 7) for number in range(30)]
    columns = "order_id int, customer_id int, product_id int, event_type text, quantity int"
    site.table("orders", f"{columns}, created_at timestamp", *log)
    site.table("products", "id int, name text, stock int", *products)
    site.table("categories", "id int, title text", (1, "Not a product"))
    site.table("users", "id int, name text, password text", (1, "ada", "x"))
    site.run("CREATE VIEW recent_orders AS SELECT * FROM orders")
    names = [column.split()[0] for column in columns.split(", ")]
    paths = [
        write(pl.DataFrame(log, [*names, "created_at"], orient="row").write_csv(), "orders.csv"),
        write(
            pl.DataFrame(products, ["id", "name", "stock"], orient="row").write_csv(),
            "products.csv",
        ),
    ]

    data = fw.read(site.address)
    found, expected = (fw.fit(each).recommend(range(60), 1) for each in (data, fw.read(paths)))
    assert found.cast({"user_id": pl.String, "item_id": pl.String}).equals(expected)
    assert (found["item_id"] // 10 == found["user_id"] % 3).mean() > 0.8
    assert 3 not in found["item_id"] and found["title"].str.starts_with("Product").all()
    assert "skipped, the tables categories, users" in data.notes[0]
    assert all(what in data.notes[1] for what in ("no user", "refund", "negative quantities"))


def test_a_blog_with_numbered_tags_and_follows(site):
    site.table("posts", "id int, user_id int, title text", (5, 1, "Jam"), (6, 1, "Tea"))
    site.table("likes", "id int, user_id int, post_id int", (1, 2, 5))
    site.table("tags", "id int, name text", (1, "food"))
    site.table("post_tags", "post_id int, tag_id int", (5, 1), (6, 404))
    site.table("follows", "follower_id int, followed_id int", (2, 1))
    data = fw.read(site.address, directed=True)
    assert (data.saves.rows(), data.friends.rows()) == ([(2, 5, 1.0)], [(2, 1)])
    assert data.tags.rows() == [(None, 5, "food")]
    assert data.items["title"].to_list() == ["Jam", "Tea"]


def test_tables_are_not_guessed_between(site, refusal):
    site.table("order_items", "order_id int, product_id int, quantity int", (1, 1, 1))
    assert "JOIN" in refusal(site.address)
    site.table("likes", "user_id int, post_id int", (1, 1))
    site.table("reviews", "user_id int, product_id int", (1, 1))
    assert "different kinds of item" in refusal(site.address)
    assert 'Did you mean "likes"' in refusal(site.address, saves="like")


@pytest.mark.parametrize("name", ["select a; drop table b", 'it"s `odd` 100%', "Mixed.Case"])
def test_a_name_stays_a_name(site, name):
    site.table(name, "user_id int, item_id text", (1, "x"))
    for data in (fw.read(site.address, saves=name), fw.read(site.address)):
        assert data.saves.rows() == [(1, "x", 1.0)]


def test_queries_nulls_and_a_file_beside_them(site, write, refusal):
    site.table("log", "who int, what text, n int", (1, "50%", None), (2, "y", 3), (3, "z", -2))
    query = "-- plays\nSELECT who AS user_id, what AS item_id, n AS plays FROM log WHERE who < {};"
    data = fw.read(site.address, saves=query.format(3), items=write("item,title\ny,Why\n"))
    assert data.saves.rows() == [(1, "50%", 1.0), (2, "y", 3.0)]
    assert data.items.rows() == [("y", "Why")]
    assert fw.read(site.address, saves=query.format(0)).saves.is_empty()
    assert "query for saves, row 3: plays is -2" in refusal(site.address, saves=query.format(9))
    assert "nowhere" in refusal(site.address, saves="SELECT * FROM nowhere")


def test_nothing_is_written(site, refusal):
    site.table("likes", "user_id int, item_id int", (1, 2))
    assert refusal(site.address, saves="DELETE FROM likes RETURNING user_id, item_id")
    assert refusal(site.address, saves="SELECT * FROM likes; DELETE FROM likes")
    if site.server:
        site.run("CREATE SEQUENCE counter")
        step = "nextval(counter)" if site.quote == "`" else "nextval('counter')"
        message = refusal(site.address, saves=f"SELECT {step} AS user_id, 1 AS item_id")
        assert "read only" in message.lower().replace("-", " ")
    assert len(site.run("SELECT * FROM likes")) == 1


def test_the_tables_are_from_one_moment(site, monkeypatch):
    site.table("likes", "user_id int, item_id int", (1, 2))
    site.table("items", "item_id int, title text", (2, "Before"))
    names = drivers.Database.column_names

    def meanwhile(database, relation):
        site.run("UPDATE items SET title = 'After'")
        return names(database, relation)

    monkeypatch.setattr(drivers.Database, "column_names", meanwhile)
    assert fw.read(site.address).items.rows() == [(2, "Before")]


def test_the_types_of_postgresql(postgresql):
    postgresql.run("CREATE TYPE deed AS ENUM ('view')")
    columns = "user_id uuid, item_id numeric(9, 2), weight numeric, created_at timestamptz"
    postgresql.table(
        "log",
        f"{columns}, tags varchar[], event deed, took interval, extra jsonb",
        (UUID, 7, 2.5, "2024-05-31 17:30+05:30", '{"a, b",c,NULL}', "view", "1 day", "{}"),
        (UUID, 8, None, "-infinity", None, None, None, None),
        (UUID, 9, None, "infinity", "{}", None, None, None),
    )
    data = fw.read(postgresql.address)
    assert data.saves.rows() == [
        (UUID, 7, 2.5, NOON, "view"),
        (UUID, 8, 1.0, None, None),
        (UUID, 9, 1.0, None, None),
    ]
    assert data.tags["tag"].to_list() == ["a, b", "c"]


def test_partitions_count_once(postgresql):
    postgresql.run(
        "CREATE TABLE plays (user_id int, item_id int) PARTITION BY HASH (user_id)",
        "CREATE TABLE plays_0 PARTITION OF plays FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
        "INSERT INTO plays VALUES (1, 2)",
    )
    for saves in (None, "public.plays_0"):
        assert fw.read(postgresql.address, saves=saves).saves.rows() == [(1, 2, 1.0)]


def test_the_types_of_mariadb(mariadb):
    columns = "user_id uuid, item_id decimal(9, 2), weight decimal(4, 1), created_at timestamp null"
    mariadb.table("log", f"{columns}, tags json, private bit(1)")
    mariadb.run(
        "SET sql_mode = '', time_zone = '+05:30'",
        f"""INSERT INTO log VALUES ('{UUID}', 7, 2.5, '2024-05-31 17:30', '["a, b", "c"]', 0),
        ('{UUID}', 8, NULL, '0000-00-00', NULL, NULL), ('{UUID}', 9, 1, NULL, NULL, 1)""",
    )
    data = fw.read(mariadb.address)
    assert data.saves.rows() == [(UUID, 7, 2.5, NOON), (UUID, 8, 1.0, None)]
    assert data.tags["tag"].to_list() == ["a, b", "c"]


def test_batches_of_sqlites_loose_types(sqlite, monkeypatch):
    monkeypatch.setattr(drivers, "_BATCH_ROWS", 1)
    rows = [(1, 1, None, 1717156800), (1, "b", 2.5, "2024-05-31 12:00:00"), (2, 1, 3, None)]
    sqlite.table("log", "user_id, item_id, weight, timestamp", *rows)
    assert fw.read(sqlite.address).saves.rows() == [
        (1, "1", 1.0, NOON),
        (1, "b", 2.5, NOON),
        (2, "1", 3.0, None),
    ]


def test_a_wrong_password_is_not_shown(served):
    wrong = served.server.address(served.address.rpartition("/")[2], "hunter/2@x")
    bare = wrong.replace("hunter%2F2%40x", "hunter/2@x")
    optional = wrong.replace(":hunter%2F2%40x", "") + "?password=hunter/2@x"
    for address in (wrong, bare, optional):
        with pytest.raises(fw.FolkwalkError, match=r"(?i)password") as caught:
            fw.read(address)
        assert "hunter" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "address", ["oracle://u:hunter2@127.0.0.1/db", "postgresql://u:hunter2/db"]
)
def test_a_bad_address_is_not_shown(refusal, address):
    assert "hunter2" not in refusal(address)


def test_the_commands_take_an_address_and_keep_no_password(served, tmp_path, monkeypatch, capsys):
    served.table("likes", "user_id int, item_id int, note text", (1, 2, ""), (2, 3, ""))
    monkeypatch.setenv("SITE", served.address)
    model = str(tmp_path / "m.fwalk")
    assert run(["inspect", served.address]) == 0
    assert run(["fit", "env:SITE", "--saves", "likes", "--model", "popular", "-o", model]) == 0
    assert run(["update", model, "--add", served.address, "-o", model]) == 0
    said = "".join(capsys.readouterr())
    assert "table likes" in said and "secret" not in said
    assert b"secret" not in (tmp_path / "m.fwalk").read_bytes()
    assert fw.load(model).data.saves.rows() == [(1, 2, 2.0), (2, 3, 2.0)]


def test_an_unset_variable(refusal):
    assert "Set the variable NO_SUCH_SITE" in refusal("env:NO_SUCH_SITE")


def test_postgresql_drops_the_connection(postgresql, refusal):
    query = """SELECT n AS user_id, CASE WHEN n < 50000 THEN 1 ELSE
        pg_terminate_backend(pg_backend_pid())::int END AS item_id
        FROM generate_series(1, 99999) n"""
    assert refusal(postgresql.address, saves=query).startswith("Cannot read postgresql://127.0.0.1")


def test_mariadb_drops_the_connection(mariadb, refusal):
    def drop():
        asleep = "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'"
        deadline = time.monotonic() + 30
        while not (found := mariadb.run(asleep)) and time.monotonic() < deadline:
            time.sleep(0.02)
        mariadb.run(f"KILL {found[0][0]}")

    dropper = threading.Thread(target=drop)
    dropper.start()
    query = "SELECT seq AS user_id, IF(seq = 50000, SLEEP(30), 1) AS item_id FROM seq_1_to_99999"
    assert refusal(mariadb.address, saves=query).startswith("Cannot read mysql://127.0.0.1")
    dropper.join()


def test_an_orders_lines_take_its_customer_and_the_catalogue_its_attributes(site):
    orders = [(1, 7, "paid", "2024-05-31 12:00:00", "late payer"), (2, 8, "cancelled", None, None)]
    columns = "id int, customer_id int, status text, created_at timestamp null, tags text"
    site.table("orders", columns, *orders)
    lines = [(1, 1, 5, 2), (2, 1, 6, 1), (3, 2, 5, 1)]
    site.table("order_items", "id int, order_id int, product_id int, quantity int", *lines)
    picture = "bytea" if site.address.startswith("postgresql") else "blob"
    columns = "id int, name text, description text, brand text, price numeric(6, 2), cost int"
    site.table("products", f"{columns}, picture {picture}", (5, "Mug", "Big", "A", 4.5, 1, "x"))
    data = fw.read(site.address)
    assert data.saves.rows() == [(7, 5, 2.0, NOON), (7, 6, 1.0, NOON)]
    assert data.items.select("title", "description", "brand", "price").rows() == [
        ("Mug", "Big", "A", 4.5)
    ]
    assert data.tags.is_empty() and "cost" not in data.items


def test_the_manuals_commands(postgresql, tmp_path, monkeypatch):
    postgresql.table("orders", "id int, customer_id int, created_at date", (1, 7, "2024-05-31"))
    postgresql.table("order_items", "order_id int, product_id int, quantity int", (1, 5, 2))
    postgresql.table("products", "id int, name text", (5, "Mug"))
    [text] = blocks("data.md", "shell")
    words = shlex.split(text.replace("\\\n", "").split("folkwalk ")[2])
    monkeypatch.chdir(tmp_path)
    assert run([words[0], postgresql.address, *words[2:], "--model", "popular"]) == 0
    assert fw.load("site.fwalk").data.items.rows() == [(5, "Mug")]
