"""Users, items and tags by part of their name, whatever its case, accents and punctuation."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from anyascii import anyascii

from folkwalk.data.texts import FEW
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.recommender.view import Noun
from folkwalk.server import requests, responses
from folkwalk.server.answers import described
from folkwalk.server.view import LiveView

#: Joins an item's title and id into one name, either of which can match whole.
_JOINT = "\x1f"
#: Where a name has the text: as the whole of it, at its start, at a word's start, or anywhere.
_WHOLE, _START, _WORD, _PART = 3, 2, 1, 0
#: Characters of the text that count. It bounds the size of a pattern.
_LONGEST = 200


class Matches(NamedTuple):
    codes: Array  #: the best few
    grades: Array
    total: int


class Names:
    """Names that are ready for matching, and how much each is used."""

    def __init__(self, ids: pl.Series, titles: pl.Series | None, uses: Array) -> None:
        parts = [ids.cast(pl.String)] + ([] if titles is None else [titles.fill_null("")])
        self._typed, self._folded = (_joined(list(map(form, parts))) for form in (_lower, _fold))
        self._unspaced = self._folded.str.replace_all(" ", "", literal=True)
        self._uses = uses

    def best(self, text: str, admitted: Array, k: int) -> Matches:
        typed, folded = _forms(text)
        # Spaces are free to come and go, so that "acdc" finds AC/DC. Signs alone count as typed.
        names, sought = (
            (self._unspaced, folded.replace(" ", "")) if folded else (self._typed, typed)
        )
        # Any match has the longest word, so one pass over all the names leaves only a few.
        codes = np.flatnonzero(
            _having(names, max(folded.split(), key=len, default=typed)) & admitted
        )
        grades, as_typed = np.full(len(codes), _PART, np.int8), np.zeros(len(codes), np.int8)
        if not (typed and len(codes)):
            return self._ranked(codes, grades, as_typed, k)
        names, spaced = names[codes], (self._folded if folded else self._typed)[codes]
        pattern = " ?".join(sought) if folded else pl.escape_regex(typed)
        grades[spaced.str.contains(f" {pattern}").to_numpy()] = _WORD
        grades[_having(names, _JOINT + sought)] = _START
        grades[_having(names, _JOINT + sought + _JOINT)] = _WHOLE
        if typed != folded:  # whoever types "c++" does not mean "c"
            as_typed[_having(self._typed[codes], typed)] = 1
        found = (grades > _PART) | np.all(
            [_having(spaced, word) for word in folded.split()], axis=0
        )
        return self._ranked(codes[found], grades[found], as_typed[found], k)

    def _ranked(self, codes: Array, grades: Array, as_typed: Array, k: int) -> Matches:
        order = np.lexsort((-self._uses[codes], -grades, -as_typed, grades != _WHOLE))[:k]
        return Matches(codes[order], grades[order], len(codes))


#: Each snapshot's users, items and tags. The first search prepares them for all its views.
_prepared: WeakKeyDictionary[Graph, tuple[Names, Names, Names]] = WeakKeyDictionary()


class Index:
    """Searches one view: its snapshot's names, and those that have come since."""

    def __init__(self, view: LiveView) -> None:
        self._view = view

    def search(self, asked: requests.Search) -> responses.Found:
        view = self._view
        changed, rows = np.array(list(view.items_now), np.int32), view.arrivals()
        users, items, tags = (mask.copy() for mask in view.visible)
        # Their titles may be other than the snapshot's, so they are searched with the new ones.
        items[changed[changed < len(items)]] = False
        new_users = np.concatenate([table.user for table in rows.tables.values()])
        given = rows.taggings.tag
        fresh = (
            np.unique(new_users[new_users >= len(users)]),
            changed[[view.shows(item) for item in changed.tolist()]],
            np.unique(given[~np.append(tags, False)[given.clip(max=len(tags))]]),
        )
        old = self._in_snapshot(asked, (users, items, tags))
        nouns: tuple[Noun, ...] = "user", "item", "tag"
        best = {
            f"{noun}s": self._with_fresh(asked, noun, matches, codes)
            for noun, matches, codes in zip(nouns, old, fresh, strict=True)
        }
        # The sort is stable: where an artist and a tag have one name, the artist comes first.
        kinds = sorted((k for k in best if best[k].total), key=lambda k: -best[k].grades[0])
        return {
            "users": [{"user_id": user} for user in view.ids("user", best["users"].codes)],
            "items": described(view, best["items"].codes),
            "tags": [{"tag": tag} for tag in view.ids("tag", best["tags"].codes)],
            "matches": {kind: best[kind].total for kind in kinds},
        }

    def _in_snapshot(self, asked: requests.Search, masks: Sequence[Array]) -> list[Matches]:
        if (graph := self._view.graph) not in _prepared:
            _prepared[graph] = self._names()
        kinds = zip(_prepared[graph], masks, strict=True)
        return [names.best(asked.q, admitted, asked.k) for names, admitted in kinds]

    def _with_fresh(
        self, asked: requests.Search, noun: Noun, old: Matches, codes: Array
    ) -> Matches:
        if not len(codes):
            return old
        ids = pl.Series(list(map(str, self._view.ids(noun, codes))))
        titles = self._view.details(codes).get("title") if noun == "item" else None
        names = Names(ids, pl.Series(titles, dtype=pl.String) if titles else None, codes * 0)
        new = names.best(asked.q, np.ones(len(codes), np.bool_), asked.k)
        grades = np.concatenate([old.grades, new.grades])
        # The old ones keep their own order, which is not by grade alone.
        places = np.concatenate([np.minimum.accumulate(old.grades), new.grades])
        order = np.argsort(-places, kind="stable")[: asked.k]
        both = np.concatenate([old.codes, codes[new.codes]])
        return Matches(both[order], grades[order], old.total + new.total)

    def _names(self) -> tuple[Names, Names, Names]:
        data, graph = self._view.data, self._view.graph
        titles = data.details(np.arange(graph.items)).get("title")
        return (
            Names(data.user_ids.series, None, graph.seen.matrix.lengths()),
            Names(data.item_ids.series, titles, graph.seen.T.matrix.lengths()),
            Names(data.tag_names.series, None, graph.item_tags.T.matrix.lengths()),
        )


def _forms(text: str) -> tuple[str, str]:
    """`_lower` and `_fold` for one text, which Python is done with before polars has started."""
    typed = normalize("NFKC", text).lower().strip()
    plain = anyascii(typed).lower().replace("'", "").replace("&", " and ")
    return typed[:_LONGEST], " ".join(re.findall("[a-z0-9]+", plain))[:_LONGEST]


def _lower(names: pl.Series) -> pl.Series:
    return names.str.normalize("NFKC").str.to_lowercase().str.strip_chars()


def _fold(names: pl.Series) -> pl.Series:
    """Words of ASCII letters and digits, with one space between them."""
    foreign = names.str.contains("[^ -~]").arg_true()
    if len(foreign):
        names = names.clone().scatter(foreign, list(map(anyascii, _lower(names.gather(foreign)))))
    names = names.str.to_lowercase().str.replace_many({"'": "", "&": " and "})
    return names.str.replace_all("[^a-z0-9]+", " ").str.strip_chars()


def _joined(parts: list[pl.Series]) -> pl.Series:
    return _JOINT + pl.select(pl.concat_str(parts, separator=_JOINT)).to_series() + _JOINT


def _having(names: pl.Series, text: str) -> Array:
    if len(names) <= FEW:
        return np.array([text in name for name in names.to_list()], np.bool_)
    return names.str.contains(text, literal=True).to_numpy()
