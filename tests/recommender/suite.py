"""The models that the conformance tests run over, and plain facts about their data."""

from collections import Counter, defaultdict
from functools import cache

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import folkwalk as fw
from folkwalk.graph.graph import Graph
from folkwalk.models.registry import DEFAULT_MODEL, MODELS
from tests.graphs import community

# Settings that change which code runs, beside every registered model's defaults.
VARIANTS = [
    fw.RestartWalk(transitions="bayesian"),
    fw.RestartWalk(beam=20, fan_out=10, restart_from="user"),
    fw.SimilarityWalk(similarity="cosine", neighbors=15, steps=None),
]
ALL = [model() for model in MODELS.values()] + VARIANTS
WALKS = [m for m in ALL if isinstance(m, fw.RestartWalk | fw.SimilarityWalk | DEFAULT_MODEL)]

every_model = pytest.mark.parametrize("model", ALL, ids=repr)
every_walk = pytest.mark.parametrize("model", WALKS, ids=repr)

TABLES = community()
DATA = fw.Dataset(**TABLES)
EVERYTHING = TABLES["items"].height
AVAILABLE = set(TABLES["items"].filter("available")["item_id"])


def grouped(pairs):
    groups = defaultdict(set)
    for key, value in pairs:
        groups[key].add(value)
    return groups


SEEN = grouped(TABLES["saves"].select("user_id", "item_id").rows())
HELD = grouped(TABLES["saves"].filter(pl.col("weight") > 0).select("user_id", "item_id").rows())
HOLDERS = Counter(item for items in HELD.values() for item in items)
TAGS_OF = grouped(TABLES["tags"].select("item_id", "tag").rows())
FRIENDS = grouped(pair for a, b in TABLES["friends"].rows() for pair in ((a, b), (b, a)))


@cache
def fitted(model):
    return fw.fit(DATA, model)


@cache
def whole_lists(model):
    """Every user's ranking of all that they may be shown."""
    return fitted(model).recommend(fitted(model).users, k=EVERYTHING)


def rebuilt(recommender, data):
    """A fresh build on `data` with what the recommender learned."""
    return fw.Recommender(data, recommender.model, recommender.learned, Graph(data.rows))


def assert_same(found, expected):
    """The same rows in the same order, with scores equal but for float32 rounding."""
    assert_frame_equal(found, expected, rel_tol=1e-4, abs_tol=1e-6)


def answers(recommender, user="user01", item="item05", tag="jazz"):
    """One answer to each kind of question. A baseline is asked only what it has a part in."""
    found = {
        "everyone": recommender.recommend(recommender.users, k=5),
        "why": recommender.recommend(user, why=True),
        "visitor": recommender.recommend_for(items=[item], tags=[tag], friends=[user]),
        "nobody": recommender.recommend_for(),
        "similar items": recommender.similar_items(item),
    }
    if recommender.model not in WALKS:
        return found
    return found | {
        "steered": recommender.recommend_for(item, tag, user=user, why=True),
        "similar users": recommender.similar_users(user),
        "audience": recommender.recommend_users(item),
        "tags": recommender.suggest_tags(user, item),
        "explanation": recommender.explain(user, item),
        "summary": recommender.summary(),
    }


def assert_same_answers(found, expected):
    assert found.keys() == expected.keys()
    for question in expected:
        assert_same(found[question], expected[question])
