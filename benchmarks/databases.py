"""Time reading a PostgreSQL table into a Dataset, beside the driver's fetch and a frame's build.

    python -m benchmarks.databases [--rows 10000000] [--repeats 3]

It starts a server of its own on loopback, as the tests do. The best time of each side counts.
"""

import argparse
import time
from collections.abc import Callable

import polars as pl
import pyarrow as pa
from adbc_driver_postgresql import dbapi

import folkwalk as fw
from tests.reading import servers

ALLOWED = 1.5  # times the driver's fetch, beside the time from a frame
EVENTS = """
    CREATE UNLOGGED TABLE events AS SELECT
        floor(random() * {rows} / 20)::int AS user_id,
        floor(random() ^ 3 * {rows} / 50)::int AS item_id,
        (ARRAY['view', 'view', 'cart', 'purchase'])[1 + n % 4] AS event,
        timestamptz '2024-01-01 00:00Z' + n * interval '1 second' AS timestamp
    FROM generate_series(1, {rows}) n
"""


def fetch(address: str) -> pa.Table:
    with dbapi.connect(address) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT * FROM events")
        return cursor.fetch_arrow_table()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with servers.postgresql() as server:
        server.run("postgres", "SELECT setseed(0)", EVENTS.format(rows=arguments.rows))
        address = server.address("postgres")
        frame = pl.DataFrame(fetch(address)).rechunk()
        sides = lambda: fetch(address), lambda: fw.Dataset(frame), lambda: fw.read(address)
        turns = [list(map(seconds, sides)) for _ in range(arguments.repeats)]
    driver, built, read = map(min, zip(*turns, strict=True))
    print(f"The driver alone {driver:.2f} s, from a frame {built:.2f} s, fw.read {read:.2f} s")
    print(f"That is the frame's time and {(read - built) / driver:.2f} fetches; {ALLOWED} allowed")


if __name__ == "__main__":
    main()
