"""What is private stays out, from every source, and can still be removed."""

import json

import polars as pl
import pytest

import folkwalk as fw
from folkwalk.data.frames import known_columns
from folkwalk.data.schema import MARKS

HEAD = "<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p>\n"


def test_a_link_in_a_note_is_no_bookmark(write):
    text = """<DT><A HREF="https://a.example/tea" TAGS="tea">Tea</A>
<DD>Goes with <a href="https://a.example/scone">scones</a>
<DT><A HREF="https://a.example/clinic" PRIVATE="1">Clinic</A>
<DD>See <A HREF="https://a.example/results">my results</A>
<DT><H3>Folder</H3><DD>About it<DL><DT><A HREF="https://a.example/jam">Jam</A></DL>"""
    assert fw.read(write(HEAD + text, "ada.html")).items["title"].to_list() == ["Jam", "Tea"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("u.html", HEAD + '<DT><A HREF="http://x" TAGS="tea, .diet">X</A>'),
        ("a.csv", "user,item,tags\nu,x,tea|.diet\n"),
        ("a.csv", "user,item,tag\nu,x,tea\nu,y,.diet\n"),
        ("a.json", json.dumps([{"user": "u", "item": "x", "tags": ["tea", ".diet"]}])),
    ],
)
def test_a_tag_with_a_dot_is_private(write, name, text):
    with pytest.warns(fw.FolkwalkWarning, match="private tags.* left out: 1"):
        data = fw.read(write(text, name))
    assert data.tag_names.series.to_list() == ["tea"]
    assert ".diet" in fw.read(write(text, name), include_private=True).tags["tag"]


def test_a_dot_hides_a_persons_tag_in_a_frame_but_not_an_items_own():
    tags = {"user_id": ["u", None], "item_id": ["x", "y"], "tag": [".diet", ".net"]}
    data = fw.Dataset(tags=tags)
    assert data.tags.rows() == [(None, "y", ".net")]
    assert data.saves.rows() == [("u", "x", 1.0)]
    assert len(fw.Dataset(tags=tags, include_private=True).tags) == 2


@pytest.mark.parametrize(
    ("column", "shown", "hidden"),
    [
        ("visibility", "Public", "private"),
        ("visibility", "public", "friends only"),
        ("shared", "yes", "no"),
        ("public", "true", "false"),
        ("is_private", "0", "1"),
        ("isPrivate", "0", "1"),
        ("Hidden", "no", "yes"),
        ("is_visible", "1", "0"),
        ("Privacy Level", "public", "friends"),
        ("access", "public", "private"),
    ],
)
def test_every_way_to_mark_a_row(write, column, shown, hidden):
    frame = pl.DataFrame({"user_id": "u", "item_id": [*"abc"], column: [shown, hidden, None]})
    for data in (fw.read(write(frame.write_csv())), fw.Dataset(frame)):
        assert data.item_ids.series.to_list() == ["a", "c"]
        assert data.set_aside[0].endswith("private entries left out: 1")


def test_each_of_several_marks_is_heeded(write):
    marks = {"private": 1, "hidden": 1, "is_draft": 1, "public": 0, "shared": 0}
    rows = [{"item_id": name, name: value} for name, value in marks.items()]
    rows += [{"item_id": item} for item in "abcde"]
    frame = pl.DataFrame(rows).with_columns(user_id=1)
    for data in (fw.read(write(frame.write_csv())), fw.Dataset(frame)):
        assert data.item_ids.series.to_list() == [*"abcde"]


def test_a_mark_is_known_by_our_own_name_for_it_which_spark_gives_it():
    for mark in MARKS:
        assert known_columns("saves", ["user_id", "item_id", mark.name], MARKS)[mark.name] is mark


def test_a_nested_mark_is_heeded(write):
    rows = [{"user": "u", "item": item, "meta": {"private": item == "b"}} for item in "ab"]
    assert fw.read(write(json.dumps(rows), "a.json")).item_ids.series.to_list() == ["a"]


@pytest.mark.parametrize(
    ("column", "name"), [("Order Name", "a.csv"), ("quantity", "a.csv"), ("price", "orders.csv")]
)
def test_an_order_needs_no_number_to_keep_its_tags(write, column, name):
    assert fw.read(write(f"customer,sku,{column},tags\nu,a,1,debtor\n", name)).tags.is_empty()


def test_a_private_item_is_not_passed_on(write):
    items = write("item,title,public\na,Open,1\nb,Diary,0\n", "items.csv")
    data = fw.read(write("user,item\nu,a\nu,b\nv,a\n"), items)
    assert data.items.rows() == [("a", "Open", None), ("b", None, False)]
    assert fw.fit(data, fw.Popular()).recommend("v").is_empty()


def test_an_orders_tags_are_not_the_products(write, refusal):
    spare = ",".join(f"Charge {number}" for number in range(12))
    path = write(
        f"Name,{spare},Email,Lineitem quantity,Lineitem name,Lineitem sku,Tags\n"
        f"#1,{spare},a@example.org,4,Jug,J1,slow to pay\n"
    )
    assert "no user column among 'Email', " in refusal(path) and "and 6 more" in refusal(path)
    data = fw.read(path, columns={"user": "Email"})
    assert data.saves.rows() == [("a@example.org", "J1", 4.0)]
    assert data.tags.is_empty() and data.items.rows() == [("J1", "Jug")]


def test_a_row_that_has_become_private_can_be_removed(write):
    text = "user,item,tags,private\nu,a,tea,{}\nu,b,,0\n"
    stays = write("user,item\nv,b\n", "other.csv")
    model = fw.fit(fw.read(write(text.format(0)), stays), fw.Popular())
    assert model.recommend("v")["item_id"].to_list() == ["a"]
    frame = {"user_id": ["u", "u"], "item_id": ["a", "b"], "private": [True, False]}
    for change in (fw.read(write(text.format(1))), fw.Dataset(frame)):
        assert model.update(remove=change).items.to_list() == ["b"]


def test_a_private_tag_can_be_removed(write):
    path = write("user,item,tag\nu,a,.diet\n")
    data = fw.read(path, write("user,item,tag\nv,a,tea\n", "b.csv"), include_private=True)
    assert data.edited(remove=fw.read(path)).tags.rows() == [("v", "a", "tea")]
