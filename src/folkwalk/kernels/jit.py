"""How kernels are compiled: lazily, serial, free of the GIL, and cached on disk if possible."""

import logging
import os
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, registry
from numpy.typing import NDArray

from folkwalk.kernels.compile_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]
Index = int | np.int64

_PACKAGE = __name__.rpartition(".")[0]
# numba names compiled code after counters that differ between processes. Cached code for two
# widths of block could then share a name, and one would run in the other's place.
_PROCESS_MARK = f"_{os.urandom(6).hex()}"
_COMMON = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Without numba's runtime, slicing an array touches no count that threads would fight over.
_UNCOUNTED = {"_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. Pass its inputs through `frozen`. It cannot allocate."""
    return _cached(function, nogil=True, **_UNCOUNTED)


def quick_kernel(function: Function) -> Function:
    """A kernel that keeps the GIL, which is slower to win back than this work. It can allocate."""
    return _cached(function)


def helper(function: Function) -> Function:
    """Compile a piece that only kernels call. It must not allocate arrays."""
    function.__qualname__ += _PROCESS_MARK
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_UNCOUNTED, **_COMMON))


def prepare() -> None:
    """Do now the second or so of setting up that numba leaves for the first kernel."""
    registry.cpu_target.target_context.refresh()


def frozen(array: Array) -> Array:
    """A read-only view. Mapped files are read-only, and each kind would compile separately."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.flags.writeable = False
    return view


def _cached(function: Function, **options: bool) -> Function:
    # numba notices edits to a kernel's own file only, so name the cache after its helpers' too.
    function.__qualname__ += f"_{_imports_digest(function.__module__):08x}"
    compiled = numba.njit(function, **options, **_COMMON)
    compiled._cache = KernelCache(function)
    function.__qualname__ += _PROCESS_MARK  # after the cache has taken its name
    return cast(Function, compiled)


@cache
def _imports_digest(module: str) -> int:
    """A checksum of the kernel files that a module imports from, directly or not."""
    origins = {getattr(value, "__module__", None) for value in vars(sys.modules[module]).values()}
    digest = 0
    for name in sorted(o for o in origins if o and o.startswith(_PACKAGE) and o != module):
        source = Path(str(sys.modules[name].__file__)).read_bytes()
        digest = zlib.crc32(source, digest ^ _imports_digest(name))
    return digest


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first run, once."""

    announced = False

    def on_start(self, compiling: Any) -> None:
        if not self.announced and compiling.data["dispatcher"].__module__.startswith(_PACKAGE):
            self.announced = True
            logging.getLogger("folkwalk").warning(
                "Compiling the kernels that this work needs. Later runs reuse them."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
