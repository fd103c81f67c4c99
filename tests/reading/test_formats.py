"""One small table, saved in every format and every untidy way, gives the same Dataset."""

import csv
import gzip
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from folkwalk import FolkwalkError, read

HEADER = ["user", "item", "plays", "date", "tags"]
ROWS = [
    ["007", "Amélie", 1200.5, date(2024, 3, 15), "café, new wave"],
    ["7", 'Up, "again"', 2.0, date(2024, 1, 2), "NA"],
    ["7", "Amélie", 3.0, date(2023, 12, 25), ""],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
MARCH, JANUARY, DECEMBER = (datetime(*row[3].timetuple()[:3], tzinfo=UTC) for row in ROWS)


def assert_clean(data):
    assert set(data.saves.rows()) == {
        ("007", "Amélie", 1200.5, MARCH),
        ("7", 'Up, "again"', 2.0, JANUARY),
        ("7", "Amélie", 3.0, DECEMBER),
    }
    assert set(data.tags.rows()) == {
        ("007", "Amélie", "café", MARCH),
        ("007", "Amélie", "new wave", MARCH),
        ("7", 'Up, "again"', "NA", JANUARY),
    }


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def as_xlsx(**sheets):
    """Each sheet is a list of rows, which start in column B."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for place, cell in enumerate(row, 1):
                    if cell == "#DIV/0!":
                        sheet.write_formula(number, place, "=1/0", None, cell)
                    else:
                        sheet.write(number, place, cell)
    return file.getvalue()


def as_json(value):
    return json.dumps(value, default=str, ensure_ascii=False)


TEXTS = {
    "plain.csv": as_csv(),
    "tabs.tsv": as_csv(delimiter="\t"),
    "bars.txt": as_csv(delimiter="|"),
    "german.csv": as_csv(delimiter=";").replace("1200.5", "1.200,5").replace(".0", ",0"),
    "thousands.csv": as_csv().replace("1200.5", '"1,200.5"'),
    "quoted.CSV": as_csv(quoting=csv.QUOTE_ALL),
    "padded.csv": as_csv(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "spaced.csv": as_csv([[f" {cell}\xa0" for cell in row] for row in (HEADER, *ROWS)]),
    "titled.csv": "Plays by user and item\nExported,2024-04-01\n\n" + as_csv(),
    "hinted.csv": "sep=;\n" + as_csv(delimiter=";"),
    "gaps.csv": as_csv().replace("\n", "\n\n  \n,,,,\n"),
    "spare.csv": as_csv([HEADER] + [[*row, ""] for row in ROWS]),
    "joined.csv": as_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "names.csv": as_csv([["User ID", "movieId", "PLAY_COUNT", "Created At", "Keywords"], *ROWS]),
    "reversed.csv": as_csv([["x", *row[::-1]] for row in (HEADER, *ROWS)]),
    "list.json": json.dumps(RECORDS, default=str, indent=1),
    "wrapped.json": as_json({"count": 3, "rows": RECORDS}),
    "nested.json": as_json(
        [{**row, "user": {"id": row["user"]}, "tags": row["tags"].split(",")} for row in RECORDS]
    ),
    "lines.jsonl": "\n\n".join(map(as_json, RECORDS)),
    "nameless": as_json(RECORDS),
}
SAVINGS = {
    "utf-8": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16 and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252 and cr": lambda text: text.replace("\n", "\r").encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_text_files(write, name, saving):
    assert_clean(read(write(SAVINGS[saving](TEXTS[name]), name + ".gz" * (saving == "gzip"))))


def test_parquet(tmp_path):
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "[1].parquet")
    assert_clean(read(tmp_path / "[1].parquet"))


def test_parquet_keeps_integers_and_lists(tmp_path):
    frame = pl.DataFrame({"user": [1, 2], "item": [5.0, 6.0], "tags": [["a b", "c,d"], []]})
    frame.write_parquet(tmp_path / "a.parquet")
    data = read(tmp_path / "a.parquet")
    assert data.saves.rows() == [(1, 5, 1.0), (2, 6, 1.0)]
    assert data.tags.rows() == [(1, 5, "a b"), (1, 5, "c,d")]


def test_parquet_ids_must_be_whole(tmp_path, refusal):
    pl.DataFrame({"user": [Decimal("7.00")], "item": ["x"]}).write_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").saves.rows() == [(7, "x", 1.0)]
    for inexact in (7.5, 1e17):
        pl.DataFrame({"user": [1.0, inexact], "item": "x"}).write_parquet(tmp_path / "b.parquet")
        assert "row 2: user is" in refusal(tmp_path / "b.parquet")


def test_xlsx(write):
    book = as_xlsx(About=[["Made up"]], Plays=[[], ["Plays"], [], HEADER, ROWS[0], [], *ROWS[1:]])
    data = read(write(book, "a.xlsx"))
    assert_clean(data)
    assert "skipped sheets: About" in data.notes[0]


def test_xlsx_numbers_keep_their_digits(write):
    book = as_xlsx(a=[["user", "item"], [123456789012345, 7]])
    assert read(write(book, "a.xlsx")).saves.rows() == [("123456789012345", "7", 1.0)]


def test_xlsx_error_cell_is_a_bad_row(write, refusal):
    book = as_xlsx(a=[[], [], ["user", "item", "rating"], ["u", "x", 4], ["u", "y", "#DIV/0!"]])
    assert 'sheet a, row 5: rating is "#DIV/0!"' in refusal(write(book, "a.xlsx"))


def test_several_sheets(write, refusal):
    one, two = [["user", "item"], ["u", "x"]], [["user", "friend"], ["u", "v"]]
    unclear = write(as_xlsx(old=one, new=one), "a.xlsx")
    assert "--sheet" in refusal(unclear)
    assert "no sheet 'x'" in refusal(unclear, sheet="x")
    assert read(unclear, sheet="new").saves.rows() == [("u", "x", 1.0)]
    data = read(write(as_xlsx(Saves=one, Friends=two), "b.xlsx"))
    assert (len(data.saves), len(data.friends)) == (1, 2)


def test_json_ids_keep_their_digits(write):
    data = read(write('{"user": 123456789012345678901234567890, "item": 7.0}', "a.jsonl"))
    assert data.saves.rows() == [("123456789012345678901234567890", "7", 1.0)]


def test_stated_encoding(write, refusal):
    path = write("user,item\nада,фильм\n".encode("koi8-r"))
    assert read(path, encoding="koi8-r").saves.rows() == [("ада", "фильм", 1.0)]
    assert "--encoding" in refusal(path, encoding="utf-8")
    assert "--encoding" in refusal(path, encoding="no-such")


def test_bare_quotes_are_text(write):
    data = read(write('user\titem\na\t12" single\nb\t"Weird Al" Yankovic\nc\t7" single\n'))
    assert data.saves["item_id"].to_list() == ['12" single', '"Weird Al" Yankovic', '7" single']


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", 'T\n\nuser,item,plays\nu,"x\ny",1\n\nu,z,-3\n', 'a.csv, line 7: plays is "-3"'),
        ("a.csv", "user,item,plays\nu,x,NaN\n", 'line 2: plays is "NaN"'),
        ("a.csv", "user,item,plays\nu,x,1\nu,y,inf\n", 'line 3: plays is "inf"'),
        ("a.csv", "user,item,plays\nu,x,1\nTotal,,1\n", "line 3: item is missing"),
        ("a.csv", "user,friend\n,x\n", "line 2: user is missing"),
        ("a.csv", "user,item,note\nu,x,\n,,stray\n", "line 3: item is missing"),
        ("a.csv", "user,item,tag\n,x,\n", "rows with no user left out: 1"),
        ("a.csv", "user,item\nu,x\nu,Up, again\n", "line 3: 3 cells"),
        ("a.csv", 'user,item\nu,x\nu,"open\nv,y\n', "line 3: a quoted cell"),
        ("a.csv", "user,item,private\nu,x,perhaps\n", 'line 2: private is "perhaps"'),
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", b"\x89PNG\0\0", "no known format"),
        ("a.jsonl", '{"user":"u","item":"x"}\n\n{"user":"u"}\n', "line 3: item is missing"),
        ("a.jsonl", '{"user":"u","item":"x"}\n{"user":\n', "line 2: not valid JSON"),
        ("a.json", '[{"user":"u","item":"x"}, 3]', "entry 2: not an object"),
        ("a.json", '[{"user":"u","item":["x","y"]}]', "entry 1: item is"),
        ("a.json", '[{"user":"u","item":"\\ud800"}]', "no character"),
        ("a.json", '[{"href":"x","description":"","shared":["yes","no"]}]', "must be one value"),
        ("a.html", "<!DOCTYPE NETSCAPE-Bookmark-file-1><![x]><DT><A HREF=", "ends inside a tag"),
        ("a.parquet", b"PAR1 cut short", "not sound Parquet"),
        ("a.xlsx", b"PK\3\4 cut short", "damaged"),
        ("a.zip", b"not a zip", "damaged"),
        ("a.csv.gz", gzip.compress(b"user,item\nu,x\n", mtime=0)[:-9], "damaged"),
        ("a.html", "<p>Hello</p>", "not a bookmark export"),
    ],
)
def test_bad_input_is_named(write, refusal, name, content, expected):
    assert expected in refusal(write(content, name))


IDS = st.text('ab07é,;"\n\t|= ', min_size=1, max_size=6).filter(lambda id: id == id.strip())


@settings(max_examples=60)
@given(st.sets(st.tuples(IDS, IDS), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, pairs, separator):
    # Between tabs or bars, such a cell cannot be told from two rows with a stray quote each.
    assume(separator in ",;" or not any({separator, "\n"} <= set(id) for id in sum(pairs, ())))
    path = tmp_path_factory.mktemp("ids") / "a.csv"
    path.write_bytes(as_csv([("user", "item"), *sorted(pairs)], delimiter=separator).encode())
    assert set(read(path).saves.select("user_id", "item_id").rows()) == pairs


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(TEXTS)), st.integers(0, 250), st.integers(0, 30), st.binary(max_size=2)
)
def test_damage_never_gives_a_traceback(tmp_path_factory, name, start, length, patch):
    content = TEXTS[name].encode()
    path = tmp_path_factory.mktemp("damage") / name
    path.write_bytes(content[:start] + patch + content[start + length :])
    try:
        assert read(path).notes
    except FolkwalkError as error:
        assert name in str(error)
