"""Blend on fresh items, noise tags and visitors; and the accuracy of suggested tags.

python -m benchmarks.blend_queries [fresh] [noise] [visitors] [tags]
"""

import sys
from collections import Counter

import numpy as np
import polars as pl

import folkwalk as fw
from benchmarks.common import SHARED, accuracy, read_case, shared_script

PAIR = ["user_id", "item_id"]


def fresh() -> None:
    """Replay the last fifth of the answers, with the model knowing only what came before each."""
    folder = SHARED / "data/beer-answers"
    saves, tags, items = (
        pl.read_parquet(folder / f"{n}.parquet") for n in ("saves", "tags", "items")
    )
    saves = saves.sort("timestamp")
    hits = Counter()
    replayed = saves[len(saves) * 4 // 5 :]
    learned_once = None
    for user, item, now in replayed.select(*PAIR, "timestamp").iter_rows():
        before = pl.col("timestamp") < now
        asked, answered = items.filter(before), saves.filter(before)
        data = fw.Dataset(answered, tags.join(asked, on="item_id", how="semi"), items=asked)
        learned_once = learned_once or fw.fit(data)
        everything = fw.Dataset(saves=learned_once.data.saves)
        models = {"refitted": fw.fit(data), "updated": learned_once.update(data, everything)}
        for name, model in models.items():
            hits[name] += item in model.recommend(user, on_unknown="popular")["item_id"]
        unseen = asked.join(answered.filter(user_id=user), on="item_id", how="anti")
        hits["ten newest"] += item in unseen.top_k(10, by="timestamp")["item_id"]
    for name, count in hits.items():
        print(f"beer-answers, {name}: hit rate at 10 is {count / len(replayed):.3f}")


def noise() -> None:
    """Give each held pair one random tag, and then each item three, out of 500."""
    random = np.random.default_rng(0)

    def tagged(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(
            tag=pl.Series([f"noise{n}" for n in random.integers(500, size=len(rows))])
        )

    for name in ("lastfm-sociallgn", "lastfm-listens-80", "lastfm-tags-20", "citeulike-a-20"):
        tables, test = read_case(name)
        clean = accuracy(fw.fit(fw.Dataset(**tables)), test)["ndcg@10"]
        pairs = tables.get("saves", tables.get("tags")).select(PAIR).unique(maintain_order=True)
        items = pairs.select("item_id").unique(maintain_order=True)
        for kind, rows in {"on pairs": pairs, "on items": pl.concat([items] * 3)}.items():
            parts = [tagged(rows), *([tables["tags"]] if "tags" in tables else [])]
            noisy = fw.Dataset(**tables | {"tags": pl.concat(parts, how="diagonal")})
            change = accuracy(fw.fit(noisy), test)["ndcg@10"] / clean - 1
            print(f"{name}, noise tags {kind}: NDCG@10 changes by {change:+.1%}")


def visitors() -> None:
    """Visitors who bring the items of users that the model has never seen."""
    tables, test = read_case("citeulike-a-80")
    users = test["user_id"].unique().sort().sample(500, seed=0)
    theirs = pl.col("user_id").is_in(users.implode())
    known = fw.fit(fw.Dataset(**tables))
    as_users = accuracy(known, test.filter(theirs))["ndcg@10"]
    histories = tables["saves"].filter(theirs).group_by("user_id").agg("item_id")
    for name, model in {"known": known, "forgotten": known.forget(users=users)}.items():
        catalogue = set(model.items)
        lists = [
            model.recommend_for([item for item in items if item in catalogue], k=20).with_columns(
                user_id=user
            )
            for user, items in histories.iter_rows()
        ]
        found = shared_script("score").score(test.filter(theirs), pl.concat(lists))["ndcg@10"]
        print(f"citeulike-a-80, visitors like {name} users: {found / as_users - 1:+.1%} NDCG@10")


def tags(seed: int = 0) -> None:
    """Hide 1,500 Last.fm posts, and suggest five tags for each."""
    taggings = fw.read(SHARED / "data/hetrec2011-lastfm-2k/hetrec2011-lastfm-2k.zip").tags
    posts = taggings.group_by(PAIR, maintain_order=True).agg("tag").sample(1500, seed=seed)
    rest = taggings.join(posts, on=PAIR, how="anti")
    model = fw.fit(fw.Dataset(tags=rest), fw.Popular())
    by_user, by_item = (dict(rest.group_by(key).agg("tag").iter_rows()) for key in PAIR)

    def shares(used: list[str]) -> Counter:
        return Counter({tag: count / len(used) for tag, count in Counter(used).items()})

    found = {}
    for user, item, given in posts.iter_rows():
        if user not in by_user or item not in by_item:
            continue
        own, its = shares(by_user[user]), shares(by_item[item])
        rivals = {"the item's": its, "the user's": own, "their even mix": own + its}
        lists = {name: [tag for tag, _ in counts.most_common(5)] for name, counts in rivals.items()}
        lists["suggest_tags"] = model.suggest_tags(user, item, k=5)["tag"]
        for name, listed in lists.items():
            hits = {tag.casefold() for tag in listed} & {tag.casefold() for tag in given}
            found.setdefault(name, []).append(len(hits) / len(given))
    for name, recalls in found.items():
        print(f"Last.fm posts, {name}: recall at 5 is {np.mean(recalls):.3f}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (fresh, noise, visitors, tags)}
    for chosen in sys.argv[1:] or checks:
        checks[chosen]()
