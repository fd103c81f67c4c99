"""Columns of ids in; one vocabulary and a code for every row out."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from folkwalk.data.ids import as_numbers_or_text, canonical, numbers_and_words
from folkwalk.data.rows import Codes
from folkwalk.data.texts import FEW, Positions, Texts
from folkwalk.data.vocabulary import Vocabulary

_BATCH = 1 << 16  # rows looked up at a time, so that temporaries stay in the cache


def encode(columns: Sequence[pl.Series]) -> tuple[Vocabulary, list[Codes]]:
    """Number the ids of several integer or text columns together. A null gets -1."""
    if sum(map(len, columns)) <= FEW:
        return _encode_few(columns)
    plain = [_parsed_if_digits(as_numbers_or_text(column)) for column in columns]
    # Text is hashed once; all further work is done on its distinct values.
    factors = {n: factorize(ids) for n, ids in enumerate(plain) if ids.dtype == pl.String}
    parts = {n: numbers_and_words(values) for n, (values, _) in factors.items()}
    numbers, number_codes = rank_numbers(
        [parts[n][1] if n in parts else ids.drop_nulls().to_numpy() for n, ids in enumerate(plain)]
    )
    words, word_codes = rank_words([words for _, _, words in parts.values()])

    codes = number_codes
    for (n, (is_number, _, _)), word_code in zip(parts.items(), word_codes, strict=True):
        table = np.full(len(is_number) + 1, -1, np.int32)
        table[:-1][is_number] = number_codes[n]
        table[:-1][~is_number] = word_code + len(numbers)
        codes[n] = gather(table, factors[n][1])
    for n, ids in enumerate(plain):
        if n not in parts and ids.has_nulls():
            known, codes[n] = codes[n], np.full(len(ids), -1, np.int32)
            codes[n][ids.is_not_null().to_numpy()] = known
    return Vocabulary(numbers, Texts.of(words), common_type(columns, len(words))), codes


def _encode_few(columns: Sequence[pl.Series]) -> tuple[Vocabulary, list[Codes]]:
    """A session's few rows are numbered sooner than polars plans one query."""
    rows = [[id if id is None else canonical(id) for id in ids.to_list()] for ids in columns]
    distinct = {id for ids in rows for id in ids}
    numbers = sorted(id for id in distinct if isinstance(id, int))
    words = sorted(id for id in distinct if isinstance(id, str))
    codes = {id: code for code, id in enumerate([None, *numbers, *words], -1)}
    texts, dtype = Texts.of(pl.Series(words, dtype=pl.String)), common_type(columns, len(words))
    found = [np.array([codes[id] for id in ids], np.int32) for ids in rows]
    return Vocabulary(np.array(numbers, np.int64), texts, dtype), found


def _parsed_if_digits(ids: pl.Series) -> pl.Series:
    """Parsing a long column of plain digits takes a fraction of the time that hashing it does."""
    if (
        ids.dtype != pl.String
        or len(ids) < _BATCH
        or not ids.head(100).str.contains("^[0-9]+$").all()
    ):
        return ids
    numbers = ids.cast(pl.Int64, strict=False)
    # A sign or a leading zero makes another id, and sorts before "1".
    is_plain = numbers.null_count() == ids.null_count() and (ids.filter(ids < "1") == "0").all()
    return numbers if is_plain else ids


def factorize(strings: pl.Series) -> tuple[pl.Series, Codes]:
    """The distinct strings, and each row's position among them. A null gets -1."""
    if strings.null_count() == len(strings):
        return strings.clear(), np.full(len(strings), -1, np.int32)
    # With a million distinct strings, this is over twice as fast as a cast to Categorical.
    rows = strings.to_frame("text").with_row_index("row")
    first_row = rows.select(pl.col("row").first().over("text")).to_series().to_numpy()
    is_first = first_row == np.arange(len(strings), dtype=first_row.dtype)
    if strings.has_nulls():
        is_first &= strings.is_not_null().to_numpy()
    return strings[np.flatnonzero(is_first)], gather(renumbering(is_first), first_row)


def gather(table: Codes, positions: Positions, first: int = 0) -> Codes:
    """`table[positions - first]`, with no temporary of the full length."""
    found = np.empty(len(positions), np.int32)
    for start in range(0, len(positions), _BATCH):
        batch = positions[start : start + _BATCH].astype(np.intp, copy=False)
        table.take(
            batch - first if first else batch, out=found[start : start + _BATCH], mode="wrap"
        )
    return found


def rank_numbers(columns: Sequence[NDArray[np.int64]]) -> tuple[NDArray[np.int64], list[Codes]]:
    """The distinct numbers of all columns in order, and each row's position among them."""
    filled = [column for column in columns if len(column)]
    if not filled:
        return np.empty(0, np.int64), [np.empty(0, np.int32) for _ in columns]
    low = min(int(column.min()) for column in filled)
    span = max(int(column.max()) for column in filled) - low + 1
    if span > 2 * sum(map(len, filled)) + _BATCH:
        return _rank_scattered(columns)
    present = np.zeros(span, np.bool_)
    for column in filled:
        for start in range(0, len(column), _BATCH):
            present[column[start : start + _BATCH] - low] = True
    table = renumbering(present)
    return np.flatnonzero(present) + low, [gather(table, column, low) for column in columns]


def renumbering(kept: NDArray[np.bool_]) -> Codes:
    """The new position of each kept entry, and -1 for the rest and for the code -1 itself."""
    table = np.full(len(kept) + 1, -1, np.int32)
    table[:-1][kept] = np.arange(np.count_nonzero(kept), dtype=np.int32)
    return table


def _rank_scattered(columns: Sequence[NDArray[np.int64]]) -> tuple[NDArray[np.int64], list[Codes]]:
    series = [pl.Series(column) for column in columns]
    numbers = pl.concat([column.unique() for column in series]).unique().sort()
    ranks = pl.int_range(len(numbers), dtype=pl.Int32, eager=True)
    codes = [column.replace_strict(numbers, ranks).cast(pl.Int32).to_numpy() for column in series]
    return numbers.to_numpy(), codes


def rank_words(columns: Sequence[pl.Series]) -> tuple[pl.Series, list[Codes]]:
    """The distinct strings of all columns in order, and each row's position among them."""
    if not any(map(len, columns)):
        return pl.Series(dtype=pl.String), [np.empty(0, np.int32) for _ in columns]
    words = pl.concat(columns, rechunk=True)
    ranks = words.rank("dense").to_numpy().astype(np.int32) - 1
    example = np.empty(ranks.max() + 1, np.uint32)
    example[ranks] = np.arange(len(ranks))
    edges = accumulate(map(len, columns), initial=0)
    return words[example], [ranks[start:end] for start, end in pairwise(edges)]


def common_type(columns: Sequence[pl.Series], word_count: int) -> pl.DataType:
    types = {column.dtype for column in columns if column.null_count() < len(column)}
    if len(types) == 1:
        return types.pop()
    if not types or not all(dtype.is_integer() for dtype in types):
        return pl.String()
    if not word_count:
        return pl.Int64()
    # Some integers are too large for Int64.
    return pl.UInt64() if all(dtype.is_unsigned_integer() for dtype in types) else pl.Int128()
