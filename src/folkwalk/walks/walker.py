"""Named routes, ready to run on either executor."""

from collections.abc import Iterable, Mapping
from threading import Lock

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.walks.beam import Beam, BeamExecutor
from folkwalk.walks.exact import ExactExecutor
from folkwalk.walks.expressions import Walk
from folkwalk.walks.lists import CandidateFilter, Lists
from folkwalk.walks.program import compile_routes

#: Each seed's weighted nodes, one row a query. A seed that is left out costs nothing.
Seeds = Mapping[str, Sparse]


class Walker:
    """Runs routes exactly, or within a beam."""

    def __init__(self, routes: Mapping[str, Walk], beam: Beam | None) -> None:
        self.routes = routes
        self.beam = beam
        self._executors: dict[object, ExactExecutor | BeamExecutor] = {}
        self._compiling = Lock()

    def best(self, seeds: Seeds, route: str, candidates: CandidateFilter, length: int) -> Lists:
        """Each query's best nodes on one route, among those that it reaches."""
        lists = Lists.empty(candidates.barred.height, length)
        executor = self.executor(seeds, [route])
        if route in executor.program.outputs:
            executor.best(seeds, route, candidates, lists)
        return lists

    def read(self, seeds: Seeds, wanted: Mapping[str, Sparse]) -> dict[str, Array]:
        """Some routes' values at chosen nodes: one for each entry of the route's matrix."""
        executor = self.executor(seeds, wanted)
        live = {name: rows for name, rows in wanted.items() if name in executor.program.outputs}
        found = executor.read(seeds, live) if live else {}
        return {
            n: found[n] if n in found else np.zeros(wanted[n].edges, np.float32) for n in wanted
        }

    def executor(self, seeds: Seeds, routes: Iterable[str]) -> ExactExecutor | BeamExecutor:
        """The executor of these routes alone, for queries that have these seeds."""
        key = seed_names, route_names = frozenset(seeds), frozenset(routes)
        with self._compiling:
            if key not in self._executors:
                chosen = {name: walk for name, walk in self.routes.items() if name in route_names}
                program = compile_routes(chosen, list(seed_names))
                self._executors[key] = (
                    ExactExecutor(program)
                    if self.beam is None
                    else BeamExecutor(program, self.beam)
                )
            return self._executors[key]
