"""Small made-up datasets: random ones for properties, and one community with every feature."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from hypothesis import strategies as st

import folkwalk as fw


@dataclass
class Tables:
    """Plain rows, which an oracle can read without the product's help."""

    saves: list = field(default_factory=list)  # (user, item, weight)
    tags: list = field(default_factory=list)  # (user or None, item, tag)
    friends: list = field(default_factory=list)  # (user, friend)
    items: list = field(default_factory=list)  # ids, which need not appear anywhere else
    directed: bool = False
    strengths: dict = field(default_factory=dict)  # of some of the friendships

    def dataset(self):
        def table(rows, *columns):
            return [dict(zip(columns, row, strict=True)) for row in rows] or None

        return fw.Dataset(
            saves=table(self.saves, "user_id", "item_id", "weight"),
            tags=table(self.tags, "user_id", "item_id", "tag"),
            friends=table(
                [(*link, self.strengths.get(link)) for link in self.friends],
                "user_id",
                "friend_id",
                "weight",
            ),
            items=table([(item,) for item in self.items], "item_id"),
            directed=self.directed,
        )

    @property
    def user_ids(self):
        named = {row[0] for row in self.saves + self.tags} - {None}
        return sorted(named.union(*self.friends))

    @property
    def item_ids(self):
        return sorted({row[1] for row in self.saves + self.tags}.union(self.items))

    @property
    def tag_names(self):
        return sorted({tag for _, _, tag in self.tags})


def random_tables(seed, users, items, tags=4, density=1.5, without=(), directed=False):
    """Integer ids, with repeated rows, weight 0, tags by nobody and an item with no edges.

    `density` is rows for each user, and `without` names the tables to leave out.
    """
    rng = np.random.default_rng(seed)
    rows = max(1, round(users * density))

    def some(size, count=rows):
        return rng.integers(size, size=count).tolist()

    weights = rng.choice([0, 0.5, 1, 1, 1, 2, 7, 40], rows).tolist()
    taggers = [None if place % 4 == 3 else user for place, user in enumerate(some(users))]
    names = [f"tag{tag}" for tag in some(tags)]
    saves = list(zip(some(users), some(items), weights, strict=True))
    taggings = list(zip(taggers, some(items), names, strict=True))
    # People mostly tag what they saved, and often with several tags.
    taggings += [(user, item, f"tag{tag}") for user, item, _ in saves[::2] for tag in some(tags, 2)]
    links = rows // 2 + 1
    made = {
        "saves": saves,
        "tags": taggings,
        "friends": list(zip(some(users, links), some(users, links), strict=True)),
        "items": [items],
    }
    strengths = {link: rng.choice([0.5, 3, 20]) for link in made["friends"][:: 2 + seed % 3]}
    kept = {name: made[name] for name in made if name not in without}
    return Tables(**kept, directed=directed, strengths=strengths if seed % 2 else {})


def tables(users=None):
    """A strategy for `random_tables`. A third of them span several blocks of queries."""
    missing = [(), (), (), ("saves",), ("tags",), ("friends",), ("tags", "friends", "items")]
    return st.builds(
        random_tables,
        seed=st.integers(0, 2**16),
        users=st.one_of(st.integers(1, 5), st.integers(6, 14), st.integers(80, 110))
        if users is None
        else users,
        items=st.integers(1, 16),
        tags=st.integers(1, 6),
        density=st.sampled_from([0.6, 1.5, 3]),
        without=st.sampled_from(missing),
        directed=st.booleans(),
    )


FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)
GENRES = ["jazz", "folk", "punk"]


def community(users=72, items=48, seed=0):
    """The four tables of a site whose people each favour one of three genres.

    Beside `user00`... and `item00`..., it has: `idle`, who only dismissed an item; `lone`, an item
    with no edges; `fresh`, which is tagged jazz but held by nobody; and the unavailable `item03`.
    """
    rng = np.random.default_rng(seed)
    saves, tags, friends = [("idle", "item01", 0.0, FIRST_DAY)], [], []
    for number in range(users):
        user = f"user{number:02}"
        liking = np.where(np.arange(items) % 3 == number % 3, 8, 1) / np.sqrt(np.arange(items) + 2)
        chosen = rng.choice(items, rng.integers(4, 10), replace=False, p=liking / liking.sum())
        for place, code in enumerate(chosen.tolist()):
            item, day = f"item{code:02}", FIRST_DAY + timedelta(days=60 + int(rng.integers(30)))
            saves.append((user, item, 0.0 if place == 3 else float(rng.integers(1, 9)), day))
            if place < 2:
                tags += [(user, item, tag, day) for tag in (GENRES[code % 3], f"mood{code % 5}")]
        if number % 4:
            friends.append((user, f"user{(number + 3 * int(rng.integers(1, 6))) % users:02}"))
    tags += [(None, item, "jazz", FIRST_DAY) for item in ("fresh", "item00")]
    ids = [*(f"item{code:02}" for code in range(items)), "fresh", "lone"]
    catalog = {
        "item_id": ids,
        "title": [f"Title of {item}" for item in ids],
        "url": [f"https://example.org/{item}" for item in ids],
        "timestamp": [FIRST_DAY + timedelta(days=day) for day in range(len(ids))],
        "available": [item != "item03" for item in ids],
    }
    return {
        "saves": pl.DataFrame(saves, ["user_id", "item_id", "weight", "timestamp"], orient="row"),
        "tags": pl.DataFrame(tags, ["user_id", "item_id", "tag", "timestamp"], orient="row"),
        "friends": pl.DataFrame(friends, ["user_id", "friend_id"], orient="row"),
        "items": pl.DataFrame(catalog),
    }
