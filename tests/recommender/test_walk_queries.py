"""People, tags and reasons: the questions that walks make easy."""

import polars as pl
import pytest

import folkwalk as fw
from tests.graphs import GENRES, Tables
from tests.recommender.suite import (
    AVAILABLE,
    EVERYTHING,
    FRIENDS,
    HELD,
    SEEN,
    TABLES,
    TAGS_OF,
    assert_same,
    every_walk,
    fitted,
)

pytestmark = every_walk


def genre_share(ids, genre):
    """How many of these users or items belong to a genre, where chance would give a third."""
    return sum(id[-2:].isdigit() and int(id[-2:]) % 3 == genre for id in ids) / len(ids)


def assert_ranked(listed, name):
    assert listed.columns == [name, "score", "rank"]
    assert listed["rank"].to_list() == list(range(1, listed.height + 1))
    assert listed["score"].is_sorted(descending=True)
    assert (listed["score"] > 0).all()
    assert listed[name].is_unique().all()


def test_lists_follow_the_askers_taste(model):
    recommender = fitted(model)
    for genre, tag in enumerate(GENRES):
        fans = [f"user{number:02}" for number in range(genre, 72, 3)]
        assert genre_share(recommender.recommend(fans, k=3)["item_id"], genre) > 0.6
        assert genre_share(recommender.recommend_for(tags=tag, k=5)["item_id"], genre) >= 0.6
        picked = [f"item{code + genre:02}" for code in (6, 9, 12)]
        assert genre_share(recommender.recommend_for(picked, k=5)["item_id"], genre) >= 0.6
        assert genre_share(recommender.recommend_for(friends=fans, k=5)["item_id"], genre) >= 0.6


def test_steering_moves_a_list_toward_the_wish(model):
    plain = fitted(model).recommend("user00", k=10)["item_id"]
    steered = fitted(model).recommend_for(["item04", "item07"], "folk", user="user00")["item_id"]
    assert genre_share(steered, 1) > genre_share(plain, 1)


def test_similar_users_are_kindred_strangers(model):
    listed = fitted(model).similar_users("user01", k=1000)
    assert_ranked(listed, "user_id")
    assert not set(listed["user_id"]) & {"user01", "idle", *FRIENDS["user01"]}
    assert genre_share(listed["user_id"][:10], 1) >= 0.7
    assert_same(fitted(model).similar_users("user01", k=3, offset=2), listed[2:5])
    assert fitted(model).similar_users("idle").is_empty()


def test_an_items_audience_likes_its_kind_and_has_not_seen_it(model):
    for item, genre in (("item01", 1), ("fresh", 0)):
        listed = fitted(model).recommend_users(item, k=1000)
        assert_ranked(listed, "user_id")
        assert not any(item in SEEN[user] for user in listed["user_id"])
        assert genre_share(listed["user_id"][:5], genre) >= 0.6
        assert_same(fitted(model).recommend_users(item, k=3, offset=2), listed[2:5])
    assert fitted(model).recommend_users("lone").is_empty()


def test_suggested_tags_fit_the_item_and_are_not_already_given(model):
    recommender = fitted(model)
    listed = recommender.suggest_tags("user00", "fresh")
    assert_ranked(listed, "tag")
    assert listed["tag"][0] == "jazz"
    assert set(recommender.suggest_tags(None, "item01")["tag"]) == TAGS_OF["item01"]
    user, item, _, _ = TABLES["tags"].row(0)
    assert not set(recommender.suggest_tags(user, item)["tag"]) & TAGS_OF[item]
    own = set(TABLES["tags"].filter(user_id=user)["tag"])
    assert set(recommender.suggest_tags(user, None)["tag"]) == own
    with pytest.warns(fw.FolkwalkWarning, match="brand new"):
        assert set(recommender.suggest_tags(user, "brand new")["tag"]) == own
    assert recommender.suggest_tags("idle", "lone").is_empty()


def test_an_item_that_nobody_holds_is_reached_through_its_tags(model):
    saves = [("ada", "Blue Train", 1), ("bo", "Blue Train", 1), ("cy", "Ramones", 1)]
    tags = [("ada", "Blue Train", "jazz"), (None, "Giant Steps", "jazz"), (None, "Damned", "punk")]
    listed = fw.fit(Tables(saves, tags).dataset(), model).recommend("ada", why=True)
    (row,) = listed.filter(item_id="Giant Steps").to_dicts()
    if getattr(model, "transitions", None) == "bayesian":
        assert row["source"] == "popular"
    else:
        assert (row["source"], row["rank"], row["because_tags"]) == ("walk", 1, ["jazz"])


def assert_true_reasons(row, own_items, friends):
    why, item = row["why"], row["item_id"]
    assert set(row["because_items"]) <= own_items & AVAILABLE
    assert set(row["because_tags"]) <= TAGS_OF[item]
    holding = sum(item in HELD[friend] for friend in friends)
    assert row["because_friends"] in (0, holding)
    others = [reason for reason in row["because_items"] if reason != item]
    assert why.count("Title of") == len(others)
    assert all(f"Title of {reason}" in why for reason in others)
    assert (item in row["because_items"]) == ("it before" in why)
    assert all(tag in why for tag in row["because_tags"])
    if row["because_friends"]:
        assert f"{holding} friend" in why
    assert not any(user in why for user in SEEN), "friends are counted, never named"


def test_every_sentence_is_true(model):
    listed = fitted(model).recommend(fitted(model).users, k=12, why=True, include_seen=True)
    for row in listed.iter_rows(named=True):
        assert_true_reasons(row, HELD[row["user_id"]], FRIENDS[row["user_id"]])
    assert (listed["because_items"].list.len() > 0).mean() > 0.7
    assert (listed["because_tags"].list.len() > 0).any()
    if isinstance(model, fw.RestartWalk):
        assert (listed["because_friends"] > 0).any()


def test_a_visitors_reasons_are_what_they_gave(model):
    picked, friends = {"item00", "item03", "item09"}, ["user01", "user04"]
    listed = fitted(model).recommend_for(picked, "folk", friends, k=EVERYTHING, why=True)
    for row in listed.iter_rows(named=True):
        assert_true_reasons(row, picked, friends)
    assert not listed["why"].str.contains("you saved").any()


def test_a_steered_user_is_not_told_that_they_saved_what_they_only_picked(model):
    wish = min(AVAILABLE - SEEN["user00"] - {"fresh", "lone"})
    listed = fitted(model).recommend_for(items=wish, user="user00", why=True)
    through_wish = listed.filter(pl.col("because_items").list.contains(wish))
    assert through_wish.height
    assert (
        not through_wish["why"]
        .str.contains(f"you saved (Title of \\w+ and )?Title of {wish}")
        .any()
    )


def test_items_are_not_said_to_be_found_together_when_nobody_holds_both(model):
    assert not fitted(model).similar_items("fresh", why=True)["why"].str.contains("found").any()


def test_explain_gives_the_sentence_of_the_list(model):
    for row in fitted(model).recommend("user02", k=3, why=True).iter_rows(named=True):
        explained = fitted(model).explain("user02", row["item_id"])
        assert set(explained["why"]) == {row["why"]}
        assert explained["route"].is_unique().all()
        assert explained["share"].is_sorted(descending=True)


def test_the_item_named_is_the_one_that_led_there(model):
    saves = [("ada", "a", 1), ("ada", "x", 1), ("bo", "a", 1), ("bo", "b", 1)]
    saves += [("cy", "x", 1), ("cy", "y", 1)]
    listed = fw.fit(Tables(saves).dataset(), model).recommend("ada", why=True)
    leading = dict(listed.select("item_id", pl.col("because_items").list.first()).rows())
    assert leading == {"b": "a", "y": "x"}
