import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import folkwalk as fw

ITEMS = {
    "item_id": ["mug", "cup", "pot"],
    "description": ["Holds tea", None, None],
    "brand": ["Acme", "007", None],
    "colours": [["red", "blue"], ["red"], None],
    "listed": [True, False, None],
    "price": [4.5, 20.0, None],
}
ROWS = [
    ("cup", None, "007", ["red"], False, 20),
    ("mug", "Holds tea", "Acme", ["red", "blue"], True, 4.5),
    ("pot", None, None, None, None, None),
]


@pytest.mark.parametrize(
    "convert", [dict, pl.DataFrame, pd.DataFrame, pa.table, lambda c: pl.DataFrame(c).to_dicts()]
)
def test_a_catalogues_other_columns_are_kept(convert):
    data = fw.Dataset.from_state(*fw.Dataset(items=convert(ITEMS)).state())
    assert (data.items.columns, data.items.rows()) == (list(ITEMS), ROWS)
    assert fw.Dataset(items=data.items).items.equals(data.items)


def test_an_update_sets_what_it_states():
    change = [{"item_id": "mug", "price": 3, "colours": ["green"]}, {"item_id": "new", "size": "L"}]
    items = fw.Dataset(items=ITEMS).edited(add=fw.Dataset(items=change)).items
    assert items.select("item_id", "brand", "colours", "price", "size").rows()[:3] == [
        ("cup", "007", "red", 20, None),
        ("mug", "Acme", "green", 3, None),
        ("new", None, None, None, "L"),
    ]


def test_a_column_that_cannot_be_an_attribute_is_named_and_a_logs_is_never_one():
    with pytest.warns(fw.FolkwalkWarning) as caught:
        data = fw.Dataset(
            saves={"user_id": [1], "item_id": [1], "email": ["a@example.com"]},
            items={"item_id": [1], "box": [{"width": 2}]},
        )
    assert ["email" in str(caught[0].message), "box" in str(caught[1].message)] == [True, True]
    assert data.items.columns == ["item_id"]


def test_an_attribute_that_no_item_has_today_still_serves_rules():
    saves = {"user_id": [1, 2, 2], "item_id": [1, 1, 2]}
    empty = fw.Dataset(saves, items={"item_id": [1, 2], "recalled": [None, None]})
    emptied = fw.Dataset(saves, items={"item_id": [1, 3], "recalled": [None, True]}).without([], 3)
    updated = empty.edited(add=fw.Dataset(items={"item_id": [2], "title": ["Two"]}))
    for data in (empty, emptied, updated, fw.Dataset.from_state(*empty.state())):
        model = fw.fit(data, fw.Popular())
        assert model.recommend(1, unless={"recalled": True})["item_id"].to_list() == [2]
        assert model.recommend(1, where={"recalled": {"min": 1}}).is_empty()
