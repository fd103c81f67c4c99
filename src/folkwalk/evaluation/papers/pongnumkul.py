"""The experiments of Pongnumkul and Motohashi (2015), sections 4 and 5."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse.csgraph import breadth_first_order, connected_components

from folkwalk.data.dataset import Dataset
from folkwalk.data.rows import NOBODY
from folkwalk.errors import FolkwalkError
from folkwalk.evaluation.metrics import Objective
from folkwalk.evaluation.papers import pongnumkul_claims
from folkwalk.evaluation.papers.pongnumkul_claims import GRAPHS, RESTART, TRANSITIONS, WHOLE_GRAPH
from folkwalk.evaluation.papers.reproduction import OnStage, Reproduction
from folkwalk.evaluation.splits import by_share
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Model
from folkwalk.models.popular import Popular
from folkwalk.models.registry import DEFAULT_MODEL
from folkwalk.models.restart_walk import RestartWalk
from folkwalk.runtime.progress import track

DELETED = (0.2, 0.5, 0.8)


class Size(NamedTuple):
    users: int
    items: int
    tags: int


class Effort(NamedTuple):
    sizes: dict[str, Size]
    restarts: tuple[float, ...]


FULL = Effort(
    {"small": Size(400, 1_500, 600), "large": Size(1_200, 3_000, 800)},
    tuple(tenths / 10 for tenths in range(1, 10)),
)
QUICK = Effort({"small": Size(40, 150, 60), "large": Size(80, 200, 80)}, (RESTART, 0.8))


def reproduce(
    data: Dataset,
    *,
    quick: bool = False,
    seed: int = 0,
    threads: int | None = None,
    on_stage: OnStage = str,
) -> Reproduction:
    """Figures 3 and 4, and the four graphs, on data with saves, friends and users' tags."""
    effort, random = QUICK if quick else FULL, np.random.default_rng(seed)
    parts, samples = [], {}
    for name, size in effort.sizes.items():
        sample = grown(data, size, random)
        rows = sample.rows
        samples[name] = Size(rows.user_count, rows.item_count, rows.tag_count)._asdict()
        listens = Graph(rows).saves.matrix
        objective = Objective("map", rows.item_count, keep_fill=False, threads=threads)
        for deleted in DELETED:
            on_stage(stage := f"The {name} sample, with {deleted:.0%} deleted")
            split, methods = by_share(sample, listens, deleted, random), [*_methods(effort)]
            for method, graph, restart, model in track(methods, len(methods), stage):
                scores = objective.scores(model, split)
                labels = {"sample": name, "deleted": deleted, "method": method}
                columns = {"user": split.users, "map": scores["map"], "fill": scores["fill"]}
                part = pl.DataFrame({**labels, "graph": graph, "restart": restart, **columns})
                parts.append(part.cast({"graph": pl.String, "restart": pl.Float64}))
    about = {"quick": quick, "seed": seed, "samples": samples}
    return pongnumkul_claims.judged(pl.concat(parts), about)


def grown(data: Dataset, size: Size, random: np.random.Generator) -> Dataset:
    """A sample that spreads from a random user through friends, taking in their items and tags."""
    rows, graph = data.rows, Graph(data.rows)
    needs = {
        "saves": graph.pairs.weight.any(),
        "friendships": len(rows.friendships.user),
        "tags that users gave": (rows.taggings.user != NOBODY).any(),
    }
    if lacking := [name for name, present in needs.items() if not present]:
        raise FolkwalkError(
            f"This paper needs {' and '.join(lacking)}, and the data has none. "
            "Try the set from: folkwalk download lastfm"
        )
    links = graph.friends.matrix.to_scipy()
    _, circle = connected_components(links, directed=False)
    start = random.choice(np.flatnonzero(circle == np.bincount(circle).argmax()))
    users = breadth_first_order(links, start, directed=False, return_predecessors=False)
    users = users[: size.users]
    turn = np.full(rows.user_count + 1, np.inf)  # the extra place takes NOBODY
    turn[users] = np.arange(len(users))

    def first_met(user: Array, codes: Array, count: int) -> Array:
        order = np.lexsort((random.random(len(user)), turn[user]))
        met = pl.Series(codes[order[np.isfinite(turn[user[order]])]])
        return met.unique(maintain_order=True).head(count).to_numpy()

    saves, taggings, friendships = graph.pairs, rows.taggings, rows.friendships
    items = first_met(saves.user, saves.item, size.items)
    tagged = np.isin(taggings.user, users) & np.isin(taggings.item, items)
    tags = first_met(taggings.user[tagged], taggings.tag[tagged], size.tags)
    tagged &= np.isin(taggings.tag, tags)
    saved = np.isin(saves.user, users) & np.isin(saves.item, items)
    linked = np.isin(friendships.user, users) & np.isin(friendships.friend, users)
    # Codes serve as ids: ranking every item would otherwise copy millions of names.
    return Dataset(
        saves=_columns(saved, user_id=saves.user, item_id=saves.item, weight=saves.weight),
        tags=_columns(tagged, user_id=taggings.user, item_id=taggings.item, tag=taggings.tag),
        friends=_columns(linked, user_id=friendships.user, friend_id=friendships.friend),
        directed=data.directed,
    )


def _columns(kept: Array, **columns: Array) -> pl.DataFrame:
    return pl.DataFrame(columns).filter(kept)


def _methods(effort: Effort) -> Iterator[tuple[str, str | None, float | None, Model]]:
    for transitions, (graph, (friends, tags)) in product(TRANSITIONS, GRAPHS.items()):
        for restart in effort.restarts if graph == WHOLE_GRAPH else [RESTART]:
            fixed = {"use_friends": friends, "use_tags": tags, "restart_from": "user"}
            walk = RestartWalk.model_validate(
                {"transitions": transitions, "restart": restart, **fixed}
            )
            yield transitions, graph, restart, walk
    for model in (Popular(), DEFAULT_MODEL()):
        yield type(model).__name__, None, None, model
