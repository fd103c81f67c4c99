"""Explicit vectors for kernels: a row of floats held in LLVM vectors.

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

from folkwalk.kernels.jit import Array

ALIGNMENT = 64
# LLVM takes a vector apart float by float unless its length is a power of two, so a row is held
# in pieces of one cache line. Its width is a multiple of that, or a smaller power of two.
_PIECE = 16
_FLOAT = ir.FloatType()
_LANE = ir.IntType(32)
_BITS = ir.IntType(64)
_FMA = "llvm.fmuladd"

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
        self.piece = ir.VectorType(_FLOAT, min(width, _PIECE))
        self.pieces = ir.ArrayType(self.piece, width // self.piece.count)
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.pieces)


def _lanes_of(block: Any) -> Lanes:
    return Lanes(block.dtype.size // 4)


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """To the pieces of a row, given the arguments (block, row, ...)."""
    block, row_type = signature.args[:2]
    lanes = _lanes_of(block)
    data = context.make_array(block)(context, builder, arguments[0]).data
    rows = builder.bitcast(data, lanes.pieces.as_pointer())
    row = context.cast(builder, arguments[1], row_type, types.int64)
    return [builder.gep(rows, [row, _LANE(piece)]) for piece in range(lanes.pieces.count)]


def _pieces(builder: Any, *rows: Any) -> Any:
    return zip(*(cgutils.unpack_tuple(builder, row) for row in rows), strict=True)


def _piecewise(operation: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, rows: Any) -> Any:
        return cgutils.pack_array(
            builder, [operation(builder, *p) for p in _pieces(builder, *rows)]
        )

    return emit


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * len(vectors)), f"{name}.v{kind.count}f32"
    )
    return builder.call(function, vectors)


def _prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _LANE, _LANE, _LANE])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    reading, every_level, data = _LANE(0), _LANE(3), _LANE(1)
    builder.call(function, [address, reading, every_level, data])


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    chosen = ir.Constant(ir.VectorType(_LANE, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, chosen)


def _spread(builder: Any, value: Any, lanes: Lanes) -> Any:
    first = builder.insert_element(ir.Constant(lanes.piece, None), value, _LANE(0))
    return _pick(builder, first, [0] * lanes.piece.count)


@intrinsic
def filled(typing: Any, block: Any, value: Any) -> Any:
    """A row as wide as the block, with one value in every lane."""
    lanes = _lanes_of(block)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        piece = _spread(builder, arguments[1], lanes)
        return cgutils.pack_array(builder, [piece] * lanes.pieces.count)

    return lanes(block, types.float32), emit


@intrinsic
def zeros(typing: Any, block: Any) -> Any:
    """A row of zeros as wide as the block."""
    lanes = _lanes_of(block)
    return lanes(block), lambda *_: ir.Constant(lanes.pieces, None)


@intrinsic
def load(typing: Any, block: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _pointers(context, builder, signature, arguments)
        return cgutils.pack_array(builder, [builder.load(piece, align=4) for piece in pointers])

    return _lanes_of(block)(block, row), emit


@intrinsic
def store(typing: Any, block: Any, row: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for piece, pointer in enumerate(_pointers(context, builder, signature, arguments)):
            builder.store(builder.extract_value(arguments[2], piece), pointer, align=4)

    return types.void(block, row, lanes), emit


@intrinsic
def prefetch(typing: Any, block: Any, row: Any) -> Any:
    """Start bringing a row into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for piece in _pointers(context, builder, signature, arguments):
            _prefetch(builder, builder.bitcast(piece, cgutils.voidptr_t))

    return types.void(block, row), emit


@intrinsic
def prefetch_address(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _prefetch(builder, builder.inttoptr(arguments[0], cgutils.voidptr_t))

    return types.void(types.int64), emit


@intrinsic
def prefetch_entry(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        entry = builder.gep(data, [context.cast(builder, arguments[1], index, types.int64)])
        _prefetch(builder, builder.bitcast(entry, cgutils.voidptr_t))

    return types.void(array, index), emit


@intrinsic
def lane(typing: Any, block: Any, row: Any, index: Any) -> Any:
    """One float of a block's row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _pointers(context, builder, signature, arguments)[0]
        return builder.load(
            builder.gep(builder.bitcast(first, _FLOAT.as_pointer()), [arguments[2]])
        )

    return types.float32(block, row, types.int64), emit


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """`total + factor * lanes`, for a scalar factor."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        spread = _spread(builder, arguments[1], total)
        pieces = _pieces(builder, arguments[2], arguments[0])
        return cgutils.pack_array(builder, [_call(builder, _FMA, spread, *pair) for pair in pieces])

    return total(total, types.float32, lanes), emit


@intrinsic
def add_distance(typing: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + abs(left - right)`."""

    def operation(builder: Any, total: Any, left: Any, right: Any) -> Any:
        return builder.fadd(total, _call(builder, "llvm.fabs", builder.fsub(left, right)))

    return total(total, left, right), _piecewise(operation)


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `condition` is above zero, and `otherwise` in the rest."""

    def operation(builder: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
        positive = builder.fcmp_ordered(">", condition, ir.Constant(condition.type, None))
        return builder.select(positive, chosen, otherwise)

    return chosen(condition, chosen, otherwise), _piecewise(operation)


@intrinsic
def above(typing: Any, left: Any, right: Any) -> Any:
    """An integer whose bit n says whether `left > right` in lane n."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, size = _BITS(0), left.piece.count
        for piece, pair in enumerate(_pieces(builder, *arguments)):
            mask = builder.bitcast(builder.fcmp_ordered(">", *pair), ir.IntType(size))
            bits = builder.or_(bits, builder.shl(builder.zext(mask, _BITS), _BITS(piece * size)))
        return bits

    return types.int64(left, right), emit


@intrinsic
def larger(typing: Any, left: Any, right: Any) -> Any:
    """`max` of two floats that are never NaN, which lets LLVM vectorise a running maximum."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT, _FLOAT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.maxnum.f32")
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return types.float32(types.float32, types.float32), emit


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of an integer's lowest bit that is set. One must be."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.uint64(types.int64), emit


@intrinsic
def dot(typing: Any, left: Any, right: Any) -> Any:
    """The inner product, added up in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, *rest = _pieces(builder, *arguments)
        terms = builder.fmul(*first)
        for pair in rest:
            terms = _call(builder, _FMA, *pair, terms)
        while half := terms.type.count // 2:
            low, high = (_pick(builder, terms, range(at, at + half)) for at in (0, half))
            terms = builder.fadd(low, high)
        return builder.extract_element(terms, _LANE(0))

    return types.float32(left, right), emit
