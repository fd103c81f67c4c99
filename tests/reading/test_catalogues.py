"""Descriptions and attributes, which come only from a catalogue."""

import json

import polars as pl
import pytest

import folkwalk as fw
from folkwalk import read

LOG = "user,item\nu,mug\nv,cup\n"
ITEMS = {
    "item_id": ["cup", "mug"],
    "title": ["Cup", "Mug"],
    "description": ["For espresso", None],
    "brand": ["007", "Acme"],
    "colours": [["blue", "red"], ["red"]],
    "organic": [True, False],
    "price": [4.5, 1200.0],
}


def described(data):
    return data.items.select(*ITEMS).to_dict(as_series=False)


@pytest.mark.parametrize(
    "rows",
    [
        "cup,Cup,For espresso,007,blue|red,TRUE,4.50\nmug,Mug,,Acme,red,False,1200",
        "cup,Cup,For espresso,007,\"['blue', 'red']\",true,$4.50\n"
        'mug,Mug,,Acme,{red},false,"$1,200"',
        "cup;Cup;For espresso;007;blue|red;true;4,50 €\nmug;Mug;;Acme;red;false;1.200,00",
    ],
)
def test_text_spells_lists_flags_and_prices(write, rows):
    header = (";" if ";" in rows else ",").join(ITEMS)
    assert described(read(write(LOG), write(f"{header}\n{rows}\n", "b.csv"))) == ITEMS


def test_typed_files_keep_what_can_be_an_attribute(write, tmp_path):
    frame = pl.DataFrame(ITEMS).with_columns(pictures=pl.Series([[{"width": 2}]] * 2))
    frame.write_parquet(tmp_path / "b.parquet")
    lines = "\n".join(map(json.dumps, frame.to_dicts()))
    for path in (tmp_path / "b.parquet", write(lines, "b.jsonl")):
        data = read(write(LOG), path)
        assert described(data) == ITEMS
        assert "attributes brand, colours, organic, price; ignored pictures" in data.notes[1]


def test_the_rows_of_one_item_give_a_list(write):
    data = read(write(LOG), items=write("item,category\nmug,tea\nmug,gifts\ncup,tea\n", "b.csv"))
    assert data.items.rows() == [("cup", ["tea"]), ("mug", ["gifts", "tea"])]


def test_a_logs_spare_columns_describe_nothing(write):
    log = "user,item,description,city\nu,mug,for my ex,Oslo\nv,mug,for me,Oslo\n"
    own = "url,title,time_added,description,folder\nhttp://m,Mug,1700000000,for my ex,Secret\n"
    unnamed = "item,title,city\nmug,Mug,Oslo\nmug,Mug,Rome\nmug,Mug,Bern\n"
    for data in (
        read(write(log)),
        read(write(own, "ada.csv")),
        read(write(LOG), write(unnamed, "b.csv")),
    ):
        assert set(data.items.columns) <= {"item_id", "title", "url"}


def test_confidential_columns_are_not_swept_in(write):
    text = (
        "item,brand,Cost per item,sellerEmail,internal_notes,user_id,costume\nmug,A,1,a@b,x,7,y\n"
    )
    paths = {"saves": write(LOG), "items": write(text, "b.csv")}
    assert read(**paths).items.columns == ["item_id", "brand", "costume"]
    assert "Cost per item" in read(**paths, include_private=True).items


@pytest.mark.parametrize(
    ("column", "shown", "hidden"),
    [
        ("status", "active", "Draft"),
        ("published", "2024-01-01", "FALSE"),
        ("is_hidden", "0", "1"),
        ("deleted_at", "0000-00-00 00:00:00", "2024-01-01 10:00:00"),
    ],
)
def test_a_draft_or_deleted_item_is_not_passed_on(write, column, shown, hidden):
    text = f"item_id,title,{column}\ncup,Cup,{shown}\nmug,Secret,{hidden}\n"
    frame = pl.read_csv(text.encode(), infer_schema=False)
    for data in (read(write(LOG), write(text, "b.csv")), fw.Dataset(items=frame)):
        assert data.items.select("title", "available").rows() == [("Cup", None), (None, False)]


def test_deleted_and_cancelled_events_do_not_count(write):
    rows = "u,a,paid,\nu,b,Cancelled,\nu,c,returned,\nu,d,paid,2024-01-01\n"
    data = read(write("user,item,status,deleted_at\n" + rows))
    assert data.saves["item_id"].to_list() == ["a", "c"]
    assert "deleted rows left out: 1; cancelled rows left out: 1" in data.notes[0]


def test_a_folder_skips_people_but_no_log_that_is_named_for_them(write, tmp_path):
    write("user_id,book_id\nu,1\n", "books_users.csv")
    write("User-ID,Location\nu,Oslo\n", "Site-Users.csv")
    data = read(tmp_path)
    assert len(data.saves) == 1 and "Site-Users.csv: skipped, a list of" in data.notes[0]


def test_a_catalogues_genres_serve_rules_too(write):
    films = "item,title,genres\nmug,M,Comedy|War\ncup,C,(no genres listed)\njug,J,War\n"
    model = fw.fit(read(write(LOG), write(films, "b.csv")), fw.Popular())
    assert model.recommend("v", where={"genres": "Comedy"})["item_id"].to_list() == ["mug"]
    assert model.data.items["genres"].to_list() == [None, ["War"], ["Comedy", "War"]]


def test_a_spreadsheets_total_is_no_item(write):
    data = read(
        write(LOG), write("item,title,price\nmug,Mug,2\ntotal,Total,1\nTotal,,3\n", "b.csv")
    )
    assert data.items["item_id"].to_list() == ["mug", "total"]
    assert "totals left out: 1" in data.notes[1]


@pytest.mark.parametrize("ending", ["```", "```\n", "```\n\nIs that all?\n"])
def test_a_markdown_fence_is_no_item(write, refusal, ending):
    fenced = "```csv\nitem,title,available\nx,Hat,yes\n"
    assert read(write(fenced + ending, "items.csv")).items.rows() == [("x", "Hat", True)]
    assert "line 4" in refusal(write(f"{fenced}y,Cap,perhaps\n{ending}", "items.csv"))
