"""From the ids in a request to codes, with an explicit policy for those that are unknown."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from folkwalk.data.ids import canonical, fits
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import FolkwalkError, shown
from folkwalk.kernels.jit import Array
from folkwalk.recommender.view import Noun, View

Id = int | str
Ids = Id | Iterable[Id]
OnUnknown = Literal["error", "popular", "skip"]
_NOUNS: dict[str, Noun] = {"item": "item", "tag": "tag", "user": "user", "friend": "user"}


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


def first_unknown(view: View, noun: Noun, ids: Any) -> list[str]:
    """A message, or none, for where a mistyped id would otherwise pass unnoticed."""
    unknown = np.flatnonzero(view.find(noun, ids) < 0)[:1].tolist() if len(ids) else []
    return [str(view.unknown(noun, list(ids)[place])) for place in unknown]


def is_frame(value: object) -> bool:
    return isinstance(value, pl.DataFrame | pl.LazyFrame | Mapping) or hasattr(
        type(value), "columns"
    )


def look_up(
    view: View, noun: Noun, ids: Any, on_unknown: OnUnknown | None, also: Vocabulary | None = None
) -> Asked:
    """`on_unknown` is None for a query that offers no such choice. Ids in `also` are known too."""
    if on_unknown not in (None, *get_args(OnUnknown)):
        raise FolkwalkError(f'on_unknown is {shown(on_unknown)}; use "error", "popular" or "skip".')
    many, vocabulary = as_many(ids, noun), view.vocabulary(noun)
    codes = vocabulary.find(many)
    refused = (codes < 0) & (on_unknown != "popular")
    if also is not None and refused.any():
        refused &= also.find(many) < 0
    if refused.any() and on_unknown != "skip":
        cure = f'Set on_unknown (--on-unknown) to "popular" or "skip" to allow unknown {noun}s.'
        raise view.unknown(noun, many[int(refused.argmax())], cure if on_unknown else "")
    if (codes[~refused] < 0).any():
        try:
            asked = pl.Series([str(canonical(each)) for each in many]).filter(~refused)
        except UnicodeError:
            raise FolkwalkError(f"A {noun}'s id is not valid Unicode text.") from None
        if fits(asked, vocabulary.dtype):
            asked = asked.cast(vocabulary.dtype)
        first = asked.is_first_distinct()
        return Asked(asked.filter(first), codes[~refused][first.to_numpy()])
    codes = codes[~refused]
    if len(codes) > 1:
        codes = codes[np.sort(np.unique(codes, return_index=True)[1])]
    return Asked(vocabulary.take(codes), codes)


def code_of(view: View, noun: Noun, one_id: Any) -> Array:
    """The code of exactly one known id, as an array of one."""
    codes = view.find(noun, as_one(one_id, noun))
    if codes[0] < 0:
        raise view.unknown(noun, as_one(one_id, noun)[0])
    return codes


def as_one(one_id: Any, noun: str) -> Any:
    if len(many := as_many(one_id, noun)) != 1:
        raise FolkwalkError(f"Give one {noun}, not {len(many)}.")
    return many


class Seeds(NamedTuple):
    codes: list[Array]  #: the known ones of each kind, sorted
    ignored: list[tuple[str, Any]]  #: the kind and id of each unknown one


def seed_codes(view: View, *, required: bool = True, **seeds: Any) -> Seeds:
    """Look up each of `item=`, `tag=`, `user=` or `friend=`. If `required`, one must be known."""
    known, ignored = [], []
    for kind, ids in seeds.items():
        many = [] if ids is None else as_many(ids, kind)
        codes = view.find(_NOUNS[kind], many)
        known.append(np.unique(codes[codes >= 0]))
        ignored += [(kind, many[place]) for place in np.flatnonzero(codes < 0).tolist()]
    if required and ignored and not any(map(len, known)):
        raise view.unknown(_NOUNS[ignored[0][0]], ignored[0][1])
    return Seeds(known, ignored)
