"""One set of rules for cells, whatever holds them."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from folkwalk import FolkwalkError, read
from folkwalk.data.normaliser import as_time, normalised, unused_columns

DAY = datetime(2024, 5, 31)


def saves(name, cells):
    return {"user_id": [1] * len(cells), "item_id": list(range(len(cells))), name: cells}


@pytest.mark.parametrize("repeats", [1, 40])
@pytest.mark.parametrize(
    "cell",
    [
        20240531,
        "20240531",
        20240531.0,
        20240531000000,
        1717113600,
        "2024-05-31T02:00+02:00",
        "31 May 2024",
        "2024-05-30 19:00:00.000-05:00",
    ],
)
def test_a_time_is_the_same_from_everywhere(tmp_path, cell, repeats):
    columns = saves("timestamp", [cell] * repeats)
    pl.DataFrame(columns).write_csv(tmp_path / "a.csv")
    assert set(normalised("saves", columns)["timestamp"]) == {DAY}
    assert set(read(tmp_path / "a.csv").saves["timestamp"]) == {DAY.replace(tzinfo=UTC)}
    assert as_time(cell) == 1717113600 * 10**6


def test_notations_of_time_may_be_mixed():
    cells = [20240531, 1717113600, 1717113600000, "2024-05-31", None]
    assert normalised("saves", saves("timestamp", cells))["timestamp"].to_list() == [
        *[DAY] * 4,
        None,
    ]


def test_numbers_that_only_give_an_order_keep_it():
    steps = np.arange(0, 30_000_000, 997)
    times = normalised("saves", saves("timestamp", steps))["timestamp"]
    assert times.dt.epoch("s").to_list() == steps.tolist()


def test_types_and_idempotence():
    rows = [
        {"user_id": "ada ", "item_id": 1.0, "weight": "1e-60", "event": "removeFromCart", "x": 1},
        {"user_id": "bo", "item_id": 2, "rating": "4.5", "event": " ", "title": " Hat"},
    ]
    frame = normalised("saves", rows)
    assert frame.drop("weight").rows() == [
        ("ada", 1, "remove from cart", None, None),
        ("bo", 2, None, 4.5, "Hat"),
    ]
    assert frame["weight"].dtype == pl.Float32 and frame["weight"][0] > 0
    assert normalised("saves", frame).equals(frame)
    assert normalised("saves", rows * 20).equals(pl.concat([frame] * 20))
    assert unused_columns("saves", rows) == unused_columns("saves", pl.LazyFrame(rows)) == ["x"]


def test_a_negative_weight_needs_kinds_of_event():
    columns = saves("weight", [1, -2])
    with pytest.raises(FolkwalkError, match=r"^add.saves\[1\]: weight is -2; "):
        normalised("saves", columns, "add.saves[{}]".format)
    assert normalised("saves", columns | {"event": ["buy"] * 2})["weight"].to_list() == [1, -2]
