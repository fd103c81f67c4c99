"""The words of items' titles, descriptions and attributes, in any script."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from folkwalk.data.attributes import attributes_of, typed, values_of
from folkwalk.data.texts import Texts
from folkwalk.graph.sparse import Sparse

_TEXTS = "title", "description"
_TEXT_TYPES = pl.String(), pl.List(pl.String)
_MOST_LETTERS = 1000  # of each text, which bounds the work
# These scripts put no spaces between words, or join endings on, so pairs of letters stand in.
_SCRIPTS = "Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"
_UNSPACED = "[ー" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + "]"
_WORD = rf"[\p{{L}}\p{{M}}\p{{N}}--{_UNSPACED}]+|\p{{Han}}"


def item_words(texts: Mapping[str, Texts], items: int) -> Sparse:
    """Items × words: how often each has each word that another item has too.

    An attribute's text value counts as one word, apart from the same value of other attributes.
    """
    found = [_words(texts[name].series) for name in _TEXTS if name in texts]
    found += [
        values_of(cells.series).select("item", word=pl.lit(f"{name}=") + _folded("value"))
        for name, cells in attributes_of(texts).items()
        if typed(cells.series).dtype in _TEXT_TYPES
    ]
    if not found:
        return Sparse.empty(items, 0)
    words = pl.concat(found).drop_nulls()
    vocabulary = words["word"].unique().sort()
    codes = words["word"].cast(pl.Enum(vocabulary)).to_physical().to_numpy()
    counts = Sparse.from_pairs(words["item"].to_numpy(), codes, 1, (items, len(vocabulary)))
    return Sparse.from_scipy(counts.to_scipy()[:, np.flatnonzero(counts.column_counts() > 1)])


def _words(texts: pl.Series) -> pl.DataFrame:
    text = pl.col("word")
    # Matches cannot overlap, so a second pass starts each run one letter later.
    shifted = text.str.replace_all(f"{_UNSPACED}({_UNSPACED}*)", " $1")
    pairs = (each.str.extract_all(f"{_UNSPACED}{{2}}") for each in (text, shifted))
    rows = texts.str.slice(0, _MOST_LETTERS).to_frame("word").with_row_index("item")
    rows = rows.drop_nulls().with_columns(_folded("word"))
    return rows.with_columns(pl.concat_list(text.str.extract_all(_WORD), *pairs)).explode("word")


def _folded(column: str) -> pl.Expr:
    return pl.col(column).str.normalize("NFKC").str.to_lowercase()
