"""Made-up data with a known structure, and a model that tells what it was shown."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, ClassVar

import numpy as np
import polars as pl

import folkwalk as fw
from folkwalk.models.base import Between, Model
from folkwalk.models.scorers import DenseScorer

START = datetime(2024, 1, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=int(number))


def tables(users=120, clubs=6, items_a_club=25, held=10, seed=0):
    """People who keep to their club's items, tag them with its words and befriend its members."""
    random = np.random.default_rng(seed)
    saves, tags, friends = [], [], []
    for user in range(users):
        club = user % clubs
        for place in random.choice(items_a_club, held, replace=False):
            pair = {"user_id": f"u{user}", "item_id": f"i{club}-{place}"}
            pair["timestamp"] = day(random.integers(100))
            saves.append({**pair, "weight": float(random.integers(1, 9))})
            tags.append({**pair, "tag": f"word{club}x{random.integers(2)}"})
        friends.append({"user_id": f"u{user}", "friend_id": f"u{(user + clubs) % users}"})
    friends += [{"user_id": f"u{club}", "friend_id": f"u{club + 1}"} for club in range(clubs - 1)]
    return {
        "saves": pl.DataFrame(saves),
        "tags": pl.DataFrame(tags),
        "friends": pl.DataFrame(friends),
    }


def community(**shape):
    return fw.Dataset(**tables(**shape))


def pairs(*frames):
    return {row for frame in frames for row in frame.select("user_id", "item_id").iter_rows()}


class Silent(Model):
    """Scores every item 0."""

    name: ClassVar[str] = "silent"
    knob: Annotated[float, Between(0, 1)] = 0.5

    def build(self, graph, learned):
        return DenseScorer(graph, "nothing", lambda asked: np.zeros((len(asked), graph.items)))
