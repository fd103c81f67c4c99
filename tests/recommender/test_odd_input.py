"""Unusual requests get a sound answer, and wrong ones an error that names the value."""

import contextlib
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import folkwalk as fw
from folkwalk.models.registry import DEFAULT_MODEL
from tests.graphs import Tables, random_tables
from tests.recommender.suite import DATA, TABLES, answers, assert_same, every_model, fitted

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TWO = ["user02", "user01"]
CONTAINERS = {
    "tuple": tuple,
    "iterator": iter,
    "keys": lambda ids: dict.fromkeys(ids).keys(),
    "numpy": np.array,
    "numpy objects": lambda ids: np.array(ids, object),
    "polars": pl.Series,
    "polars categorical": lambda ids: pl.Series(ids, dtype=pl.Categorical),
    "pandas": lambda ids: pd.Series(ids, index=range(5, 5 + len(ids))),
    "pandas categorical": lambda ids: pd.Series(ids, dtype="category"),
    "pandas index": pd.Index,
    "pandas unique": lambda ids: pd.Series(ids).unique(),
    "arrow": pa.array,
    "arrow chunks": lambda ids: pa.chunked_array([pa.array(ids, pa.string())]),
}


@pytest.fixture
def recommender():
    return fitted(DEFAULT_MODEL())


@pytest.mark.parametrize("kind", CONTAINERS)
def test_ids_come_in_any_container(recommender, kind):
    many, items = CONTAINERS[kind], ["item08", "item11"]
    expected = recommender.recommend(TWO, allow=items)
    assert_same(recommender.recommend(many(TWO), allow=many(items)), expected)
    assert_same(recommender.recommend(many([])), expected.clear())
    assert_same(recommender.recommend_for(many(items)), recommender.recommend_for(items))
    assert not set(recommender.forget(users=many(TWO)).users) & set(TWO)
    with pytest.raises(fw.UnknownIdError, match='"ghost"'):
        recommender.recommend(many(["user01", "ghost"]))
    served = recommender.recommend(many(["ghost", "user01"]), k=1, on_unknown="popular")
    assert served["user_id"].to_list() == ["ghost", "user01"]


FRAMES = {
    "lazy": pl.LazyFrame,
    "pandas": pd.DataFrame,
    "arrow": pa.table,
    "dict": dict,
    "extra columns": lambda pairs: pl.DataFrame(pairs | {"weight": [-1], "timestamp": ["today"]}),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_pairs_come_in_any_table(recommender, kind):
    first, second = recommender.recommend("user01", k=2)["item_id"]
    pairs = FRAMES[kind]({"user_id": ["user01"], "item_id": [first]})
    assert recommender.recommend("user01", k=1, deny=pairs)["item_id"].to_list() == [second]
    assert recommender.recommend(TWO, allow=pairs)["item_id"].to_list() == [first]


MISTAKES = {
    "no user": (lambda r: r.recommend(None), "None"),
    "no user, served": (lambda r: r.recommend(None, on_unknown="popular"), "None"),
    "a null among users": (lambda r: r.recommend(["user01", None]), "missing"),
    "a null, served": (lambda r: r.recommend(["user01", None], on_unknown="popular"), "missing"),
    "a NaN user": (lambda r: r.recommend(float("nan")), "(?i)nan|null"),
    "nested users": (lambda r: r.recommend([["user01"]]), "user01"),
    "a grid of users": (lambda r: r.recommend(np.array([TWO, TWO])), "user|id"),
    "a table of users": (lambda r: r.recommend(TABLES["saves"]), "table"),
    "k of 0": (lambda r: r.recommend("user01", k=0), "k is 0"),
    "a fraction for k": (lambda r: r.recommend("user01", k=2.5), "2.5"),
    "text for k": (lambda r: r.similar_users("user01", k="3"), "3"),
    "a negative offset": (lambda r: r.suggest_tags("user01", "item00", offset=-1), "-1"),
    "a misspelt option": (lambda r: r.recommend("user01", alow=[]), "alow"),
    "an unknown policy": (lambda r: r.recommend("user01", on_unknown="ignore"), "ignore"),
    "no policy": (lambda r: r.recommend("ghost", on_unknown=None), "ghost|None"),
    "not a date": (lambda r: r.recommend("user01", since="last week"), "last week"),
    "an empty date": (lambda r: r.recommend("user01", since=""), "since"),
    "a missing date": (lambda r: r.recommend("user01", since=pd.NaT), "since"),
    "two dates": (lambda r: r.recommend("user01", since=["2024-01-01", "2024-02-01"]), "since"),
    "pairs without items": (lambda r: r.recommend("user01", deny=TABLES["friends"]), "item_id"),
    "pairs for a visitor": (lambda r: r.recommend_for("item00", deny=TABLES["saves"]), "deny"),
    "two users to explain": (lambda r: r.explain(TWO, "item00"), "one user"),
    "an unknown item to explain": (lambda r: r.explain("user01", "ghost"), "ghost"),
    "an unknown item's like": (lambda r: r.similar_items("ghost"), "ghost"),
    "an unknown item's audience": (lambda r: r.recommend_users("ghost"), "ghost"),
    "tags for nothing": (lambda r: r.suggest_tags(None, None), "one user"),
    "tags for two": (lambda r: r.suggest_tags(TWO, "item00"), "one user"),
    "a bare frame to add": (lambda r: r.update(add=TABLES["saves"]), "Dataset"),
    "a frame to forget": (lambda r: r.forget(users=pd.DataFrame({"user_id": TWO})), "table|column"),
    "a bare frame to fit": (lambda r: fw.fit(TABLES["saves"]), "Dataset"),
    "a name to fit": (lambda r: fw.fit(DATA, "popular"), "popular"),
    "no threads": (lambda r: fw.fit(DATA, threads=0), "threads is 0"),
    "only friends": (lambda r: fw.fit(fw.Dataset(friends=TABLES["friends"])), "no saves"),
    "saving to nowhere": (lambda r: r.save(None), "None"),
    "loading from nowhere": (lambda r: fw.load(None), "None"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_in_one_line(recommender, mistake):
    make, named = MISTAKES[mistake]
    with pytest.raises(fw.FolkwalkError, match=named) as caught:
        make(recommender)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("weight", [-3.0, float("nan"), float("inf"), 1e300])
def test_an_impossible_weight_is_named(weight):
    with pytest.raises(fw.FolkwalkError, match=f"(?i){re.escape(f'{weight:g}')}"):
        fw.fit(Tables([("ada", "a", 1.0), ("ada", "b", weight)]).dataset())


@pytest.mark.parametrize("year", [2030, "2030"])
def test_a_bare_year_is_not_taken_for_seconds_after_1970(recommender, year):
    with contextlib.suppress(fw.FolkwalkError):  # asking for a full date would be right too
        assert recommender.recommend("user01", since=year).is_empty()


def test_since_needs_dates():
    with pytest.raises(fw.FolkwalkError, match="timestamp"):
        fw.fit(Tables([("ada", "a", 1)]).dataset()).recommend("ada", since="2024-01-01")


def test_a_stranger_keeps_their_id_among_numbered_users():
    recommender = fw.fit(Tables([(1, 1, 1), (2, 2, 1)]).dataset())
    for stranger in (3, "guest", 2**70, "007"):
        listed = recommender.recommend([stranger], k=1, on_unknown="popular")
        assert str(listed["user_id"].item()) == str(stranger)


def test_huge_numbers_for_k_and_offset_are_cut_to_the_catalog(recommender):
    for k in (10**30, np.int64(2**63 - 1), np.uint8(255)):
        assert recommender.recommend("idle", k=k, offset=np.uint8(1)).height == 47
        assert recommender.similar_users("user01", k=k, offset=k).is_empty()
        assert recommender.suggest_tags("user01", "item00", k=k, offset=k).is_empty()


def test_a_stream_of_frames_joins_up_to_the_one_frame():
    saves = {"user_id": np.arange(3000) % 1500, "item_id": np.arange(3000) % 301}
    recommender = fw.fit(fw.Dataset(saves=pl.DataFrame(saves)), fw.Popular())
    frames = list(recommender.recommend_in_batches(recommender.users, k=200))
    assert len(frames) > 1
    assert pl.concat(frames)["user_id"].to_list() == np.repeat(np.arange(1500), 200).tolist()


SLIVERS = {
    "one save": Tables([("u", "i", 1)]),
    "one dismissal": Tables([("u", "i", 0)]),
    "one tagging": Tables(tags=[("u", "i", "t")]),
    "a dismissed tagging": Tables([("u", "i", 0)], [("u", "i", "t")]),
    "a friend of oneself": Tables([("u", "i", 1)], friends=[("u", "u")], items=["j"]),
    "users only as friends": Tables(tags=[(None, "i", "t")], friends=[("u", "v")]),
}


@every_model
@pytest.mark.filterwarnings("ignore::folkwalk.FolkwalkWarning")
def test_a_sliver_of_data_answers_every_question(model, tmp_path):
    for rows in SLIVERS.values():
        fw.fit(rows.dataset(), model).save(tmp_path / "sliver.fwalk")
        recommender = fw.load(tmp_path / "sliver.fwalk")
        found = answers(recommender, user="u", item="i", tag="t")
        assert sorted(found["nobody"]["item_id"]) == rows.item_ids
        assert all(frame["score"].is_finite().all() for frame in found.values() if "score" in frame)


@every_model
def test_items_with_tags_and_no_users_at_all(model):
    data = Tables(tags=[(None, "a", "jazz"), (None, "b", "jazz"), (None, "c", "punk")]).dataset()
    recommender = fw.fit(data, model)
    assert recommender.recommend(recommender.users).is_empty()
    assert sorted(recommender.similar_items("a", why=True)["item_id"]) == ["b", "c"]
    assert recommender.recommend("guest", on_unknown="popular").height == 3
    assert recommender.recommend_users("a").is_empty()


@every_model
@pytest.mark.parametrize("gone", [["users"], ["items"], ["users", "items"]], ids=str)
def test_everything_can_be_forgotten_and_the_model_refilled(model, gone, tmp_path):
    before = fitted(model)
    before.forget(**{kind: getattr(before, kind) for kind in gone}).save(tmp_path / "empty.fwalk")
    emptied = fw.load(tmp_path / "empty.fwalk")
    listed = emptied.recommend([*emptied.users, "guest"], on_unknown="popular", why=True)
    assert listed.height == (0 if "items" in gone else 10)
    assert emptied.summary().filter(source="saves")["rows"].item() == 0
    refilled = emptied.update(add=DATA)
    assert_same(refilled.recommend("user01"), before.recommend("user01"))


def with_weights(change):
    rows = random_tables(3, users=12, items=14, density=4, without=["tags"])
    rows.saves = [
        (user, item, float(change(place))) for place, (user, item, _) in enumerate(rows.saves)
    ]
    return rows.dataset()


@every_model
@pytest.mark.parametrize("weights", [[1e-40], [1e-25], [1e25], [8e37], [1e-30, 1, 1e30]], ids=str)
def test_extreme_weights_give_finite_scores(model, weights):
    recommender = fw.fit(with_weights(lambda place: weights[place % len(weights)]), model)
    listed = recommender.recommend(recommender.users, k=2, why=True)
    assert listed["score"].is_finite().all()
    if model.name != "newest":  # which has no dates to go by here
        assert (listed["source"] == "walk").mean() > 0.5


@pytest.mark.parametrize("transitions", ["direct", "bayesian"])
@pytest.mark.parametrize("unit", [2.0**-120, 2.0**-80, 2.0**80, 2.0**124])
def test_the_restart_walk_ignores_the_unit_of_weights(transitions, unit):
    def scores(unit):
        data = with_weights(lambda place: unit * (1 + place % 3))
        recommender = fw.fit(data, fw.RestartWalk(transitions=transitions))
        return recommender.recommend(recommender.users, k=3)["score"]

    np.testing.assert_allclose(scores(unit), scores(1), rtol=1e-3)
