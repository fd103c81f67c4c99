"""Compile expressions to a flat program over numbered vectors, sharing common beginnings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from folkwalk.graph.relation import Relation
from folkwalk.kernels.jit import Array
from folkwalk.walks import expressions as walks
from folkwalk.walks.expressions import Walk


class Term(NamedTuple):
    """`weight * (register * scale) @ relation`; the scale and the relation may be absent."""

    source: int
    weight: float = 1
    scale: Array | None = None
    relation: Relation | None = None
    beam_scale: float = 1
    fan_out_scale: float = 1


class Mix(NamedTuple):
    """target ← the sum of the terms."""

    target: int
    terms: tuple[Term, ...]


class Power(NamedTuple):
    """target ← source ** exponent, after dividing by its largest value if `relative`."""

    target: int
    source: int
    exponent: int
    relative: bool


class Repeat(NamedTuple):
    """Run the body, then `update`, and move its target to `state`; `steps` times at most.

    A tolerance above 0 stops a query once the state's L1 change falls below it.
    """

    state: int
    body: tuple["Instruction", ...]
    update: Mix
    steps: int
    tolerance: float


Instruction = Mix | Power | Repeat
Terms = tuple[Term, ...]


@dataclass
class Program:
    """Register n is a vector of `sizes[n]` nodes. A route that no seed feeds has no output."""

    sizes: list[int] = field(default_factory=list)
    seeds: dict[str, int] = field(default_factory=dict)
    instructions: list[Instruction] = field(default_factory=list)
    outputs: dict[str, int] = field(default_factory=dict)


def compile_routes(routes: Mapping[str, Walk], seed_names: Sequence[str]) -> Program:
    """The program for queries that have only the named seeds."""
    program = Program()
    compiler = _Compiler(program, seed_names, program.instructions)
    for name, route in routes.items():
        if terms := compiler.apply(route, ()):
            program.outputs[name] = compiler.register(terms)
    return program


@dataclass
class _Compiler:
    """Carries a vector as a sum of terms for as long as it can, so that operations fuse."""

    program: Program
    seed_names: Sequence[str]
    instructions: list[Instruction]
    known: dict[object, int] = field(default_factory=dict)
    damped: dict[object, Terms] = field(default_factory=dict)

    def apply(self, walk: Walk, terms: Terms) -> Terms:
        match walk:
            case walks.Seed(name, size):
                if name not in self.seed_names:
                    return ()
                if name not in self.program.seeds:
                    self.program.seeds[name] = self._new(size)
                return (Term(self.program.seeds[name]),)
            case walks.Chain(first, second):
                terms = self.apply(first, terms)
                return self.apply(second, terms) if terms else ()
            case walks.Sum(left, right):
                return self.apply(left, terms) + self.apply(right, terms)
            case walks.Weighted(inner, weight):
                return _weighted(self.apply(inner, terms), weight) if weight else ()
            case walks.Step(relation, beam_scale, fan_out_scale):
                term = terms[0]
                if len(terms) > 1 or term.relation is not None:
                    term = Term(self.register(terms))
                self._expect(term.source, relation.shape[0])
                return (
                    term._replace(
                        relation=relation, beam_scale=beam_scale, fan_out_scale=fan_out_scale
                    ),
                )
            case walks.Scale(factors):
                source = self.register(terms)
                self._expect(source, len(factors))
                return (Term(source, scale=factors),)
            case walks.Sharpen():
                return (Term(self._sharpened(self.register(terms), walk)),)
            case walks.Damped():
                key = walk, self.register(terms)
                if key not in self.damped:
                    self.damped[key] = self._damped(walk, Term(key[1]))
                return self.damped[key]
        raise TypeError(f"cannot compile {walk!r}")

    def register(self, terms: Terms) -> int:
        """The register that holds the terms' sum."""
        source, weight, scale, relation, *_ = terms[0]
        if len(terms) == 1 and weight == 1 and scale is None and relation is None:
            return source
        key = tuple(term._replace(scale=None) + (id(term.scale),) for term in terms)  # noqa: RUF005
        if key not in self.known:
            mixed = self._mix(terms)
            self.instructions.append(mixed)
            self.known[key] = mixed.target
        return self.known[key]

    def _mix(self, terms: Terms) -> Mix:
        (size,) = {
            term.relation.shape[1] if term.relation else self.program.sizes[term.source]
            for term in terms
        }
        return Mix(self._new(size), terms)

    def _sharpened(self, source: int, walk: walks.Sharpen) -> int:
        key = source, walk.exponent, walk.relative
        if key not in self.known:
            self.known[key] = self._new(self.program.sizes[source])
            self.instructions.append(Power(self.known[key], *key))
        return self.known[key]

    def _damped(self, damped: walks.Damped, start: Term) -> Terms:
        if damped.steps == 0 or damped.damping == 0:
            return (start,)

        def once(compiler: _Compiler, terms: Terms) -> Terms:
            moved = compiler.apply(damped.damping * damped.walk, (Term(compiler.register(terms)),))
            return moved + _weighted((start,), 1 - damped.damping)

        def loop(terms: Terms, steps: int, tolerance: float) -> Terms:
            state = self._mix(terms)
            # What the body computes changes every round, so nothing outside may share it.
            body = _Compiler(self.program, (), [])
            update = self._mix(once(body, (Term(state.target),)))
            repeat = Repeat(state.target, tuple(body.instructions), update, steps, tolerance)
            self.instructions += [state, repeat]
            return (Term(state.target),)

        if damped.steps is None:
            # The change shrinks by the damping each round. Past this bound only rounding, or a
            # beam's shifting cut, could keep a query from settling.
            bound = math.ceil(math.log(damped.tolerance / 2, damped.damping))
            return loop((start,), max(1, bound), damped.tolerance)
        # The first and last rounds stand outside the loop, to fuse with what is around them.
        terms = once(self, (start,))
        if damped.steps > 2:
            terms = loop(terms, damped.steps - 2, 0)
        return once(self, terms) if damped.steps > 1 else terms

    def _new(self, size: int) -> int:
        self.program.sizes.append(size)
        return len(self.program.sizes) - 1

    def _expect(self, register: int, size: int) -> None:
        if self.program.sizes[register] != size:
            raise ValueError(f"a vector of {self.program.sizes[register]} nodes meets {size}")


def factored(program: Program) -> Program:
    """Turn `x @ R + y @ R` into `(x + y) @ R`. Only exact walks allow it: a beam is not linear."""
    sizes = list(program.sizes)
    instructions: list[Instruction] = []
    for instruction in program.instructions:
        if isinstance(instruction, Mix):
            terms: list[Term] = []
            for relation in dict.fromkeys(term.relation for term in instruction.terms):
                alike = [term for term in instruction.terms if term.relation == relation]
                if relation is not None and len(alike) > 1:
                    sizes.append(relation.shape[0])
                    sources = tuple(term._replace(relation=None) for term in alike)
                    instructions.append(Mix(len(sizes) - 1, sources))
                    alike = [Term(len(sizes) - 1, relation=relation)]
                terms += alike
            instruction = Mix(instruction.target, tuple(terms))
        instructions.append(instruction)
    return Program(sizes, program.seeds, instructions, program.outputs)


def _weighted(terms: Terms, weight: float) -> Terms:
    return tuple(term._replace(weight=term.weight * weight) for term in terms)
