import json
import os
import signal
import stat
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest

from folkwalk import store
from folkwalk.errors import FolkwalkError
from folkwalk.runtime.files import replacing

ARRAYS = {
    "codes": np.arange(5, dtype=np.int32),
    "matrix": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "flags": np.array([True, False]),
    "big-endian": np.arange(3, dtype=">i8"),
    "scalar": np.array(2.5),
    "nothing": np.empty((0, 4), np.uint8),
}
META = {"name": "Zoë", "steps": [1, None], "limit": float("inf")}


@pytest.fixture
def path(tmp_path):
    store.write(tmp_path / "site.fwalk", ARRAYS, META)
    return tmp_path / "site.fwalk"


def test_arrays_come_back_aligned_and_read_only(path):
    arrays, meta = store.read(path)
    assert meta == META
    assert list(arrays) == list(ARRAYS)
    for name, array in arrays.items():
        assert np.array_equal(array, ARRAYS[name])
        assert array.dtype == ARRAYS[name].dtype.newbyteorder("<")
        assert not (array.flags.writeable or array.flags.owndata)
        assert array.size == 0 or array.ctypes.data % 64 == 0


def test_a_shared_array_is_stored_once_however_often_it_is_saved(path):
    big = np.arange(10_000)
    store.write(path, {"a": big, "b": big}, {})
    arrays, _ = store.read(path)
    store.write(path, arrays, {})
    assert path.stat().st_size < 1.1 * big.nbytes
    assert np.array_equal(arrays["b"], big)
    assert np.array_equal(store.read(path)[0]["b"], big)


def test_every_cut_and_every_altered_byte_is_noticed(path):
    whole = path.read_bytes()
    cut = [whole[:end] for end in range(len(whole))]
    altered = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(len(whole))]
    for number, content in enumerate([*cut, *altered, whole + b"\0"]):
        path = path.with_name(f"{number}.fwalk")
        path.write_bytes(content)
        with pytest.raises(FolkwalkError, match=r"damaged|not a folkwalk model|newer format"):
            store.read(path)


def by_hand(header, version=1):
    text = json.dumps(header).encode().ljust(224)
    rest = struct.pack("<QQ", len(text), 320) + text + struct.pack("<16i", *range(16))
    return b"\x89FWALK\r\n" + struct.pack("<II", version, zlib.crc32(rest)) + rest


def header(**changes):
    return {"meta": {}, "arrays": {"a": {"type": "<i4", "shape": [3], "offset": 0} | changes}}


def test_the_format_is_as_documented_and_a_newer_one_is_refused(path):
    path.write_bytes(by_hand(header()))
    assert store.read(path)[0]["a"].tolist() == [0, 1, 2]
    path.write_bytes(by_hand(header(), version=3))
    with pytest.raises(FolkwalkError, match=r"version 3.*upgrade"):
        store.read(path)


@pytest.mark.parametrize(
    "bad",
    [
        [],
        {"meta": {}},
        header(type="|O"),
        header(shape=[17]),
        header(shape=[-1]),
        header(shape=[2**70]),
        header(offset=4),
        header(offset=-64),
    ],
)
def test_a_header_that_misdescribes_its_arrays_is_refused(path, bad):
    path.write_bytes(by_hand(bad))
    with pytest.raises(FolkwalkError, match="header"):
        store.read(path)


def test_other_paths_are_not_models(path):
    other = path.with_name("saves.csv")
    other.write_text("user,item\n")
    assert store.is_model_file(path)
    for wrong in (other, path.parent, path.with_name("absent")):
        assert not store.is_model_file(wrong)
        with pytest.raises(FolkwalkError, match=wrong.name):
            store.read(wrong)


def test_an_unwritable_path_is_named(tmp_path):
    for wrong in (tmp_path, tmp_path / "absent" / "site.fwalk"):
        with pytest.raises(FolkwalkError, match=f"Cannot write .*{wrong.name}"):
            store.write(wrong, ARRAYS, META)
    assert list(tmp_path.iterdir()) == []


def test_only_plain_numbers_are_written(path):
    with pytest.raises(TypeError, match="plain numbers"):
        store.write(path, {"words": np.array(["a"], object)}, {})


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(path, failure):
    with pytest.raises(failure), replacing(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert list(path.parent.iterdir()) == [path]
    assert store.read(path)[1] == META


def test_links_and_permissions_are_kept(path):
    ordinary = path.with_name("ordinary")
    ordinary.touch()
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    link = path.with_name("current")
    link.symlink_to(path)
    store.write(link, {}, {"new": True})
    assert link.is_symlink()
    assert store.read(path) == ({}, {"new": True})
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_pipe_is_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with replacing(pipe) as target:
        assert target == pipe
    assert pipe.is_fifo()
    assert not store.is_model_file(pipe)


def test_a_kill_in_the_middle_of_a_write_leaves_the_earlier_file_whole(path):
    # The size limit stops the write half way, and the writer then kills itself outright.
    program = """
import os, resource, signal, sys
import numpy as np
from folkwalk import store
signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
store.write(sys.argv[1], {"a": np.arange(100_000)}, {})
"""
    before = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGKILL
    assert [other.stat().st_size for other in path.parent.iterdir() if other != path] == [400_000]
    assert path.read_bytes() == before


def test_arrays_outlive_whatever_is_written_into_their_file(path):
    numbers = np.arange(3_000_000)  # several pieces
    store.write(path, {"numbers": numbers}, {})
    arrays, _ = store.read(path)
    for content in (bytes(path.stat().st_size), b""):  # as cp does, and cp of a shorter file
        path.write_bytes(content)
        assert np.array_equal(arrays["numbers"], numbers)


def test_a_mapped_file_is_checked_and_read_alike(path):
    arrays, meta = store.read(path, mmap=True)
    assert meta == META and all(np.array_equal(arrays[name], ARRAYS[name]) for name in ARRAYS)
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    with pytest.raises(FolkwalkError, match="altered"):
        store.read(path, mmap=True)
