import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from folkwalk.data.order import ordered_taggings
from folkwalk.data.row_keys import locate, sort_order
from folkwalk.data.rows import Taggings

# Three codes of 31 bits do not fit one key.
CODES = st.sampled_from([0, 1, 2, 2**20, 2**31 - 2, 2**31 - 1])
TRIPLES = st.lists(st.tuples(st.just(-1) | CODES, CODES, CODES), max_size=40)


def columns(rows):
    return list(np.array(rows, np.int32).reshape(-1, 3).T)


@given(TRIPLES, st.sampled_from([1, 100]))
def test_the_order_is_pythons_stable_one(rows, copies):
    rows *= copies  # many rows take another path
    assert sort_order(columns(rows)).tolist() == sorted(range(len(rows)), key=rows.__getitem__)


@given(TRIPLES, st.booleans())
def test_wide_triples_stay_apart(rows, dated):
    merged = ordered_taggings(Taggings(*columns(rows), np.arange(len(rows)) if dated else None))
    assert list(zip(*merged[:3], strict=True)) == sorted(set(rows))
    if dated and rows:
        assert merged.time.tolist() == [rows.index(row) for row in sorted(set(rows))]


@given(TRIPLES, TRIPLES)
def test_locate(rows, table):
    table = sorted(table + rows[::2])
    places = [table.index(row) if row in table else -1 for row in rows]
    assert locate(columns(rows), columns(table)).tolist() == places
