"""The beam executor: one query at a time, at a cost that the graph's size does not change."""

import math
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels import beam as kernels
from folkwalk.kernels.jit import Array
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.kernels.sparse import BUCKETS
from folkwalk.walks.lists import CandidateFilter, Lists
from folkwalk.walks.program import Instruction, Mix, Power, Program, Repeat, Term

# A pass over every node beats a list of those reached, if a step can follow so many edges for each.
_EDGES_A_DENSE_NODE = 2


class Beam(NamedTuple):
    """A step starts from the `width` heaviest nodes, and follows `fan_out` edges of each."""

    width: int
    fan_out: int


class BeamExecutor:
    """Lays a program out as tables for the interpreter in `kernels.beam`."""

    def __init__(self, program: Program, beam: Beam) -> None:
        self.program = program
        self._beam = beam
        self._operations: list[tuple[float, ...]] = []
        self._terms: list[tuple[float, ...]] = []
        self._addressed: list[Array] = []  # the tables hold only addresses, so keep these alive
        for place, register in enumerate(program.seeds.values()):
            self._operations.append((kernels.SEED, register, place, 0, 0, 0))
        self._lay_out(program.instructions)

        # The spare place takes the write that a branch-free loop makes after its last entry.
        # Whole blocks keep every register on a cache line.
        starts = kernels.BLOCK * np.cumsum(
            [0, *(1 + size // kernels.BLOCK for size in program.sizes)]
        )
        self._capacity, dense = int(starts[-1]), _dense_registers(program, beam)
        registers = [(starts[n], size, n in dense) for n, size in enumerate(program.sizes)]
        self.code = kernels.Code(
            np.array(registers, kernels.REGISTER),
            np.array(self._operations, kernels.OPERATION),
            np.array(self._terms, kernels.TERM),
        )
        self._local = threading.local()

    def best(
        self, seeds: Mapping[str, Sparse], output: str, candidates: CandidateFilter, lists: Lists
    ) -> None:
        register = self.program.outputs[output]
        kernels.rank_walks(
            self.code, self.pack(seeds), register, self.scratch(), candidates.arrays(), *lists
        )

    def read(self, seeds: Mapping[str, Sparse], wanted: Mapping[str, Sparse]) -> dict[str, Array]:
        outputs = np.array([self.program.outputs[name] for name in wanted])
        indptr, nodes, _ = _stacked(list(wanted.values()))
        found = np.empty(len(nodes), np.float32)
        kernels.read_walks(
            self.code, self.pack(seeds), outputs, self.scratch(), indptr, nodes, found
        )
        ends = np.cumsum([rows.edges for rows in wanted.values()])
        return dict(zip(wanted, np.split(found, ends[:-1]), strict=True))

    def pack(self, seeds: Mapping[str, Sparse]) -> kernels.Seeds:
        """The seeds as the kernels take them."""
        return _stacked([seeds[name] for name in self.program.seeds])

    def scratch(self) -> kernels.Scratch:
        """This thread's working memory. Pages that no query reaches are never allocated."""
        if not hasattr(self._local, "scratch"):
            widest = max(self.program.sizes) + 1
            totals = aligned_zeros(-(-widest // kernels.BLOCK), kernels.BLOCK)
            nodes = np.empty(self._capacity, np.uint32)
            for start, size, _ in self.code.registers[self.code.registers["dense"] > 0]:
                nodes[start : start + size] = np.arange(size)
            self._local.scratch = kernels.Scratch(
                nodes=nodes,
                values=aligned_zeros(1, self._capacity)[0],
                lengths=np.zeros(len(self.program.sizes), np.int64),
                totals=totals.ravel(),
                blocks=as_block(totals),
                histogram=np.zeros(BUCKETS, np.int32),
                work_nodes=np.empty(widest, np.uint32),
                work_values=np.empty(widest, np.float32),
                spare=np.empty(widest, np.float32),
            )
        scratch: kernels.Scratch = self._local.scratch
        return scratch

    def _lay_out(self, instructions: Sequence[Instruction]) -> None:
        for instruction in instructions:
            match instruction:
                case Mix(target, terms):
                    first = len(self._terms)
                    self._terms += map(self._term, terms)
                    self._operations.append((kernels.MIX, target, 0, first, len(self._terms), 0))
                case Power(target, source, exponent, relative):
                    sharpen = kernels.SHARPEN, target, source, relative, 0, exponent
                    self._operations.append(sharpen)
                case Repeat(state, body, update, steps, tolerance):
                    top = len(self._operations)
                    self._lay_out([*body, update])
                    loop = kernels.LOOP, state, update.target, top, steps, tolerance
                    self._operations.append(loop)

    def _term(self, term: Term) -> tuple[float, ...]:
        arrays: list[Array | None] = [None, None, None]
        if term.relation is not None:
            matrix = term.relation.strongest(
                math.ceil(self._beam.fan_out * term.fan_out_scale)
            ).matrix
            arrays = [matrix.indptr, matrix.indices, matrix.values]
        scale = None if term.scale is None else np.ascontiguousarray(term.scale, np.float32)
        width = math.ceil(min(self._beam.width * term.beam_scale, self.program.sizes[term.source]))
        return term.source, width, *map(self._address, [scale, *arrays]), term.weight

    def _address(self, array: Array | None) -> int:
        if array is None:
            return 0
        self._addressed.append(array)
        return int(array.ctypes.data)


def _dense_registers(program: Program, beam: Beam) -> set[int]:
    """The small outputs, and what they only rescale, if several outputs are to be combined."""
    mixes = {each.target: each for each in program.instructions if isinstance(each, Mix)}
    for each in program.instructions:
        if isinstance(each, Repeat):
            del mixes[each.state]
    outputs = mixes.keys() & program.outputs.values() if len(program.outputs) > 1 else set()
    rescaled = {term.source for n in outputs for term in mixes[n].terms if term.relation is None}
    most = beam.width * beam.fan_out / _EDGES_A_DENSE_NODE
    return {n for n in outputs | rescaled if n in mixes and program.sizes[n] <= most}


def _stacked(parts: Sequence[Sparse]) -> kernels.Seeds:
    """The parts' rows one after another, with a row of `indptr` for each part."""
    indptr = np.array([part.indptr for part in parts])
    indptr[1:] += np.cumsum(indptr[:-1, -1:], axis=0)
    nodes = np.concatenate([part.indices for part in parts])
    return kernels.Seeds(indptr, nodes, np.concatenate([part.values for part in parts]))
