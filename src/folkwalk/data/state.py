"""A dataset as named arrays and a little JSON, and the checks on the way back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from folkwalk.data.attributes import PREFIX
from folkwalk.data.catalog import TEXT_FIELDS, UNSTATED, Catalog
from folkwalk.data.contents import Contents, Names, kinds_of
from folkwalk.data.meanings import Meanings, Scale
from folkwalk.data.rows import FIELDS, TABLE_TYPES, Codes, Rows, Times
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
    rows, catalog, names = contents.rows, contents.catalog, contents.names
    arrays: dict[str, NDArray[Any] | None] = {
        "items.time": rows.item_time,
        "items.available": rows.item_available,
        "tags.commonest": names.tag.commonest,
        "spellings.tag": names.tag.spelling_tag,
        "catalog.listed": catalog.listed,
        "catalog.available": catalog.available,
        "catalog.time": catalog.time,
    }
    tables: dict[str, Any] = {
        "saves": rows.saves,
        "taggings": rows.taggings,
        "spelled": contents.spelled,
        "friendships": rows.friendships,
    }
    for name, table in tables.items():
        arrays |= {f"{name}.{field}": column for field, column in table._asdict().items()}
    all_texts = {"spellings": names.tag.spellings, **catalog.texts}
    for noun, vocabulary in names._asdict().items():
        all_texts[f"{noun}s"] = vocabulary.words
        arrays[f"{noun}s.numbers"] = None if noun == "tag" else vocabulary.numbers
    for name, texts in all_texts.items():
        arrays |= {f"{name}.letters": texts.letters, f"{name}.offsets": texts.offsets}
    meta = {
        "directed": contents.directed,
        "stem": names.tag.stem,
        "user_type": str(names.user.dtype),
        "item_type": str(names.item.dtype),
        "events": dict(contents.meanings.events),
        "scales": [list(scale) for scale in contents.meanings.scales],
        "plain_kind": contents.meanings.plain_kind,
    }
    return {name: array for name, array in arrays.items() if array is not None}, meta


def from_state(arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> Contents:
    saved = _Saved(arrays)
    _require(isinstance(meta.get("directed"), bool) and "stem" in meta, "its settings")
    check_language(meta["stem"])
    try:
        scales = tuple(Scale(*map(float, scale)) for scale in meta["scales"])
        plain_kind = str(meta.get("plain_kind") or "") or None
        meanings = Meanings(Meanings.stated(meta["events"]).events, scales, plain_kind=plain_kind)
    except (KeyError, TypeError, ValueError):
        _require(False, "its settings")
    names = Names(
        saved.vocabulary("users", meta.get("user_type")),
        saved.vocabulary("items", meta.get("item_type")),
        saved.tag_vocabulary(meta["stem"]),
        saved.vocabulary("kinds", "String"),
    )
    counts = {noun: len(vocabulary) for noun, vocabulary in names._asdict().items()}
    catalog = saved.catalog(counts["item"])
    rows = Rows(
        counts["user"],
        counts["item"],
        counts["tag"],
        saved.table("saves", "saves", counts),
        saved.table("taggings", "tags", counts),
        saved.table("friendships", "friends", counts),
        saved.times("items.time", counts["item"]),
        saved.array("items.available", np.bool_, counts["item"]),
        catalog.listed,
        catalog.time,
        names.user.hashes,
        names.item.hashes,
        kinds_of(names.kind, meanings),
        catalog.texts,
    )
    spelled = saved.table("spelled", "tags", counts | {"tag": len(names.tag.spellings)})
    return Contents(names, rows, spelled, catalog, meta["directed"], meanings)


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

    def sorted_codes(self, name: str, count: int, length: int) -> Codes:
        codes = self.codes(name, count, length)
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

    def table(self, prefix: str, name: str, counts: Mapping[str, int]) -> Any:
        table, columns = TABLE_TYPES[name], {}
        length = len(self.array(f"{prefix}.user", np.int32))
        for field in table._fields:
            key, noun = f"{prefix}.{field}", FIELDS[field].noun
            if key not in self._arrays and field in table._field_defaults:
                continue
            columns[field] = values = self.array(key, FIELDS[field].dtype, length)
            if noun:
                optional = field == "kind" or (name, field) == ("tags", "user")
                self.codes(key, counts[noun], low=-optional)
            elif field in ("weight", "turn"):
                _require(values.min(initial=0) >= 0 and values.max(initial=0) < np.inf, key)
        _require(_ascends(columns["user"]), f"{prefix}.user")
        return table(**columns)

    def catalog(self, items: int) -> Catalog:
        available = self.array("catalog.available", np.int8, items)
        in_range = available.min(initial=0) >= UNSTATED and available.max(initial=0) <= 1
        _require(in_range, "catalog.available")
        names = [
            name.removesuffix(".offsets") for name in self._arrays if name.endswith(".offsets")
        ]
        stated = [name for name in TEXT_FIELDS if name in names]
        stated += sorted(name for name in names if name.startswith(PREFIX))
        return Catalog(
            self.array("catalog.listed", np.bool_, items),
            available,
            self.times("catalog.time", items),
            {name: self.texts(name, items) for name in stated},
        )
