"""What `test_running` does in other processes. Each job prints its findings as JSON."""

import json
import multiprocessing
import os
import sys
import threading
import warnings
from pathlib import Path

from numba.core import event

import folkwalk as fw


def compiled_in(recording):
    return sorted({str(noted.data["dispatcher"].__name__) for _, noted in recording.buffer})


def kernel_versions():
    """How many type signatures the kernels have been called with, compiled or from the cache."""
    modules = [m for name, m in sys.modules.items() if name.startswith("folkwalk.kernels.")]
    return sum(len(getattr(v, "signatures", ())) for m in modules for v in vars(m).values())


def in_fork(call):
    """What becomes of a call in a forked child."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def attempt():
        try:
            call()
            sender.send("answered")
        except Exception as error:
            sender.send(f"{type(error).__name__}: {error}")

    child = context.Process(target=attempt)
    with warnings.catch_warnings(action="ignore"):
        child.start()
    outcome = receiver.recv() if receiver.poll(5) else "hung"
    child.kill()
    child.join()
    return outcome


def second_process(folder):
    """Ask everything of fitted and of loaded models, on two CPUs at most, and then fork."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    from tests.recommender.suite import ALL, DATA, TABLES, answers, fitted

    found = {}
    with event.install_recorder("numba:compile") as recording:
        for model in ALL:
            answers(fitted(model))
        found["versions after fitting"] = kernel_versions()
        for number in range(len(ALL)):
            answers(fw.load(folder / f"{number}.fwalk"))
        found["versions after loading"] = kernel_versions()
    found["compiled"] = compiled_in(recording)

    unusual = fw.load(folder / "unusual.fwalk")
    found["settings"] = unusual.model.model_dump()
    found["lists"] = unusual.recommend(unusual.users, why=True).write_json()
    found["stemmed"] = unusual.recommend_for(tags="RUNS").write_json()

    found["budget"] = unusual.graph.threads
    found["workers"] = sum(t.name.startswith("folkwalk") for t in threading.enumerate())
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
        found["budget on one CPU"] = fw.load(folder / "unusual.fwalk").graph.threads

    model = fitted(ALL[0])
    stream = model.recommend_in_batches(model.users)
    calls = {
        "recommend": lambda: model.recommend(model.users),
        "a stream begun earlier": lambda: list(stream),
        "recommend_for": lambda: model.recommend_for("item00"),
        "similar_items": lambda: model.similar_items("item00"),
        "similar_users": lambda: model.similar_users("user01"),
        "recommend_users": lambda: model.recommend_users("item00"),
        "suggest_tags": lambda: model.suggest_tags("user01", "item00"),
        "explain": lambda: model.explain("user01", "item00"),
        "update": lambda: model.update(add=DATA),
        "forget": lambda: model.forget(users="user01"),
        "save": lambda: model.save(folder / "forked.fwalk"),
        "fit": lambda: fw.fit(DATA),
        "load": lambda: fw.load(folder / "0.fwalk"),
        "Dataset": lambda: fw.Dataset(**TABLES),
        "read": lambda: fw.read(folder / "saves.csv"),
    }
    if hasattr(os, "fork"):
        found["forked"] = {name: in_fork(call) for name, call in calls.items()}
        found["parent"] = model.recommend("user01")["item_id"].to_list()
    return found


def read_only(_):
    with event.install_recorder("numba:compile") as recording:
        data = fw.Dataset(saves={"user_id": ["ada", "bo", "bo"], "item_id": ["a", "a", "b"]})
        listed = fw.fit(data, fw.RestartWalk()).recommend("ada")
    return {
        "package": fw.__file__,
        "compiled": compiled_in(recording),
        "rows": listed.select("item_id", "source").rows(),
    }


if __name__ == "__main__":
    job = {"second_process": second_process, "read_only": read_only}[sys.argv[1]]
    print(json.dumps(job(Path(sys.argv[2]))))
