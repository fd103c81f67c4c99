"""A walk's k strongest ends from every node: a similarity matrix that is never formed whole."""

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.neighbors import nearest_rows
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import in_parallel, spans
from folkwalk.walks.beam import Beam, BeamExecutor
from folkwalk.walks.expressions import Seed, Walk
from folkwalk.walks.lists import CandidateFilter, Lists
from folkwalk.walks.program import compile_routes

_UNBOUNDED = Beam(width=2**31, fan_out=2**31)
_ROWS_A_TASK = 256


def nearest(similar: Walk, size: int, count: int, threads: int, with_self: bool) -> Sparse:
    """Keep the `count` largest entries in each row of `similar`, a walk among `size` nodes."""
    if not size:
        return Sparse.empty(0, 0)
    program = compile_routes({"row": Seed("node", size) @ similar}, ["node"])
    executor = BeamExecutor(program, _UNBOUNDED)
    everything = np.ones(size, np.bool_)

    def pruned(span: slice) -> Lists:
        nodes = np.arange(span.start, span.stop)
        lists = Lists.empty(len(nodes), min(count, size))
        nearest_rows(
            executor.code,
            executor.pack({"node": Sparse.one_each(nodes, size)}),
            program.outputs["row"],
            executor.scratch(),
            CandidateFilter(everything, Sparse.empty(len(nodes), size)).arrays(),
            np.full(len(nodes), -1) if with_self else nodes,
            *lists,
        )
        return lists

    tasks = spans(size, _ROWS_A_TASK)
    parts = track(in_parallel(pruned, tasks, threads), len(tasks), "Finding neighbours")
    return Sparse.stack([lists.as_sparse(size) for lists in parts]).sorted_rows()
