"""`recent`, and changed minds, for every model."""

import polars as pl
import pytest

import folkwalk as fw
from tests.recommender.suite import (
    AVAILABLE,
    EVERYTHING,
    HELD,
    SEEN,
    assert_same,
    every_model,
    fitted,
)

pytestmark = every_model
OWN = min(HELD["user02"] & AVAILABLE)
NEW = min(AVAILABLE - SEEN["user01"] - {"fresh"})
RECENT = pl.DataFrame(
    [("user01", NEW, 1), ("user02", OWN, 0), ("guest", "item05", 1), ("user04", "unheard", 1)],
    ["user_id", "item_id", "weight"],
    orient="row",
)


def test_a_row_counts_for_its_own_user_alone_in_a_batch_too(model):
    users = ["user03", "user01", "guest", "user02", "user04"]
    together = fitted(model).recommend(users, recent=RECENT, why=True)
    for user in users:
        own = RECENT.filter(pl.col("item_id") != "unheard", user_id=user)
        alone = fitted(model).recommend(user, recent=own if len(own) else None, why=True)
        assert_same(together.filter(user_id=user), alone)


def test_a_session_is_a_visitor_and_another_unknown_user_is_still_an_error(model):
    session = fitted(model).recommend("guest", recent=RECENT)
    assert_same(session.drop("user_id"), fitted(model).recommend_for(items=["item05"]))
    with pytest.raises(fw.UnknownIdError, match="stranger"):
        fitted(model).recommend(["guest", "stranger"], recent=RECENT)
    kept = fitted(model).recommend(["stranger", "guest"], 1, recent=RECENT, on_unknown="skip")
    assert kept["user_id"].to_list() == ["guest"]


def test_no_events_and_mere_impressions_leave_the_candidates_alone(model):
    plain = fitted(model).recommend("user01", k=EVERYTHING)
    for nothing in ([], RECENT.clear()):
        assert_same(fitted(model).recommend("user01", k=EVERYTHING, recent=nothing), plain)
    shown = [{"user_id": "user01", "item_id": NEW, "event": "impression"}]
    listed = fitted(model).recommend("user01", k=EVERYTHING, recent=shown)
    assert set(listed["item_id"]) == set(plain["item_id"])


def test_a_recent_save_is_seen_and_a_dismissal_is_never_listed(model):
    def listed(recommender, user, **options):
        return set(recommender.recommend(user, EVERYTHING, **options)["item_id"])

    before = fitted(model)
    assert NEW not in listed(before, "user01", recent=RECENT)
    assert NEW in listed(before, "user01", recent=RECENT, include_seen=True)
    assert OWN in listed(before, "user02", include_seen=True)
    assert OWN not in listed(before, "user02", recent=RECENT, include_seen=True)
    steered = before.recommend_for(
        OWN, user="user02", k=EVERYTHING, recent=RECENT, include_seen=True
    )
    assert OWN not in steered["item_id"]
    after = before.update(add=fw.Dataset(saves=RECENT))
    assert OWN not in listed(after, "user02", include_seen=True)
    again = [{"user_id": "user02", "item_id": OWN}]
    assert OWN in listed(after, "user02", include_seen=True, recent=again)


def test_the_shares_add_up_with_recent_events_too(model):
    for user in ("user01", "user02", "guest"):
        best = fitted(model).recommend(user, k=1, recent=RECENT).row(0, named=True)
        shares = fitted(model).explain(user, best["item_id"], recent=RECENT)["share"]
        assert shares.sum() == pytest.approx(best["score"], rel=1e-3, abs=1e-5)


def test_a_session_whose_only_row_is_ignored_gets_popular_items(model):
    recent = [{"user_id": "guest", "item_id": "item05", "event": "refund"}]
    session = fitted(model).recommend("guest", recent=recent)
    assert_same(session, fitted(model).recommend("guest", on_unknown="popular"))
