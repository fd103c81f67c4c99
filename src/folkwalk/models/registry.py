"""Every model by name. Adding a model takes its own file and one line here."""

from folkwalk.errors import FolkwalkError
from folkwalk.models.base import Model
from folkwalk.models.baselines.folkrank import FolkRank
from folkwalk.models.baselines.fusion import Fusion
from folkwalk.models.baselines.item_knn import ItemKnn
from folkwalk.models.baselines.newest import Newest
from folkwalk.models.baselines.plsa import Plsa
from folkwalk.models.baselines.random import Random
from folkwalk.models.baselines.tagicofi import TagiCoFi
from folkwalk.models.baselines.user_knn import UserKnn
from folkwalk.models.blend import Blend
from folkwalk.models.popular import Popular
from folkwalk.models.restart_walk import RestartWalk
from folkwalk.models.similarity_walk import SimilarityWalk

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (
        Blend,
        SimilarityWalk,
        RestartWalk,
        Popular,
        Random,
        Newest,
        UserKnn,
        ItemKnn,
        Fusion,
        Plsa,
        TagiCoFi,
        FolkRank,
    )
}
DEFAULT_MODEL: type[Model] = Blend


def model_named(name: str) -> type[Model]:
    if name not in MODELS:
        raise FolkwalkError(f'No model "{name}". The models are: {", ".join(MODELS)}.')
    return MODELS[name]
