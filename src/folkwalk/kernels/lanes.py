"""Explicit vectors for kernels: a row of floats held as one LLVM vector.

A *block* is an array whose every element is such a row. Its dtype carries the width, so one
kernel serves every width, and LLVM lowers the vectors to whatever the CPU has.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, register_model

from folkwalk.kernels.compiling import Array

ALIGNMENT = 64
_FLOAT = ir.FloatType()
_LANE = ir.IntType(32)
_BITS = ir.IntType(64)

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba_intrinsic


def aligned_zeros(rows: int, width: int) -> Array:
    """A float32 matrix that starts on a cache line."""
    spare = np.zeros(rows * width + ALIGNMENT, np.float32)
    start = -spare.ctypes.data % ALIGNMENT // spare.itemsize
    return spare[start : start + rows * width].reshape(rows, width)


def as_block(matrix: Array) -> Array:
    """View a C-contiguous float32 matrix as a block."""
    return matrix.view(_row_dtype(matrix.shape[1]))[:, 0]


@cache
def _row_dtype(width: int) -> np.dtype[np.void]:
    return np.dtype([("lanes", np.float32, (width,))])


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.width))


def _lanes_of(block: Any) -> Lanes:
    return Lanes(block.dtype.size // 4)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    block, row_type = signature.args[:2]
    width = _lanes_of(block).width
    data = context.make_array(block)(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], row_type, types.int64)
    first = builder.gep(
        builder.bitcast(data, _FLOAT.as_pointer()), [builder.mul(row, _BITS(width))]
    )
    return builder.bitcast(first, ir.VectorType(_FLOAT, width).as_pointer())


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * len(vectors)), f"{name}.v{kind.count}f32"
    )
    return builder.call(function, vectors)


def _picking(lanes: Any) -> Any:
    return ir.Constant(ir.VectorType(_LANE, len(lanes)), list(lanes))


@intrinsic
def zeros(typing: Any, block: Any) -> Any:
    """A row of zeros as wide as the block."""
    lanes = _lanes_of(block)
    return lanes(block), lambda *_: ir.Constant(ir.VectorType(_FLOAT, lanes.width), None)


@intrinsic
def load(typing: Any, block: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=4)

    return _lanes_of(block)(block, row), emit


@intrinsic
def store(typing: Any, block: Any, row: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=4)

    return types.void(block, row, lanes), emit


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """`total + factor * lanes`, for a scalar factor."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, scalar, addend = arguments
        first = builder.insert_element(ir.Constant(sums.type, None), scalar, _LANE(0))
        spread = builder.shuffle_vector(first, first, _picking([0] * total.width))
        return _call(builder, "llvm.fmuladd", spread, addend, sums)

    return total(total, types.float32, lanes), emit


@intrinsic
def lane(typing: Any, block: Any, row: Any, index: Any) -> Any:
    """One float of a block's row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _row_pointer(context, builder, signature, arguments)
        floats = builder.bitcast(pointer, _FLOAT.as_pointer())
        return builder.load(builder.gep(floats, [arguments[2]]))

    return types.float32(block, row, types.int64), emit


@intrinsic
def add_distance(typing: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + abs(left - right)`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        difference = builder.fsub(arguments[1], arguments[2])
        return builder.fadd(arguments[0], _call(builder, "llvm.fabs", difference))

    return total(total, left, right), emit


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `condition` is above zero, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positive = builder.fcmp_ordered(">", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.select(positive, arguments[1], arguments[2])

    return chosen(condition, chosen, otherwise), emit


@intrinsic
def above(typing: Any, left: Any, right: Any) -> Any:
    """An integer whose bit n says whether `left > right` in lane n."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(left.width))
        return builder.zext(bits, _BITS) if left.width < _BITS.width else bits

    return types.int64(left, right), emit


@intrinsic
def dot(typing: Any, left: Any, right: Any) -> Any:
    """The inner product, added up in a fixed order. The width is a multiple of 8."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = None
        for first in range(0, left.width, 8):
            part = _picking(range(first, first + 8))
            one, other = (builder.shuffle_vector(vector, vector, part) for vector in arguments)
            if terms is None:
                terms = builder.fmul(one, other)
            else:
                terms = _call(builder, "llvm.fmuladd", one, other, terms)
        assert terms is not None
        while (width := terms.type.count) > 1:
            low = builder.shuffle_vector(terms, terms, _picking(range(width // 2)))
            high = builder.shuffle_vector(terms, terms, _picking(range(width // 2, width)))
            terms = builder.fadd(low, high)
        return builder.extract_element(terms, _LANE(0))

    return types.float32(left, right), emit
