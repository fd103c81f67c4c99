"""Nearest neighbours by cosine, and the two ways in which they lead to items."""

from typing import Annotated

import numpy as np
from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse
from folkwalk.models.base import Between
from folkwalk.models.queries import Queries
from folkwalk.walks.expressions import Seed, Step, Walk
from folkwalk.walks.lists import CandidateFilter
from folkwalk.walks.neighbors import nearest
from folkwalk.walks.walker import Walker

Neighbors = Annotated[int, Field(ge=1), Between(5, 1000, log=True)]


def nearest_by_cosine(graph: Graph, profiles: Relation, count: int) -> Relation:
    """From each row of `profiles` to the `count` others most like it, at their cosines."""
    size, units = profiles.shape[0], profiles.unit_length()

    def make() -> Sparse:
        return nearest(Step(units) @ Step(units.T), size, count, graph.threads, with_self=False)

    return graph.relation(f"{profiles.name}.nearest{count}", (size, size), make)


class UserNeighbors:
    """Finds each query's nearest users: stored for a known user, searched for anyone else."""

    def __init__(self, graph: Graph, profiles: Relation, count: int) -> None:
        self._users = graph.users
        self._count = min(count, graph.users)
        self._stored = nearest_by_cosine(graph, profiles, count)
        cosines = Seed("profile", profiles.shape[1]) @ Step(profiles.unit_length().T)
        self._search = Walker({"cosines": cosines}, None)

    def of(self, queries: Queries, profiles: Sparse) -> Sparse:
        """A row of cosines for each query, given its own profile."""
        are_stored = queries.are_stored()
        stored = self._stored.matrix.take(np.where(are_stored, queries.users, -1))
        if are_stored.all() or not self._count:
            return stored
        units = profiles.unit_rows().scale_rows(~are_stored).without_zeros()
        others = CandidateFilter(np.ones(self._users, np.bool_), queries.own_nodes())
        found = self._search.best({"profile": units}, "cosines", others, self._count)
        return stored + found.as_sparse(self._users).sorted_rows()


def neighbors_items(graph: Graph) -> Walk:
    """From the seed "neighbors" to their items.

    The seed "items/holders" never scores. It traces an item back to the asker's own items, by the
    users who hold both, so that a reason never names a neighbour.
    """
    user_items = graph.user_items
    co_holders = Seed("items/holders", graph.items) @ Step(user_items.T.normalized())
    return (Seed("neighbors", graph.users) + co_holders) @ Step(user_items)
