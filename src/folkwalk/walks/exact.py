"""The exact executor: queries travel together, as the columns of a block."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.blocks import AHEAD, multiply, push
from folkwalk.kernels.jit import Array
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.walks.layout import lay_out
from folkwalk.walks.lists import CandidateFilter, Lists
from folkwalk.walks.program import Instruction, Mix, Power, Program, Repeat, Term, factored

# Wider blocks are no faster, and take more memory.
WIDE = 32


class _Product(NamedTuple):
    """A `Mix` as one matrix over the arena's rows, with its scales and weights multiplied in."""

    indptr: Array
    sources: Array
    weights: Array
    targets: Array

    def run(self, arena: Array, motion: Array | None = None) -> None:
        block = as_block(arena)
        watched = block[:0] if motion is None else as_block(motion)
        multiply(*self, block, watched)


class _Loop(NamedTuple):
    body: Sequence["_Bound"]
    update: _Product
    steps: int
    tolerance: float


#: A `Mix` stays as it is if it reads only seeds. Those touch few nodes, so it pushes from them.
_Bound = _Product | _Loop | Power | Mix


class ExactExecutor:
    """Follows every edge. All registers are rows of one arena, which belongs to its thread."""

    def __init__(self, program: Program) -> None:
        self.program = program = factored(program)
        self._starts, self._height = lay_out(program)
        self._seed_names = {register: name for name, register in program.seeds.items()}
        self._code: list[_Bound] = [
            Mix(register, (Term(register),)) for register in self._seed_names
        ]
        self._code += map(self._bind, program.instructions)
        self._local = threading.local()

    def best(
        self, seeds: Mapping[str, Sparse], output: str, candidates: CandidateFilter, lists: Lists
    ) -> None:
        for queries, arena in self._blocks(seeds):
            lists.rank(arena[self._rows(self.program.outputs[output])], candidates, queries.start)

    def read(self, seeds: Mapping[str, Sparse], wanted: Mapping[str, Sparse]) -> dict[str, Array]:
        found = {name: np.zeros(nodes.edges, np.float32) for name, nodes in wanted.items()}
        for queries, arena in self._blocks(seeds):
            for name, nodes in wanted.items():
                edges, lanes = _entries(nodes, queries)
                values = arena[self._rows(self.program.outputs[name])]
                found[name][edges] = values[nodes.indices[edges], lanes]
        return found

    def _blocks(self, seeds: Mapping[str, Sparse]) -> Iterator[tuple[range, Array]]:
        """Walk the queries a block at a time. Each arena holds until the next is asked for."""
        count = next(iter(seeds.values())).height
        first = 0
        while first < count:
            width = WIDE if count - first > 2 else 1
            queries = range(first, min(first + width, count))
            arena = self._arena(width)
            self._run(self._code, arena, seeds, queries)
            yield queries, arena
            first = queries.stop

    def _push(
        self, terms: Sequence[Term], seeds: Mapping[str, Sparse], queries: range, target: Array
    ) -> None:
        target[:] = 0
        for source, weight, _, relation, *_ in terms:
            rows = seeds[self._seed_names[source]]
            if relation is None:
                edges, lanes = _entries(rows, queries)
                target[rows.indices[edges], lanes] += np.float32(weight) * rows.values[edges]
            else:
                step, starts = relation.matrix, rows.indptr[queries.start : queries.stop + 1]
                arrays = step.indptr, step.indices, step.values, starts, rows.indices, rows.values
                push(*arrays, float(weight), target)

    def _run(
        self, code: Sequence[_Bound], arena: Array, seeds: Mapping[str, Sparse], queries: range
    ) -> None:
        for operation in code:
            match operation:
                case _Product():
                    operation.run(arena)
                case Mix(target, terms):
                    self._push(terms, seeds, queries, arena[self._rows(target)])
                case Power(target, source, exponent, relative):
                    values = arena[self._rows(source)]
                    largest = values.max(axis=0, initial=1e-30) if relative else 1
                    arena[self._rows(target)] = (values / largest) ** exponent
                case _Loop(body, update, steps, tolerance):
                    motion = np.ones((1, arena.shape[1]), np.float32) if tolerance else None
                    for _ in range(steps):
                        self._run(body, arena, seeds, queries)
                        update.run(arena, motion)
                        if motion is not None:
                            motion[motion < tolerance] = 0
                            if not motion.any():
                                break

    def _bind(self, instruction: Instruction) -> _Bound:
        match instruction:
            case Mix(target, terms) if any(
                term.source not in self._seed_names or term.scale is not None for term in terms
            ):
                return self._product(target, self._matrix(terms))
            case Repeat():
                return self._loop(instruction)
        return instruction

    def _loop(self, repeat: Repeat) -> _Loop:
        state, instructions, update, steps, tolerance = repeat
        body = [self._bind(instruction) for instruction in instructions]
        if not tolerance and any(term.source == state for term in update.terms):
            body.append(self._bind(update))
            update = Mix(state, (Term(update.target),))
        matrix = self._matrix(update.terms)
        if tolerance:
            # Only the limit matters, so the state is updated in place (Gauss-Seidel), and each
            # node's loop to itself is solved outright. That saves a third of the rounds.
            own = matrix.indices == matrix.row_of_each_edge() + self._starts[state]
            loops = matrix.where(own).row_sums()
            matrix = matrix.where(~own).scale_rows((1 / (1 - loops)).astype(np.float32))
        return _Loop(body, self._product(state, matrix), steps, tolerance)

    def _matrix(self, terms: Sequence[Term]) -> Sparse:
        """For each node of the terms' sum, the weight of each of the arena's rows."""
        parts = []
        for source, weight, scale, relation, *_ in terms:
            size = self.program.sizes[source]
            part = Sparse.one_each(np.arange(size), size) if relation is None else relation.T.matrix
            factors = np.float32(weight) * (1 if scale is None else scale[part.indices])
            sources = part.indices + np.int32(self._starts[source])
            parts.append(Sparse(part.indptr, sources, factors * part.values, self._height))
        if len(parts) == 1:
            return parts[0].without_zeros()
        in_turn = np.arange(len(parts) * parts[0].height).reshape(len(parts), -1).T.ravel()
        joined = Sparse.stack(parts).take(in_turn)
        starts = joined.indptr[:: len(parts)]
        return Sparse(starts, joined.indices, joined.values, self._height).without_zeros()

    def _product(self, target: int, matrix: Sparse) -> _Product:
        # Rows of equal length in a run make the inner loop's end predictable.
        order = np.argsort(matrix.lengths(), kind="stable")
        rows, targets = matrix.take(order), (order + self._starts[target]).astype(np.int32)
        sources = np.concatenate([rows.indices, np.zeros(AHEAD, np.int32)])
        return _Product(rows.indptr, sources, rows.values, targets)

    def _rows(self, register: int) -> slice:
        return slice(self._starts[register], self._starts[register] + self.program.sizes[register])

    def _arena(self, width: int) -> Array:
        arenas: dict[int, Array] = vars(self._local).setdefault("arenas", {})
        if width not in arenas:
            arenas[width] = aligned_zeros(self._height, width)
        return arenas[width]


def _entries(rows: Sparse, queries: range) -> tuple[slice, Array]:
    """Where some queries' entries lie, and the lane of each."""
    starts = rows.indptr[queries.start : queries.stop + 1]
    return slice(starts[0], starts[-1]), np.repeat(np.arange(len(queries)), np.diff(starts))
