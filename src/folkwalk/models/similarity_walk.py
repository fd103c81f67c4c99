"""Zhang, Zeng, Abbasi, Peng and Zheng (2013): walks over item and user similarity graphs."""

from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Between, Learned, OneOf
from folkwalk.models.costs import Cost, NeighborSearch, edges_of, rounds_to_settle, walking
from folkwalk.models.paper_walk import MOST_DAMPING, PaperWalk
from folkwalk.models.queries import Queries, sharing_one
from folkwalk.models.scorers import Scorer, WalkScorer
from folkwalk.walks.expressions import Damped, Scale, Seed, Step, Walk, mix
from folkwalk.walks.neighbors import nearest
from folkwalk.walks.walker import Seeds

Share = Annotated[float, Field(ge=0, le=1), Between(0, 1)]
Damping = Annotated[float, Field(ge=0, le=1), Between(0.05, 0.95)]


class SimilarityWalk(PaperWalk):
    """Spreads a user's items over similar items, and the user over similar users.

        S_item = α norm(IT) norm(ITᵀ) + (1-α) norm(UIᵀ) norm(UI)
        S_user = β norm(UT) norm(UTᵀ) + (1-β) norm(UI) norm(UIᵀ)
        S_user ← (1-γ) S_user + γ norm(Fᵀ)
        X(t+1) = η X(t) S_item + (1-η) norm(UI)
        Y(t+1) = λ S_user Y(t) + (1-λ) norm(UI)
        score  = μ X(q) + (1-μ) Y(q)

    Neither S is formed unless `neighbors` prunes it: vectors go through its sparse factors.
    """

    name: ClassVar[str] = "similarity-walk"

    item_tag_weight: Share = Field(
        default=0.7, description="α: tags' share in the similarity of items"
    )
    user_tag_weight: Share = Field(
        default=0.2, description="β: tags' share in the similarity of users"
    )
    user_friend_weight: float = Field(
        default=0, ge=0, le=1, description="γ: friendships' share in the similarity of users"
    )
    item_damping: Damping = Field(
        default=0.1, description="η: the chance of one more step among items"
    )
    user_damping: Damping = Field(
        default=0.1, description="λ: the chance of one more step among users"
    )
    item_walk_weight: Share = Field(
        default=0.9, description="μ: the item walk's share of the score"
    )
    steps: Annotated[int | None, Between(1, 7)] = Field(
        default=2, ge=0, le=10_000, description="q: the walks' length; None gives their limit"
    )
    similarity: Annotated[Literal["probability", "cosine"], OneOf("probability", "cosine")] = Field(
        default="probability", description="how two items, or two users, are compared"
    )
    neighbors: int | None = Field(
        default=None, ge=1, description="k: keep only this many of each node's most similar"
    )
    min_tag_count: int = Field(
        default=1, ge=0, description="s: ignore tags that were used less often"
    )

    @model_validator(mode="after")
    def _limit_exists(self) -> Self:
        for setting in ("item_damping", "user_damping"):
            if self.steps is None and (damping := getattr(self, setting)) > MOST_DAMPING:
                rule = f"with steps=None it must be {MOST_DAMPING} or less"
                raise ValueError(f"{setting} is {damping:g}; {rule}")
        return self

    def cost(self, graph: Graph) -> Cost:
        cost = super().cost(graph)
        if self.item_walk_weight > 0:
            cost += self._side_cost(graph, "items", self.item_tag_weight, self.item_damping)
        if self.item_walk_weight < 1:
            cost += self._side_cost(graph, "users", self.user_tag_weight, self.user_damping)
        return cost

    def _side_cost(
        self, graph: Graph, among: Literal["users", "items"], tag_weight: float, damping: float
    ) -> Cost:
        rounds = rounds_to_settle(damping, self.tolerance) if self.steps is None else self.steps
        if self.neighbors is None:
            tags = graph.item_tags if among == "items" else graph.user_tags
            hops = 2 * [edges_of(graph.user_items), edges_of(tags)]
            if among == "users" and self.user_friend_weight:
                hops.append(edges_of(graph.friends))
            return walking(graph, hops, rounds, self.bounds())
        search = NeighborSearch(graph, among, self.neighbors, with_tags=tag_weight > 0)
        cure = Cost(fit_cure="drop neighbors", memory_cure="drop neighbors")
        return search.cost + walking(graph, [search.kept], rounds, self.bounds()) + cure

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        user_items = graph.user_items
        item_tags = self._common(graph, graph.item_tags)
        user_tags = self._common(graph, graph.user_tags)
        similar_items = self._similar(graph, "items", item_tags, user_items.T, self.item_tag_weight)
        similar_users = self._similar(graph, "users", user_tags, user_items, self.user_tag_weight)

        # A known user has only the seeds "items" and "user"; the rest let a visitor in.
        friends = Seed("friends", graph.users)
        items = (
            Seed("items", graph.items)
            + Seed("tags", graph.tags) @ _spread(item_tags.T)
            + friends @ _spread(user_items)
        )
        users = (
            Seed("user", graph.users)
            + Seed("items/holders", graph.items) @ _spread(user_items.T)
            + Seed("tags/users", graph.tags) @ _spread(user_tags.T)
            + friends
            + Seed("friends/users", graph.users)
        )
        item_walk = items @ Damped(similar_items, self.item_damping, self.steps, self.tolerance)
        user_walk = users @ Damped(similar_users, self.user_damping, self.steps, self.tolerance)
        routes = {
            "similar items": self.item_walk_weight * item_walk,
            "similar users": (1 - self.item_walk_weight) * (user_walk @ _spread(user_items)),
        }
        tag_routes = ["similar items"] if self.item_tag_weight else []
        return WalkScorer(graph, routes, _seeds, self.bounds(), self._traceable_seeds, tag_routes)

    def _common(self, graph: Graph, tagged: Relation) -> Relation:
        if self.min_tag_count <= 1:
            return tagged

        uses = graph.item_tags.T.degrees
        return tagged.derive("common", lambda m: m.scale_columns(uses() >= self.min_tag_count))

    def _similar(
        self, graph: Graph, kind: str, tags: Relation, others: Relation, tag_weight: float
    ) -> Walk:
        """One step among items or among users, through their tags and through each other."""
        size = tags.shape[0]
        tag_weight = tag_weight if tags.matrix.edges else 0
        # Most items have one holder, and most tags one user; few users have just one item.
        round_trip = partial(_shortened, graph) if kind == "users" else _round_trip
        if self.similarity == "probability":
            by_tags, by_others = (
                round_trip(side.normalized(), side.T.normalized()) for side in (tags, others)
            )
            similar = mix(by_tags, by_others, tag_weight)
        else:
            units = tags.unit_length(), others.unit_length()

            def inverse_row_sums() -> Array:
                tag_sums, other_sums = (_cosine_sums(unit.matrix) for unit in units)
                sums = tag_weight * tag_sums + (1 - tag_weight) * other_sums
                return inverse(sums).astype(np.float32)

            by_tags, by_others = (round_trip(unit, unit.T) for unit in units)
            normalize = Scale(graph.cache.array(f"cosine/{kind}", (size,), inverse_row_sums))
            similar = normalize @ mix(by_tags, by_others, tag_weight)
        if kind == "users" and self.user_friend_weight and graph.friends.matrix.edges:
            similar = mix(_spread(graph.friends), similar, self.user_friend_weight)
        if (count := self.neighbors) is None:
            return similar
        pruned = graph.relation(
            f"nearest/{kind}",
            (size, size),
            lambda: nearest(similar, size, count, graph.threads, with_self=True),
        )
        return Step(pruned)

    def _traceable_seeds(self, queries: Queries) -> Seeds:
        """The user's node, replaced by where its first step leads."""
        items, tags = queries.items.normalize(), queries.tags.normalize()
        rest = 1 - self.user_friend_weight
        seeds = {
            **_seeds(queries),
            "items/holders": items.with_values(items.values * rest * (1 - self.user_tag_weight)),
            "tags/users": tags.with_values(tags.values * rest * self.user_tag_weight),
        }
        if self.user_friend_weight:
            friends = queries.friends.normalize()
            seeds["friends/users"] = friends.with_values(friends.values * self.user_friend_weight)
        return seeds


def _seeds(queries: Queries) -> Seeds:
    user = {"user": queries.own_nodes()}
    if (recent := queries.recent) is None:
        return {"items": queries.items.normalize(), **user}
    return {
        **sharing_one({**user, "items/holders": recent.items, "tags/users": recent.tags}),
        **sharing_one({"items": queries.items, "tags": recent.tags, "friends": recent.friends}),
    }


def _spread(relation: Relation) -> Walk:
    return Step(relation.normalized())


def _round_trip(out: Relation, back: Relation) -> Walk:
    return Step(out) @ Step(back)


def _shortened(graph: Graph, out: Relation, back: Relation) -> Walk:
    """The same round trip, without visiting the nodes that lead only back to where it came from."""
    is_shared = back.matrix.lengths() > 1
    shared, size = np.flatnonzero(is_shared), out.shape[0]

    def returning(matrix: Sparse) -> Array:
        returns: Array = matrix.to_scipy() @ (back.matrix.row_sums() * ~is_shared)
        return returns

    there = graph.relation(
        f"{out.name}.shared", (size, len(shared)), lambda: out.T.matrix.take(shared).transposed()
    )
    home = graph.relation(
        f"{back.name}.sharing", (len(shared), size), lambda: back.matrix.take(shared)
    )
    return _round_trip(there, home) + Scale(out.vector("returning", returning))


def _cosine_sums(unit_rows: Sparse) -> Array:
    rows = unit_rows.to_scipy()
    sums: Array = rows @ rows.sum(axis=0, dtype=np.float64)
    return sums
