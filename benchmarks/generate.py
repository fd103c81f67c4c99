"""Seeded, made-up data of any size, shaped like a real site's.

python -m benchmarks.generate EDGES FOLDER [--dated]

Activity and popularity follow power laws. Items fall into topics, and topics into genres; a user
draws mostly from two topics and their genres, and has friends there. A few tags are on a tenth of
all items, and a few users hold 100,000 items (or half of a smaller catalogue). Of the distinct
edges, 80% are saves, 15% taggings and 5% friendships. `test.parquet` has further saves, held out.
Dated saves are views, carts and purchases, in the month after their user came, within one year.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

EDGES_A_USER, EDGES_AN_ITEM = 50, 100
ITEMS_A_TOPIC, TOPICS_A_GENRE, TAGS_A_TOPIC = 500, 10, 40
GIANT_TAGS, GIANT_USERS, GIANT_HISTORY = 5, 3, 100_000
TEST_USERS = 2000
USERS_A_CHUNK = 100_000


class Site:
    def __init__(self, edges: int, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.users = max(edges // EDGES_A_USER, 10)
        self.genres = max(edges // EDGES_AN_ITEM // ITEMS_A_TOPIC // TOPICS_A_GENRE, 1)
        self.topics = self.genres * TOPICS_A_GENRE
        self.items = self.topics * ITEMS_A_TOPIC
        self.tastes = self.skewed(self.topics, (2, self.users), 0.5)
        # Ids say nothing about topics, as on a real site, so memory is read out of order.
        self.item_ids = self.random.permutation(self.items)

    def skewed(self, count: int, size, exponent: float) -> np.ndarray:
        """Ranks below `count`, whose chances fall as a power of the rank."""
        span = (count + 1) ** (1 - exponent) - 1
        ranks = (1 + span * self.random.random(size)) ** (1 / (1 - exponent)) - 1
        return np.minimum(ranks.astype(np.int64), count - 1)

    def picks(self, users: np.ndarray) -> np.ndarray:
        size, mood = len(users), self.random.random(len(users))
        topic = self.tastes[self.random.integers(2, size=size), users]
        in_genre = topic - topic % TOPICS_A_GENRE + self.random.integers(TOPICS_A_GENRE, size=size)
        topic = np.where(mood < 0.55, topic, in_genre)
        item = topic * ITEMS_A_TOPIC + self.skewed(ITEMS_A_TOPIC, size, 0.8)
        hit = self.skewed(self.items, size, 0.9)
        hit = hit % self.topics * ITEMS_A_TOPIC + hit // self.topics
        return np.where(mood < 0.8, item, hit)

    def saves(self, count: int) -> pl.DataFrame:
        activity = np.minimum(self.random.pareto(1.5, self.users) + 0.5, 150)
        drawn = self.random.poisson(activity * 1.35 * count / activity.sum())
        parts = []
        for first in range(0, self.users, USERS_A_CHUNK):
            users = np.arange(first, min(first + USERS_A_CHUNK, self.users))
            users = np.repeat(users, drawn[users])
            parts.append(distinct(users * self.items + self.picks(users)))
        history = min(GIANT_HISTORY, self.items // 2)
        giants = [
            (self.users + giant) * self.items + self.random.choice(self.items, history, False)
            for giant in range(GIANT_USERS)
        ]
        keys = self.exactly(np.concatenate(parts), count - GIANT_USERS * history)
        user, item = np.divmod(np.concatenate([keys, *giants]), self.items)
        return pl.DataFrame({"user_id": user, "item_id": item})

    def dated(self, saves: pl.DataFrame) -> pl.DataFrame:
        days = 335 * self.random.random(self.users + GIANT_USERS)[saves["user_id"].to_numpy()]
        days += 30 * self.random.random(len(saves), np.float32)
        seconds = pl.Series((1.7e9 + days * 86_400).astype(np.int64))
        kinds = pl.Series(["view"] * 7 + ["cart"] * 2 + ["purchase"], dtype=pl.Categorical)
        events = kinds.gather(self.random.integers(10, size=len(saves), dtype=np.uint32))
        return saves.with_columns(timestamp=pl.from_epoch(seconds), event=events)

    def taggings(self, saves: pl.DataFrame, count: int) -> pl.DataFrame:
        posts = saves.sample(count // 2, seed=0)
        rows = pl.concat([posts] * 3)
        item = rows["item_id"].to_numpy()
        tag = item // ITEMS_A_TOPIC * TAGS_A_TOPIC + self.skewed(TAGS_A_TOPIC, len(item), 0.8)
        giant = (self.random.random(len(item)) < 0.1) & (item % 2 == 0)
        tag = np.where(giant, item % GIANT_TAGS, tag + GIANT_TAGS)
        rows = rows.with_columns(tag=tag).unique(maintain_order=True)[:count]
        return rows.with_columns(tag=pl.format("tag{}", "tag"))

    def friendships(self, count: int) -> pl.DataFrame:
        by_taste = np.argsort(self.tastes[0], kind="stable")
        place = self.random.permutation(self.users)[self.skewed(self.users, count * 2, 0.5)]
        near = (place + 1 + self.skewed(self.users - 1, count * 2, 0.99)) % self.users
        pair = np.sort([by_taste[place], by_taste[near]], axis=0)
        keys = self.exactly(distinct(pair[0] * self.users + pair[1]), count)
        return pl.DataFrame(
            dict(zip(("user_id", "friend_id"), divmod(keys, self.users), strict=True))
        )

    def exactly(self, keys: np.ndarray, count: int) -> np.ndarray:
        """Thin the keys to about that many."""
        return keys[self.random.random(len(keys), np.float32) < count / len(keys)]


def distinct(keys: np.ndarray) -> np.ndarray:
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def generate(edges: int, folder: Path, seed: int = 0, dated: bool = False) -> None:
    site = Site(edges, seed)
    saves = site.saves(int(0.8 * edges))
    tested = site.random.choice(site.users, min(TEST_USERS, site.users), replace=False)
    hidden = saves["user_id"].is_in(tested).to_numpy() & (
        site.random.random(len(saves), np.float32) < 0.2
    )
    saves, test = saves.filter(~hidden), saves.filter(hidden)
    tables = {
        "saves": site.dated(saves) if dated else saves,
        "tags": site.taggings(saves, int(0.15 * edges)),
        "friends": site.friendships(int(0.05 * edges)),
        "test": test,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        if "item_id" in table.columns:
            table = table.with_columns(item_id=site.item_ids[table["item_id"].to_numpy()])
        table.write_parquet(folder / f"{name}.parquet")
        print(f"{name}: {len(table):,} rows", file=sys.stderr)


if __name__ == "__main__":
    generate(int(float(sys.argv[1])), Path(sys.argv[2]), dated="--dated" in sys.argv)
