import numpy as np
import pytest

from folkwalk import store
from folkwalk.data.dataset import Dataset
from folkwalk.errors import FolkwalkError
from tests.data.oracle import actual

DATA = Dataset(
    saves={"user_id": ["007", "7", "Zoë"], "item_id": [1, 2, 2], "timestamp": [1e9, None, 1.5e9]},
    tags={"user_id": ["7", None], "item_id": [1, 3], "tag": ["Runs", "running"]},
    friends={"user_id": ["7"], "friend_id": ["Zoë"]},
    items={"item_id": [3], "title": ["Tři"], "available": [False], "timestamp": [1e9]},
    directed=True,
    stem="english",
)
ARRAYS, META = DATA.state()


@pytest.mark.parametrize("data", [DATA, Dataset()])
def test_a_dataset_is_used_straight_from_the_file(data, tmp_path):
    store.write(tmp_path / "data", *data.state())
    arrays, meta = store.read(tmp_path / "data")
    loaded = Dataset.from_state(arrays, meta)
    assert actual(loaded) == actual(data)
    assert (loaded.directed, loaded.stem) == (data.directed, data.stem)
    assert loaded.item_ids.dtype == data.item_ids.dtype
    assert all(array is arrays[name] for name, array in loaded.state()[0].items())
    for ids in (loaded.user_ids, loaded.item_ids, loaded.tag_names):
        assert ids.find(ids.take(range(len(ids))).to_list()).tolist() == list(range(len(ids)))
    assert actual(loaded.edited(add=DATA)) == actual(data.edited(add=DATA))


def refused(arrays, meta=META):
    with pytest.raises(FolkwalkError, match="damaged"):
        Dataset.from_state(arrays, meta)


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_of_the_wrong_form_is_refused(name):
    array = ARRAYS[name]
    refused(ARRAYS | {name: array.astype(np.float64)})
    refused(ARRAYS | {name: array[None]})
    if not name.endswith(".numbers") and len(array):
        refused(ARRAYS | {name: array[:-1]})
    if array.dtype == np.int32 or name.endswith(".offsets"):
        for code in (-2, 1000):
            refused(ARRAYS | {name: np.append(array[:-1], code).astype(array.dtype)})


def test_other_damage_is_refused():
    refused({})
    refused(ARRAYS, {})
    refused(ARRAYS, META | {"user_type": "Object"})
    refused(ARRAYS | {"saves.user": ARRAYS["saves.user"][::-1]})
    refused(ARRAYS | {"saves.weight": ARRAYS["saves.weight"] * np.nan})
