"""Every model by name. Adding a model takes its own file and one line here."""

from folkwalk.errors import FolkwalkError
from folkwalk.models.base import Model
from folkwalk.models.popular import Popular
from folkwalk.models.restart_walk import RestartWalk
from folkwalk.models.similarity_walk import SimilarityWalk

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (
        SimilarityWalk,
        RestartWalk,
        Popular,
    )
}
DEFAULT_MODEL: type[Model] = RestartWalk


def model_named(name: str) -> type[Model]:
    if name not in MODELS:
        raise FolkwalkError(f'No model "{name}". The models are: {", ".join(MODELS)}.')
    return MODELS[name]
