"""What a model file holds: the rows, the settings, the fitted state, and a cache.

The cache only makes loading quick. Without it, a model gives the same answers.
"""

import os
from typing import Any, NamedTuple

from folkwalk import store
from folkwalk.data import format_1
from folkwalk.data.dataset import Dataset
from folkwalk.errors import FolkwalkError
from folkwalk.models.base import Factors, Learned, Model
from folkwalk.models.registry import model_named

# Format 1 keyed Blend's weights by the labels that `explain` showed.
_FORMAT_1_IDS = {
    "similar users": "users",
    "closest users": "near_users",
    "distant users": "far_users",
    "chosen items": "seed_items",
    "matching tags": "tag_cosine",
    "related topics": "tag_walk",
    "own tags": "user_tags",
    "chosen tags": "seed_tags",
    "friends of friends": "far_friends",
    "chosen friends": "seed_friends",
    "taste": "factors",
    "tag count": "tag_count",
    "bold": "confidence",
}


class Saved(NamedTuple):
    data: Dataset
    model: Model
    learned: Learned
    factors: Factors
    cache: store.Arrays


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    store.write(path, *parts(saved))


def parts(saved: Saved) -> tuple[store.Arrays, dict[str, Any]]:
    data_arrays, data_meta = saved.data.state()
    sections = {"data/": data_arrays, "factors/": saved.factors, "cache/": saved.cache}
    arrays = {
        prefix + name: section[name]
        for prefix, section in sections.items()
        for name in sorted(section)
    }
    # Every setting is written, so that a later change of a default leaves this model as it is.
    model = {"name": saved.model.name, "settings": saved.model.model_dump()}
    return arrays, {"data": data_meta, "model": model, "learned": saved.learned}


def read(path: str | os.PathLike[str], *, mmap: bool = False) -> Saved:
    arrays, meta = store.read(path, mmap=mmap)

    def section(prefix: str) -> store.Arrays:
        return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}

    try:
        model = model_named(meta["model"]["name"])(**meta["model"]["settings"])
        restore = Dataset.from_state if "scales" in meta["data"] else format_1.migrated
        data = restore(section("data/"), meta["data"])
        learned, factors = dict(meta["learned"]), section("factors/")
        if derived := section("shelf/"):
            learned, factors = _migrated(learned, derived)
        return Saved(data, model, learned, factors, section("cache/"))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise FolkwalkError(f"{path} is damaged: it describes no model. Fit it again.") from error


def _migrated(learned: Learned, arrays: store.Arrays) -> tuple[Learned, Factors]:
    """Format 1 kept the factors among its derived arrays. The rest of those are made again."""
    kept = "/factors", "blend/confidence"
    factors = {name.rpartition("/")[2]: a for name, a in arrays.items() if name.endswith(kept)}
    if "outline" not in learned:
        return learned, factors

    def by_id(table: str) -> dict[str, Any]:
        return {
            ":".join(_FORMAT_1_IDS.get(word, word) for word in key.split(":")): value
            for key, value in learned["weights"][table].items()
        }

    weights = {"values": by_id("values"), "maxima": by_id("peaks"), "cold_start": by_id("stranger")}
    hyperparameters = {n: v for n, v in learned["outline"].items() if n != "factorise_once"}
    return {"hyperparameters": hyperparameters, "weights": weights}, factors
