import base64
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import polars as pl
import pytest
from bs4 import BeautifulSoup
from scipy import stats

import folkwalk as fw
from folkwalk.models.registry import DEFAULT_MODEL, MODELS
from tests.evaluation.sites import Silent, community, day, tables


@pytest.fixture(scope="module")
def result(site):
    models = [fw.Popular(), fw.SimilarityWalk(), fw.Random()]
    return fw.evaluate(site, models, split=0.2, runs=3, seed=5)


def test_the_model_that_sees_the_structure_wins_clearly(result):
    assert result.best == fw.SimilarityWalk()
    tests = result.tests.filter(metric="ndcg")
    assert set(tests["model"]) == {"popular", "random"}
    assert (tests["high"] < 0).all()
    assert (tests["p_adjusted"] < 1e-6).all()
    text = str(result)
    assert text.startswith(
        f"similarity-walk has the highest NDCG@10: {result.summary['ndcg'][0]:.3f}."
    )
    assert "more than chance" in text


@pytest.mark.parametrize("width", [50, 80])
def test_a_narrow_screen_loses_no_figure(result, width):
    narrow, wide = result.text(width), result.text(1000)
    assert max(map(len, narrow.splitlines())) <= width
    assert sorted(re.findall(r"\d\.\d+", narrow)) == sorted(re.findall(r"\d\.\d+", wide))


def test_runs_are_the_splits_of_consecutive_seeds(site, result):
    alone = [
        fw.evaluate(site, fw.Popular(), split=0.2, seed=s, ablate=False).summary["ndcg"][0]
        for s in (5, 6, 7)
    ]
    assert result.runs.filter(model="popular")["ndcg"].to_list() == pytest.approx(alone)
    assert len(set(alone)) == 3
    assert result.summary.filter(model="popular")["ndcg"].item() == pytest.approx(sum(alone) / 3)
    theirs = stats.f_oneway(*(runs["ndcg"] for runs in result.runs.partition_by("model")))
    assert result.anova.row(0) == (
        "ndcg",
        "run",
        pytest.approx(theirs[0]),
        pytest.approx(theirs[1]),
    )


def test_an_ablation_equals_evaluating_the_poorer_data(site):
    model = fw.RestartWalk()
    ablated = fw.evaluate(site, model).ablations.filter(metric="ndcg")
    assert ablated["without"].to_list() == ["tags", "friends", "tags and friends"]
    for lacking, mean in ablated.select("without", "mean").iter_rows():
        poorer = fw.Dataset(
            **{name: rows for name, rows in tables().items() if name not in lacking}
        )
        assert mean == pytest.approx(
            fw.evaluate(poorer, model, ablate=False).summary["ndcg"].item()
        )


def test_tags_are_found_to_help_where_only_they_link_the_items():
    sparse = community(items_a_club=60, held=3)
    result = fw.evaluate(sparse, [fw.SimilarityWalk(), fw.Popular()], k=30)
    assert "Tags help it" in str(result)
    assert "Friends make no clear difference to it" in str(result)
    assert (result.ablations.filter(model="popular")["difference"] == 0).all()


def test_breakdowns_count_known_and_new_users_and_items():
    before = [("u", "a"), ("v", "a"), ("v", "b"), ("v", "c")]
    after = [("u", "b"), ("u", "fresh"), ("v", "fresh"), ("newcomer", "a")]
    saves = [
        {"user_id": user, "item_id": item, "timestamp": day(number)}
        for number, rows in enumerate([before, after])
        for user, item in rows
    ]
    result = fw.evaluate(fw.Dataset(saves=saves), fw.Popular(), split=day(1))
    groups = result.breakdowns.filter(metric="recall").select(
        "by", "group", "users", "pairs", "mean"
    )
    assert groups.rows() == [
        ("history", "0", 1, 1, 1),
        ("history", "1-2", 1, 2, 0.5),
        ("history", "3-5", 1, 1, 0),
        ("users", "known", 2, 3, 0.25),
        ("users", "new", 1, 1, 1),
        ("items", "known", 2, 2, 1),
        ("items", "new", 2, 2, 0),
    ]


def test_a_sample_of_users_is_the_same_in_every_run_and_is_reported(site):
    result = fw.evaluate(site, fw.Popular(), split=0.2, max_users=30, runs=2, ablate=False)
    assert result.per_user["user_id"].value_counts()["count"].to_list() == [2] * 30
    assert "Users scored: 30 drawn from 120" in str(result)


def test_models_of_one_kind_are_named_by_their_settings(site):
    models = [fw.ItemKnn(), fw.ItemKnn(neighbors=3), fw.ItemKnn(), fw.Popular]
    names = fw.evaluate(site, models, ablate=False).models
    assert set(names) == {"item-knn", "item-knn neighbors=3", "popular"}


def test_the_usual_models_include_the_default(site):
    assert {DEFAULT_MODEL.name, "popular", "newest"} < set(fw.evaluate(site, ablate=False).models)


@pytest.mark.parametrize("k", [1, 10**12])
def test_the_least_data_still_gives_a_whole_result_for_every_model(tmp_path, k):
    data = fw.Dataset(
        tags={
            "user_id": [7, 7],
            "item_id": [1, 2],
            "tag": ["x", "y"],
            "timestamp": [day(0), day(1)],
        },
        friends={"user_id": [7], "friend_id": [8]},
    )
    result = fw.evaluate(data, [*MODELS.values(), Silent()], k=k)
    assert str(result).startswith("All models score alike")
    assert json.loads(result.to_json())["scores"][0]["low"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "auc"}, 'metric is "auc"; choose from ndcg'),
        ({"k": 0}, "k is 0"),
        ({"runs": 0}, "runs is 0"),
        ({"seed": -1}, "seed is -1"),
        ({"trials": 1.5}, "trials is 1.5"),
        ({"max_users": 0}, "max_users is 0"),
        ({"models": []}, "models is empty"),
        ({"models": "popular"}, "model is 'popular'"),
        ({"split": "last", "runs": 2}, "only one way"),
        ({"data": pl.DataFrame()}, "data is a DataFrame"),
    ],
)
def test_bad_arguments_are_named(site, arguments, message):
    with pytest.raises(fw.FolkwalkError, match=re.escape(message)):
        fw.evaluate(**{"data": site, **arguments})


def test_evaluate_needs_no_extra_and_what_does_says_so(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["optuna", "matplotlib", "jinja2", "pandas", "pyarrow"]))
import folkwalk as fw
data = fw.Dataset(saves={"user_id": [1, 2] * 6, "item_id": [1, 2, 3, 4, 5] * 2 + [6, 7]})
result = fw.evaluate(data, fw.Popular())
print(result)
for extra in (lambda: result.report("page.html"), lambda: fw.tune(data, fw.ItemKnn)):
    try:
        extra()
    except fw.FolkwalkError as error:
        print(error)
"""
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.stdout.startswith("popular scores NDCG@10"), ran.stderr
    assert ran.stdout.count('-m pip install "folkwalk[eval]"') == 2


def test_the_page_is_self_contained_and_keeps_names_as_text(site, tmp_path):
    names = ['<script>alert("x")</script>', "_$\\frac$ & [b]猫\x01"]
    result = fw.evaluate(site, dict(zip(names, [fw.ItemKnn(), fw.Popular()], strict=True)))
    result.report(tmp_path / "page.html")
    page = BeautifulSoup((tmp_path / "page.html").read_text("utf-8"), "html.parser")
    assert not page.select("script, link, iframe")
    assert all(link["href"].startswith("#") for link in page.select("[href]"))
    first_table = [[cell.text for cell in row("td")] for row in page.tbody("tr")]
    assert [row[:2] for row in first_table] == [
        [name, f"{ndcg:.3f}"] for name, ndcg in zip(names, result.summary["ndcg"], strict=True)
    ]
    assert len(page("img")) >= 3
    for image in page("img"):
        drawing = base64.b64decode(image["src"].removeprefix("data:image/svg+xml;base64,"))
        assert names[0] in ElementTree.fromstring(drawing).itertext()
    assert "[b]猫" in str(result)
