"""What a server serves, and how it keeps that fresh."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from folkwalk.data.dataset import Dataset
    from folkwalk.models.base import Model
    from folkwalk.recommender.recommender import Recommender


class Origin(Protocol):
    """Data and a choice of model, or a saved model. Only the builder ever asks it anything."""

    def saved_model(self) -> Path | None: ...

    def model(self) -> "Model": ...

    def dataset(self, *, quiet: bool = False) -> "Dataset": ...

    def recommender(self) -> "Recommender": ...


@dataclass(frozen=True)
class Settings:
    """Without an origin, the server goes on from the folder. Without a folder, it is read-only."""

    origin: Origin | None
    folder: Path | None
    rebuild_after: float
    relearn_after: float
    refresh: float | None
