"""A model file that cannot be trusted gives a clear error, and never reaches a kernel."""

import struct

import numpy as np
import pytest

import folkwalk as fw
from folkwalk import store
from tests.recommender.suite import WALKS, answers, every_model, fitted


@pytest.fixture
def path(tmp_path):
    return tmp_path / "site.fwalk"


def saved_parts(model, path):
    fitted(model).save(path)
    return store.read(path)


def flipped(raw, place):
    return raw[:place] + bytes([raw[place] ^ 1]) + raw[place + 1 :]


DAMAGE = {
    "empty": (lambda raw: b"", "not a folkwalk model"),
    "other": (lambda raw: b"user,item\n1,2\n", "not a folkwalk model"),
    "only its stamp": (lambda raw: raw[:12], "cut short"),
    "half": (lambda raw: raw[: len(raw) // 2], "cut short"),
    "a byte short": (lambda raw: raw[:-1], "cut short"),
    "a byte long": (lambda raw: raw + b"\0", "altered"),
    "a bit in the header": (lambda raw: flipped(raw, 60), "altered"),
    "a bit in an array": (lambda raw: flipped(raw, len(raw) - 100), "altered"),
    "newer": (lambda raw: raw[:8] + struct.pack("<I", 99) + raw[12:], "newer format"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_bytes_are_refused(path, damage):
    change, complaint = DAMAGE[damage]
    fitted(WALKS[0]).save(path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(fw.FolkwalkError, match=f"site.fwalk.*{complaint}"):
        fw.load(path)


@pytest.mark.parametrize(
    "described",
    [
        {"model": None},
        {"model": {"name": "from-the-future", "settings": {}}},
        {"model": {"name": "restart-walk", "settings": {"restart": 7}}},
        {"model": {"name": "restart-walk", "settings": []}},
        {"data": None},
        {"data": {}},
        {"learned": 3},
    ],
    ids=str,
)
def test_a_header_that_describes_no_model_is_refused(path, described):
    arrays, meta = saved_parts(WALKS[0], path)
    store.write(path, arrays, meta | described)
    with pytest.raises(fw.FolkwalkError):
        fw.load(path)


def with_value(array, place, value):
    changed = array.copy()
    changed.flat[place] = value
    return changed


@every_model
def test_indices_out_of_range_under_a_valid_checksum_are_refused(model, path):
    arrays, meta = saved_parts(model, path)
    expected = fitted(model).recommend("user01")
    codes = (":indices", ":indptr", ".user", ".item", ".tag", ".friend", ".offsets")
    targets = [name for name, array in arrays.items() if name.endswith(codes) and array.size]
    assert len(targets) > 10
    # Every model saves the rows in the same way, so one of them tries those arrays.
    for turn, name in enumerate(n for n in targets if n.startswith("cache") or model == WALKS[0]):
        wrong = with_value(arrays[name], arrays[name].size // 2, (2**30, -5, 2**30)[turn % 3])
        store.write(path, {**arrays, name: wrong}, meta)
        try:
            loaded = fw.load(path)
            listed = loaded.recommend("user01")
        except fw.FolkwalkError as error:
            assert "damaged" in str(error)
        else:
            assert listed.equals(expected), f"{name} was used, unchecked"


@pytest.mark.parametrize("model", WALKS, ids=repr)
@pytest.mark.parametrize(
    "change", [lambda a: a[:-1], lambda a: a[:0], np.atleast_2d], ids=["short", "empty", "2-d"]
)
def test_arrays_of_the_wrong_shape_are_refused(model, change, path):
    arrays, meta = saved_parts(model, path)
    cached = [name for name in arrays if name.startswith("cache/") and arrays[name].size > 1]
    for part in (":indptr", ":indices", ":values"):
        store.write(path, arrays | {n: change(arrays[n]) for n in cached if n.endswith(part)}, meta)
        with pytest.raises(fw.FolkwalkError, match="damaged"):
            answers(fw.load(path))


@every_model
def test_a_file_without_its_derived_arrays_is_rebuilt_from_its_rows(model, path):
    arrays, meta = saved_parts(model, path)
    store.write(path, {n: array for n, array in arrays.items() if not n.startswith("cache/")}, meta)
    assert fw.load(path).recommend("user01").equals(fitted(model).recommend("user01"))
