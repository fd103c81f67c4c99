"""Saving, loading, updating and forgetting, for every model."""

import numpy as np
import polars as pl
import pytest

import folkwalk as fw
from tests.graphs import FIRST_DAY, Tables
from tests.recommender.suite import (
    ALL,
    DATA,
    EVERYTHING,
    TABLES,
    answers,
    assert_same,
    assert_same_answers,
    every_model,
    fitted,
    rebuilt,
    whole_lists,
)


def reloaded(recommender, folder):
    recommender.save(folder / "model.fwalk")
    return fw.load(folder / "model.fwalk")


def table(name, *rows):
    return pl.DataFrame(rows, TABLES[name].schema, orient="row")


NEWS = {
    "saves": table(
        "saves", ("newcomer", "item05", 2.0, FIRST_DAY), ("user01", "arrival", 1.0, FIRST_DAY)
    ),
    "tags": table("tags", ("user01", "arrival", "ambient", FIRST_DAY)),
    "friends": table("friends", ("newcomer", "user01")),
    "items": table("items", ("arrival", "Arrival", "https://example.org/new", FIRST_DAY, True)),
}


@every_model
def test_a_loaded_model_gives_the_same_answers(model, tmp_path):
    loaded = reloaded(fitted(model), tmp_path)
    assert (loaded.model, loaded.learned) == (model, fitted(model).learned)
    assert_same_answers(answers(loaded), answers(fitted(model)))
    # Saved over the very file that it is mapped from.
    assert_same_answers(answers(reloaded(loaded, tmp_path)), answers(loaded))


@every_model
def test_adding_and_then_removing_each_equal_a_fresh_build(model, tmp_path):
    original = reloaded(fitted(model), tmp_path)
    before = answers(original)
    grown = original.update(add=fw.Dataset(**NEWS))
    joined = fw.Dataset(**{name: pl.concat([TABLES[name], NEWS[name]]) for name in TABLES})
    assert grown.learned == original.learned
    assert_same_answers(answers(grown), answers(rebuilt(original, joined)))
    assert "arrival" in grown.recommend("newcomer", k=100)["item_id"]
    assert_same_answers(answers(grown.update(remove=fw.Dataset(**NEWS))), before)
    assert_same_answers(answers(original), before)


@every_model
def test_forgetting_equals_a_fresh_build_and_leaves_no_trace(model, tmp_path):
    user, item = "user13", whole_lists(model).filter(user_id="user01")["item_id"][0]
    secret = fw.Dataset(tags=table("tags", (user, "item07", "only-theirs", FIRST_DAY)))
    forgotten = fitted(model).update(add=secret).forget(users=user, items=[item])

    def rest(rows):
        ids = pl.col("^.*_id$")
        return rows.filter(~pl.any_horizontal(ids.is_in([user, item]).fill_null(False)))

    fresh = rebuilt(fitted(model), fw.Dataset(**{name: rest(t) for name, t in TABLES.items()}))
    asked = {"item": "item05" if item != "item05" else "item08"}
    assert_same_answers(answers(forgotten, **asked), answers(fresh, **asked))
    forgotten.save(tmp_path / "after.fwalk")
    written = (tmp_path / "after.fwalk").read_bytes()
    assert b"user01" in written, "ids are stored as plain text, so the search below can succeed"
    assert not [word for word in (user, item, "only-theirs") if word.encode() in written]
    assert item in fitted(model).recommend("user01")["item_id"]


@pytest.mark.parametrize(
    ("model", "how"),
    [(None, "removed"), *((model, how) for model in ALL for how in ("forgotten", "unavailable"))],
    ids=str,
)
def test_the_top_item_once_gone_is_gone_by_every_route(model, how):
    recommender = fitted(model)
    top = recommender.recommend_for(k=1)["item_id"].item()
    if how == "forgotten":
        after = recommender.forget(items=top)
    elif how == "removed":
        after = recommender.update(remove=fw.Dataset(items={"item_id": [top]}))
    else:
        after = recommender.update(add=fw.Dataset(items={"item_id": [top], "available": [False]}))
    shown = [
        *answers(after, item="item08" if top == "item05" else "item05").values(),
        after.recommend(after.users, k=3, why=True, include_seen=True),
        after.recommend(["stranger", "user01"], k=EVERYTHING, on_unknown="popular"),
        after.recommend("user01", allow=[top]),
    ]
    assert not any(top in frame.write_json() for frame in shown)


def test_an_unavailable_item_still_carries_walks():
    saves = Tables([("ada", "gone", 1), ("bo", "gone", 1), ("bo", "next", 1)]).dataset().saves
    data = fw.Dataset(saves=saves, items={"item_id": ["gone"], "available": [False]})
    listed = fw.fit(data).recommend("ada", include_seen=True)
    assert listed.select("item_id", "source").rows() == [("next", "walk")]


def test_007_and_7_stay_two_users(tmp_path):
    (tmp_path / "saves.csv").write_text("user,item\n007,01\n7,1\n8,01\n8,1\n")
    loaded = reloaded(fw.fit(fw.read(tmp_path / "saves.csv")), tmp_path)
    listed = loaded.recommend(["007", 7])
    assert listed.select("user_id", "item_id").rows() == [("007", "1"), ("7", "01")]
    assert sorted(loaded.forget(users=7).users) == ["007", "8"]


def test_tags_that_spell_nothing_are_real_tags(tmp_path):
    names = ["NA", "null", "nan", "None"]
    data = Tables(tags=[("ada", item, name) for item, name in enumerate(names)]).dataset()
    loaded = reloaded(fw.fit(data), tmp_path)
    for item, name in enumerate(names):
        assert loaded.recommend_for(tagged=name)["item_id"].to_list() == [item]
        assert loaded.suggest_tags(None, item)["tag"].to_list() == [name]


def test_repeated_rows_count_as_their_sum():
    others = [("u", "b", 1), ("v", "a", 1), ("v", "c", 1), ("w", "b", 1), ("w", "d", 1)]
    tags = [("u", "a", "rock"), ("u", "a", "pop"), ("w", "d", "rock")]
    repeated = Tables([("u", "a", 3), ("u", "a", 4), *others], tags + tags[:1])
    summed = Tables([("u", "a", 7), *others], tags)
    lists = [fw.fit(t.dataset(), fw.RestartWalk()).recommend("u") for t in (repeated, summed)]
    assert_same(*lists)


@pytest.mark.parametrize("model", [None, fw.SimilarityWalk(), fw.RestartWalk(beam=50)], ids=repr)
def test_pairs_past_32_bits_are_told_apart(model, tmp_path):
    last, ids = 69_999, np.arange(70_000)
    saves = {"user_id": np.append(ids, last - 1), "item_id": np.append(ids, last)}
    recommender = reloaded(fw.fit(fw.Dataset(saves=pl.DataFrame(saves)), model), tmp_path)
    assert recommender.recommend(last, k=1).select("item_id", "source").row(0) == (last - 1, "walk")
    pair = pl.DataFrame({"user_id": [last], "item_id": [last - 1]})
    assert last - 1 not in recommender.recommend(last, deny=pair)["item_id"]
    assert recommender.update(add=fw.Dataset(saves=pair)).recommend(last, allow=pair).is_empty()


def test_an_update_with_nothing_changes_nothing():
    recommender = fw.fit(DATA)
    for same in (recommender.update(), recommender.forget(), recommender.forget(users="stranger")):
        assert_same_answers(answers(same), answers(recommender))


def test_forgetting_a_mistyped_id_says_so():
    with pytest.warns(fw.FolkwalkWarning, match='forget: No user "User01". Did you mean "user01"'):
        fitted(fw.Popular()).forget(users=["user00", "User01"])
