"""What every model is: settings, declared once, and a way to build a scorer from a graph."""

import difflib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import pydantic

from folkwalk.errors import FolkwalkError
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.costs import Cost
from folkwalk.models.scorers import Scorer

#: What a model learns from the data and keeps through updates. It must be JSON.
Learned = dict[str, Any]
#: The arrays that it fits to the present rows, and brings up to date with each update.
Factors = dict[str, Array]


@dataclass(frozen=True)
class Between:
    """The range that `tune` searches for a setting."""

    low: float
    high: float
    log: bool = False


class OneOf:
    """The values that `tune` tries for a setting."""

    def __init__(self, *choices: str | float | bool | None) -> None:
        self.choices = choices


class Model(pydantic.BaseModel, ABC):
    """A model's fields are its settings: the command line, the file and the tuner read them."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    #: What the command line and the model file call it.
    name: ClassVar[str]

    if not TYPE_CHECKING:  # type checkers keep the signature made from the fields

        def __init__(self, *unnamed: Any, **settings: Any) -> None:
            if unnamed:
                raise FolkwalkError(f"{type(self).__name__} takes its settings by name.")
            try:
                super().__init__(**settings)
            except pydantic.ValidationError as error:
                raise FolkwalkError(_complaint(type(self), error)) from None

    def cost(self, graph: Graph) -> Cost:
        """A quick estimate, for a model whose time or memory can get out of hand."""
        return Cost()

    def learn(self, graph: Graph) -> Learned:
        """Whatever must be learned once, rather than rebuilt with each update."""
        return {}

    def factorise(self, graph: Graph, learned: Learned) -> Factors:
        """Whatever arrays are fitted, rather than derived. `build` finds them in `learned`."""
        return {}

    def fold_in(self, graph: Graph, learned: Learned, earlier: Factors, codes: Array) -> Factors:
        """The factors for a later graph. `codes` has each of its items' earlier code, or -1."""
        return self.factorise(graph, learned)

    @abstractmethod
    def build(self, graph: Graph, learned: Learned) -> Scorer:
        """Get ready for queries. Costly arrays go in the graph's cache, which is saved."""

    def __repr__(self) -> str:
        changed = self.model_dump(exclude_defaults=True)
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in changed.items())})"

    __str__ = __repr__


def _complaint(model: type[Model], error: pydantic.ValidationError) -> str:
    fault = error.errors()[0]
    if not fault["loc"]:
        return f"{model.__name__}: {fault['ctx']['error']}."
    setting = str(fault["loc"][0])
    if fault["type"] != "extra_forbidden":
        rule = fault["msg"].replace("Input", "it", 1)
        return f"{model.__name__}: {setting} is {fault['input']!r}; {rule}."
    close = difflib.get_close_matches(setting, model.model_fields, n=1)
    hint = f'Did you mean "{close[0]}"?' if close else f"It has: {', '.join(model.model_fields)}."
    return (
        f'{model.__name__} has no setting "{setting}". {hint if model.model_fields else ""}'.strip()
    )
