"""Recommendations by random walks over saves, tags and friends."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from folkwalk.errors import FolkwalkError, FolkwalkWarning, UnknownIdError
from folkwalk.runtime import forks as _forks  # noqa: F401 (it watches for forks from now on)

if TYPE_CHECKING:
    from folkwalk.data.dataset import Dataset as Dataset
    from folkwalk.data.readers import read as read
    from folkwalk.evaluation.comparison import evaluate as evaluate
    from folkwalk.evaluation.protocol import split as split
    from folkwalk.evaluation.results import Evaluation as Evaluation
    from folkwalk.evaluation.tuning import tune as tune
    from folkwalk.models.registry import *  # noqa: F403
    from folkwalk.recommender.recommender import Recommender as Recommender
    from folkwalk.recommender.training import fit as fit
    from folkwalk.recommender.training import load as load

# Imported on first use, so that `folkwalk --help` does not wait for polars and numba.
_HOMES = {
    "Dataset": "data.dataset",
    "read": "data.readers",
    "fit": "recommender.training",
    "load": "recommender.training",
    "Recommender": "recommender.recommender",
    "evaluate": "evaluation.comparison",
    "Evaluation": "evaluation.results",
    "split": "evaluation.protocol",
    "tune": "evaluation.tuning",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"folkwalk.{_HOMES[name]}"), name)
    if name == "__all__":
        return __dir__()
    if name[0].isupper() and name in (models := _models()):
        return models[name]
    raise AttributeError(f"module 'folkwalk' has no attribute {name!r}")


def __dir__() -> list[str]:
    errors = FolkwalkError, FolkwalkWarning, UnknownIdError
    return sorted([*_HOMES, *_models(), *(error.__name__ for error in errors)])


def _models() -> dict[str, type]:
    registered = import_module("folkwalk.models.registry").MODELS
    return {model.__name__: model for model in registered.values()}
