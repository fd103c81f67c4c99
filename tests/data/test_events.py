"""Kinds, ratings and the latest verdict, against an oracle that lives through the events."""

from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import folkwalk as fw
from folkwalk.graph.graph import Graph
from tests.data.oracle import TIMES, final_weights, frozen

EVENTS = st.lists(
    st.fixed_dictionaries(
        {
            "user_id": st.sampled_from(["u", "v"]),
            "item_id": st.just("a"),
            "weight": st.sampled_from([None, None, 0, 2]),
            "rating": st.sampled_from([None, None, None, 1, 4, 5]),
            "event": st.sampled_from([None, None, "view", "like", "dislike", "shown", "refund"]),
            "timestamp": TIMES,
        }
    ),
    max_size=7,
)


def weights(data):
    seen = Graph(data.rows).seen.matrix
    ids = data.user_ids.take(seen.row_of_each_edge()), data.item_ids.take(seen.indices)
    return dict(zip(zip(*ids, strict=True), seen.values.tolist(), strict=True))


def saves(*rows, **settings):
    return fw.Dataset(saves=[{"user_id": "u", "item_id": "a"} | row for row in rows], **settings)


@settings(max_examples=300)
@given(st.lists(EVENTS, min_size=1, max_size=3))
def test_the_latest_verdict_stands(batches):
    data = fw.Dataset(saves=batches[0], min_weight=None if not rated(batches[0]) else 3)
    for rows in batches[1:]:
        data = data.edited(add=fw.Dataset(saves=rows, min_weight=3 if rated(rows) else None))
    assert weights(data) == final_weights(batches)
    again = fw.Dataset(saves=data.saves, min_weight=3 if "rating" in data.saves else None)
    assert weights(again) == weights(data)


def rated(rows):
    return any(row["rating"] and row["event"] != "refund" for row in rows)


@given(EVENTS, st.randoms())
def test_the_order_of_events_leaves_no_mark(rows, random):
    shuffled = random.sample(rows, len(rows))
    assert frozen(fw.Dataset(saves=shuffled)) == frozen(fw.Dataset(saves=rows))


def test_five_stars_and_later_one_is_a_dismissal():
    five, one = {"rating": 5, "timestamp": "2024-01-01"}, {"rating": 1, "timestamp": "2024-06-01"}
    assert weights(saves(one, five)) == {("u", "a"): 0}
    assert saves(one, five).saves.select("weight", "rating").rows() == [(5, 5), (0, 1)]
    assert weights(saves({"rating": 5}).edited(add=saves({"rating": 1}))) == {("u", "a"): 0}


def test_few_added_ratings_take_the_models_scale_and_others_are_refused():
    out_of_ten = saves({"rating": 9})
    assert weights(out_of_ten.edited(add=saves({"rating": 4}))) == {("u", "a"): 0}
    assert weights(out_of_ten.edited(add=saves({"rating": 4}, min_weight=3))) == {("u", "a"): 4}
    lenient = saves({"rating": 9}, min_weight=2)
    assert weights(lenient.edited(add=saves({"rating": 2}))) == {("u", "a"): 2}
    for added in (saves({"rating": 45}), saves(*[{"rating": 4}] * 30)):
        with pytest.raises(fw.FolkwalkError, match=r"not the scale.*min_weight"):
            out_of_ten.edited(add=added)


def test_ratings_of_an_unclear_scale_are_not_learned_from():
    ones = saves({"rating": 1})
    for use in (fw.fit, fw.split, lambda data: fw.fit(data.prune()), saves({}).edited):
        with pytest.raises(fw.FolkwalkError, match=r"unclear.*min_weight"):
            use(ones)


def test_a_sites_own_kinds_apply_to_later_events_too():
    data = saves({"event": "Play"}, events={"Skip-Track": "dismissal", "ping": "ignored"})
    data = fw.Dataset.from_state(*data.state())
    assert weights(data.edited(add=saves({"event": "skipTrack"}))) == {("u", "a"): 0}
    assert len(data.edited(add=saves({"event": "PING"})).saves) == 1
    with pytest.raises(fw.FolkwalkError, match='"skip" means "bad"'):
        saves({}, events={"skip": "bad"})


def test_ignored_rows_are_counted():
    data = saves({"event": "buy", "weight": 2}, {"event": "Refund"}, {"event": "buy", "weight": -1})
    assert data.saves.rows() == [("u", "a", 2, "buy")]
    assert data.notes == (
        "saves: events of kind refund left out: 1; negative quantities left out: 1",
    )


def test_removing_a_dismissal_by_its_kind_brings_the_save_back():
    dismissed = saves({"weight": 3}).edited(add=saves({"weight": 0}))
    assert weights(dismissed.edited(remove=saves({"event": "dismiss"}))) == {("u", "a"): 3}
    assert weights(dismissed.edited(remove=saves({}))) == {}
    both = saves({"event": "cart"}, {"event": "view", "weight": 2})
    assert weights(both.edited(remove=saves({"event": "cart"}))) == {("u", "a"): 2}


def test_an_unused_column_is_named():
    with pytest.warns(fw.FolkwalkWarning, match='saves: ignored "stars"') as caught:
        data = fw.Dataset(saves={"user_id": [1], "item_id": [1], "stars": [5]})
    assert caught[0].filename == __file__
    assert data.notes == ("saves: ignored stars",)


def test_eight_digits_are_a_day():
    for day in (20240531, "20240531"):
        assert saves({"timestamp": day}).saves["timestamp"][0] == datetime(2024, 5, 31, tzinfo=UTC)
    dates = {"item_id": ["old", "new"], "timestamp": ["2024-05-30", "2024-05-31"]}
    model = fw.fit(fw.Dataset(saves=saves({}).saves, items=dates), fw.Popular())
    for day in (20240531, "20240531"):
        assert model.recommend("u", since=day)["item_id"].to_list() == ["new"]


@pytest.mark.parametrize("table", ["saves", "tags"])
def test_one_dated_save_does_not_make_an_old_item_new(table):
    rows = {"user_id": ["v", "w"], "item_id": ["a", "b"]} | (
        {"tag": ["x", "x"]} if table == "tags" else {}
    )
    model = fw.fit(fw.Dataset(**{table: rows}), fw.Popular())
    dated = [{"item_id": item, "timestamp": "2024-05-31"} for item in ("a", "fresh")]
    assert model.update(add=saves(*dated)).recommend("w", since="2024")["item_id"].to_list() == [
        "fresh"
    ]


def test_one_text_id_leaves_the_integers_as_they_are(tmp_path):
    data = fw.Dataset(saves={"user_id": [1, 1, 2], "item_id": [10, 11, 10]})
    added = fw.Dataset(saves={"user_id": ["guest"], "item_id": ["gift"]})
    fw.fit(data, fw.Popular()).update(add=added).save(tmp_path / "model")
    model = fw.load(tmp_path / "model")
    assert model.recommend(2, k=1).select("user_id", "item_id").rows() == [(2, 11)]
    assert model.recommend("guest").select("user_id", "item_id").rows() == [
        ("guest", 10),
        ("guest", 11),
    ]
    assert model.recommend(1)["item_id"].to_list() == ["gift"]
    assert {part["item_id"].dtype for part in model.recommend_in_batches(2, k=1)} == {pl.String}
    assert model.forget("guest").data.saves.equals(data.saves)


def test_a_title_beside_a_save_leaves_with_it_and_overrules_no_catalogue():
    data = fw.Dataset(items={"item_id": ["b"], "title": ["Ours"]})
    data = data.edited(add=saves({"title": "Diary"}, {"item_id": "b", "title": "Mine"}))
    assert data.items.rows() == [("a", "Diary"), ("b", "Ours")]
    assert data.without("u").items.rows() == [("b", "Ours")]


def test_a_friendship_has_its_strongest_weight_until_an_update_gives_another(tmp_path):
    (tmp_path / "friends.csv").write_text("user,friend,weight\nu,v,3\nv,u,5\nu,w,\n")
    data = fw.read(tmp_path)
    assert data.friends.rows() == [("u", "v", 5), ("u", "w", 1), ("v", "u", 5), ("w", "u", 1)]
    weaker = fw.Dataset(friends=[{"user_id": "v", "friend_id": "u", "weight": 2}])
    saved = fw.Dataset.from_state(*data.edited(add=weaker).state())
    assert saved.friends["weight"].to_list() == [2, 1, 2, 1]


def test_a_kind_keeps_its_meaning_without_any_separator():
    assert weights(saves({"event": "NOTINTERESTED"})) == {("u", "a"): 0}
    assert weights(saves({"event": "removefromcart"})) == {}
    assert weights(saves({"event": "thumbsdown"}, events={"thumbs_down": "dismissal"})) == {
        ("u", "a"): 0
    }


@pytest.mark.parametrize("kind", ["hide", "return"])
def test_added_rows_are_not_lost_to_a_meaning_that_the_model_overrules(kind):
    own = {kind: "interest"}
    data = saves({"event": kind}, events=own)
    with pytest.raises(fw.FolkwalkError, match=f'"{kind}" means interest'):
        data.edited(saves({"event": kind}, {"item_id": "b"}))
    assert weights(data.edited(saves({"event": kind}, events=own))) == {("u", "a"): 2}


def test_an_update_changes_no_kinds_meaning_and_drops_no_row_of_one():
    with pytest.raises(fw.FolkwalkError, match='"skip" means interest'):
        saves({"event": "skip"}).edited(add=saves({}, events={"skip": "impression"}))
    with pytest.raises(fw.FolkwalkError, match='"return" means interest'):
        saves({}, events={"return": "interest"}).edited(add=saves({"event": "return"}))
