"""Files of format 1, and their answers, as the first release wrote them. Never make them again."""

import json
from pathlib import Path

import polars as pl
import pytest

import folkwalk as fw
from folkwalk.data.events import pairs

FORMAT_1 = Path(__file__).with_name("format-1")

# Blend counts age and trend so that one account cannot sway them, which moves its scores a little.
DATED = 0.25


@pytest.fixture(scope="module")
def model():
    return fw.load(FORMAT_1 / "tiny.fwalk")


def test_its_rows_and_settings_are_all_there(model):
    assert model.model == fw.Blend(beam=50, fan_out=300, seed=3)
    assert model.users.to_list() == ["7", "007", "ada", "zoë"]
    saves = model.data.saves
    assert len(saves) == 10
    ada = saves.filter(user_id="ada").with_columns(pl.col("timestamp").dt.day())
    assert ada.drop("user_id").rows() == [("alien", 3, 2), ("heat", 0, 6), ("moon", 1, 5)]
    assert model.data.tags.rows() == [
        (None, "gravity", "Space"),
        ("7", "rififi", "heist"),
        ("007", "solaris", "Space"),
        ("ada", "alien", "Space"),
    ]
    assert model.data.friends.rows() == [("ada", "zoë"), ("zoë", "ada")]
    assert model.data.items.filter(available=False)["title"].to_list() == ["Rififi"]


def test_it_gives_the_answers_that_it_gave(model):
    listed = model.recommend("ada")
    assert listed.select("item_id", "title").rows() == [("solaris", "Solaris"), ("gravity", None)]
    assert listed["score"].to_list() == pytest.approx([13.7844, 1.7649], abs=DATED)


def test_it_can_be_updated(model):
    updated = model.update(add=fw.Dataset(saves={"user_id": ["nia"], "item_id": ["alien"]}))
    assert set(updated.recommend("nia", k=2)["item_id"]) == {"moon", "solaris"}  # held with alien


# A stored model keeps the defaults of its day.
SETTINGS = {"Blend()": "Blend(beam=200, fan_out=300)"}
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_file_opens_whole_and_survives_saving_again(name, tmp_path):
    released = ANSWERS[name]
    opened = fw.load(FORMAT_1 / f"{name}.fwalk")
    opened.save(tmp_path / "again.fwalk")
    for model in (opened, fw.load(tmp_path / "again.fwalk")):
        assert repr(model.model) == SETTINGS.get(released["model"], released["model"])
        for table, text in released["tables"].items():
            columns = text.partition("\n")[0].split(",")
            assert getattr(model.data, table).select(columns).write_csv() == text
        lists = model.recommend(model.users[:3], k=5).select("user_id", "item_id", "score")
        expected = {(user, item): score for user, item, score in released["lists"]}
        if "dated" in name:  # near ties may have changed places
            lists = model.recommend(model.users[:3], k=7).select(lists.columns)
        found = {(user, item): s for user, item, s in lists.rows() if (user, item) in expected}
        assert found == pytest.approx(expected, abs=DATED if "dated" in name else 0.01)
        assert "dated" in name or list(found) == list(expected)


def test_a_later_rating_replaces_a_migrated_one():
    model = fw.load(FORMAT_1 / "blend-dated.fwalk")
    user, item = model.data.saves.filter(weight=5).row(0)[:2]
    for stars, weight in ((4, 4), (1, 0)):
        rated = fw.Dataset(saves={"user_id": [user], "item_id": [item], "rating": [stars]})
        saves = model.update(add=rated).data.saves
        assert saves.filter(user_id=user, item_id=item)["weight"].to_list() == [weight]


def test_padded_ids_are_trimmed_so_that_they_can_still_be_found():
    data = fw.load(FORMAT_1 / "padded-ids.fwalk").data
    assert data.saves.drop("weight").rows() == [
        ("ada", "a"),
        ("ada", "b"),
        ("bo", "b"),
        ("cy", "a"),
    ]
    assert data.items.rows() == [("b", "Bee")]


def test_a_chosen_threshold_does_not_shrink_the_scale_of_its_ratings():
    """Ratings out of ten, read with min_weight=4. User 1 gave item 1 a 9."""
    data = fw.load(FORMAT_1 / "rated.fwalk").data
    rerated = data.edited(fw.Dataset(saves=[{"user_id": 1, "item_id": 1, "rating": 8}]))
    assert pairs(rerated.rows.saves, rerated.rows.kinds).weight[0] == 8
