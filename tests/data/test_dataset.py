import pickle
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkwalk.data.dataset import Dataset
from folkwalk.data.rows import NOBODY
from folkwalk.errors import FolkwalkError, FolkwalkWarning
from tests.data.oracle import TAGS, actual, expected, frozen, tables

NOON = datetime(2021, 3, 4, 12, tzinfo=UTC)
SECONDS = int(NOON.timestamp())


@given(tables(TAGS | st.sampled_from([None, "", " \t"])), st.booleans())
def test_rows_follow_the_rules(source, directed):
    assert actual(Dataset(**source, directed=directed)) == expected(**source, directed=directed)


@given(tables(), st.randoms())
def test_row_order_leaves_no_mark(source, random):
    shuffled = {name: random.sample(rows, len(rows)) for name, rows in source.items()}
    assert frozen(Dataset(**shuffled)) == frozen(Dataset(**source))


@given(tables(), st.booleans())
def test_frames_round_trip(source, directed):
    data = Dataset(**source, directed=directed)
    again = Dataset(data.saves, data.tags, data.friends, data.items, directed=directed)
    assert actual(again) == actual(data)
    assert (again.user_ids.dtype, again.item_ids.dtype) == (
        data.user_ids.dtype,
        data.item_ids.dtype,
    )


TAG_COLUMNS = {
    "user_id": [1, None, 2],
    "item_id": ["a", "b", "007"],
    "tag": ["Rock", "NA", None],
    "timestamp": [NOON, None, NOON],
    "ignored": [0.5, 1.5, 2.5],
}


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame,
        pl.LazyFrame,
        lambda columns: pl.DataFrame(columns).cast({pl.String: pl.Categorical}),
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns, dtype=object, index=[9, 3, 3]),
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
        lambda columns: pd.DataFrame(columns).astype({"item_id": "category", "tag": "category"}),
        pa.table,
        pa.record_batch,
        lambda columns: {name: np.array(values) for name, values in columns.items()},
        lambda columns: pl.DataFrame(columns).to_dicts(),
    ],
)
def test_every_kind_of_table_gives_the_same_dataset(convert):
    with pytest.warns(FolkwalkWarning, match="ignored"):
        assert frozen(Dataset(tags=convert(TAG_COLUMNS))) == frozen(Dataset(tags=TAG_COLUMNS))


def test_pandas_needs_no_pyarrow():
    program = """
import sys
class NoArrow:
    def find_spec(name, *_):
        if name == "pyarrow":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoArrow)
import pandas as pd
from folkwalk.data.dataset import Dataset
frame = pd.DataFrame({"user_id": pd.array([1, None], "Int64"), "item_id": ["a", "b"],
    "tag": pd.Categorical(["x", "y"]),
    "timestamp": pd.to_datetime(["2021-03-04T13:00+01:00", None])})
print(Dataset(tags=frame).tags.write_csv(), end="")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines()[1:] == [",b,y,", "1,a,x,2021-03-04T12:00:00.000000+0000"], (
        done.stderr
    )


def test_repeats_add_up_and_tags_count_once():
    data = Dataset(
        saves={"user_id": ["u", "u"], "item_id": ["a", "a"], "weight": [3, 4]},
        tags={"user_id": ["u"] * 3, "item_id": ["a"] * 3, "tag": ["rock", "rock", "pop"]},
    )
    assert data.saves.rows() == [("u", "a", 7.0)]
    assert data.tags["tag"].to_list() == ["pop", "rock"]
    assert repr(data) == "<Dataset: 1 user, 1 item, 2 tags, 1 save, 2 taggings>"


def test_words_for_nothing_are_real_tags():
    data = Dataset(tags={"item_id": [1] * 4, "tag": ["NA", "null", "nan", "None"]})
    assert set(data.tag_names.series) == {"NA", "null", "nan", "None"}
    assert set(data.rows.taggings.user) == {NOBODY}


def test_pair_keys_do_not_overflow():
    ids = np.arange(70_000)
    data = Dataset(saves={"user_id": ids[::-1], "item_id": ids[::-1], "weight": ids[::-1]})
    assert data.saves.row(-1) == (69_999, 69_999, 69_999.0)
    assert np.array_equal(data.rows.saves.item, ids)


@pytest.mark.parametrize(
    ("ids", "dtype"),
    [
        (pl.Series([3, 1], dtype=pl.Int16), pl.Int16),
        (pl.Series([2**64 - 1, 1], dtype=pl.UInt64), pl.UInt64),
        ([2**64 - 1, 1], pl.UInt64),
        ([2**63 - 1, -(2**63)], pl.Int64),
        ([3.0, 1.0], pl.Int64),
        ([2**60 + 1, 1.0], pl.Int64),
        (pl.Series([Decimal(3), Decimal(1)]), pl.Int64),
        (["007", "7"], pl.String),
        (["a b", "7"], pl.String),
    ],
)
def test_ids_come_back_as_they_went_in(ids, dtype):
    data = Dataset(saves={"user_id": ids, "item_id": ["a", "b"]})
    assert data.saves["user_id"].dtype == dtype
    assert data.saves["user_id"].to_list() == list(ids)[::-1]
    assert data.user_ids.find(ids).tolist() == [1, 0]


@pytest.mark.parametrize(
    "stamp",
    [
        NOON,
        NOON.replace(tzinfo=None),
        NOON.astimezone(timezone(timedelta(hours=-5))),
        pl.Series([NOON]).dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"),
        np.array(["2021-03-04T12:00"], "datetime64[s]"),
        "2021-03-04T12:00:00Z",
        " 2021-03-04 12:00:00.000 ",
        "2021-03-04T14:00+02:00",
        "2021-03-04 12:00",
        *(SECONDS * scale for scale in (1, 10**3, 10**6, 10**9)),
        float(SECONDS),
        str(SECONDS),
        f"{SECONDS}.0",
    ],
)
def test_timestamps(stamp):
    column = stamp if isinstance(stamp, pl.Series | np.ndarray) else [stamp]
    data = Dataset(saves={"user_id": [1], "item_id": [1], "timestamp": column})
    assert data.rows.saves.time.tolist() == [SECONDS * 10**6]


@pytest.mark.parametrize("day", [[date(1969, 12, 31)], pl.Series([date(1969, 12, 31)]), [-86_400]])
def test_a_date_is_its_midnight(day):
    data = Dataset(items={"item_id": [1], "timestamp": day})
    assert data.rows.item_time.tolist() == [-86_400 * 10**6]


@pytest.mark.parametrize(
    ("column", "values", "words"),
    [
        ("item_id", [1, None], "item_id is missing"),
        ("item_id", ["a", ""], 'item_id is ""'),
        ("item_id", [1.0, 1.5], "item_id is 1.5"),
        ("item_id", ["a", 1.5], "item_id is 1.5"),
        ("item_id", [1.0, float("nan")], "item_id is nan"),
        ("item_id", [1.0, float("inf")], "item_id is inf"),
        ("item_id", [1.0, 1e18], "item_id is 1e+18"),
        ("item_id", [1, True], "item_id is True"),
        ("item_id", [1, [2]], "item_id is [2]"),
        ("weight", [1, -3], "weight is -3"),
        ("weight", [1.0, float("nan")], "weight is nan"),
        ("weight", [1, float("nan")], 'weight is "nan"'),
        ("weight", [1.0, float("inf")], "weight is inf"),
        ("weight", [1.0, 1e39], "weight is 1e+39"),
        ("weight", ["1", "lots\x1b"], r'weight is "lots\x1b"'),
        ("timestamp", ["2020-01-01", "soon"], 'timestamp is "soon"'),
        ("timestamp", ["2020-01-01", "01-02-03"], 'timestamp is "01-02-03"'),
        ("timestamp", [1.0, float("inf")], "timestamp is inf"),
    ],
)
def test_a_bad_value_is_named_with_its_place(column, values, words):
    with pytest.raises(FolkwalkError) as error:
        Dataset(saves={"user_id": [1, 2], "item_id": [1, 2], column: values})
    assert str(error.value).startswith(f"saves, row 2: {words}; ")
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"saves": {"user": [1], "item_id": [1]}}, 'saves has no column "user_id"'),
        ({"tags": pd.DataFrame({"item_id": [1], 0: [1]})}, 'tags has no column "tag"'),
        ({"saves": {"user_id": [1, 2], "item_id": [1]}}, "equally long"),
        ({"saves": {"user_id": "ada", "item_id": "abc"}}, "give a list"),
        ({"saves": [(1, 2)]}, "give a dict"),
        ({"saves": [{}]}, "item_id is missing"),
        ({"saves": "saves.csv"}, "folkwalk.read"),
        ({"saves": {"user_id": ["\ud800"], "item_id": [1]}}, "saves cannot be read"),
        ({"saves": {"user_id": [1, 1], "item_id": [2, 2], "weight": [3e38] * 2}}, "1 on item 2"),
        ({"tags": pl.DataFrame({"item_id": [1], "tag": [["a"]]})}, "one tag a row"),
        ({"items": {"item_id": [1], "available": ["maybe"]}}, 'available is "maybe"'),
        ({"stem": "klingon"}, "english"),
        ({"directed": "no"}, "True or False"),
    ],
)
def test_a_bad_table_is_refused(arguments, words):
    with pytest.raises(FolkwalkError, match=words):
        Dataset(**arguments)


def test_a_tiny_weight_is_still_interest():
    assert Dataset({"user_id": [1], "item_id": [1], "weight": [1e-60]}).rows.saves.weight[0] > 0


def test_conflicting_item_rows_merge_in_any_order():
    rows = [
        {"item_id": 1, "title": "B", "available": "yes"},
        {"item_id": 1, "title": "A", "url": "u", "available": 0},
    ]
    for ordered in (rows, rows[::-1]):
        assert Dataset(items=ordered).items.rows() == [(1, "A", "u", False)]


def test_details_are_those_that_any_item_has():
    data = Dataset(items={"item_id": [1, 2], "title": ["One", ""], "url": [None, None]})
    for repeats in (1, 100):
        details = data.details([1, 0] * repeats)
        assert {name: list(column) for name, column in details.items()} == {
            "title": [None, "One"] * repeats
        }
    assert Dataset().details([]) == {}


def test_the_source_stays_the_users_own():
    columns = {name: np.arange(3) for name in ("user_id", "item_id", "weight", "timestamp")}
    data = Dataset(saves=columns)
    before = frozen(data)
    for column in columns.values():
        column[:] = 9
    assert frozen(data) == before
