"""Folders and zips: people's own, bookmark exports and the public sets."""

import csv
import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from folkwalk import Dataset, read

HTML = """<!DOCTYPE NETSCAPE-Bookmark-file-1>
<DL><p>
<DT><A HREF="https://example.org/?a=1&region=2&amp;b" ADD_DATE="1700000000" TAGS="café,new wave">
 Fish &amp; chips</A>
<DD>Not a title
<DT><A HREF="place:recent">Recent</A>
<DL><DT><A HREF="https://example.org/diary" PRIVATE="1" TAGS="secret">Diary</A></DL>
</DL>"""
PINS = [
    {"href": "https://example.org/a", "description": "A", "shared": "yes", "tags": "x .secret y"},
    {"href": "https://example.org/b", "description": "B", "shared": "no", "tags": "secret"},
]


@pytest.mark.parametrize("packed", [False, True])
def test_only_data_is_learned_from(write, tmp_path, packed):
    write("user,item\nu,x\n", "export/inner/january.csv")
    write("user,item\nu,y\n", "export/inner/latest.tsv")
    skipped = ["test.csv", "plays_valid.csv", "users.csv", "README.txt", "LICENSE", "old/a.csv"]
    for name in [*skipped, ".hidden.csv"]:
        write("user,item\nu,leak\n", f"export/inner/{name}")
    write("user_id,item_id,score,rank,source\nu,leak,0.5,1,walk\n", "export/inner/top.csv")
    folder = tmp_path / "export"
    data = read(shutil.make_archive(tmp_path / "all", "zip", folder) if packed else folder)
    assert data.saves["item_id"].to_list() == ["x", "y"]
    assert sum(": skipped" in note for note in data.notes) == len(skipped) + 1
    assert read(folder / "inner/test.csv").saves["item_id"].to_list() == ["leak"]


def test_one_table_in_two_formats_is_refused(write, refusal, tmp_path):
    write("user,item\nu,x\n", "saves.csv")
    write('[{"user": "u", "item": "x"}]', "saves.json")
    assert "may hold the same rows" in refusal(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_bookmarks_are_one_person_a_file(write, tmp_path, encoding):
    write(HTML.encode(encoding), "dev.html")
    write(json.dumps(PINS).encode(encoding), "val.json")
    data, address = read(tmp_path), "https://example.org/?a=1&region=2&b"
    assert set(data.tags.drop("timestamp").rows()) == {
        ("dev", address, "café"),
        ("dev", address, "new wave"),
        ("val", "https://example.org/a", "x"),
        ("val", "https://example.org/a", "y"),
    }
    assert set(data.items["title"]) == {"Fish & chips", "A"}
    assert len(data.item_ids) == len(data.saves) == 2
    assert all("private entries left out: 1" in note for note in data.notes)

    everything = read(tmp_path, include_private=True)
    assert len(everything.saves) == 4
    assert {"secret", ".secret"} < set(everything.tags["tag"])


def test_only_private_entries_is_explained(write, refusal):
    assert "--include-private" in refusal(write(json.dumps(PINS[1:]), "ada.json"))


def test_a_bookmark_file_cut_short_is_refused(write, refusal):
    assert "line 7" in refusal(write(HTML[: HTML.index("PRIVATE")], "ada.html"))


def test_the_example():
    data = read(Path(__file__).parents[2] / "examples" / "films")
    assert (len(data.user_ids), len(data.items)) == (30, 70)
    assert set(data.saves["item_id"]) <= set(data.items["item_id"])
    assert len(data.tags) and len(data.friends)


def test_lastfm(shared, tmp_path):
    archive = shared / "data/hetrec2011-lastfm-2k/hetrec2011-lastfm-2k.zip"
    data = read(archive)
    sizes = [len(table) for table in (data.user_ids, data.saves, data.tags, data.friends)]
    assert sizes == [1892, 92834, 186479, 25434]
    assert (len(data.items), len(data.item_ids)) == (17632, 17632 + 390)
    assert data.tags["timestamp"].null_count() == 4
    assert "timestamp" not in data.saves

    def names(file, encoding):
        lines = (tmp_path / file).read_bytes().decode(encoding).strip().split("\n")
        return {" ".join(line.split("\t")[1].split()) for line in lines[1:]}

    shutil.unpack_archive(archive, tmp_path)
    assert {" ".join(title.split()) for title in data.items["title"]} == names(
        "artists.dat", "utf-8"
    )
    accented = {tag for tag in data.tags["tag"].unique() if not tag.isascii()}
    assert accented and accented <= names("tags.dat", "latin-1")
    assert read(tmp_path).tags.equals(data.tags)


def test_movielens(shared):
    folder = shared / "data/ml-latest-small"
    data = read(folder)
    with (folder / "ratings.csv").open() as file:
        ratings = {
            (user, item, float(stars)) for user, item, stars, _ in list(csv.reader(file))[1:]
        }
    expected = {(user, item, stars * (stars >= 3)) for user, item, stars in ratings}
    assert set(data.saves.drop("timestamp", "rating").rows()) == expected
    genres = set(data.tags.filter(pl.col("user_id").is_null())["tag"])
    assert "genre:comedy" in genres and len(genres) == 19
    assert data.items["title"].count() == len(data.item_ids)


def test_bibsonomy(shared):
    path = shared / "data/bibsonomy-sample/bib_sample_test.txt"
    data = read(path, columns={"user": 0, "item": 1, "time": 2, "tags": 3})
    pruned = data.prune(min_items=3, min_users=3)
    assert (len(pruned.user_ids), len(pruned.item_ids)) == (204, 516)


def test_real_bookmark_exports(shared):
    folder = shared / "data/bookmark-exports"
    public, everything = read(folder), read(folder, include_private=True)
    assert (len(public.user_ids), len(everything.user_ids)) == (3, 4)
    assert len(everything.saves) - len(public.saves) == 11


@pytest.mark.parametrize(
    "name", ["data/beer-answers", "cases/lastfm-listens-20", "cases/delicious"]
)
def test_a_folder_in_our_columns_equals_its_frames(shared, name):
    files = [path for path in (shared / name).glob("*.parquet") if path.stem != "test"]
    expected = Dataset(**{path.stem: pl.read_parquet(path) for path in files})
    data = read(shared / name)
    for table in ("saves", "tags", "friends", "items"):
        assert getattr(data, table).equals(getattr(expected, table))
