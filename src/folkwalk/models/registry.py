"""Every model by name. Importing one here registers it."""

from folkwalk.errors import FolkwalkError
from folkwalk.models.base import Model

# In the order in which they are listed.
# isort: off
from folkwalk.models.blend import Blend as Blend
from folkwalk.models.similarity_walk import SimilarityWalk as SimilarityWalk
from folkwalk.models.restart_walk import RestartWalk as RestartWalk
from folkwalk.models.popular import Popular as Popular
from folkwalk.models.baselines.random import Random as Random
from folkwalk.models.baselines.newest import Newest as Newest
from folkwalk.models.baselines.trending import Trending as Trending
from folkwalk.models.baselines.sequential_rules import SequentialRules as SequentialRules
from folkwalk.models.baselines.own_items import OwnItems as OwnItems
from folkwalk.models.baselines.user_knn import UserKnn as UserKnn
from folkwalk.models.baselines.item_knn import ItemKnn as ItemKnn
from folkwalk.models.baselines.fusion import Fusion as Fusion
from folkwalk.models.baselines.plsa import Plsa as Plsa
from folkwalk.models.baselines.tagicofi import TagiCoFi as TagiCoFi
from folkwalk.models.baselines.folkrank import FolkRank as FolkRank
# isort: on

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in list(globals().values())
    if isinstance(model, type) and issubclass(model, Model) and model is not Model
}
DEFAULT_MODEL: type[Model] = Blend


def model_named(name: str) -> type[Model]:
    if name not in MODELS:
        raise FolkwalkError(f'No model "{name}". The models are: {", ".join(MODELS)}.')
    return MODELS[name]


def as_model(model: object) -> Model:
    """A model as it is, a class at its default settings, and None as the default model."""
    model = DEFAULT_MODEL if model is None else model
    if isinstance(model, type) and issubclass(model, Model):
        return model()
    if not isinstance(model, Model):
        raise FolkwalkError(f"model is {model!r}; give one such as Blend() or SimilarityWalk().")
    return model
