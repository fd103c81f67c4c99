"""JSON read the quick way gives what Python's parser does, which takes an indented array."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkwalk import FolkwalkError, read
from folkwalk.data.readers import json_rows

NUMBERS = ["7", "7.0", "-3", "3.10", "0.25", "1e2", "9223372036854775809", "12345678901234567.0"]
NUMBERS += ["0.12345678901234567891", "123456789012345.5", "1700000000.12345", "-0.0"]
TEXTS = st.text('ab ,":[{\\é\n😀', max_size=4).map(json.dumps) | st.just('"\\u00e9"')
PLAIN = st.sampled_from(NUMBERS) | TEXTS
LISTS = st.lists(TEXTS, max_size=2).map(lambda texts: f"[{', '.join(texts)}]")
FIELDS = {
    "tags": LISTS | st.just("null") | TEXTS,
    "plays": st.sampled_from(["1", "2.5", "true", "null"]),
    "private": st.sampled_from(["true", "false"]),
    "more": PLAIN | st.just('{"a": [1]}'),
}
ROWS = st.fixed_dictionaries({"user": PLAIN, "item": PLAIN}, optional=FIELDS).map(
    lambda row: "{" + ", ".join(f'"{key}": {value}' for key, value in row.items()) + "}"
)


def outcome(path):
    try:
        data = read(path)
    except FolkwalkError as error:
        return str(error).replace(path.name, "").replace("entry", "line")
    return data.saves.rows(), data.tags.rows()


def indented(write, rows):
    return write("[" + ",".join(row.replace("{", "{\n", 1) for row in rows) + "]", "a.json")


@settings(max_examples=150)
@given(st.lists(ROWS, min_size=2, max_size=3))
def test_lines_mean_what_an_array_does(write, rows):
    lines, array = write("\n".join(rows), "a.jsonl"), write(f"[{','.join(rows)}]", "b.json")
    assert outcome(lines) == outcome(array) == outcome(indented(write, rows))


@pytest.mark.parametrize("cell", ['"a},{b"', '[{"name": "a"}, {"name": "b"}]', '"a"}{"b": 1'])
def test_an_array_is_cut_only_between_its_entries(write, cell):
    rows = [f'{{"user": "ada", "item": {n}, "tags": {cell}}}' for n in range(2)]
    found, expected = (
        outcome(write(f"[{','.join(rows)}]", "b.json")),
        outcome(indented(write, rows)),
    )
    assert found == expected or ("not valid JSON" in found and "not valid JSON" in expected)


@pytest.mark.parametrize("odd", ['"item": "z"', '"^a$": 1', '"*": 1', '"tags": ["rock,", ":)"]'])
def test_odd_keys_mean_what_they_do_in_an_array(write, odd):
    rows = [f'{{"user": "ada", "item": "x", {odd}}}'] * 2
    lines, array = write("\n".join(rows), "a.jsonl"), indented(write, rows)
    assert outcome(lines) == outcome(array)
    assert read(lines).notes[0].partition("; ")[2] == read(array).notes[0].partition("; ")[2]


@pytest.mark.parametrize("number", NUMBERS)
def test_a_number_is_the_same_id_in_lines_and_in_an_array(write, number):
    rows = [f'{{"user": "ada", "item": {number}}}'] * 2
    lines, array = write("\n".join(rows), "a.jsonl"), indented(write, rows)
    assert outcome(lines) == outcome(array)


def test_usual_lines_are_left_to_polars(write, monkeypatch):
    text = '{"user": 7, "tags": ["a", "b"], "ok": true}\n{"user": "x ", "tags": null, "ok": false}'
    monkeypatch.setattr(json_rows, "_parse", None)
    data = read(write(text.replace('"ok"', '"item": 1, "plays"'), "a.jsonl"))
    assert data.saves.rows() == [("7", "1", 1.0), ("x", "1", 0.0)]
    assert data.tags["tag"].to_list() == ["a", "b"]


@pytest.mark.parametrize("last", ['"private": true', '"plays": 0'])
def test_a_key_that_first_appears_late_counts(write, last):
    rows = [f'{{"user": "ada", "item": {n}}}' for n in range(10_000)]
    data = read(write("\n".join([*rows, f'{{"user": "bo", "item": 1, {last}}}']), "a.jsonl"))
    assert data.saves["weight"].sum() == 10_000
