import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkwalk.data.dataset import Dataset
from folkwalk.errors import FolkwalkError

TRICKY = st.sampled_from(["007", "7", "-0", "+7", "7.0", "7 7", "٧", str(2**63), "a\0"])
IDS = (st.integers(-(2**63), 2**63 - 1).map(str) | TRICKY | st.text(min_size=1, max_size=3)).filter(
    lambda text: text == text.strip()
)


def vocabulary(ids):
    return Dataset(items={"item_id": ids}).item_ids


def tag_names(tags, **settings):
    return Dataset(tags={"item_id": range(len(tags)), "tag": tags}, **settings).tag_names


def place(text):
    try:
        if str(int(text)) == text and -(2**63) <= int(text) < 2**63:
            return 0, int(text)
    except ValueError:
        pass
    return 1, text


@given(st.lists(IDS, min_size=1), st.lists(IDS, min_size=1), st.sampled_from([1, 70]))
def test_find_and_take_match_a_sorted_list(known, others, repeats):
    ids, ordered = vocabulary(known), sorted(set(known), key=place)
    asked = (known + others) * repeats
    codes = [ordered.index(text) if text in ordered else -1 for text in asked]
    assert ids.series.to_list() == ordered
    assert ids.find(asked).tolist() == ids.find(pl.Series(asked)).tolist() == codes
    found = [code for code in codes if code >= 0]
    assert ids.take(found).to_list() == [ordered[code] for code in found]


@pytest.mark.parametrize("repeats", [1, 40])
@pytest.mark.parametrize("container", [list, tuple, np.array, pl.Series, pd.Series, iter])
@pytest.mark.parametrize("form", [int, str, float])
def test_an_integer_its_digits_and_its_float_are_one_id(form, container, repeats):
    for known in ([10, 9, -1], ["10", "9", "-1"]):
        codes = vocabulary(known).find(container([form(n) for n in (9, 10, 3)] * repeats))
        assert codes.dtype == np.int32
        assert codes.tolist() == [1, 2, -1] * repeats


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("bad", [None, 1.5, float("nan"), True, [1]])
def test_what_cannot_be_an_id_is_refused(bad, repeats):
    with pytest.raises(FolkwalkError, match="whole number"):
        vocabulary([1]).find([1, bad] * repeats)
    if isinstance(bad, float):
        with pytest.raises(FolkwalkError, match="whole number"):
            vocabulary([1]).find(np.array([1, bad] * repeats))


def test_nothing_in_gives_nothing_out():
    for ids in (vocabulary([1]), vocabulary(["a"]), vocabulary([]), tag_names(["x"])):
        assert ids.find([]).tolist() == []
        assert ids.take([]).dtype == ids.dtype
        assert set(ids.find(["\ud800", 2, 10**30] * 30)) == {-1}


def test_small_queries_decode_nothing_else():
    ids = vocabulary([f"user{n}" for n in range(1000)])
    assert ids.take(ids.find(["user5"])).to_list() == ["user5"]
    assert ids.closest("user5x") == "user5"
    assert "series" not in vars(ids) | vars(ids.words)


@pytest.mark.parametrize(
    ("asked", "hint"),
    [("Ada", "ada"), ("mcbride", "McBride"), ("grcae", "grace"), ("007", "7"), ("zzz", None)],
)
def test_closest(asked, hint):
    assert vocabulary(["ada", "Adam", "McBride", "grace", 7]).closest(asked) == hint


def test_tags_fold_and_show_their_commonest_spelling():
    tags = tag_names(["Café", "Cafe\u0301 ", "CAFÉ", "ｒｏｃｋ", "Rock", "Rock", "c++", "c#", 80])
    assert tags.series.to_list() == ["80", "c#", "c++", "Café", "Rock"]
    assert tags.find([" café", "ROCK", 80, "c"]).tolist() == [3, 4, 0, -1]
    assert tags.closest("rokc") == "Rock"


@given(st.lists(st.text(max_size=4) | st.text("aA \t\x1f\xa0ßİ", max_size=4), min_size=1))
def test_every_tag_finds_itself(texts):
    for stem in (None, "english"):
        tags = tag_names(texts, stem=stem)
        assert set(tags.find([text for text in texts if text.strip()])) == set(range(len(tags)))
        assert tags.find(tags.series).tolist() == list(range(len(tags)))


def test_stemming_is_opt_in():
    texts = ["Running Shoes", "Running Shoes", "run shoe"]
    assert len(tag_names(texts)) == 2
    stemmed = tag_names(texts, stem="english")
    assert stemmed.take(stemmed.find(["runs shoes"])).to_list() == ["Running Shoes"]
