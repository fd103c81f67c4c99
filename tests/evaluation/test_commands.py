import io
import json

import polars as pl
import pytest

import folkwalk as fw
from folkwalk.cli.entry import run
from tests.evaluation.sites import tables


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs in a folder that has the made-up site in `data`, and gives status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name, rows in tables().items():
        rows.write_parquet(tmp_path / "data" / f"{name}.parquet")
    return lambda line: (run(line.split()), *capsys.readouterr())


def test_evaluate_prints_what_the_library_gives(command, site):
    line = "evaluate data --model popular --model item-knn --set neighbors=7 -k 5 --runs 2 --seed 3"
    result = fw.evaluate(site, [fw.Popular(), fw.ItemKnn(neighbors=7)], k=5, runs=2, seed=3)
    assert command(line)[1].split("Beyond")[0] == str(result).split("Beyond")[0]
    record = json.loads(command(f"{line} --format json")[1])
    assert record["ablations"] == result.ablations.to_dicts()
    assert record["models"]["item-knn"]["settings"]["neighbors"] == 7
    scores = pl.read_csv(io.StringIO(command(f"{line} --format csv")[1]))
    assert scores["mean"].to_list() == pytest.approx(result.scores["mean"].to_list())


def test_evaluate_writes_a_page_and_a_picture(command, tmp_path):
    status, _, _ = command(
        "evaluate data --model popular --no-ablation --report r.html --plot p.png"
    )
    assert status == 0
    assert "<h1>popular scores NDCG@10" in (tmp_path / "r.html").read_text("utf-8")
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_what_tune_writes_goes_to_fit_and_evaluate(command, site):
    line = "tune data --model similarity-walk --set steps=3 --trials 12"
    tuned = fw.tune(site, fw.SimilarityWalk(steps=3), trials=12)
    assert tuned != fw.SimilarityWalk(steps=3)
    trials = pl.read_csv(io.StringIO(command(f"{line} --format csv")[1]))
    assert (
        trials.sort("score", "trial", descending=[True, False])["item_damping"][0]
        == tuned.item_damping
    )
    assert command(f"{line} -o best.json")[0] == 0
    assert command("fit data --settings best.json -o file.fwalk")[0] == 0
    assert command(f"fit data {command(line)[1]} -o flags.fwalk")[0] == 0
    assert fw.load("file.fwalk").model == fw.load("flags.fwalk").model == tuned
    record = json.loads(
        command("evaluate data --settings best.json --no-ablation --format json")[1]
    )
    assert record["models"]["similarity-walk"]["settings"] == tuned.model_dump()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate data --set steps=2", "--set needs a --model"),
        ("evaluate data --model item-knn --set neighbours=2", 'Did you mean "neighbors"?'),
        ("evaluate data --split 20", "give a share between 0 and 1"),
        ("evaluate data --report data/saves.parquet", "end its name in .html"),
        ("evaluate data --report nowhere/r.html", "there is no folder"),
        ("evaluate data --report r.html -o r.html --format csv", "two outputs"),
        ("evaluate data --plot p.gif", "end its name in .svg"),
        ("evaluate data -o data/saves.parquet", "is an input"),
        ("tune data --model popular", "no setting left to tune"),
        ("reproduce smith data", "'zhang', 'pongnumkul'"),
        ("reproduce zhang data/saves.parquet", "needs 100 users who each tagged"),
        ("reproduce pongnumkul data/tags.parquet", "needs saves and friendships"),
    ],
)
def test_a_mistake_gets_one_line(command, line, message):
    status, out, err = command(line)
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


@pytest.mark.parametrize(("paper", "claims"), [("zhang", 15), ("pongnumkul", 7)])
def test_reproduce_runs_in_its_quick_form(command, tmp_path, paper, claims):
    status, out, err = command(f"reproduce {paper} data --quick --format json --plot p.svg")
    record = json.loads(out)
    assert status == 0
    assert err.count("\n") > 5
    assert len(record["claims"]) == claims
    assert (tmp_path / "p.svg").stat().st_size
    scores = pl.DataFrame(record["scores"], infer_schema_length=None)
    metric, walk = ("precision", "RW") if paper == "zhang" else ("mean", "direct")
    means = dict(scores.group_by("method").agg(pl.col(metric).mean()).iter_rows())
    assert means[walk] > 1.3 * means["Popular"]
