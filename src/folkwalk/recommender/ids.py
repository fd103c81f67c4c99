"""From the ids in a request to codes, with an explicit policy for those that are unknown."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.ids import canonical, fits
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import FolkwalkError, FolkwalkWarning, UnknownIdError, shown
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries

Id = int | str
Ids = Id | Iterable[Id]
OnUnknown = Literal["error", "popular", "skip"]


class Asked(NamedTuple):
    """Distinct ids in the order of the request, and their codes: -1 for an unknown one."""

    ids: pl.Series
    codes: Array


def as_many(ids: Any, noun: str) -> Any:
    """One id or many, as something with a length."""
    if ids is None:
        raise FolkwalkError(f"The {noun} is None; give an id or a list of ids.")
    if is_frame(ids):
        raise FolkwalkError(f"The {noun} is a table; give an id, or one column of ids.")
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [ids]
    if isinstance(ids, pl.Series | list | tuple):
        return ids
    if hasattr(ids, "to_pylist"):  # Arrow
        return ids.to_pylist()
    return np.atleast_1d(np.asarray(ids)) if hasattr(ids, "dtype") else list(ids)


def is_frame(value: object) -> bool:
    return isinstance(value, pl.DataFrame | pl.LazyFrame | Mapping) or hasattr(
        type(value), "columns"
    )


def look_up(vocabulary: Vocabulary, ids: Any, noun: str, on_unknown: OnUnknown | None) -> Asked:
    """`on_unknown` is None for a query that offers no such choice."""
    if on_unknown not in (None, *get_args(OnUnknown)):
        raise FolkwalkError(f'on_unknown is {shown(on_unknown)}; use "error", "popular" or "skip".')
    many = as_many(ids, noun)
    codes = vocabulary.find(many)
    unknown = codes < 0
    if unknown.any() and on_unknown in (None, "error"):
        cure = f'Set on_unknown (--on-unknown) to "popular" or "skip" to allow unknown {noun}s.'
        raise _unknown(vocabulary, many[int(unknown.argmax())], noun, cure if on_unknown else "")
    if unknown.any() and on_unknown == "popular":
        try:
            asked = pl.Series([str(canonical(each)) for each in many])
        except UnicodeError:
            raise FolkwalkError(f"A {noun}'s id is not valid Unicode text.") from None
        if fits(asked, vocabulary.dtype):
            asked = asked.cast(vocabulary.dtype)
        first = asked.is_first_distinct()
        return Asked(asked.filter(first), codes[first.to_numpy()])
    codes = codes[~unknown]
    if len(codes) > 1:
        codes = codes[np.sort(np.unique(codes, return_index=True)[1])]
    return Asked(vocabulary.take(codes), codes)


def code_of(vocabulary: Vocabulary, one_id: Any, noun: str) -> Array:
    """The code of exactly one known id, as an array of one."""
    many = as_many(one_id, noun)
    if len(many) != 1:
        raise FolkwalkError(f"Give one {noun}, not {len(many)}.")
    codes = vocabulary.find(many)
    if codes[0] < 0:
        raise _unknown(vocabulary, many[0], noun)
    return codes


def seed_codes(data: Dataset, **seeds: Any) -> list[Array]:
    """The known codes of each of `item=`, `tag=`, `user=` or `friend=`, in that call's order.

    Unknown seeds among known ones bring a warning, and alone an error.
    """
    vocabularies = {"item": data.item_ids, "tag": data.tag_names}
    known, strangers = [], []
    for noun, ids in seeds.items():
        vocabulary = vocabularies.get(noun, data.user_ids)
        many = [] if ids is None else as_many(ids, noun)
        codes = vocabulary.find(many)
        known.append(np.unique(codes[codes >= 0]))
        strangers += [
            (vocabulary, many[place], noun) for place in np.flatnonzero(codes < 0).tolist()
        ]
    if strangers and not any(map(len, known)):
        raise _unknown(*strangers[0])
    if strangers:
        names = ", ".join(f"{noun} {shown(id)}" for _, id, noun in strangers[:5])
        more = f" and {len(strangers) - 5:,} more" if len(strangers) > 5 else ""
        warnings.warn(f"Ignoring the unknown {names}{more}.", FolkwalkWarning, stacklevel=3)
    return known


def visitor(data: Dataset, items: Array, tags: Array, friends: Array) -> Queries:
    """One query, from sorted codes."""
    widths = len(data.item_ids), len(data.tag_names), len(data.user_ids)
    return Queries.of_visitors(*map(Sparse.one_row, (items, tags, friends), widths))


def _unknown(vocabulary: Vocabulary, id: Any, noun: str, cure: str = "") -> UnknownIdError:
    close = vocabulary.closest(id)
    hint = "" if close is None else f"Did you mean {shown(close)}?"
    return UnknownIdError(" ".join(filter(None, [f"No {noun} {shown(id)}.", hint, cure])))
