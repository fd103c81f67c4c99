"""What columns and cells are taken to mean."""

from datetime import UTC, datetime

import polars as pl
import pytest

from folkwalk import Dataset, read
from folkwalk.data.normaliser import as_time


def column_file(write, name, cells, separator="\t"):
    rows = [("user", "item", name)] + [("u", f"i{n}", cell) for n, cell in enumerate(cells)]
    return write("".join(separator.join(row) + "\n" for row in rows))


def test_roles_follow_from_columns(write):
    data = read(
        write("member,sku,qty\nada,x,3\nada,x,4\n", "a.csv"),
        write("follower,followee\nada,bo\n", "b.csv"),
        write("item,keyword\nx,red\n", "c.csv"),
        write("id,title,link,in stock,rating\nx,Hat,https://example.org/x,no,1\n", "d.csv"),
        directed=True,
    )
    assert data.saves.rows() == [("ada", "x", 7.0)]
    assert data.friends.rows() == [("ada", "bo")]
    assert data.tags.rows() == [(None, "x", "red")]
    assert data.items.rows() == [("x", "Hat", "https://example.org/x", 1, False)]
    assert "user=member, item=sku, weight=qty" in data.notes[0]
    assert "attributes rating" in data.notes[3]


def test_an_address_stands_in_for_the_item(write):
    data = read(write("id,user,url,title\n1,ada,https://example.org/,Home\n"))
    assert data.items.rows() == [("https://example.org/", "Home", "https://example.org/")]


def test_two_candidates_are_not_guessed_between(write, refusal):
    path = write("user,artist,track\nada,Can,Spoon\n")
    assert "--column item=artist" in refusal(path)
    assert read(path, columns={"item_id": "Track"}).saves.rows() == [("ada", "Spoon", 1.0)]


def test_stated_columns(write, refusal):
    path = write("Report\nwho,what,time\nada,x,soon\n")
    columns = {"user": "who", "item": "what", "time": None}
    assert read(path, columns=columns).saves.rows() == [("ada", "x", 1.0)]
    assert "weight=n" in refusal(path, columns=columns | {"weight": "n"})
    assert '"who"' in refusal(path, columns={"who": "user"})


def test_an_unknown_user_column_is_not_passed_over(write, refusal):
    friends = write("user,friend\nada,bo\n", "friends.csv")
    assert "no user column" in refusal(write("who,item\nada,x\n"), friends)
    assert "no user column" in refusal(write("who,item,tag\nada,x,red\n"))
    assert read(tags=write("item,tag,count\nx,red,9\n")).tags.rows() == [(None, "x", "red")]
    assert read(write("item,available\nx,no\n")).items.rows() == [("x", False)]


@pytest.mark.parametrize("text", ["x;ada\ny;bo\n", "x ada\ny bo\n", "item,user\nx,ada\ny,bo\n"])
def test_positions(write, text):
    data = read(write(text), columns={"user": 1, "item": "0"})
    assert data.saves.rows() == [("ada", "x", 1.0), ("bo", "y", 1.0)]


def test_named_roles_choose_among_positions(write):
    saves, friends = write("a,x\n", "1.csv"), write("a,b\n", "2.csv")
    data = read(saves=saves, friends=friends, columns={"user": 0, "item": 1, "friend": 1})
    assert data.saves.rows() == [("a", "x", 1.0)]
    assert data.friends.rows() == [("a", "b"), ("b", "a")]


def test_ids_agree_across_formats(write, tmp_path):
    pl.DataFrame({"user": [7], "item": [1]}).write_parquet(tmp_path / "a.parquet")
    paths = [write("user,item\n7,1\n007,1\n", "b.csv"), write("user,item\n7.0,1\n", "c.csv")]
    data = read(tmp_path / "a.parquet", paths)
    assert set(data.saves.rows()) == {("7", "1", 3.0), ("007", "1", 1.0)}


def test_words_for_nothing_are_real_tags(write):
    words = ["NA", "null", "nan", "None"]
    assert read(column_file(write, "tag", words)).tags["tag"].to_list() == words


def test_a_row_with_no_tag_is_a_save(write):
    data = read(write("user,item,tag\nu,a,rock\nu,a,rock\nu,a,pop\nu,b,\n"))
    assert data.tags.rows() == [("u", "a", "pop"), ("u", "a", "rock")]
    assert data.saves.rows() == [("u", "b", 1.0)]


@pytest.mark.parametrize(
    "cells",
    [
        ["a, b", "b"],
        ["a|b", "b"],
        ["a;b;", "b"],
        ["a b", "b"],
        ["['a', 'b']", '["b"]'],
        ["{a,b}", "{b}"],
        ["<a><b>", "<b>"],
    ],
)
def test_tag_lists(write, cells):
    data = read(column_file(write, "tags", [*cells, ""]))
    assert data.tags.rows() == [("u", "i0", "a"), ("u", "i0", "b"), ("u", "i1", "b")]
    assert len(data.saves) == 3


def test_spaces_among_tags_may_be_unclear(write, refusal):
    path = column_file(write, "tags", ["film noir", "western"])
    assert "--tag-separator" in refusal(path)
    assert read(path, tag_separator=",").tags["tag"].to_list() == ["film noir", "western"]


@pytest.mark.parametrize(
    ("ratings", "weights", "threshold"),
    [
        ("1 2 3 5", [0, 0, 3, 5], 3),
        ("1 2", [0, 0], 3),
        ("0.5 2.5 4", [0, 0, 4], 3),
        ("5 6 9", [0, 6, 9], 5.5),
        ("40 80", [0, 80], 50.5),
        ("0 1", [0, 1], 0.5),
        ("-1 1", [0, 1], 0),
    ],
)
def test_low_ratings_have_no_weight(write, ratings, weights, threshold):
    data = read(column_file(write, "Rating", ratings.split()))
    assert data.saves["weight"].to_list() == weights
    assert f"ratings under {threshold} have weight 0" in data.notes[0]


@pytest.mark.parametrize("ratings", [["1", "1"], ["1", "2500"]])
def test_an_unclear_scale_needs_a_threshold(write, refusal, ratings):
    path = column_file(write, "score", ratings)
    assert "--min-weight" in refusal(path)
    assert read(path, min_weight=1).saves["weight"].to_list() == list(map(float, ratings))


def test_plays_have_no_threshold_unless_given(write):
    path = column_file(write, "plays", ["1", "5", ""])
    assert read(path).saves["weight"].to_list() == [1, 5, 1]
    assert read(path, min_weight=2).saves["weight"].to_list() == [0, 5, 1]


def test_tagging_does_not_undo_a_low_rating(write):
    ratings = write("user,item,rating\nu,x,1\nu,y,5\n", "a.csv")
    tags = write("user,item,tags\nu,x,dull\nu,y,fine\nu,z,\n", "b.csv")
    assert read(ratings, tags).saves["weight"].to_list() == [0, 5, 1]


@pytest.mark.parametrize(("cell", "comma", "point"), [("1,200", 1.2, 1200), ("1.200", 1200, 1.2)])
def test_an_unclear_decimal_mark(write, refusal, cell, comma, point):
    path = column_file(write, "plays", ["3", cell], separator=";")
    assert "line 3" in refusal(path) and "--decimal" in refusal(path)
    assert read(path, decimal=",").saves["weight"][1] == pytest.approx(comma)
    assert read(path, decimal=".").saves["weight"][1] == pytest.approx(point)


SPELLINGS = """2024-03-15 18:00|2024-03-15T18:00:00.000Z|2024-03-15T20:00:00+02:00
2024-03-15 13:00:00 -0500|2024-03-15 18:00:00 UTC|2024/03/15 18:00:00|15/03/2024 18:00
3/15/24 6:00 PM|15.03.2024, 18:00|15-03-24 18:00|15 Mar 2024 18:00|March 15, 2024 6:00:00 PM
Fri, 15 Mar 2024 18:00:00 GMT|1710525600|1710525600.0|1710525600000|1710525600000000000
45366.75|20240315180000"""


@pytest.mark.parametrize("cell", SPELLINGS.replace("\n", "|").split("|"))
def test_date_spellings(write, cell):
    data = read(column_file(write, "time", [cell, ""]))
    assert data.saves["timestamp"].to_list() == [datetime(2024, 3, 15, 18, tzinfo=UTC), None]


def test_bare_years(write):
    data = read(column_file(write, "date", ["1999", "2020"]))
    assert data.saves["timestamp"].dt.year().to_list() == [1999, 2020]


def test_day_and_month_are_not_guessed(write, refusal):
    path = column_file(write, "date", ["01/02/2024", "03/04/2024 10:00"])
    assert "line 2" in refusal(path) and "--date-format" in refusal(path)
    assert read(path, date_format="%m/%d/%Y").saves["timestamp"].dt.month().to_list() == [1, 3]
    assert "--date-format" in refusal(path, date_format="%Q")
    settled = read(column_file(write, "date", ["01/02/2024", "13/04/2024"]))
    assert settled.saves["timestamp"].dt.month().to_list() == [2, 4]


@pytest.mark.parametrize(
    "cells",
    [["2024-01-01", "2024-02-30"], ["13/01/2024", "01/13/2024"], ["1710525600", "soon"]],
)
def test_a_bad_date_is_named(write, refusal, cells):
    assert f'line 3: time is "{cells[1]}"' in refusal(column_file(write, "time", cells))


@pytest.mark.parametrize(
    "options",
    [{"separator": "::"}, {"decimal": "x"}, {"min_weight": -1}, {"columns": ["a"]}, {"sep": ";"}],
)
def test_bad_options_are_named(write, refusal, options):
    assert next(iter(options)) in refusal(write("user,item\nu,x\n"), **options)


def test_bad_paths_are_named(write, refusal, tmp_path):
    assert "missing.csv" in refusal(tmp_path / "missing.csv")
    assert "No data files" in refusal(tmp_path)
    assert "Nothing to read" in refusal()
    assert "Dataset(" in refusal(saves=pl.DataFrame())
    assert "twice" in refusal(*[write("user,item\nu,x\n")] * 2)


def test_a_bare_time_of_small_numbers_may_be_a_duration(write, refusal):
    path = column_file(write, "Time", ["35", "12000"])
    assert "may be a duration" in refusal(path)
    assert "timestamp" not in read(path, columns={"time": None}).saves
    assert read(path, columns={"time": "Time"}).saves["timestamp"].is_sorted()
    assert "timestamp" in read(column_file(write, "timestamp", ["1", "2"])).saves
    assert "timestamp" in read(column_file(write, "time", ["1700000000", "5"])).saves


def test_a_stated_format_may_be_a_shorthand(write):
    path = column_file(write, "date", ["2024-01-31T10:00:00+01:00"])
    assert read(path, date_format="%+").saves["timestamp"][0] == datetime(
        2024, 1, 31, 9, tzinfo=UTC
    )


@pytest.mark.parametrize(
    "text", ["2024-1-5", "2024-01-31 9:05", "2024-01-31T10:00+01:00", "2024-01-31", "1700000000.5"]
)
def test_an_argument_is_dated_as_a_cell_is(text):
    assert as_time(text) == Dataset(items={"item_id": [0], "timestamp": [text]}).rows.item_time[0]


def test_everyday_headings_are_known(write):
    data = read(write('Member Name,Book Title,Date Read,Bookshelves\nada,x,2024-01-31,"a, b"\n'))
    assert data.tags.select("user_id", "tag", pl.col("timestamp").dt.day()).rows() == [
        ("ada", "a", 31),
        ("ada", "b", 31),
    ]


def test_unknown_headings_below_a_title_are_the_ones_shown(write, refusal):
    path = write("Buchclub 2024;;\n\nMitglied;Buch;Ort\nada;x;Kiel\nbo;y;Ulm\n")
    assert "no item column among 'Mitglied', 'Buch', 'Ort'" in refusal(path)
    assert "no user column among 'Mitglied'" in refusal(path, columns={"item": "Buch"})


def test_events_mean_the_same_in_a_file_and_a_frame(write):
    frame = pl.DataFrame(
        {
            "user_id": ["u"] * 5,
            "item_id": list("abcde"),
            "event": ["View", "skip", "remove_from_cart", "buy", None],
            "weight": [1, 1, 1, -2, 3],
        }
    )
    events = {"skip": "dismissal"}
    data = read(write(frame.write_csv()), events=events)
    assert data.saves.equals(Dataset(frame, events=events).saves)
    assert data.saves.select("item_id", "weight").rows() == [("a", 1), ("b", 0), ("e", 3)]


@pytest.mark.parametrize(
    ("cells", "weights"),
    [
        (["like", "Dislike", ""], [1, 0, 1]),
        (["thumbs_up", "thumbs_down"], [1, 0]),
        (["positive", "NEGATIVE", "👎"], [1, 0, 0]),
        (["1", "0"], [1, 0]),
        (["1", "0", "-1"], [1, 1, 0]),
        (["true", "false"], [1, 0]),
    ],
)
def test_negative_feedback_is_a_dismissal(write, cells, weights):
    data = read(column_file(write, "Feedback", cells))
    frame = data.saves.select("user_id", "item_id", feedback=pl.Series(cells))
    for each in (data, Dataset(frame)):
        assert each.saves["weight"].to_list() == weights
        assert each.set_aside[0].endswith(f"negative feedback have weight 0: {weights.count(0)}")


def test_feedback_overrules_a_kind_and_keeps_the_other_weights(write):
    data = read(write("user,item,event,plays,feedback\nu,a,play,3,\nu,b,play,9,dislike\n"))
    assert data.saves["weight"].to_list() == [3, 0]


def test_feedback_that_is_no_verdict_does_not_pass_in_silence(write, refusal):
    graded = column_file(write, "feedback", ["5", "2"])
    assert "--column rating=NAME" in refusal(graded)
    assert read(graded, columns={"rating": "feedback"}).saves["weight"].to_list() == [5, 0]
    comments = read(column_file(write, "feedback", ["like", "It came late", ""]))
    assert comments.set_aside[0].endswith("neither for nor against ignored: 1")


@pytest.mark.parametrize("name", ["liked", "label"])
def test_a_label_may_say_no_in_words(write, name):
    data = read(column_file(write, name, ["like", "dislike", "positive"]))
    assert data.saves["item_id"].to_list() == ["i0", "i2"]


def test_good_ratings_alone_bring_no_warning(write):
    assert read(column_file(write, "rating", ["4", "5"])).set_aside == ()
