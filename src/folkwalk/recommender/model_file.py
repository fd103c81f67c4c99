"""What a model file holds: the rows, the settings, what was learned, and the graph's cache."""

import os
from typing import NamedTuple

from folkwalk import store
from folkwalk.data.dataset import Dataset
from folkwalk.errors import FolkwalkError
from folkwalk.graph.cache import ArrayCache
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Learned, Model
from folkwalk.models.registry import model_named


class Saved(NamedTuple):
    data: Dataset
    model: Model
    learned: Learned
    cache: ArrayCache


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    data_arrays, data_meta = saved.data.state()
    sections = {"data/": data_arrays, "shelf/": saved.cache.contents()}
    arrays = {
        prefix + name: a for prefix, section in sections.items() for name, a in section.items()
    }
    # Every setting is written, so that a later change of a default leaves this model as it is.
    model = {"name": saved.model.name, "settings": saved.model.model_dump()}
    store.write(path, arrays, {"data": data_meta, "model": model, "learned": saved.learned})


def read(path: str | os.PathLike[str]) -> Saved:
    arrays, meta = store.read(path)

    def section(prefix: str) -> dict[str, Array]:
        return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}

    try:
        model = model_named(meta["model"]["name"])(**meta["model"]["settings"])
        data = Dataset.from_state(section("data/"), meta["data"])
        return Saved(data, model, dict(meta["learned"]), ArrayCache(section("shelf/")))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise FolkwalkError(f"{path} is damaged: it describes no model. Fit it again.") from error
