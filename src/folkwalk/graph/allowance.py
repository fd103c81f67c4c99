"""How many of one account's rows count in what other people are shown."""

from dataclasses import replace
from functools import partial

import numpy as np

from folkwalk.data.row_keys import run_starts
from folkwalk.data.rows import select
from folkwalk.graph.draws import scrambled
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import first_of_each, without
from folkwalk.kernels.jit import Array

# With fewer users, one of them may well be the only source of something.
_FEWEST_USERS = 100
# An account may have a quarter more rows than the fifth busiest, or a hundredth of all the others'.
_PEER, _TIMES_THE_PEER, _SHARE, _ALWAYS_ALLOWED = 5, 1.25, 0.01, 30


def is_public(graph: Graph) -> bool:
    """Whether the site has enough users that none of them should decide anything alone."""
    return graph.users >= _FEWEST_USERS


def allowance(counts: Array) -> int:
    """How many rows count for one account, given how many each has."""
    if len(counts) < _FEWEST_USERS:
        return int(counts.max(initial=0))
    peer, others = np.partition(counts, -_PEER)[-_PEER], counts.sum() - counts.max()
    return int(max(_TIMES_THE_PEER * peer, _SHARE * others, _ALWAYS_ALLOWED))


def bounded(graph: Graph) -> Graph:
    """The graph with only a sample of the pairs and the tags of any account that has too many."""
    rows, tagged = graph.rows, graph.user_taggings
    surplus = partial(_surplus, graph)
    pairs = graph.relation("surplus", graph.weights.shape, lambda: surplus(graph.weights.matrix))
    if pairs.matrix.edges:
        rows = without(rows, pairs.matrix)

    def surplus_posts() -> Sparse:
        starts = np.flatnonzero(run_starts(tagged.user, tagged.item))
        sizes = np.diff(starts, append=len(tagged.user))
        posts = Sparse.from_sorted(tagged.user[starts], tagged.item[starts], sizes, pairs.shape)
        return surplus(posts, weighed=True)

    posts = graph.cache.matrix("surplus_posts", pairs.shape, surplus_posts)
    if posts.edges:
        rows = replace(rows, taggings=select(rows.taggings, ~posts.has(*rows.taggings[:2])))
    if rows is graph.rows:
        return graph
    return Graph(rows, graph.threads, graph.cache.within("bounded/"))


def _surplus(graph: Graph, pairs: Sparse, weighed: bool = False) -> Sparse:
    counts = pairs.row_sums() if weighed else pairs.lengths()
    most = allowance(counts)
    if not len(heavy := np.flatnonzero(counts > most).astype(np.int32)):
        return Sparse.empty(*pairs.shape)
    theirs = pairs.take(heavy)
    order = np.argsort(scrambled(graph.rows.item_hashes()[theirs.indices], 0))
    quotas = np.full(len(heavy), most)
    over = theirs.where(~first_of_each(theirs, order, quotas, weighed))
    users = heavy[over.row_of_each_edge()]
    return Sparse.from_sorted(users, over.indices, over.values, pairs.shape)
