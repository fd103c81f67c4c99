"""Spellings of kinds, times that are still to come, and `recent`'s rows."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import folkwalk as fw
from folkwalk.cli.entry import run

pytestmark = pytest.mark.filterwarnings("ignore::folkwalk.FolkwalkWarning")
SAVES = {"user_id": [*"aabbcc"], "item_id": [*"xyyzzw"]}


def events(*kinds):
    return fw.Dataset([{"user_id": "u", "item_id": "x", "event": kind} for kind in kinds])


def test_the_spellings_of_a_kind_are_one_kind():
    data = events("addtocart", "AddToCart", "ADD_TO_CART")
    assert data.saves.rows() == [("u", "x", 3, "add to cart")]
    assert data.edited(add=events("addtocart")).saves.rows() == [("u", "x", 4, "add to cart")]
    assert data.edited(remove=events("addtocart")).saves.is_empty()
    # What a model has learned of a kind goes by its name, so the first spelling stays.
    later = events("addtocart").edited(add=data)
    assert later.saves.rows() == [("u", "x", 4, "addtocart")]


def test_files_agree_on_a_kinds_spelling(tmp_path):
    for name in ("watchlater", "watch_later"):
        (tmp_path / f"{name}.csv").write_text(f"user,item,event\nu,x,{name}\n")
    assert fw.read(tmp_path).saves.rows() == [("u", "x", 2, "watch later")]


@pytest.mark.parametrize("written", [lambda t: t, datetime.isoformat, datetime.timestamp])
def test_a_time_more_than_a_day_ahead_is_named(written, tmp_path):
    soon, later = (datetime.now(UTC) + timedelta(hours=hours) for hours in (23, 25))
    rows = pl.DataFrame(
        {"user_id": "u", "item_id": "x", "timestamp": [*map(written, (soon, later))]}
    )
    assert len(fw.Dataset(rows.head(1)).saves) == 1
    rows.write_csv(tmp_path / "a.csv")
    for place, attempt in {
        "saves, row 2": lambda: fw.Dataset(rows),
        "items, row 2": lambda: fw.Dataset(items=rows.drop("user_id")),
        "a.csv, line 3": lambda: fw.read(tmp_path / "a.csv"),
        "recent, row 2": lambda: fw.fit(fw.Dataset(SAVES), fw.Popular()).recommend(
            "u", recent=rows
        ),
    }.items():
        with pytest.raises(fw.FolkwalkError, match=f"{place}: .*{later:%Y-%m-%d}, more than a day"):
            attempt()


@pytest.mark.parametrize("form", [list, fw.Dataset])
def test_one_users_recent_rating_does_not_change_anothers(form):
    model = fw.fit(fw.Dataset(SAVES), fw.RestartWalk())
    own = [{"user_id": "u", "item_id": "x", "rating": 4}]
    other = [{"user_id": "v", "item_id": "w", "rating": 10}]
    alone = model.recommend("u", recent=form(own))
    assert alone["source"][0] == "walk"
    assert model.recommend("u", recent=form(own + other)).equals(alone)


@pytest.mark.parametrize("recent", [[1], "x", {"item_id": ["x"]}, {"user_id": [1], "item_id": []}])
def test_an_error_about_recent_names_it(recent):
    with pytest.raises(fw.FolkwalkError, match="recent") as caught:
        fw.fit(fw.Dataset(SAVES), fw.Popular()).recommend("a", recent=recent)
    assert "saves" not in str(caught.value)


@pytest.mark.parametrize("model", [fw.RestartWalk, fw.Blend])
def test_huge_recent_weights_give_finite_scores(model):
    recent = {"user_id": [*"aaauu"], "item_id": [*"xxyxy"], "weight": [3e38] * 5}
    lists = fw.fit(fw.Dataset(SAVES), model()).recommend(["a", "u"], recent=recent)
    assert lists["item_id"].to_list() == [*"zwzw"] and lists["score"].is_finite().all()


def test_the_commands_read_more_rows_by_the_models_own_meanings(tmp_path, capsys):
    model, more = str(tmp_path / "m.fwalk"), tmp_path / "more.csv"
    fw.fit(fw.Dataset(SAVES, events={"return": "interest"}), fw.RestartWalk()).save(model)
    more.write_text("user,item,event\nu,x,return\n")
    assert run(["recommend", model, "--user", "u", "--recent", str(more), "-k", "1"]) == 0
    assert "walk" in capsys.readouterr().out
    assert run(["update", model, "--add", str(more), "-o", model]) == 0
    assert fw.load(model).data.saves.rows()[-1] == ("u", "x", 1, "return")


@pytest.mark.parametrize("odd", ["007", "+7", "-0", "7a", "9" * 20])
def test_one_odd_id_in_a_long_column_of_digits_stays_itself(odd):
    data = fw.Dataset({"user_id": ["7", "0"] * 40_000 + [odd], "item_id": [1] * 80_001})
    assert data.saves["user_id"].to_list() == ["0", "7", odd]


def test_recent_feedback_against_an_item_dismisses_it():
    model = fw.fit(fw.Dataset({"user_id": [1, 1, 2, 2], "item_id": [*"abbc"]}), fw.ItemKnn())
    rows = {"user_id": [3, 3], "item_id": ["a", "b"]}
    told = model.recommend(3, recent=rows | {"feedback": ["like", "dislike"]})
    assert told.equals(model.recommend(3, recent=rows | {"weight": [1, 0]}))
    assert not told.equals(model.recommend(3, recent=rows))
