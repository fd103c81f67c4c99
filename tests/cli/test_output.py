"""What is written: to files, to pipes and to a terminal."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import folkwalk as fw
from folkwalk.cli.readable import table
from folkwalk.cli.writers import csv_texts
from folkwalk.recommender import frames

FORMULAS = ["=1+1", "+1", "-1+1", "@sum", "-007"]
PLAIN = ["-5", "-2.5", "a=b", "007", 'a,"b"\nc']
CONTROLS = ["\x1b]0;title\x07", "\x9b31m", "a\x7f\u202eb", "[/bold]", "[red]x[/red] :smile:"]
STYLE = re.compile(r"\x1b\[[0-9;]*m")


def save_catalog(ids, titles=None):
    """A model in which ada has yet to see each of these items."""
    saves = {"user_id": ["ada", *["bo"] * (len(ids) + 1)], "item_id": ["seed", "seed", *ids]}
    items = {"item_id": ids, "title": titles or ids}
    data = fw.Dataset(saves, tags={"item_id": ids, "tag": ids}, items=items)
    fw.fit(data, fw.RestartWalk()).save("m.fwalk")
    return "recommend", "m.fwalk", "--user", "ada", "-k", 50


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet"])
def test_a_stream_of_frames_is_one_file(cli, monkeypatch, saved, model, suffix):
    monkeypatch.setattr(frames, "_QUERIES_A_TASK", 2)
    monkeypatch.setattr(frames, "_ROWS_A_FRAME", 1)
    assert cli("recommend", saved, "--all", "-o", f"out.{suffix}") == (0, "", "")
    read = getattr(pl, f"read_{suffix.replace('jsonl', 'ndjson')}")
    assert_frame_equal(read(f"out.{suffix}"), model.recommend(model.users), check_dtypes=False)
    assert [path.name for path in Path().iterdir()] == [f"out.{suffix}"]
    assert len(cli("recommend", saved, "--all").out.splitlines()) == 1 + 10 * len(model.users)


def test_a_formula_behind_white_space_is_text_too():
    cells = ["\tx", "\rx", " =1"]
    text = "".join(csv_texts(iter([pl.DataFrame({"cell": cells})]), on_terminal=False))
    assert list(csv.reader(io.StringIO(text, newline="")))[1:] == [[f"'{cell}"] for cell in cells]


def test_csv_holds_no_formula_and_other_formats_keep_every_letter(cli):
    asked = save_catalog(FORMULAS + PLAIN)
    rows = list(csv.DictReader(io.StringIO(cli(*asked, "--format", "csv").out, newline="")))
    assert {row["item_id"] for row in rows} == {f"'{id}" for id in FORMULAS} | set(PLAIN)
    assert "'=1+1" in {row["title"] for row in rows}
    cli(*asked, "-o", "out.parquet")
    assert set(pl.read_parquet("out.parquet")["item_id"]) == {*FORMULAS, *PLAIN}
    assert {row["item_id"] for row in cli(*asked, "--format", "json").rows} == {*FORMULAS, *PLAIN}
    assert "\n'@sum," in cli("suggest-tags", "m.fwalk", "--item", "@sum", "--format", "csv").out


def test_lists_in_csv_cells_are_json(cli, saved, model):
    text = cli("recommend", saved, "--user", "ada", "--why", "--format", "csv").out
    written = [json.loads(row["because_items"]) for row in csv.DictReader(io.StringIO(text))]
    assert written == model.recommend("ada", why=True)["because_items"].to_list()


@pytest.mark.parametrize("format", ["table", "csv", "json", "jsonl"])
def test_controls_and_markup_reach_a_terminal_as_text(cli, on_terminal, format):
    asked = save_catalog(CONTROLS)
    explained = ("explain", "m.fwalk", "--user", "ada", "--item", CONTROLS[0])
    for command in (explained, ("inspect", "m.fwalk"), (*asked, "--why"), asked):
        shown = STYLE.sub("", on_terminal(*command, "--format", format, columns=120))
        assert shown.replace("\n", "").isprintable()
    assert "[/bold]" in shown
    assert "[red]x[/red] :smile:" in shown
    if format == "json":
        assert {row["item_id"] for row in json.loads(shown)} == set(CONTROLS)


def test_a_column_of_numbers_has_one_precision():
    frame = pl.DataFrame({"x": [0.123456, 0.00996, -0.5, None, float("inf")]})
    assert "".join(table(iter([frame]), False)).split() == [
        "x",
        "0.1235",
        "0.0100",
        "-0.5000",
        "inf",
    ]


def test_a_piped_table_has_one_whole_line_a_row(cli):
    long = "https://example.org/" + "x" * 300
    lines = cli(*save_catalog([long, "two\nlines\x1b"])).out.splitlines()
    assert {line.split()[2] for line in lines[1:]} == {long, r"two\nlines\x1b"}


@pytest.mark.parametrize("columns", [60, 80])
def test_a_terminal_table_wraps_titles_and_keeps_ids(on_terminal, columns):
    words = [f"word{number}" for number in range(40)]
    asked = save_catalog(["a-rather-long-id"], [" ".join(words)])
    shown = STYLE.sub("", on_terminal(*asked, "--why", columns=columns))
    assert max(map(len, shown.splitlines())) <= columns
    assert {*words, "a-rather-long-id", "because"} <= set(shown.split())


def test_an_input_is_never_overwritten(cli, films, saved):
    shutil.copytree(films, "site/data")
    shutil.copy(saved, "m.fwalk")
    Path("link.csv").symlink_to("site/data/saves.csv")
    Path("deny.txt").write_text("moon\n")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for command in [
        "recommend site/data/saves.csv --all -o site/data/../data/saves.csv",
        "recommend --saves site/data/saves.csv --all -o link.csv",
        "recommend site/data --all -o site/data/tags.csv",
        "recommend site --all -o site/data/tags.csv",
        "recommend m.fwalk --all -o m.fwalk --format csv",
        "recommend m.fwalk --all --deny deny.txt -o deny.txt",
        "inspect site/data -o site/data/items.csv",
        "fit site/data -o link.csv",
        "fit -o site/data/saves.csv site/data/tags.csv",
        "update m.fwalk --add link.csv -o site/data/saves.csv",
    ]:
        assert "would overwrite" in cli(*command.split()).error
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.parquet"])
def test_earlier_results_among_the_data_may_be_replaced(cli, films, name):
    shutil.copytree(films, "data")
    for k in (3, 1):
        result = cli("recommend", "data", "--all", "-k", k, "--model=popular", "-o", f"data/{name}")
        assert result.status == 0, result.err
