"""What a list of items promises, whichever model made it."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import folkwalk as fw
from folkwalk.models.registry import DEFAULT_MODEL
from tests.graphs import FIRST_DAY, Tables
from tests.recommender.suite import (
    AVAILABLE,
    DATA,
    EVERYTHING,
    HELD,
    HOLDERS,
    SEEN,
    TABLES,
    TAGS_OF,
    assert_same,
    every_model,
    fitted,
    whole_lists,
)

pytestmark = every_model

COLUMNS = ["item_id", "score", "rank", "source", "title", "url"]
ITEM = pl.col("item_id")


def narrowed(lists, kept, k=EVERYTHING):
    """What filtering and then cutting makes of some whole lists."""
    places = pl.int_range(1, pl.len() + 1)
    rank = places.over("user_id") if "user_id" in lists.columns else places
    return lists.filter(kept).with_columns(rank=rank).filter(pl.col("rank") <= k)


def test_lists_hold_each_unseen_available_item_once_in_order(model):
    lists = whole_lists(model)
    assert lists.columns == ["user_id", *COLUMNS]
    assert lists["score"].is_finite().all()
    assert (lists["title"] == "Title of " + lists["item_id"]).all()
    assert (lists["url"] == "https://example.org/" + lists["item_id"]).all()
    assert lists["user_id"].unique(maintain_order=True).to_list() == sorted(SEEN)
    for (user,), rows in lists.group_by("user_id"):
        assert sorted(rows["item_id"]) == sorted(AVAILABLE - SEEN[user])
        assert rows["rank"].to_list() == list(range(1, rows.height + 1))
        walked, filled = rows.filter(source="walk"), rows.filter(source="popular")
        assert pl.concat([walked, filled]).equals(rows)
        assert walked.equals(walked.sort("score", "item_id", descending=[True, False]))
        assert (filled["score"] == 0).all()


def test_a_user_with_no_edges_gets_a_labelled_fallback(model):
    listed = fitted(model).recommend("idle", k=EVERYTHING)
    assert set(listed["source"]) == {"popular"}
    assert "item01" not in listed["item_id"], "the item that they dismissed"
    nobody = fitted(model).recommend_for(k=EVERYTHING)
    assert_same(listed.drop("user_id"), narrowed(nobody, ITEM != "item01"))
    if model.name not in ("blend", "newest", "random", "trending"):  # with ideas of their own
        assert nobody["item_id"].to_list() == sorted(AVAILABLE, key=lambda i: (-HOLDERS[i], i))


def test_a_longer_list_starts_with_the_shorter_and_pages_join_up(model):
    recommender, lists = fitted(model), whole_lists(model)
    for k, offset in [(1, 0), (7, 0), (7, 7), (10, 38), (3, 1000), (10**12, 0)]:
        page = recommender.recommend(recommender.users, k=k, offset=offset)
        assert_same(page, lists.filter(pl.col("rank").is_between(offset + 1, offset + k)))


def test_the_ranking_is_the_same_alone_and_in_any_batch(model):
    lists = whole_lists(model)
    for users in (["user70"], ["user09", "idle", "user02"], sorted(SEEN)[::-2]):
        expected = pl.concat(lists.filter(user_id=user) for user in users)
        assert_same(fitted(model).recommend(users, k=EVERYTHING), expected)


@pytest.mark.parametrize("threads", [1, 4])
def test_the_ranking_ignores_row_order_and_threads(model, threads):
    shuffled = {
        name: t.sample(fraction=1, shuffle=True, seed=threads) for name, t in TABLES.items()
    }
    again = fw.fit(fw.Dataset(**shuffled), model, threads=threads)
    assert_same(again.recommend(again.users, k=EVERYTHING), whole_lists(model))


def test_items_that_nothing_tells_apart_come_in_the_order_of_their_ids(model):
    saves = [(0, 5, 1)] + [(user, item, 1) for user in (1, 2) for item in (5, 30, 9, 100)]
    listed = fw.fit(Tables(saves).dataset(), model).recommend(0)
    assert listed.equals(listed.sort("score", "item_id", descending=[True, False]))
    assert sorted(listed["item_id"]) == [9, 30, 100]


SOME = ["item02", "item03", "item17", "item40", "fresh", "lone"]
JAZZ_OR_MOOD = [item for item, tags in TAGS_OF.items() if tags & {"jazz", "mood1"}]
LATE = TABLES["items"]["item_id"][20:].to_list()
FILTERS = [
    ({"allow": [*SOME, "never heard of"]}, ITEM.is_in(SOME)),
    ({"allow": "item40"}, ITEM == "item40"),
    ({"allow": []}, pl.lit(False)),
    ({"deny": [*SOME, "never heard of"]}, ~ITEM.is_in(SOME)),
    ({"deny": []}, pl.lit(True)),
    ({"tagged": [" JAZZ", "mood1"]}, ITEM.is_in(JAZZ_OR_MOOD)),
    ({"tagged": "no such tag"}, pl.lit(False)),
    ({"since": FIRST_DAY + timedelta(days=20)}, ITEM.is_in(LATE)),
    ({"since": "2024-01-21"}, ITEM.is_in(LATE)),
    (
        {"allow": SOME, "deny": ["lone"], "since": (FIRST_DAY + timedelta(days=20)).date()},
        ITEM.is_in(["item40", "fresh"]),
    ),
]


def test_every_query_filters_then_cuts_and_no_score_changes(model):
    recommender = fitted(model)
    queries = [
        lambda **options: recommender.recommend(["user04", "idle", "user11"], **options),
        lambda **options: recommender.recommend_for(items=["item06"], tags="folk", **options),
        lambda **options: recommender.recommend_for(tags="punk", user="user04", **options),
        lambda **options: recommender.similar_items("item06", **options),
    ]
    for ask in queries:
        whole = ask(k=EVERYTHING)
        assert_same(ask(k=3, offset=2), whole.filter(pl.col("rank").is_between(3, 5)))
        for options, kept in FILTERS:
            assert_same(ask(k=4, **options), narrowed(whole, kept, 4))


def test_pairs_allow_and_deny_for_each_user(model):
    recommender, lists = fitted(model), whole_lists(model)
    drawn = lists.select("user_id", "item_id").sample(200, seed=1).rows()
    drawn += [drawn[0], ("stranger", "item00"), ("user00", "unknown"), ("user00", "item03")]
    pairs = pl.DataFrame(
        {"user_id": [user for user, _ in drawn], "item_id": [item for _, item in drawn]}
    )
    among = (pl.col("user_id") + "/" + ITEM).is_in(["/".join(pair) for pair in drawn])
    assert_same(recommender.recommend(recommender.users, 3, allow=pairs), narrowed(lists, among, 3))
    assert_same(recommender.recommend(recommender.users, 3, deny=pairs), narrowed(lists, ~among, 3))


def test_a_frame_of_no_pairs_allows_nothing_and_denies_nothing(model):
    none = whole_lists(model).select("user_id", "item_id").clear()
    assert fitted(model).recommend("user01", allow=none).is_empty()
    assert_same(fitted(model).recommend("user01", deny=none), fitted(model).recommend("user01"))


def test_an_earlier_list_can_be_denied_as_it_is(model):
    first = fitted(model).recommend(["user01", "idle"], k=4, why=True)
    second = fitted(model).recommend(["user01", "idle"], k=4, deny=first)
    assert_same(
        second.drop("rank"), fitted(model).recommend(["user01", "idle"], 4, offset=4).drop("rank")
    )


def test_include_seen_adds_the_users_own_items_and_changes_no_score(model):
    listed = fitted(model).recommend("user05", k=EVERYTHING, include_seen=True)
    dismissed = SEEN["user05"] - HELD["user05"]
    assert dismissed and set(listed["item_id"]) == AVAILABLE - dismissed
    unseen = narrowed(listed, ~ITEM.is_in(SEEN["user05"]))
    assert_same(unseen, whole_lists(model).filter(user_id="user05"))


def test_short_lists_are_never_padded(model):
    saves = [("u", "a", 1), ("all", "a", 1), ("all", "b", 1), ("all", "c", 1)]
    recommender = fw.fit(Tables(saves).dataset(), model)
    assert recommender.recommend("u", k=5, allow=["a", "b"])["item_id"].to_list() == ["b"]
    both = recommender.recommend(["all", "u"])
    assert both.columns == ["user_id", "item_id", "score", "rank", "source"]
    assert_same(both, recommender.recommend("u"))
    assert sorted(both["item_id"]) == ["b", "c"]


def test_an_allowed_item_is_found_however_low_it_ranks(model):
    # Everyone shares item 0, so that every item is two steps away from user 0.
    users = np.arange(1, 5201) % 40 + 1
    saves = {"user_id": [*range(41), *users.tolist()], "item_id": [0] * 41 + list(range(1, 5201))}
    recommender = fw.fit(fw.Dataset(saves=saves), model)
    distant = recommender.recommend(0, k=1, offset=4999)
    allowed = recommender.recommend(0, allow=distant["item_id"])
    assert_same(allowed, distant.with_columns(rank=pl.lit(1, pl.Int64)))
    if model in (fw.RestartWalk(), fw.SimilarityWalk(), DEFAULT_MODEL()):
        assert allowed["source"].item() == "walk"


def test_unknown_users_are_an_error_served_or_skipped(model):
    recommender, asked = fitted(model), ["user02", "User01", "user01"]
    with pytest.raises(fw.UnknownIdError, match=r'"User01". Did you mean "user01".*on_unknown'):
        recommender.recommend(asked)
    known = recommender.recommend(["user02", "user01"])
    assert_same(recommender.recommend(asked, on_unknown="skip"), known)
    served = recommender.recommend(asked, on_unknown="popular")
    assert served["user_id"].unique(maintain_order=True).to_list() == asked
    assert_same(served.filter(pl.col("user_id") != "User01"), known)
    assert_same(served.filter(user_id="User01").drop("user_id"), recommender.recommend_for())
    assert_same(recommender.recommend("User01", on_unknown="skip"), known.clear())


def test_an_integer_its_digits_and_a_whole_float_are_one_id(model):
    saves = pl.DataFrame({"user_id": [7, 7, 8, 8, 9], "item_id": [1, 2, 2, 3, 4]}).cast(pl.Int32)
    recommender = fw.fit(fw.Dataset(saves=saves), model)
    expected = recommender.recommend(7, deny=[4])
    assert expected.select("user_id", "item_id").rows() == [(7, 3)]
    assert expected.schema["user_id"] == expected.schema["item_id"] == pl.Int32
    for user, item in [
        ("7", "4"),
        (7.0, 4.0),
        (np.uint8(7), np.float32(4)),
        ([7, "7", 7.0], ["4"]),
    ]:
        assert_same(recommender.recommend(user, deny=item), expected)
    pairs = pd.DataFrame({"user_id": ["7"], "item_id": [4.0]})
    assert_same(recommender.recommend(7, deny=pairs), expected)
    for stranger in ("007", 7.5):
        with pytest.raises(fw.FolkwalkError, match=str(stranger)):
            recommender.recommend(stranger)


def test_a_visitor_is_not_shown_what_they_picked(model):
    listed = fitted(model).recommend_for(items=["item00", "item06"], k=EVERYTHING)
    assert listed.columns == COLUMNS
    assert sorted(listed["item_id"]) == sorted(AVAILABLE - {"item00", "item06"})
    assert listed["score"].is_finite().all()
    assert listed["source"][0] == "walk"


def test_unknown_seeds_warn_among_known_ones_and_fail_alone(model):
    recommender = fitted(model)
    with pytest.warns(fw.FolkwalkWarning, match="ghost.*polka"):
        listed = recommender.recommend_for(items=["item00", "ghost"], tags=["polka"])
    assert_same(listed, recommender.recommend_for(items="item00"))
    for seeds in ("items", "tags", "friends", "user"):
        with pytest.raises(fw.UnknownIdError, match="ghost"):
            recommender.recommend_for(**{seeds: "ghost"})


def test_an_unsteered_user_gets_their_own_list_and_a_steered_one_nothing_seen(model):
    recommender = fitted(model)
    assert_same(recommender.recommend_for(user="user07"), recommender.recommend("user07"))
    steered = recommender.recommend_for(items="item44", user="user07", k=EVERYTHING)
    assert set(steered["item_id"]) == AVAILABLE - SEEN["user07"] - {"item44"}


def test_similar_items_leave_out_the_item_alone_or_in_a_batch(model):
    recommender = fitted(model)
    together = recommender.similar_items(recommender.items, k=EVERYTHING)
    assert together.columns == ["similar_to", *COLUMNS]
    assert together["score"].is_finite().all()
    for item in ("item00", "item03", "fresh", "lone"):
        alone = recommender.similar_items(item, k=EVERYTHING)
        assert sorted(alone["item_id"]) == sorted(AVAILABLE - {item})
        assert_same(alone, together.filter(similar_to=item))


def test_shares_add_up_to_the_score(model):
    for user in ("user00", "user01", "idle"):
        rows = whole_lists(model).filter(user_id=user)[[0, 1, 20, -1]]
        for item, score in rows.select("item_id", "score").rows():
            shares = fitted(model).explain(user, item)["share"]
            assert shares.sum() == pytest.approx(score, rel=1e-3, abs=1e-4 * shares.abs().max())


def test_why_adds_columns_and_changes_nothing_else(model):
    recommender = fitted(model)
    listed = recommender.recommend(recommender.users, k=3, offset=1, why=True)
    added = ["why", "because_items", "because_tags", "because_friends"]
    added += ["because_events", "because_picked", "because_status"]
    assert listed.columns == ["user_id", *COLUMNS, *added]
    assert_same(listed.drop(added), whole_lists(model).filter(pl.col("rank").is_between(2, 4)))
    assert (listed["why"].str.len_chars() > 0).all()
    assert_same(recommender.recommend("user01", why=True, allow=[]), listed.clear())
    assert_same(recommender.recommend([], why=True), listed.clear())


def test_filled_rows_give_no_walks_reason(model):
    listed = fitted(model).recommend(["idle", "user00", "user01"], k=EVERYTHING, why=True)
    fill = listed.filter(source="popular")
    assert fill["why"].equals(fill["because_status"].fill_null("more to explore"))
    assert "popular" in fill["why"]


@pytest.mark.parametrize(
    "kept", [["saves"], ["tags"], ["saves", "friends"], ["tags", "items"]], ids=str
)
def test_any_table_but_one_of_saves_and_tags_may_be_missing(model, kept):
    recommender = fw.fit(fw.Dataset(**{name: TABLES[name] for name in kept}), model)
    listed = recommender.recommend(recommender.users, k=5)
    assert listed.height == 5 * len(recommender.users)
    assert listed["score"].is_finite().all()
    assert (listed["source"] == "walk").mean() > 0.5


def test_fitting_leaves_the_dataset_as_it_was(model):
    fitted(model).recommend("user01", why=True)
    arrays, untouched = DATA.state()[0], fw.Dataset(**TABLES).state()[0]
    np.testing.assert_equal(arrays, untouched)
