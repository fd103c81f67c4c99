"""Named arrays that are computed once. Any of them can be made again from the rows."""

from collections.abc import Callable, Mapping
from copy import copy

import numpy as np

from folkwalk.errors import FolkwalkError
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array, frozen


class ArrayCache:
    """A memo of what is costly to derive from the rows. A model file keeps one, to load quickly.

    A name must change whenever its meaning does: an older file then lacks the new name, and the
    array is made afresh. Shapes and indices are checked, because kernels will trust them.
    """

    def __init__(self, stored: Mapping[str, Array] | None = None) -> None:
        self._arrays = dict(stored or {})
        self._matrices: dict[str, Sparse] = {}
        self._prefix = ""
        #: Where learning left the factors, for `factorise` to go on from. They are not saved.
        self.warm_start: list[Array] = []

    def within(self, prefix: str) -> "ArrayCache":
        """A part of this cache, for another graph's arrays of the same names."""
        part = copy(self)
        part._prefix += prefix
        return part

    def array(self, name: str, shape: tuple[int, ...], make: Callable[[], Array]) -> Array:
        name = self._prefix + name
        if name not in self._arrays:
            self._arrays[name] = frozen(make())
        return checked(self._arrays, name, shape)

    def count(self, name: str, make: Callable[[], int]) -> int:
        """A size that is known only once the work is done, and that other shapes are checked by."""
        return int(self.array(name, (1,), lambda: np.array([make()]))[0])

    def matrix(self, name: str, shape: tuple[int, int], make: Callable[[], Sparse]) -> Sparse:
        name = self._prefix + name
        if name not in self._matrices:
            parts = [f"{name}:{part}" for part in ("indptr", "indices", "values")]
            if not all(part in self._arrays for part in parts):
                self._arrays.update(dict(zip(parts, make().arrays(), strict=True)))
            indptr, indices, values = (self._arrays[part] for part in parts)
            matrix = Sparse(indptr, indices, values, shape[1])
            _require(matrix.shape == shape and _in_bounds(matrix), name)
            self._matrices[name] = matrix
        return self._matrices[name]

    def forget(self, beginning: str) -> None:
        """Drop the arrays whose names begin so."""
        for name in [name for name in self._arrays if name.startswith(self._prefix + beginning)]:
            del self._arrays[name]

    def contents(self) -> dict[str, Array]:
        return dict(self._arrays)


def checked(arrays: Mapping[str, Array], name: str, shape: tuple[int, ...]) -> Array:
    """The array of that name, which may have come from a file."""
    _require(arrays[name].shape == shape, name)
    return arrays[name]


def _require(sound: bool, name: str) -> None:
    if not sound:
        raise FolkwalkError(f'The model file is damaged at "{name}". Fit the model again.')


def _in_bounds(matrix: Sparse) -> bool:
    lengths = matrix.lengths()
    return bool(
        matrix.indptr[0] == 0
        and matrix.indptr[-1] == matrix.edges == len(matrix.values)
        and 0 <= lengths.min(initial=0) <= lengths.max(initial=0) <= matrix.width
        and (matrix.edges == 0 or matrix.indices.view(np.uint32).max() < matrix.width)
    )
