"""What chance alone scores."""

import zlib
from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Learned, Model
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import DenseScorer, Scorer
from folkwalk.walks.lists import CandidateFilter, Lists

_HEAD = 256


class Random(Model):
    """Gives each asker their own shuffle of the items, the same one every time."""

    name: ClassVar[str] = "random"

    seed: int = Field(default=0, ge=0, description="another seed gives other shuffles")

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        return _Shuffles(graph, self.seed)


class _Shuffles(DenseScorer):
    """Draws the head of each shuffle first, and the rest only for a list that runs past it."""

    def __init__(self, graph: Graph, seed: int) -> None:
        self._seed = seed
        self._head_scores = np.linspace(1, 0.75, min(_HEAD, graph.items), dtype=np.float32)
        super().__init__(graph, "chance", partial(_whole, graph.items, seed, self._head_scores))

    def best(self, queries: Queries, candidates: CandidateFilter, length: int) -> Lists:
        if candidates.only is not None:
            return super().best(queries, candidates, length)
        lists = Lists.empty(len(queries), length)
        asking = np.flatnonzero(~queries.are_blank())
        heads = np.array(
            [head for _, head, _ in _heads(self.graph.items, self._seed, queries)], np.int32
        )
        heads = heads.reshape(len(asking), len(self._head_scores))
        barred = candidates.barred.has(asking.repeat(heads.shape[1]), heads.ravel()).reshape(
            heads.shape
        )
        admitted = candidates.allowed[heads] & ~barred
        if length > heads.shape[1] or (admitted.sum(axis=1) < length).any():
            return super().best(queries, candidates, length)
        places = np.argsort(~admitted, axis=1, kind="stable")[:, :length]
        lists.nodes[asking] = np.take_along_axis(heads, places, axis=1)
        lists.scores[asking] = self._head_scores[places]
        return lists


def _whole(items: int, seed: int, head_scores: Array, queries: Queries) -> Array:
    scores = np.zeros((len(queries), items), np.float32)
    for query, head, generator in _heads(items, seed, queries):
        scores[query] = (1 - generator.random(items, np.float32)) / 2
        scores[query, head] = head_scores
    return scores


def _heads(
    items: int, seed: int, queries: Queries
) -> Iterator[tuple[int, Array, np.random.Generator]]:
    for query in np.flatnonzero(~queries.are_blank()).tolist():
        generator = np.random.default_rng([seed, *_identity(queries, query)])
        yield query, generator.choice(items, min(_HEAD, items), replace=False), generator


def _identity(queries: Queries, query: int) -> list[int]:
    """Numbers that tell one asker from another, wherever they stand in a batch."""
    seeds = queries.items, queries.tags, queries.friends
    checksums = [zlib.crc32(rows.row(query)[0].tobytes()) for rows in seeds]
    return [int(queries.users[query]) + 1, *checksums]
