"""A dataset as named arrays and a little JSON, and the checks on the way back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from folkwalk.data.catalog import TEXT_FIELDS, UNSTATED, Catalog
from folkwalk.data.contents import Contents
from folkwalk.data.rows import NOBODY, Codes, Friendships, Rows, Saves, Taggings, Times
from folkwalk.data.tags import TagVocabulary, check_language
from folkwalk.data.texts import Texts
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import FolkwalkError

_ID_TYPES = {
    str(dtype): dtype()
    for dtype in (
        *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128),
        *(pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.UInt128),
        pl.String,
    )
}
_BATCH = 1 << 18


def to_state(contents: Contents) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    rows, catalog, tags = contents.rows, contents.catalog, contents.tag_names
    arrays: dict[str, NDArray[Any] | None] = {
        "users.numbers": contents.user_ids.numbers,
        "items.numbers": contents.item_ids.numbers,
        "items.time": rows.item_time,
        "items.available": rows.item_available,
        "tags.commonest": tags.commonest,
        "spellings.tag": tags.spelling_tag,
        "catalog.listed": catalog.listed,
        "catalog.available": catalog.available,
        "catalog.time": catalog.time,
    }
    tables: dict[str, Saves | Taggings | Friendships] = {
        "saves": rows.saves,
        "taggings": rows.taggings,
        "spelled": contents.spelled,
        "friendships": rows.friendships,
    }
    for name, table in tables.items():
        arrays |= {f"{name}.{field}": column for field, column in table._asdict().items()}
    all_texts = {
        "users": contents.user_ids.words,
        "items": contents.item_ids.words,
        "tags": tags.words,
        "spellings": tags.spellings,
        **catalog.texts,
    }
    for name, texts in all_texts.items():
        arrays |= {f"{name}.letters": texts.letters, f"{name}.offsets": texts.offsets}
    meta = {
        "directed": contents.directed,
        "stem": tags.stem,
        "user_type": str(contents.user_ids.dtype),
        "item_type": str(contents.item_ids.dtype),
        **({"thresholds": list(contents.thresholds)} if contents.thresholds else {}),
    }
    return {name: array for name, array in arrays.items() if array is not None}, meta


def from_state(arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> Contents:
    saved = _Saved(arrays)
    _require(isinstance(meta.get("directed"), bool) and "stem" in meta, "its settings")
    check_language(meta["stem"])
    user_ids = saved.vocabulary("users", meta.get("user_type"))
    item_ids = saved.vocabulary("items", meta.get("item_type"))
    tag_names = saved.tag_vocabulary(meta["stem"])
    users, items = len(user_ids), len(item_ids)

    user = saved.sorted_codes("saves.user", users)
    weight = saved.array("saves.weight", np.float32, len(user))
    _require(weight.min(initial=0) >= 0 and weight.max(initial=0) < np.inf, "saves.weight")
    item = saved.codes("saves.item", items, len(user))
    saves = Saves(user, item, weight, saved.times("saves.time", len(user)))
    user = saved.sorted_codes("friendships.user", users)
    friendships = Friendships(user, saved.codes("friendships.friend", users, len(user)))
    rows = Rows(
        users,
        items,
        len(tag_names),
        saves,
        saved.taggings("taggings", users, items, len(tag_names)),
        friendships,
        saved.times("items.time", items),
        saved.array("items.available", np.bool_, items),
    )
    spelled = saved.taggings("spelled", users, items, len(tag_names.spellings))
    catalog = saved.catalog(items)
    thresholds = meta.get("thresholds", [])
    numeric = isinstance(thresholds, list) and all(type(each) is float for each in thresholds)
    _require(numeric, "its settings")
    tables = rows, spelled, friendships, catalog
    return Contents(user_ids, item_ids, tag_names, *tables, meta["directed"], tuple(thresholds))


def _require(holds: object, part: str) -> None:
    if not holds:
        raise FolkwalkError(
            f"The saved dataset is damaged in {part}; restore the file or fit the model again."
        )


def _ascends(array: NDArray[Any]) -> bool:
    batches = (array[start : start + _BATCH + 1] for start in range(0, len(array), _BATCH))
    return all((batch[1:] >= batch[:-1]).all() for batch in batches)


class _Saved:
    """Hands out arrays only once they are safe for kernels, which check no bounds."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = arrays

    def array(self, name: str, dtype: DTypeLike, length: int | None = None) -> NDArray[Any]:
        _require(name in self._arrays, name)
        array = self._arrays[name]
        _require(array.dtype == dtype and array.ndim == 1 and length in (None, len(array)), name)
        return array

    def codes(self, name: str, count: int, length: int | None = None, low: int = 0) -> Codes:
        codes = self.array(name, np.int32, length)
        _require(not len(codes) or (codes.min() >= low and codes.max() < count), name)
        return codes

    def sorted_codes(self, name: str, count: int, length: int | None = None, low: int = 0) -> Codes:
        codes = self.codes(name, count, length, low)
        _require(_ascends(codes), name)
        return codes

    def times(self, name: str, length: int) -> Times | None:
        return self.array(name, np.int64, length) if name in self._arrays else None

    def texts(self, name: str, length: int | None = None) -> Texts:
        letters = self.array(f"{name}.letters", np.uint8)
        offsets = self.array(f"{name}.offsets", np.int64, None if length is None else length + 1)
        spans_letters = len(offsets) and offsets[0] == 0 and offsets[-1] == len(letters)
        _require(spans_letters and _ascends(offsets), f"{name}.offsets")
        return Texts(letters, offsets)

    def vocabulary(self, name: str, type_name: object) -> Vocabulary:
        _require(str(type_name) in _ID_TYPES, f"the type of its {name}")
        numbers = self.array(f"{name}.numbers", np.int64)
        _require(_ascends(numbers), f"{name}.numbers")
        return Vocabulary(numbers, self.texts(name), _ID_TYPES[str(type_name)])

    def tag_vocabulary(self, stem: str | None) -> TagVocabulary:
        keys, spellings = self.texts("tags"), self.texts("spellings")
        return TagVocabulary(
            numbers=np.empty(0, np.int64),
            words=keys,
            dtype=pl.String(),
            spellings=spellings,
            spelling_tag=self.sorted_codes("spellings.tag", len(keys), len(spellings)),
            commonest=self.codes("tags.commonest", len(spellings), len(keys)),
            stem=stem,
        )

    def taggings(self, name: str, users: int, items: int, tags: int) -> Taggings:
        user = self.sorted_codes(f"{name}.user", users, low=NOBODY)
        return Taggings(
            user,
            self.codes(f"{name}.item", items, len(user)),
            self.codes(f"{name}.tag", tags, len(user)),
            self.times(f"{name}.time", len(user)),
        )

    def catalog(self, items: int) -> Catalog:
        available = self.array("catalog.available", np.int8, items)
        in_range = available.min(initial=0) >= UNSTATED and available.max(initial=0) <= 1
        _require(in_range, "catalog.available")
        stated = [name for name in TEXT_FIELDS if f"{name}.offsets" in self._arrays]
        return Catalog(
            self.array("catalog.listed", np.bool_, items),
            available,
            self.times("catalog.time", items),
            {name: self.texts(name, items) for name in stated},
        )
