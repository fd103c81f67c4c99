"""ReadFlags, inspecting, fitting, updating and downloading."""

import io
import threading
import zipfile
from dataclasses import fields, replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import folkwalk as fw
from folkwalk.cli.read_options import ReadFlags
from folkwalk.data.readers import ReadOptions
from folkwalk.data.readers.download import PUBLIC_SETS

POSTS = 'user,item,tags\nada,a,"jazz, live"\nada,b,jazz\nbo,a,\nbo,c,Jazz\n'


def test_every_reading_option_has_a_flag():
    flags = {field.name for field in fields(ReadFlags)}
    assert flags ^ {field.name for field in fields(ReadOptions)} == {"column", "columns", "event"}


def test_inspect_counts_data_and_models_alike(cli):
    Path("posts.csv").write_text(POSTS)
    cli("fit", "posts.csv", "-o", "m.fwalk", "--model", "similarity-walk", "--set", "steps=5")
    (data,), (kept,) = (cli("inspect", p, "--format=json").rows for p in ("posts.csv", "m.fwalk"))
    for facts in (data, kept):
        assert [facts[name] for name in ("users", "items", "tags", "taggings")] == [2, 3, 2, 4]
        assert facts["density"] == pytest.approx(4 / 6)
        assert facts["commonest_tags"] == [{"tag": "jazz", "uses": 3}, {"tag": "live", "uses": 1}]
    assert data["notes"] == list(fw.read("posts.csv").notes)
    assert (kept["model"], kept["settings"]["steps"]) == ("similarity-walk", 5)
    assert data["notes"][0] in cli("inspect", "posts.csv").out
    assert "66.7%" in cli("inspect", "m.fwalk").out


@pytest.mark.parametrize("format", ["table", "csv", "json", "jsonl", "parquet"])
def test_descriptions_can_be_written_in_every_format(cli, format):
    Path("bare.csv").write_text("user,item\nada,a\n")
    cli("fit", "bare.csv", "-o", "m.fwalk", "--model", "popular")
    for command in (("inspect", "bare.csv"), ("inspect", "m.fwalk"), ("models", "popular")):
        assert cli(*command, "--format", format, "-o", "out").status == 0
        assert (b"popular" if "models" in command else b"density") in Path("out").read_bytes()


def test_reading_options_reach_the_reader(cli):
    Path("odd.txt").write_bytes("кто|что\nаня|мир\n".encode("cp1251"))
    Path("follows.csv").write_text("user|friend\nada|bo\n")
    flags = "--column user=кто --column item=что --encoding cp1251 --separator | --directed"
    result = cli("fit", "--saves", "odd.txt", "-o", "m.fwalk", "--model=popular", *flags.split())
    assert result.status == 0, result.err
    data = fw.load("m.fwalk").data
    assert (data.saves.select("user_id", "item_id").rows(), data.directed) == (
        [("аня", "мир")],
        True,
    )


def test_thresholds_and_private_entries_are_said_on_stderr(cli):
    Path("r.csv").write_text("user,item,rating,private\na,x,5,no\na,y,1,no\nb,x,4,no\nb,z,4,yes\n")
    asked = ("recommend", "r.csv", "--all", "--model", "popular")
    result = cli(*asked)
    (line,) = result.err.splitlines()
    assert line.startswith("Warning: r.csv: ratings under 3 have weight 0")
    assert line.endswith("private entries left out: 1")
    assert "weight 0" not in result.out
    other = cli(*asked, "--min-weight", 4.5, "--include-private").err
    assert "under 4.5" in other
    assert "private" not in other


def test_fit_prints_the_summary_of_what_it_saved(cli, films):
    result = cli("fit", films, "-o", "m.fwalk", "--model", "restart-walk", "--format", "json")
    assert result.rows == fw.load("m.fwalk").summary().to_dicts()
    assert result.err == "Saved m.fwalk: restart-walk, 30 users, 70 items.\n"


def test_update_adds_removes_and_forgets(cli):
    Path("saves.csv").write_text("user,item\nada,a\nada,b\nbo,a\nbo,secret\nwilhelmina,a\n")
    Path("new.csv").write_text("user,item\ncy,d\n")
    Path("old.csv").write_text("user,item\nada,b\n")
    Path("titles.csv").write_text("item,title\nd,Dee\n")
    cli("fit", "saves.csv", "-o", "m.fwalk", "--model", "popular")
    changes = "--add new.csv --add-items titles.csv --remove old.csv"
    gone = "--forget-user wilhelmina --forget-item secret --forget-user nobody"
    result = cli("update", "m.fwalk", "-o", "m.fwalk", *changes.split(), *gone.split())
    assert 'no user "nobody"' in result.err
    data = fw.load("m.fwalk").data
    assert data.saves.select("user_id", "item_id").rows() == [
        ("ada", "a"),
        ("bo", "a"),
        ("cy", "d"),
    ]
    assert data.items.rows() == [("d", "Dee")]
    assert b"wilhelmina" not in Path("m.fwalk").read_bytes()


def test_added_follows_stay_one_way(cli):
    fw.fit(fw.Dataset({"user_id": ["a"], "item_id": ["x"]}, directed=True), fw.Popular()).save("m")
    Path("follows.csv").write_text("user,friend\na,b\n")
    cli("update", "m", "--add", "follows.csv", "-o", "n")
    assert fw.load("n").data.friends.rows() == [("a", "b")]


def test_download_shows_the_terms_and_prints_the_path(cli, monkeypatch):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        archive.writestr("posts.csv", POSTS)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body.getvalue())

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        local = replace(
            PUBLIC_SETS["movielens"], url=f"http://127.0.0.1:{server.server_port}/m.zip"
        )
        monkeypatch.setitem(PUBLIC_SETS, "movielens", local)
        result = cli("download", "movielens", "-o", "sets")
    assert local.terms in result.err
    assert Path(result.out.strip()) == Path("sets/m.zip")
    assert Path("sets/m.zip").read_bytes() == body.getvalue()


def test_columns_on_the_command_line(cli):
    Path("a.txt").write_text("1::7\n")
    Path("b.txt").write_text("7|Seven|x\n")
    places = ["user=0", "item=1", "b.txt:item=0", "b.txt:title=1"]
    flags = [f"--column={place}" for place in places]
    assert cli("inspect", "a.txt", "b.txt", *flags, "--format=json").rows[0]["items"] == 1
    twice = cli("inspect", "a.txt", "--column=tags=category", "--column=tags=brand")
    assert twice.status == 2 and "gives tags twice" in twice.err
