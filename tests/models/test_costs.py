"""Costly work is announced, or refused, before it starts."""

import math
import tracemalloc
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import folkwalk as fw
from folkwalk.cli.entry import run
from folkwalk.graph.graph import Graph
from folkwalk.models import costs
from folkwalk.models.registry import MODELS
from folkwalk.runtime.resources import memory_limit
from tests.graphs import community

SMALL = fw.Dataset(**community())
ENDLESS = fw.RestartWalk(restart=0.001, tolerance=1e-12)


def scattered(users, items, saves):
    generator = np.random.default_rng(0)
    user, item = (generator.integers(size, size=saves) for size in (users, items))
    return pl.DataFrame({"user_id": user, "item_id": item})


@pytest.fixture(scope="module")
def medium():
    return fw.Dataset(saves=scattered(8000, 6000, 200_000))


@pytest.fixture(scope="module")
def crowd():
    """Two million users with one item in common: 4 × 10¹² pairs of neighbours."""
    return fw.Dataset(saves=pl.DataFrame({"user_id": np.arange(2_000_000), "item_id": 0}))


@pytest.fixture(autouse=True)
def warnings_stop_the_work():
    with warnings.catch_warnings(action="error", category=fw.FolkwalkWarning):
        yield


@pytest.mark.parametrize("model", MODELS.values())
def test_small_data_brings_no_warning(model):
    fitted = fw.fit(SMALL, model())
    assert fitted.recommend(fitted.users, 1).height == len(fitted.users)


@pytest.mark.parametrize(
    ("model", "cure"),
    [
        (fw.UserKnn(neighbors=1), "Use the default model or prune the data"),
        (fw.SimilarityWalk(neighbors=1), "Drop neighbors, use the default model"),
    ],
)
def test_a_long_fit_is_announced_before_it_starts(crowd, model, cure):
    with pytest.raises(fw.FolkwalkWarning, match=rf"will take about [\d.]+ hours. {cure}"):
        fw.fit(crowd, model, threads=1)


def test_a_fit_past_any_machines_memory_is_refused(crowd):
    with pytest.raises(fw.FolkwalkError, match=r"needs about [\d,.]+ GB .* Lower neighbors, use"):
        fw.fit(crowd, fw.UserKnn(neighbors=2_000_000))


def test_a_refusal_gives_the_limit_and_its_cure_works(medium, monkeypatch):
    monkeypatch.setattr(costs, "memory_limit", lambda: 60e6)
    with pytest.raises(fw.FolkwalkError, match=r"there is 60 MB\. Drop neighbors"):
        fw.fit(medium, fw.SimilarityWalk(neighbors=500), threads=1)
    assert fw.fit(medium, fw.SimilarityWalk(), threads=1).recommend(0).height == 10


def test_neighbours_that_cannot_exist_cost_nothing():
    saves = pl.DataFrame({"user_id": np.arange(20_000), "item_id": np.arange(20_000) // 2})
    estimate = fw.SimilarityWalk(neighbors=10**6).cost(Graph(fw.Dataset(saves=saves).rows))
    assert estimate.peak_bytes < 100e6


def test_a_long_batch_is_announced_before_its_first_list(medium):
    fitted = fw.fit(medium, ENDLESS, threads=1)
    announced = r"Making 8,000 lists with .* about [\d.]+ hours. Set beam=200"
    with pytest.raises(fw.FolkwalkWarning, match=announced):
        fitted.recommend_in_batches(fitted.users)
    with pytest.raises(fw.FolkwalkWarning, match="Making 6,000 lists"):
        fitted.similar_items(fitted.items)
    fitted.recommend_in_batches(fitted.users[:100])


def test_loading_and_single_queries_estimate_nothing(tmp_path, monkeypatch):
    fw.fit(SMALL, fw.Fusion()).save(tmp_path / "site.fwalk")
    monkeypatch.setattr(fw.Fusion, "cost", lambda *_: pytest.fail("an estimate was made"))
    assert fw.load(tmp_path / "site.fwalk").recommend("user01", 3).height == 3


def test_the_command_line_warns_in_one_line_and_goes_on(tmp_path, monkeypatch, capsys):
    fw.fit(SMALL, fw.RestartWalk()).save(tmp_path / "site.fwalk")
    monkeypatch.setattr(fw.RestartWalk, "cost", lambda *_: costs.Cost(query_seconds=36 * 3600))
    users = ["--user", "user01", "--user", "user02"]
    assert run(["recommend", str(tmp_path / "site.fwalk"), *users, "--threads", "1"]) == 0
    out, err = capsys.readouterr()
    assert "user02" in out
    assert err.splitlines() == [
        "Warning: Making 2 lists with RestartWalk() will take about 3 days. "
        "Use the default model or ask for fewer lists."
    ]


@pytest.mark.parametrize(
    "model",
    [
        fw.SimilarityWalk(),
        fw.SimilarityWalk(neighbors=50),
        fw.RestartWalk(transitions="bayesian"),
        fw.RestartWalk(beam=50),
        fw.FolkRank(),
        fw.ItemKnn(),
        fw.Fusion(),
        fw.Plsa(iterations=2),
        fw.TagiCoFi(iterations=1, factors=128),
    ],
    ids=repr,
)
def test_estimated_memory_is_near_what_is_allocated(medium, model):
    fw.fit(SMALL, model).recommend(["user01", "user02"])  # so that compiling is not counted
    tracemalloc.start()
    try:
        fw.fit(medium, model, threads=1).recommend(range(64))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak / 2 < model.cost(Graph(medium.rows)).peak_bytes < 2 * peak


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": "5000\n"}, 5000),
        ("0::/a/b", {"a/b/memory.max": "max\n", "a/memory.max": "7000\n"}, 7000),
        ("3:cpu:/x\n4:memory:/a", {"memory/a/memory.limit_in_bytes": "6000\n"}, 6000),
        ("4:memory:/seen/from/the/host", {"memory/memory.limit_in_bytes": "4000\n"}, 4000),
        ("0::/a", {"a/memory.max": "max\n", "other/memory.max": "1\n"}, math.inf),
    ],
)
def test_the_memory_limit_is_the_lowest_that_binds(tmp_path, groups, files, limit):
    psutil = pytest.importorskip("psutil")
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **texts}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_limit(tmp_path) == min(limit, psutil.virtual_memory().total)


def test_randoms_short_lists_are_the_start_of_its_whole_shuffle(medium):
    fitted = fw.fit(medium, fw.Random())
    whole = fitted.recommend(range(5), 6000)
    assert_frame_equal(fitted.recommend(range(5), 20), whole.filter(pl.col("rank") <= 20))
    last = whole.filter(user_id=0)["item_id"][-3:]
    assert fitted.recommend(0, allow=last)["item_id"].to_list() == last.to_list()


def test_an_update_is_estimated_as_a_fit_is(monkeypatch):
    model = fw.fit(fw.Dataset({"user_id": [1, 2], "item_id": [1, 1]}), fw.ItemKnn())
    monkeypatch.setattr(costs, "memory_limit", lambda: 1)
    with pytest.raises(fw.FolkwalkError, match="needs about"):
        model.update(add=fw.Dataset({"user_id": [3], "item_id": [1]}))
