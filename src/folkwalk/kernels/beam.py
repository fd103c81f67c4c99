"""The beam executor's interpreter: one query's whole walk, in one call.

A vector is a list of (node, value) in the arrays `nodes` and `values`, at its register's
`start`. A *dense* register lists every node in order, zeros included, so that loops over it
vectorise. Relations and scales are reached by address, since numba cannot cache a list of arrays.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from folkwalk.kernels.jit import Array, Index, helper, kernel
from folkwalk.kernels.lanes import (
    above,
    intrinsic,
    load,
    lowest_bit,
    prefetch_address,
    prefetch_entry,
    zeros,
)
from folkwalk.kernels.ranking import FilterArrays, finish, offer
from folkwalk.kernels.sparse import heaviest

SEED, MIX, SHARPEN, LOOP = range(4)

REGISTER = np.dtype([("start", "i8"), ("size", "i8"), ("dense", "i8")])
# An address of 0 stands for no scale, or no relation.
TERM = np.dtype(
    [
        *[(name, "i8") for name in ("source", "beam", "scale", "indptr", "indices", "values")],
        ("weight", "f4"),
    ],
    align=True,
)
# `number` is SHARPEN's exponent or LOOP's tolerance. `first` and `stop` span MIX's terms;
# LOOP jumps back to `first` until it has run `stop` times; SHARPEN is relative if `first` is 1.
OPERATION = np.dtype(
    [*[(name, "i8") for name in ("kind", "target", "source", "first", "stop")], ("number", "f4")],
    align=True,
)

#: The nodes whose totals are looked at in one go.
BLOCK = 64
# Looking at this many nodes' totals takes as long as listing one edge's node as touched.
_NODES_AN_EDGE = 12


class Code(NamedTuple):
    registers: Array
    operations: Array
    terms: Array


class Seeds(NamedTuple):
    indptr: Array  #: seeds × queries + 1
    nodes: Array
    values: Array


class Scratch(NamedTuple):
    """One thread's memory: every register's list, and working space as wide as the widest."""

    nodes: Array
    values: Array
    lengths: Array
    totals: Array  #: zero between uses
    blocks: Array  #: the same memory, BLOCK nodes to a row
    histogram: Array  #: zero between uses
    work_nodes: Array
    work_values: Array
    spare: Array


def _reader(element: Any) -> Any:
    @intrinsic
    def element_at(typing: Any, address: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = builder.inttoptr(arguments[0], context.get_value_type(element).as_pointer())
            return builder.load(builder.gep(pointer, [arguments[1]]))

        return element(types.int64, types.int64), emit

    return element_at


_offset_at = _reader(types.int64)
_node_at = _reader(types.uint32)
_float_at = _reader(types.float32)


@helper
def _scaled_copy(term: Any, code: Code, scratch: Scratch, nodes: Array, values: Array) -> int:
    start, count = code.registers[term.source].start, scratch.lengths[term.source]
    source_nodes, source_values = scratch.nodes[start:], scratch.values[start:]
    weight, scale = term.weight, term.scale
    for place in range(np.uint64(count)):
        node = source_nodes[place]
        nodes[place] = node
        values[place] = source_values[place] * (
            weight * _float_at(scale, node) if scale else weight
        )
    return int(count)


@helper
def list_above(blocks: Array, size: int, floors: Any, nodes: Array) -> int:
    """List the nodes whose values, BLOCK to a row, are above a row of floors."""
    count = 0
    for block in range(-(-size // BLOCK)):
        higher = above(load(blocks, block), floors)
        while higher:
            nodes[np.uint64(count)] = np.uint64(block * BLOCK) + lowest_bit(higher)
            higher &= higher - 1
            count += 1
    return count


@helper
def _drain(scratch: Scratch, touched: Index, size: int, nodes: Array, values: Array) -> int:
    """Empty `totals` into a list. Unless `touched` is `size`, `nodes` says where to look."""
    totals, count = scratch.totals, 0
    if touched == size:
        touched = list_above(scratch.blocks, size, zeros(scratch.blocks), nodes)
    for place in range(np.uint64(touched)):
        node = nodes[place]
        nodes[np.uint64(count)], values[np.uint64(count)] = node, totals[node]
        count += totals[node] != 0
        totals[node] = 0
    return count


@helper
def _mix(operation: Any, code: Code, scratch: Scratch) -> int:
    registers, terms = code.registers, code.terms
    target = registers[operation.target]
    nodes, values = scratch.nodes[target.start :], scratch.values[target.start :]
    first = terms[operation.first]
    if operation.stop - operation.first == 1 and not first.indptr:
        if not target.dense:
            return _scaled_copy(first, code, scratch, nodes, values)
        if first.scale and registers[first.source].dense:
            source, weight, scale = (
                scratch.values[registers[first.source].start :],
                first.weight,
                first.scale,
            )
            for place in range(np.uint64(target.size)):
                values[place] = source[place] * (weight * _float_at(scale, place))
            return int(target.size)

    totals, frontier, masses = scratch.totals, scratch.work_nodes, scratch.work_values
    touched = np.int64(0)  # a plain 0 would have `_drain` compiled a second time, for that constant
    if target.dense:
        totals, touched = values, target.size
        for place in range(np.uint64(target.size)):
            totals[place] = 0
    for term in terms[operation.first : operation.stop]:
        indptr, indices, weights = term.indptr, term.indices, term.values
        count = _scaled_copy(term, code, scratch, frontier, masses)
        if indptr:
            count = heaviest(frontier, masses, count, term.beam, scratch.histogram, scratch.spare)
            edges = 0
            for place in range(np.uint64(count)):
                edges += _offset_at(indptr, frontier[place] + 1) - _offset_at(
                    indptr, frontier[place]
                )
            if _NODES_AN_EDGE * edges + 2 * touched >= target.size:
                touched = target.size
        for place in range(count):
            node, mass = np.int64(frontier[place]), masses[place]
            if not indptr:
                if touched < target.size:
                    nodes[touched] = node
                    touched += totals[node] == 0
                totals[node] += mass
                continue
            # On a large graph, finding a row takes longer than following it. So ask ahead.
            soon = 4 * _offset_at(indptr, np.int64(frontier[min(place + 4, count - 1)]))
            for offset in range(soon, soon + 192, 64):
                prefetch_address(indices + offset)
                prefetch_address(weights + offset)
            start, stop = _offset_at(indptr, node), _offset_at(indptr, node + 1)
            if touched == target.size:
                for edge in range(start, stop):
                    totals[_node_at(indices, edge)] += mass * _float_at(weights, edge)
                continue
            for edge in range(start, stop):
                prefetch_entry(totals, _node_at(indices, edge))
            for edge in range(start, stop):
                reached = _node_at(indices, edge)
                total = totals[reached]
                totals[reached] = total + mass * _float_at(weights, edge)
                nodes[np.uint64(touched)] = reached
                touched += total == 0
    return int(touched) if target.dense else _drain(scratch, touched, target.size, nodes, values)


@helper
def _sharpen(values: Array, count: int, exponent: int, relative: int) -> None:
    largest = np.float32(1e-30 if relative else 1)
    for place in range(np.uint64(count if relative else 0)):
        largest = max(largest, values[place])
    for place in range(np.uint64(count)):
        share = power = values[place] / largest
        for _ in range(exponent - 1):
            power *= share
        values[place] = power


@helper
def _distance(first: Any, second: Any, registers: Array, scratch: Scratch) -> float:
    nodes, values, lengths, totals = scratch.nodes, scratch.values, scratch.lengths, scratch.totals
    distance = 0.0
    for register, sign in ((first, 1), (second, -1)):
        start = registers[register].start
        for place in range(start, start + lengths[register]):
            totals[nodes[place]] += sign * values[place]
    for register in (first, second):
        start = registers[register].start
        for place in range(start, start + lengths[register]):
            distance += abs(totals[nodes[place]])
            totals[nodes[place]] = 0
    return distance


@helper
def walk(code: Code, seeds: Seeds, query: int, scratch: Scratch) -> None:
    """Run the program for one query, leaving every register in `scratch`."""
    registers, operations = code.registers, code.operations
    nodes, values, lengths = scratch.nodes, scratch.values, scratch.lengths
    line, rounds = 0, 0
    while line < len(operations):
        operation = operations[line]
        line += 1
        start = registers[operation.target].start
        if operation.kind == MIX:
            lengths[operation.target] = _mix(operation, code, scratch)
            continue
        if operation.kind == SEED:
            first = seeds.indptr[operation.source, query]
            count = np.int64(0)
            for place in range(first, seeds.indptr[operation.source, query + 1]):
                nodes[start + count], values[start + count] = (
                    seeds.nodes[place],
                    seeds.values[place],
                )
                count += seeds.values[place] != 0
            lengths[operation.target] = count
            continue
        if operation.kind == LOOP:
            rounds += 1
            settled = operation.number > 0 and (
                _distance(operation.target, operation.source, registers, scratch) < operation.number
            )
            if settled or rounds == operation.stop:
                rounds = 0
            else:
                line = operation.first
        first, count = registers[operation.source].start, lengths[operation.source]
        for place in range(count):
            nodes[start + place] = nodes[first + place]
            values[start + place] = values[first + place]
        lengths[operation.target] = count
        if operation.kind == SHARPEN:
            _sharpen(values[start:], count, int(operation.number), operation.first)


@helper
def read(register: int, code: Code, scratch: Scratch, wanted: Array, found: Array) -> None:
    """A register's values at the wanted nodes; 0 for a negative one."""
    start, dense = code.registers[register].start, code.registers[register].dense
    nodes, values = scratch.nodes[start:], scratch.values[start:]
    count, totals = (0, values) if dense else (scratch.lengths[register], scratch.totals)
    for place in range(np.uint64(count)):
        totals[nodes[place]] = values[place]
    for place in range(len(wanted)):
        found[place] = totals[wanted[place]] if wanted[place] >= 0 else 0
    for place in range(np.uint64(count)):
        totals[nodes[place]] = 0


@kernel
def rank_walks(
    code: Code,
    seeds: Seeds,
    output: int,
    scratch: Scratch,
    candidates: FilterArrays,
    nodes: Array,
    scores: Array,
) -> None:
    """Walk each query, and list the best nodes of the register `output`."""
    start = code.registers[output].start
    for query in range(len(nodes)):
        walk(code, seeds, query, scratch)
        best, best_scores = nodes[query], scores[query]
        for place in range(start, start + scratch.lengths[output]):
            if scratch.values[place] >= best_scores[0]:
                node = np.int64(scratch.nodes[place])
                offer(best, best_scores, candidates, query, node, scratch.values[place])
        finish(best, best_scores)


@kernel
def read_walks(
    code: Code,
    seeds: Seeds,
    outputs: Array,
    scratch: Scratch,
    wanted_indptr: Array,
    wanted: Array,
    found: Array,
) -> None:
    """Walk each query, and read each output at its own chosen nodes, laid out as seeds are."""
    for query in range(wanted_indptr.shape[1] - 1):
        walk(code, seeds, query, scratch)
        for row in range(len(outputs)):
            start, stop = wanted_indptr[row, query], wanted_indptr[row, query + 1]
            read(outputs[row], code, scratch, wanted[start:stop], found[start:stop])
