"""One model file, sent to each executor once and mapped by its Python workers."""

import hashlib
import threading
from functools import lru_cache
from pathlib import Path
from weakref import WeakKeyDictionary

from pyspark import SparkContext, SparkFiles, TaskContext

from folkwalk.recommender.recommender import Recommender
from folkwalk.recommender.training import load

_names: WeakKeyDictionary[Recommender, str] = WeakKeyDictionary()
_shipping = threading.Lock()


def ship(model: Recommender, context: SparkContext) -> str:
    """Offer the model to the executors, and return its name there: a digest of its contents."""
    # An executor that joins late fetches every file ever added, so the copy must last as long as
    # the context. Spark deletes this folder when that stops.
    folder = Path(SparkFiles.getRootDirectory()) / "folkwalk-models"
    with _shipping:
        if model in _names and (folder / _names[model]).exists():
            return _names[model]
        folder.mkdir(exist_ok=True)
        draft = folder / "draft"
        model.save(draft)
        with draft.open("rb") as file:
            name = f"{hashlib.file_digest(file, 'sha256').hexdigest()}.fwalk"
        if (folder / name).exists():
            draft.unlink()
        else:
            context.addFile(str(draft.rename(folder / name)))
        _names[model] = name
        return name


def received(name: str) -> Recommender:
    """In a task: the shipped model, on as many threads as the task has cores."""
    context = TaskContext.get()
    assert context is not None
    return _loaded(SparkFiles.get(name), context.cpus())


@lru_cache(maxsize=4)
def _loaded(path: str, threads: int) -> Recommender:
    return load(path, threads=threads, mmap=True)
