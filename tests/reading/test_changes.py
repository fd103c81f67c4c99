"""Files of events as changes to a dataset: what they mention in passing is no order."""

import json

import pytest

from folkwalk import Dataset, FolkwalkError, read

HEADER = "user,url,title,genres\n"
ROWS = ["ada,http://a,A,news\n", "bo,http://a,A,news\n", "bo,http://b,B,art\n"]


def tables(data):
    return [table.rows() for table in (data.saves, data.tags, data.items)]


@pytest.mark.parametrize("change", [HEADER + ROWS[0], "user,url\nada,http://a\n"])
def test_removing_a_save_leaves_the_item_to_everyone_else(write, change):
    edited = read(write(HEADER + "".join(ROWS))).edited(remove=read(write(change, "old.csv")))
    assert tables(edited) == tables(read(write(HEADER + "".join(ROWS[1:]))))


def test_removing_a_row_of_a_catalogue_removes_the_item(write):
    catalogue = read(write("url,title\nhttp://a,A\n", "items.csv"))
    edited = read(write(HEADER + "".join(ROWS))).edited(remove=catalogue)
    assert edited.item_ids.series.to_list() == ["http://b"]


def test_a_forgotten_user_takes_their_own_links_along(write):
    saves = write("user,url,title\nada,http://a,A\nada,http://b,B\nada,http://c,C\nbo,http://a,A\n")
    data = read(saves, write("url,title\nhttp://b,Listed\n", "items.csv"))
    data = data.edited(add=Dataset(saves={"user_id": ["cy"], "item_id": ["http://a"]}))
    left = Dataset.from_state(*data.state()).without(users="ada")
    assert left.items["title"].to_list() == ["A", "Listed"]
    assert len(left.item_ids) == 2


def test_added_tags_neither_undo_a_low_rating_nor_add_to_a_weight(write):
    ratings = write("user,item,rating\nada,a,1\nada,b,5\nbo,c,4\n")
    tags = write("user,item,tags\nada,a,awful\nada,b,good\nada,c,\ncy,d,new\n", "tags.csv")
    edited = read(ratings).edited(add=read(tags))
    assert edited.saves["weight"].to_list() == [0, 5, 1, 4, 1]
    assert tables(edited) == tables(read(ratings, tags))


@pytest.mark.parametrize("name", ["Rating (1-5)", "review_score", "star_rating", "overall"])
def test_a_rating_under_another_usual_name_gets_its_threshold(write, name):
    data = read(write(f"user,item,{name}\nada,a,1\nbo,a,5\n"))
    assert data.saves["weight"].to_list() == [0, 5]


def test_joined_pinboard_exports_keep_their_private_entries_out(write):
    entries = [
        {"user": user, "href": href, "description": "A", "shared": shared, "tags": "x .mine"}
        for user, href, shared in [("ada", "http://secret", "no"), ("bo", "http://open", "yes")]
    ]
    data = read(write(json.dumps(entries), "all.json"))
    assert data.tags.rows() == [("bo", "http://open", "x")]
    assert data.item_ids.series.to_list() == ["http://open"]


def test_added_ratings_are_not_judged_on_a_guessed_scale_of_their_own(write):
    data = read(write("user,item,rating\nada,a,9\nbo,a,2\n")).without(users="bo")
    data = Dataset.from_state(*data.state())
    low = write("user,item,rating\ncy,a,4\n", "low.csv")
    high = write("user,item,rating\ndi,a,8\n", "high.csv")
    edited = data.edited(add=read(low)).edited(add=read(high))
    assert edited.saves["weight"].to_list() == [9, 0, 8]
    with pytest.raises(FolkwalkError, match=r"5\.5 up.*min_weight"):
        data.edited(add=read(write("user,item,rating\ndi,a,80\n", "other.csv")))


def test_an_item_keeps_its_title_when_its_only_save_is_replaced(write):
    data = read(write("user,item,title\nada,x,Solaris\nada,y,Moon\n"))
    add, remove = (
        read(write("user,item\nbo,x\n", "a.csv")),
        read(write("user,item\nada,x\n", "r.csv")),
    )
    assert data.edited(add, remove).items["title"].to_list() == ["Solaris", "Moon"]
    assert data.edited(remove=remove).items["title"].to_list() == ["Moon"]
