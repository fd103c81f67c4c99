"""RestartWalk's transition matrices, over one line of nodes: users, then items, then tags.

Rows here are where a step starts, so each block is the transpose of the paper's. Numbers in
comments are the paper's equations.
"""

from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.walks.expressions import Step, Walk

Matrix = Any  # a SciPy sparse array


class JointGraph:
    def __init__(self, graph: Graph, use_friends: bool, use_tags: bool) -> None:
        self._graph = graph
        self._use_friends = use_friends
        self._tag_count = graph.tags if use_tags else 0
        self._sizes = graph.users, graph.items, self._tag_count
        self.size = sum(self._sizes)
        #: From each kind of node to its place in the line.
        self.users = self._places("users", graph.users, 0)
        self.items = self._places("items", graph.items, graph.users)
        self.tags = self._places("tags", graph.tags, graph.users + graph.items)

    def direct(self) -> Walk:
        """Equations 14 to 22."""

        def make() -> Sparse:
            plays, user_tags, item_tags = self._plays, self._user_tags, self._item_tags
            blocks = [
                [self._friends, plays, user_tags],
                [plays.T, eye_array(self._graph.items), item_tags],
                [user_tags.T, item_tags.T, eye_array(self._tag_count)],
            ]
            return Sparse.from_scipy(_norm(block_array([list(map(_norm, row)) for row in blocks])))

        return Step(self._graph.relation("direct", (self.size, self.size), make))

    def bayesian(self) -> Walk:
        """Equations 23 to 31. Most blocks are products, so they are walked in two hops."""
        users, posts = self._graph.users, self._post_count

        def hop(name: str, shape: tuple[int, int]) -> Walk:
            return Step(
                self._graph.relation(
                    f"bayesian/{name}", shape, lambda: Sparse.from_scipy(self._factors[name])
                )
            )

        hubs = {"holders": users, "circles": users, "friends": users, "posts": posts}
        detours = [
            hop(f"to {hub}", (self.size, size)) @ hop(f"from {hub}", (size, self.size))
            for hub, size in hubs.items()
        ]
        return reduce(add, detours, hop("tagged", (self.size, self.size)))

    @cached_property
    def _factors(self) -> dict[str, Matrix]:
        friends, plays, user_tags = self._friends, self._plays, self._user_tags
        posts, repeats = self._posts
        per_user = diags_array(self._active_users() * inverse(friends.sum(axis=1)))  # 1 / π(u)
        item_prior, tag_prior = _shares(plays), _shares(self._item_tags)
        tag_to_item = _norm(self._plays_by_tag().T)
        played = plays * inverse(np.array(plays.sum()))
        tagged = user_tags @ diags_array(tag_prior * inverse(user_tags.sum(axis=0)))
        item_to_tag = diags_array(inverse(item_prior)) @ tag_to_item.T @ diags_array(tag_prior)

        into = {
            "holders": self._line(None, _norm(plays.T), None),
            "circles": self._line(_norm(friends), None, _norm(user_tags.T)),
            "friends": self._line(per_user @ friends, None, None),
            "posts": self._line(None, None, _norm(posts.T @ diags_array(repeats))),
        }
        out_of = {
            "holders": self._line(friends, plays.sign().T, None).T,  # 24, 27
            "circles": self._line(friends, None, None).T,  # 23, 25
            "friends": self._line(None, played.T, tagged.T).T,  # 26, 29
            "posts": self._line(None, None, posts.T).T,  # 31
        }
        no_users = csr_array((self._graph.users,) * 2)
        between = block_array(
            [[no_users, None, None], [None, None, item_to_tag], [None, tag_to_item, None]]
        )  # 30, 28
        leaving = between.sum(axis=1) + sum(into[hub] @ out_of[hub].sum(axis=1) for hub in into)
        normalize = diags_array(inverse(leaving))
        return {
            "tagged": normalize @ between,
            **{f"to {hub}": normalize @ matrix for hub, matrix in into.items()},
            **{f"from {hub}": matrix for hub, matrix in out_of.items()},
        }

    @cached_property
    def _friends(self) -> Matrix:
        """Whom each user lists. One who lists nobody is their own only friend."""
        if not self._use_friends:
            return eye_array(self._graph.users, format="csr")
        listed = self._graph.friends
        return _doubles(listed) + diags_array((listed.matrix.lengths() == 0).astype(float))

    @cached_property
    def _plays(self) -> Matrix:
        return _doubles(self._graph.weights)

    @cached_property
    def _user_tags(self) -> Matrix:
        return _doubles(self._graph.user_tags)[:, : self._tag_count]

    @cached_property
    def _item_tags(self) -> Matrix:
        return _doubles(self._graph.item_tags)[:, : self._tag_count]

    def _active_users(self) -> int:
        active = self._graph.weights.matrix.lengths() > 0
        if self._use_friends:
            active[np.concatenate(self._graph.rows.friendships[:2])] = True
        return int(active.sum())

    def _plays_by_tag(self) -> Matrix:
        """G: for each item and tag, the plays of the item by those who gave it the tag."""
        user, item, tag = self._graph.user_taggings[:3]
        plays = self._plays[user, item] if len(user) else []
        shape = self._graph.items, self._graph.tags
        return csr_array((plays, (item, tag)), shape=shape, dtype=float)[:, : self._tag_count]

    @cached_property
    def _posts(self) -> tuple[Matrix, Any]:
        """The distinct sets of tags that a user gave one item, and how often each was given."""
        user, item, tag = self._graph.user_taggings[:3]
        if not len(user) or not self._tag_count:
            return csr_array((0, self._tag_count)), np.zeros(0)
        starts = np.flatnonzero(np.diff(user, prepend=-1) | np.diff(item, prepend=-1))
        # Two different sets have the same sum of random 64-bit marks once in 10¹⁹ times.
        marks = np.random.default_rng(0).integers(2**64, size=self._tag_count, dtype=np.uint64)
        sums = np.add.reduceat(marks[tag], starts)
        _, first, repeats = np.unique(sums, return_index=True, return_counts=True)
        entries = np.ones(len(tag)), tag, np.append(starts, len(tag))
        return csr_array(entries, (len(starts), self._tag_count))[first], repeats.astype(float)

    @property
    def _post_count(self) -> int:
        return self._graph.cache.count("posts", lambda: len(self._posts[1]))

    def _line(self, *blocks: Matrix | None) -> Matrix:
        """Stack a block of rows for the users, one for the items and one for the tags."""
        width = next(block.shape[1] for block in blocks if block is not None)
        return block_array(
            [
                [csr_array((size, width)) if block is None else block]
                for block, size in zip(blocks, self._sizes, strict=True)
            ],
            format="csr",
        )

    def _places(self, kind: str, count: int, first: int) -> Relation:
        size = self.size

        def make() -> Sparse:
            places = np.arange(first, first + count)
            return Sparse.one_each(np.where(places < size, places, -1), size)

        return self._graph.relation(f"places/{kind}", (count, size), make)


def _doubles(relation: Relation) -> Matrix:
    return relation.matrix.to_scipy().astype(np.float64)


def _norm(matrix: Matrix) -> Matrix:
    rows = csr_array(matrix)
    return diags_array(inverse(rows.sum(axis=1))) @ rows


def _shares(matrix: Matrix) -> Any:
    """Each column's share of the whole."""
    sums = matrix.sum(axis=0)
    return sums * inverse(np.array(sums.sum()))
