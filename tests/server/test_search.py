"""What a search finds, as people type it."""

import numpy as np
import polars as pl
import pytest

from folkwalk.server.search import Names

NAMES = [
    *("Mad About You", "AC/DC", "Björk", "Bjorkestra", "Trentemøller", "Łukasz Rostkowski"),
    *("Guns N' Roses", "Simon & Garfunkel", "Die Straße", "Кино", "東京事変", "R.E.M.", "!!!"),
    *("c", "c#", "c++", "cat", "learn c++"),
]


def found(text):
    names = Names(pl.Series(range(len(NAMES))), pl.Series(NAMES), np.zeros(len(NAMES)))
    return [NAMES[code] for code in names.best(text, np.ones(len(NAMES), bool), 20).codes]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(text, ["AC/DC"]) for text in ("acdc", "ac/dc", "AC DC", "ac-dc ")],
        ("bjork", ["Björk", "Bjorkestra"]),
        ("bjo\u0308rk", ["Björk", "Bjorkestra"]),
        ("trentemoller", ["Trentemøller"]),
        ("lukasz", ["Łukasz Rostkowski"]),
        *[(text, ["Guns N' Roses"]) for text in ("guns n roses", "guns n’ roses", "roses guns")],
        *[(text, ["Simon & Garfunkel"]) for text in ("simon and garfunkel", "simon garfunkel")],
        ("strasse", ["Die Straße"]),
        *[(text, ["Кино"]) for text in ("kino", "кино")],
        ("東京", ["東京事変"]),
        ("rem", ["R.E.M."]),
        ("!!!", ["!!!"]),
        *[(text, []) for text in ("ada", ".*", "(", "{}", "x" * 8000)],
    ],
    ids=lambda value: str(value)[:20],
)
def test_names_are_found_as_people_type_them(text, expected):
    assert found(text) == expected


def test_signs_that_were_typed_count():
    assert found("c++")[:4] == ["c++", "c", "c#", "learn c++"]
    assert found("c#")[0] == "c#"


def test_the_kind_of_the_best_match_comes_first(read_only):
    assert list(read_only.get("search", q="alien")["matches"].items()) == [
        ("items", 2),
        ("tags", 1),
    ]
    assert list(read_only.get("search", q="space")["matches"]) == ["tags", "items"]
