"""Named arrays that are computed once, and travel in the model file."""

from collections.abc import Callable, Mapping

from folkwalk.errors import FolkwalkError
from folkwalk.kernels.jit import Array, frozen


class ArrayCache:
    """A memo of everything costly that a model derives from its rows.

    Loading a model builds it again over the saved cache, where it finds the work done. So models
    need no code for saving. A name must change whenever its meaning does: an older file then
    lacks the new name, and the array is made afresh.
    """

    def __init__(self, stored: Mapping[str, Array] | None = None) -> None:
        self._arrays = dict(stored or {})

    def array(self, name: str, shape: tuple[int, ...], make: Callable[[], Array]) -> Array:
        """The array of that name. The shape is checked because kernels will trust it."""
        if name not in self._arrays:
            self._arrays[name] = frozen(make())
        require(self._arrays[name].shape == shape, name)
        return self._arrays[name]

    def arrays(
        self, name: str, parts: tuple[str, ...], make: Callable[[], tuple[Array, ...]]
    ) -> tuple[Array, ...]:
        """Several arrays that are made together. The caller checks them."""
        names = [f"{name}:{part}" for part in parts]
        if not all(part in self._arrays for part in names):
            self._arrays.update(dict(zip(names, map(frozen, make()), strict=True)))
        return tuple(self._arrays[part] for part in names)

    def contents(self) -> dict[str, Array]:
        return dict(self._arrays)


def require(sound: object, name: str) -> None:
    """Refuse an array that no build would have made."""
    if not sound:
        raise FolkwalkError(f'The model file is damaged at "{name}". Fit the model again.')
