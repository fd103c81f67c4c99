"""numba's cache on disk, made so that no state of its files can stop or mislead a run.

numba keeps an index and numbered files, which two processes can number alike, and trusts them
all. Here each signature has one checksummed file. One that is unsound is compiled again.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, config, serialize

from folkwalk.errors import FolkwalkError
from folkwalk.runtime.files import replacing

_CHECKSUM_BYTES = 32


class _ReadOnlyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        pass


class _Implementation(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CacheImpl._locator_classes, _ReadOnlyLocator)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Implementation

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba passes over a folder that it cannot write, though it may be warm.
        first = caching.UserProvidedCacheLocator if config.CACHE_DIR else caching.InTreeCacheLocator
        preferred = first(function, function.__code__.co_filename).get_cache_path()
        stamp = numba.__version__, self._impl.locator.get_source_stamp()
        self._cache_file = _Files([self.cache_path, preferred], self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, FolkwalkError):  # a full disk only costs the next run some time
            super().save_overload(signature, compiled)


class _Files:
    """Reads from any of the folders, and writes to the first."""

    def __init__(self, folders: list[str], name: str, stamp: object) -> None:
        self._folders, self._name, self._stamp = folders, name, stamp

    def load(self, key: Any) -> Any:
        for path in self._paths(key):
            with suppress(OSError):
                content = path.read_bytes()
                checksum, body = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == self._checksum(body):
                    stored_key, code = pickle.loads(body)
                    if stored_key == key:
                        return code
        return None

    def save(self, key: Any, code: Any) -> None:
        body = serialize.dumps((key, code))
        with replacing(self._paths(key)[0]) as temporary:
            temporary.write_bytes(self._checksum(body) + body)

    def _checksum(self, body: bytes) -> bytes:
        """It covers the source and numba's version, so what is stale is never unpickled."""
        return hashlib.sha256(repr(self._stamp).encode() + body).digest()

    def _paths(self, key: Any) -> list[Path]:
        signature, machine, _ = key
        digest = hashlib.sha256(repr((signature, machine)).encode()).hexdigest()[:16]
        return [Path(folder, f"{self._name}.{digest}.nbc") for folder in self._folders]
