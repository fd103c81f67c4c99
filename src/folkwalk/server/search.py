"""Users, items and tags by part of their name, whatever its case, accents and punctuation."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from anyascii import anyascii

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
        self._uses = uses

    def best(self, text: str, admitted: Array, k: int) -> Matches:
        typed, folded = (form(pl.Series([text])).item()[:_LONGEST] for form in (_lower, _fold))
        if folded:
            # Spaces are free to come and go, so that "acdc" finds AC/DC.
            names, pattern = self._folded, " ?".join(folded.replace(" ", ""))
            found = _having(names, folded.split()) | _matching(names, f"[ {_JOINT}]{pattern}")
        else:  # nothing but signs, such as "!!!"
            names, pattern = self._typed, pl.escape_regex(typed)
            found = _having(names, [typed])
        codes = np.flatnonzero(found & admitted)
        grades, as_typed = np.full(len(codes), _PART, np.int8), np.zeros(len(codes), np.int8)
        if typed:
            forms = {_WORD: " {}", _START: _JOINT + "{}", _WHOLE: _JOINT + "{}" + _JOINT}
            for grade, form in forms.items():
                grades[_matching(names[codes], form.format(pattern))] = grade
        if typed != folded:  # whoever types "c++" does not mean "c"
            as_typed[_having(self._typed[codes], [typed])] = 1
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
        fresh = (
            np.unique(new_users[new_users >= len(users)]),
            changed[[view.shows(item) for item in changed.tolist()]],
            np.setdiff1d(rows.taggings.tag, np.flatnonzero(tags)),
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


def _having(names: pl.Series, words: list[str]) -> Array:
    codes = np.arange(len(names))
    for word in words:
        codes = codes[names[codes].str.contains(word, literal=True).to_numpy()]
    return np.bincount(codes, minlength=len(names)) > 0


def _matching(names: pl.Series, pattern: str) -> Array:
    return names.str.contains(pattern).to_numpy()
