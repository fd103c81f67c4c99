"""What a fitted model is asked. A plain list is set beside a peer's, and the rest beside that."""

import json
from collections.abc import Iterator

import numpy as np
import polars as pl
import scipy.sparse as sp

import folkwalk as fw
from benchmarks.features.peers import K, Peer, best
from benchmarks.features.site import MIDDLE, RULES, Site
from benchmarks.features.table import Feature, Request
from benchmarks.scipy_walks import Matrices
from folkwalk.models.scorers import WalkScorer

BATCH = 1000
DENIED_A_USER = 100


def _get(path: str, **values) -> Request:
    return Request("GET", f"/api/{path}", values)


def _post(**values) -> Request:
    return Request("POST", "/api/recommend", values)


def _parsed(events: list[dict[str, str]]) -> pl.DataFrame:
    return pl.DataFrame(events).with_columns(pl.col("timestamp").str.to_datetime())


def features(site: Site, model: fw.Recommender, peer: Peer, saved) -> Iterator[Feature]:
    user, item, tag = site.user, site.item, site.tag
    crowd = site.users[:BATCH]
    ask = ["recommend", saved, "--user", user(0)]
    ask_all = ["recommend", saved, *(f"--user={id}" for id in crowd), "-o", site.folder / "out.csv"]

    def peers_lists(users: list[str]) -> pl.DataFrame:
        top = peer.lists(np.array([site.user_codes[id] for id in users]))
        columns = {"user_id": pl.Series(users).gather(np.arange(top.size) // K)}
        columns |= {"rank": np.arange(top.size) % K + 1}
        return site.catalogue[top.ravel()].hstack(pl.DataFrame(columns))

    def plain(turn: int) -> pl.DataFrame:
        return model.recommend(user(turn))

    yield Feature(
        "one list",
        plain,
        "the peer's, as a frame",
        lambda n: peers_lists([user(n)]),
        ask,
        lambda n: _get("recommend", user=user(n)),
    )
    yield Feature(
        "a batch",
        lambda _: model.recommend(crowd),
        "the peer's, as a frame",
        lambda _: peers_lists(crowd),
        ask_all,
        lambda _: _post(users=crowd),
    )

    def peers_similar(turn: int) -> pl.DataFrame:
        top = peer.similar_items(site.item_codes[item(turn)])
        return site.catalogue[top].hstack(pl.DataFrame({"rank": np.arange(len(top)) + 1}))

    def picks(turn: int) -> list[str]:
        return [item(5 * turn + n) for n in range(5)]

    five = sp.csr_matrix((np.ones(5), np.arange(5), [0, 5]), (1, len(site.items)), np.float32)
    newcomer = "a list, and the peer's fold-in", lambda n: (plain(n), peer.fold_in(five))
    yield Feature(
        "a visitor",
        lambda n: model.recommend_for(picks(n), [tag(n)]),
        *newcomer,
        ["recommend", saved, *(f"--item={id}" for id in picks(0)), "--tag", tag(0)],
        lambda n: _post(items=picks(n), tags=[tag(n)]),
    )
    yield Feature(
        "a steered user",
        lambda n: model.recommend_for(tags=[tag(n)], user=user(n)),
        *newcomer,
        [*ask, "--tag", tag(0)],
        lambda n: _post(user=user(n), tags=[tag(n)]),
    )
    yield Feature(
        "similar items",
        lambda n: model.similar_items(item(n)),
        "implicit's, or else as for a visitor",
        peers_similar if peer.similar_items else newcomer[1],
        ["similar", saved, "--item", item(0)],
        lambda n: _get("similar-items", item=item(n)),
    )

    half = site.items[::2]
    (listed := site.folder / "items.txt").write_text("\n".join(half))
    for name in ("allow", "deny"):
        yield Feature(
            f"{name} half the items",
            lambda n, name=name: model.recommend(user(n), **{name: half}),
            "a list, and the ids looked up in a dict",
            lambda n: (plain(n), np.array([site.item_codes[id] for id in half])),
            [*ask, f"--{name}", listed],
            lambda n, name=name: _post(user=user(n), **{name: half}),
        )
    denied = [item(n) for n in range(len(crowd) * DENIED_A_USER)]
    pairs = pl.DataFrame({"user_id": np.repeat(crowd, DENIED_A_USER), "item_id": denied})
    pairs.write_parquet(paired := site.folder / "denied.parquet")
    for name in ("allow", "deny"):
        yield Feature(
            f"a batch, {name}ing pairs",
            lambda _, name=name: model.recommend(crowd, **{name: pairs}),
            "a batch, and polars codes the pairs",
            lambda _: pairs.cast(pl.Categorical(pl.Categories.random())).unique(),
            [*ask_all, f"--{name}", paired],
            beyond=("a batch",),
        )
    topics, since = site.tags[:20], MIDDLE.date().isoformat()
    yield Feature(
        "tagged and since",
        lambda n: model.recommend(user(n), tagged=topics, since=since),
        "a list",
        plain,
        [*ask, *(f"--tagged={name}" for name in topics), "--since", since],
        lambda n: _get("recommend", user=user(n), tagged=topics, since=since),
    )
    for name, rules in RULES.items():
        flags = [f"--{rule.replace('_', '-')}={json.dumps(each)}" for rule, each in rules.items()]
        yield Feature(
            name,
            lambda n, rules=rules: model.recommend(user(n), **rules),
            "a list",
            plain,
            [*ask, *flags],
            lambda n, rules=rules: _post(user=user(n), **rules),
        )
    every_rule = {rule: each for rules in RULES.values() for rule, each in rules.items()}
    yield Feature(
        "a batch, with every rule",
        lambda _: model.recommend(crowd, **every_rule),
        "a batch",
        int,
        request=lambda _: _post(users=crowd, **every_rule),
        beyond=("a batch",),
    )
    yield Feature(
        "repeats",
        lambda n: model.recommend(user(n), include_seen=True),
        "a list",
        plain,
        [*ask, "--include-seen"],
        lambda n: _post(user=user(n), include_seen=True),
    )
    for name, kind in (("recent events", "view"), ("impressions", "impression")):
        pl.DataFrame(site.events(user(0), 0, kind)).write_csv(file := site.folder / f"{kind}.csv")
        yield Feature(
            name,
            lambda n, kind=kind: model.recommend(user(n), recent=site.events(user(n), n, kind)),
            "a list, the peer's fold-in, and polars reads the rows",
            lambda n, kind=kind: (newcomer[1](n), _parsed(site.events(user(n), n, kind))),
            [*ask, "--recent", file],
            lambda n, kind=kind: _post(user=user(n), recent=site.events(user(n), n, kind)),
        )
    walks_back = isinstance(model.scorer, WalkScorer)

    def ways_back(turn: int, count: int) -> None:
        if walks_back:
            model.recommend([user(turn + 1 + more) for more in range(count)])

    yield Feature(
        "why",
        lambda n: model.recommend(user(n), why=True),
        "a list; for a walk, ten more for the ways back",
        lambda n: (plain(n), ways_back(n, K)),
        [*ask, "--why"],
        lambda n: _get("recommend", user=user(n), why="true"),
    )
    top = model.recommend(site.users[:50], k=1).select("user_id", "item_id").rows()
    yield Feature(
        "explain",
        lambda n: model.explain(*top[n % len(top)]),
        "a list; for a walk, one more",
        lambda n: (plain(n % len(top)), ways_back(n, 1)),
        ["explain", saved, "--user", top[0][0], "--item", top[0][1]],
        lambda n: _get("explain", **dict(zip(("user", "item"), top[n % len(top)], strict=True))),
    )


def of_the_graph(site: Site, model: fw.Recommender, saved) -> Iterator[Feature]:
    """The questions that every model answers alike, beside the same products in SciPy."""
    user, item, m = site.user, site.item, Matrices(site.data)
    holders, tagged, taggers = (sp.csr_array(matrix.T) for matrix in (m.UI, m.IT, m.UT))

    def frame(ids: pl.Series, scores: sp.csr_array) -> pl.DataFrame:
        top = best(values := scores.toarray())[0]
        return pl.DataFrame({"id": ids[top], "score": values[0, top], "rank": np.arange(1, K + 1)})

    def peers(turn: int) -> pl.DataFrame:
        own = [site.user_codes[user(turn)]]
        items = m.UI[own] + m.UI[own] @ m.IT @ tagged
        return frame(model.users, items @ holders + m.F[own] @ m.F + m.UT[own] @ taggers)

    def audience(turn: int) -> pl.DataFrame:
        own = [site.item_codes[item(turn)]]
        items = holders[own] @ m.UI + m.IT[own] @ tagged
        return frame(model.users, items @ holders + holders[own] @ m.F + m.IT[own] @ taggers)

    def tags(turn: int) -> pl.DataFrame:
        users, items = [site.user_codes[user(turn)]], [site.item_codes[item(turn)]]
        return frame(site.data.tag_names.series, m.UT[users] + m.IT[items])

    yield Feature(
        "similar users",
        lambda n: model.similar_users(user(n)),
        "the same walks in SciPy",
        peers,
        ["similar", saved, "--user", user(0)],
        lambda n: _get("similar-users", user=user(n)),
    )
    yield Feature(
        "who should see it",
        lambda n: model.recommend_users(item(n)),
        "the same walks in SciPy",
        audience,
        ["similar", saved, "--who-should-see", item(0)],
        lambda n: _get("recommend-users", item=item(n)),
    )
    yield Feature(
        "suggest tags",
        lambda n: model.suggest_tags(user(n), item(n)),
        "two rows added in SciPy",
        tags,
        ["suggest-tags", saved, "--user", user(0), "--item", item(0)],
        lambda n: _get("suggest-tags", user=user(n), item=item(n)),
    )
