"""Threads, forks, other processes and unfriendly installs."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

import folkwalk as fw
from tests.graphs import Tables
from tests.recommender.suite import (
    ALL,
    DATA,
    TABLES,
    answers,
    assert_same_answers,
    every_model,
    fitted,
)

UNUSUAL_MODEL = fw.SimilarityWalk(
    similarity="cosine", steps=None, neighbors=2, beam=7, tolerance=3e-7, item_damping=1 / 3
)
UNUSUAL_ROWS = Tables(
    saves=[("Zoë", "東京", 2.5), ("Zoë", "AC/DC", 1), ("🎷", "東京", 1), ("007", "a\nb", 1)],
    tags=[("🎷", "Ελλάδα", "running"), ("7", "AC/DC", "c++"), ("7", "a\nb", "c#")],
    friends=[("Zoë", "7")],
)


def run_child(job, folder, **options):
    command = [sys.executable, "-m", "tests.recommender.child", job, str(folder)]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, capture_output=True, text=True, cwd=root, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) | {"stderr": done.stderr}


@pytest.fixture(scope="module")
def unusual():
    plain = UNUSUAL_ROWS.dataset()
    data = fw.Dataset(plain.saves, plain.tags, plain.friends, directed=True, stem="english")
    return fw.fit(data, UNUSUAL_MODEL)


@pytest.fixture(scope="module")
def second_process(tmp_path_factory, unusual):
    """The findings of one process that starts after this one has filled the compile cache."""
    folder = tmp_path_factory.mktemp("models")
    for number, model in enumerate(ALL):
        answers(fitted(model))
        fitted(model).save(folder / f"{number}.fwalk")
    unusual.save(folder / "unusual.fwalk")
    TABLES["saves"].write_csv(folder / "saves.csv")
    return run_child("second_process", folder, env=os.environ | {"PYTHONHASHSEED": "1"})


def test_a_second_process_compiles_nothing(second_process):
    assert second_process["compiled"] == []
    assert "Compiling" not in second_process["stderr"]


def test_a_loaded_model_runs_the_same_kernels_as_a_fitted_one(second_process):
    assert second_process["versions after loading"] == second_process["versions after fitting"] > 0


def test_settings_and_unicode_ids_come_from_the_file_alone(second_process, unusual):
    assert second_process["settings"] == UNUSUAL_MODEL.model_dump()
    assert second_process["lists"] == unusual.recommend(unusual.users, why=True).write_json()
    assert second_process["stemmed"] == unusual.recommend_for(tags="running").write_json()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity")
def test_all_models_share_one_thread_budget_that_follows_affinity(second_process):
    assert second_process["budget"] == min(2, len(os.sched_getaffinity(0)))
    assert second_process["workers"] <= second_process["budget"]
    assert second_process["budget on one CPU"] == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_is_told_to_use_spawn(second_process):
    outcomes = second_process["forked"]
    refused = {c for c, o in outcomes.items() if o.startswith("FolkwalkError") and "spawn" in o}
    assert {call: outcomes[call] for call in outcomes.keys() - refused} == {}
    assert second_process["parent"] == fitted(ALL[0]).recommend("user01")["item_id"].to_list()


def test_a_model_sent_to_a_spawned_worker_arrives_or_says_how_to_send_it(unusual):
    try:
        arrived = pickle.loads(pickle.dumps(unusual))
    except fw.FolkwalkError as error:
        assert "load" in str(error)
    else:
        assert arrived.recommend("Zoë").equals(unusual.recommend("Zoë"))


@every_model
def test_eight_threads_get_the_serial_answers(model):
    users = [f"user{number:02}" for number in (0, 1, 2, 3) * 2]
    # A new model, so that the threads also race to make whatever is made on first use.
    shared, start = fw.fit(DATA, model, threads=2), Barrier(len(users))

    def ask(user):
        start.wait()
        return answers(shared, user)

    with ThreadPoolExecutor(len(users)) as pool:
        together = list(pool.map(ask, users))
    serial = {user: answers(fitted(model), user) for user in set(users)}
    for user, found in zip(users, together, strict=True):
        assert_same_answers(found, serial[user])


def test_a_read_only_install_with_no_home_runs_without_the_cache(tmp_path):
    package = tmp_path / "site" / "folkwalk"
    shutil.copytree(Path(fw.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but nobody can make a folder where a file stands.
    for init in list(package.rglob("__init__.py")):
        (init.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    before = sorted(tmp_path.rglob("*"))
    environment = {n: v for n, v in os.environ.items() if not n.startswith(("NUMBA_", "XDG_"))}
    homes = dict.fromkeys(["HOME", "USERPROFILE", "LOCALAPPDATA"], str(tmp_path / "home"))
    # Only the time to compile matters here, not the speed of what comes out.
    environment |= homes | {"PYTHONPATH": str(package.parent), "NUMBA_OPT": "0"}

    found = run_child("read_only", tmp_path, env=environment)
    assert Path(found["package"]).parent == package
    assert found["rows"] == [["b", "walk"]]
    assert found["compiled"]
    assert found["stderr"].count("Compiling") == 1
    assert sorted(tmp_path.rglob("*")) == before
