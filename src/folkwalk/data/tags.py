"""Tags: many spellings fold to one key, and the commonest spelling is the one shown."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from folkwalk.data.codes import factorize, gather, rank_numbers, rank_words, renumbering
from folkwalk.data.ids import canonical
from folkwalk.data.rows import Codes
from folkwalk.data.texts import Texts
from folkwalk.data.vocabulary import Vocabulary, as_positions
from folkwalk.errors import FolkwalkError, shown


@dataclass(frozen=True, eq=False, repr=False)
class TagVocabulary(Vocabulary):
    """A vocabulary whose words are folded tags.

    Spellings are sorted by tag, so where each tag has only one, the two share their codes.
    """

    spellings: Texts
    spelling_tag: Codes
    commonest: Codes  # for each tag, the spelling that is shown
    stem: str | None

    @property
    def has_variants(self) -> bool:
        return len(self.spellings) > len(self)

    @cached_property
    def series(self) -> pl.Series:
        return self.spellings.take(self.commonest)

    def find(self, ids: Iterable[Any]) -> Codes:
        keys = fold([str(canonical(tag)) for tag in ids], self.stem)
        return np.array([self.words.find_one(key) for key in keys], np.int32)

    def take(self, codes: ArrayLike) -> pl.Series:
        return self.spellings.take(self.commonest[as_positions(codes)])

    def closest(self, id: object) -> str | None:
        plain, genre = fold([str(canonical(id)), f"genre:{id}"], self.stem)
        key = genre if self.words.find_one(genre) >= 0 else super().closest(plain)
        return None if key is None else str(self.take([self.words.find_one(key)]).item())

    def _find_one(self, value: object) -> int:
        return self.words.find_one(str(value))

    def elect(self, used: Codes) -> Self:
        """Show each tag as `used` spells it most often. A tie goes to small letters."""
        if not self.has_variants:
            return self
        counts = np.bincount(used, minlength=len(self.spellings))
        order = np.lexsort((counts, self.spelling_tag))
        last = np.cumsum(np.bincount(self.spelling_tag)) - 1
        return replace(self, commonest=order[last].astype(np.int32))

    def keep_spellings(self, kept: NDArray[np.bool_]) -> Self:
        """The vocabulary of these spellings alone, yet to `elect`."""
        if kept.all():
            return self
        tags = np.zeros(len(self), np.bool_)
        tags[self.spelling_tag[kept]] = True
        spelling_tag = renumbering(tags)[self.spelling_tag[kept]]
        return replace(
            self.keep(tags),
            spellings=self.spellings.keep(kept),
            spelling_tag=spelling_tag,
            commonest=_first_spellings(spelling_tag),
        )


def check_language(stem: object) -> None:
    if stem is not None and stem not in (languages := _snowball().algorithms()):
        raise FolkwalkError(f"stem is {shown(stem)}; use None or one of: {', '.join(languages)}.")


def _snowball() -> ModuleType:
    return import_module("snowballstemmer")  # slow to import, and most data is not stemmed


def fold(tags: list[str], stem: str | None) -> list[str]:
    """The key under which each tag is filed."""
    keys = [(tag.lower() if tag.isascii() else _fold_unicode(tag)).strip() for tag in tags]
    if stem is None:
        return keys
    stemmer = _snowball().stemmer(stem)  # not shared: it is unsafe across threads
    return [" ".join(stemmer.stemWords(key.split())) or key for key in keys]


def _fold_unicode(tag: str) -> str:
    # Case folding can undo a normal form, so normalise on both sides of it.
    return normalize("NFKC", normalize("NFKC", tag).casefold())


def _spell_and_fold(tags: pl.Series, stem: str | None) -> tuple[pl.Series, pl.Series]:
    """Each tag as it is shown, and its key."""
    if tags.is_empty():
        return tags, tags
    # Most tags are plain ASCII, for which polars gives the same answer as Python, far sooner.
    spellings = tags.str.strip_chars(" ")
    keys = spellings.str.to_lowercase()
    rest = (tags.str.contains("[^ -~]") | (stem is not None)).arg_true()
    if len(rest):
        tidy = [normalize("NFC", tag).strip() for tag in tags.gather(rest).to_list()]
        spellings.scatter(rest, tidy)
        keys.scatter(rest, fold(tidy, stem))
    return spellings, keys


def encode_tags(column: pl.Series, stem: str | None) -> tuple[TagVocabulary, Codes]:
    """The vocabulary, yet to `elect`, and each row's spelling. A null or blank tag gets -1."""
    values, positions = factorize(column)
    spellings, folded = _spell_and_fold(values, stem)
    filled = spellings.str.len_bytes().to_numpy() > 0
    if not filled.all():
        spellings, folded = spellings.filter(filled), folded.filter(filled)
    keys, [tag] = rank_words([folded])
    spelling, count = tag, len(keys)
    if len(keys) < len(spellings):
        _, [rank] = rank_words([spellings])
        distinct, [spelling] = rank_numbers([tag.astype(np.int64) << 32 | rank])
        count = len(distinct)
    example = np.empty(count, np.uint32)
    example[spelling] = np.arange(len(spellings))
    vocabulary = TagVocabulary(
        numbers=np.empty(0, np.int64),
        words=Texts.of(keys),
        dtype=pl.String(),
        spellings=Texts.of(spellings.gather(example)),
        spelling_tag=tag[example],
        commonest=_first_spellings(tag[example]),
        stem=stem,
    )
    table = np.full(len(values) + 1, -1, np.int32)
    table[:-1][filled] = spelling
    return vocabulary, gather(table, positions)


def _first_spellings(spelling_tag: Codes) -> Codes:
    return np.flatnonzero(np.diff(spelling_tag, prepend=-1)).astype(np.int32)
