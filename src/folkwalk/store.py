"""The model file: named arrays and JSON, used as they lie rather than parsed.

    magic (8 bytes) | version (4) | CRC32 of all that follows (4) | header size (8) | file size (8)
    header: JSON giving the caller's `meta`, and each array's type, shape and offset
    arrays: little-endian, each on a 64-byte boundary; offsets count from the first

Nothing in a file is ever run, so one from a stranger is only data.
"""

import json
import math
import os
import stat
import struct
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from mmap import ACCESS_READ
from mmap import mmap as map_file
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from folkwalk.errors import FolkwalkError
from folkwalk.runtime.files import StrPath, replacing
from folkwalk.runtime.threads import spans

FORMAT_VERSION = 2
# As in PNG, the high bit and the line end show up a transfer that treated the file as text.
MAGIC = b"\x89FWALK\r\n"
MAX_HEADER_BYTES = 64 << 20

_STAMP = struct.Struct("<8sII")
_SIZES = struct.Struct("<QQ")
_HEADER_START = _STAMP.size + _SIZES.size
_ALIGNMENT = 64
_PIECE_BYTES = 4 << 20
_TYPES = frozenset(
    ["|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8"]
)

Arrays = dict[str, NDArray[Any]]


def write(path: StrPath, arrays: Mapping[str, NDArray[Any]], meta: dict[str, Any]) -> None:
    """Write a model file. Whatever was at `path` stays whole until the new file is."""
    _check_path(path)
    with replacing(path) as temporary, temporary.open("wb") as file:
        dump(file, arrays, meta)


def dump(file: BinaryIO, arrays: Mapping[str, NDArray[Any]], meta: dict[str, Any]) -> None:
    entries, blocks = _lay_out(arrays)
    header = json.dumps({"meta": meta, "arrays": entries}, separators=(",", ":")).encode()
    if len(header) > MAX_HEADER_BYTES:
        raise FolkwalkError(
            f"Cannot save a model whose settings exceed {MAX_HEADER_BYTES:,} bytes."
        )
    header += b" " * _padding(_HEADER_START + len(header))
    file_size = _HEADER_START + len(header) + sum(map(len, blocks))
    body = [_SIZES.pack(len(header), file_size), header, *blocks]
    checksum = 0
    for block in body:
        checksum = zlib.crc32(block, checksum)
    file.write(_STAMP.pack(MAGIC, FORMAT_VERSION, checksum))
    file.writelines(body)


def _padding(size: int) -> int:
    return -size % _ALIGNMENT


def _identity(array: NDArray[Any]) -> object:
    """Equal for views of the same memory."""
    return array.ctypes.data, array.dtype.str, array.shape, array.strides


def _check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike) or "\0" in str(os.fspath(path)):
        raise FolkwalkError(f"The path is {path!r}; give the name of a file.")


def _lay_out(arrays: Mapping[str, NDArray[Any]]) -> tuple[dict[str, Any], list[bytes | memoryview]]:
    """Each name's entry in the header, and the bytes to write. A shared array is written once."""
    placed: dict[object, dict[str, Any]] = {}
    blocks: list[bytes | memoryview] = []
    named = list(arrays.items())  # keeps each array alive, and so its address unique
    offset = 0
    for name, array in named:
        if _identity(array) in placed:
            continue
        dtype = array.dtype.newbyteorder("<")
        if dtype.str not in _TYPES:
            raise TypeError(f"{name} holds {array.dtype}, and a model file only plain numbers")
        placed[_identity(array)] = {"type": dtype.str, "shape": array.shape, "offset": offset}
        flat = np.ascontiguousarray(array, dtype).reshape(-1)
        blocks += [flat.view(np.uint8).data, bytes(_padding(flat.nbytes))]
        offset += flat.nbytes + _padding(flat.nbytes)
    return {name: placed[_identity(array)] for name, array in named}, blocks


def read(path: StrPath, *, mmap: bool = False) -> tuple[Arrays, dict[str, Any]]:
    """Check a model file, and return read-only views of its arrays, and its `meta`.

    Whatever writes into a mapped file, as `cp` does, changes the arrays or crashes the process.
    """
    _check_path(path)
    try:
        if not _starts_with_magic(path):
            raise FolkwalkError(
                f"{path} is not a folkwalk model; make one with `folkwalk fit` or model.save."
            )
        with Path(path).open("rb") as file:
            content, checksum = _mapped(file) if mmap else _copied(file)
    except OSError as error:
        raise FolkwalkError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    start = _check(path, content, checksum)
    try:
        header = json.loads(bytes(content[_HEADER_START:start]))
        return _views(content, start, header["arrays"]), dict(header["meta"])
    except (
        AttributeError,
        KeyError,
        OverflowError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise _damaged(path, "its header does not describe its arrays") from error


def _mapped(file: BinaryIO) -> tuple[memoryview, int]:
    content = memoryview(map_file(file.fileno(), 0, access=ACCESS_READ))
    return content, zlib.crc32(content[_STAMP.size :])


def _copied(file: Any) -> tuple[memoryview, int]:
    """The bytes and their checksum. One piece is summed while the next is read."""
    size = os.fstat(file.fileno()).st_size
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    content, checksum, filled = memory[_padding(memory.ctypes.data) :][:size].data, 0, 0
    with ThreadPoolExecutor(1) as reader:
        pieces = [content[span] for span in spans(size, _PIECE_BYTES)]
        for count in reader.map(file.readinto, pieces):
            checksum = zlib.crc32(content[max(filled, _STAMP.size) : filled + count], checksum)
            filled += count
    return content[:filled].toreadonly(), checksum


def _check(path: StrPath, content: memoryview, found_checksum: int) -> int:
    """Where the arrays start, given that the file is whole and of a known format."""
    if len(content) < _HEADER_START:
        raise _damaged(path, f"it is cut short at {len(content)} bytes")
    _, version, checksum = _STAMP.unpack_from(content)
    header_size, file_size = _SIZES.unpack_from(content, _STAMP.size)
    if version > FORMAT_VERSION:
        raise FolkwalkError(
            f"{path} is in a newer format (version {version}) than this folkwalk reads "
            f"({FORMAT_VERSION}); upgrade folkwalk, or fit the model again."
        )
    if len(content) < file_size:
        raise _damaged(path, f"it is cut short at {len(content):,} of {file_size:,} bytes")
    if version < 1 or checksum != found_checksum:
        raise _damaged(path, "it was altered after it was saved")
    if header_size > MAX_HEADER_BYTES or _padding(_HEADER_START + header_size):
        raise _damaged(path, f"its header claims {header_size:,} bytes")
    return int(_HEADER_START + header_size)


def _views(content: memoryview, start: int, entries: dict[str, Any]) -> Arrays:
    arrays: Arrays = {}
    views: dict[object, NDArray[Any]] = {}  # so that what was shared is shared when saved again
    for name, entry in entries.items():
        key = dtype, shape, offset = entry["type"], tuple(entry["shape"]), entry["offset"]
        counts = all(type(number) is int and number >= 0 for number in (offset, *shape))
        if dtype not in _TYPES or not counts or _padding(offset):
            raise ValueError(name)
        if key not in views:
            flat = np.frombuffer(content, dtype, math.prod(shape), start + offset)
            views[key] = flat.reshape(shape)
        arrays[name] = views[key]
    return arrays


def _damaged(path: StrPath, how: str) -> FolkwalkError:
    return FolkwalkError(f"{path} is damaged: {how}. Restore it, or fit the model again.")


def is_model_file(path: StrPath) -> bool:
    """Whether `path` is a file that starts as a model file does, whatever its name."""
    try:
        return _starts_with_magic(path)
    except (OSError, ValueError):
        return False


def _starts_with_magic(path: StrPath) -> bool:
    if not stat.S_ISREG(Path(path).stat().st_mode):
        return False  # looking into a pipe would use up its first bytes
    with Path(path).open("rb") as file:
        # On macOS, all who open one /dev/fd/N share their place in it.
        start = os.pread(file.fileno(), 8, 0) if hasattr(os, "pread") else file.read(8)
        return start == MAGIC
