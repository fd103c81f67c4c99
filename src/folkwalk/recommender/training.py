"""The two ways to get a `Recommender`."""

import os

from folkwalk.data.dataset import Dataset, require_dataset
from folkwalk.errors import FolkwalkError
from folkwalk.graph.cache import ArrayCache
from folkwalk.graph.graph import Graph
from folkwalk.models.base import Model
from folkwalk.models.costs import check_fit
from folkwalk.models.registry import as_model
from folkwalk.recommender import model_file
from folkwalk.recommender.recommender import Recommender
from folkwalk.runtime.forks import guarded
from folkwalk.runtime.threads import thread_budget


@guarded
def fit(
    data: Dataset, model: Model | type[Model] | None = None, *, threads: int | None = None
) -> Recommender:
    """Fit a model, `Blend()` by default, on `threads` threads: by default one for each CPU.

    A fit that memory cannot hold is refused, and one of over an hour starts with a warning.
    """
    require_dataset("data", data)
    model = as_model(model)
    if not len(data.rows.saves.item) and not len(data.rows.taggings.item):
        raise FolkwalkError("There is nothing to learn from: the data has no saves and no tags.")
    graph = Graph(data.rows, thread_budget(threads))
    check_fit(model, model.cost(graph))
    return Recommender(data, model, model.learn(graph), graph)


@guarded
def load(
    path: str | os.PathLike[str], *, threads: int | None = None, mmap: bool = False
) -> Recommender:
    """Open a saved model. With `mmap`, the processes that load one file share its memory.

    Replace a mapped file only by `save` or `mv`: writing into it, as `cp` does, crashes them.
    """
    data, model, learned, factors, cache = model_file.read(path, mmap=mmap)
    graph = Graph(data.rows, thread_budget(threads), ArrayCache(cache))
    try:
        return Recommender(data, model, learned, graph, factors)
    except (KeyError, TypeError, ValueError) as error:
        raise FolkwalkError(f"{path} is damaged: its parts do not agree. Fit it again.") from error
