"""A paper's experiments as a document that opens with the paper's claims."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from folkwalk.evaluation.document import Document
from folkwalk.evaluation.sections import Section
from folkwalk.tables import TextTable

#: Is told, in a few words, of each stage as it starts.
OnStage = Callable[[str], object]


class Claim(NamedTuple):
    statement: str
    measured: str
    held: bool


@dataclass(frozen=True, repr=False, eq=False)
class Reproduction(Document):
    paper: str
    #: The data, the effort spent and the settings, as JSON values.
    about: dict[str, Any]
    notes: Sequence[str]
    claims: Sequence[Claim]
    experiments: Sequence[Section]
    #: Every measurement behind the tables and charts.
    scores: pl.DataFrame

    def headline(self) -> str:
        held = sum(claim.held for claim in self.claims)
        return f"{self.paper}: {held} of {len(self.claims)} claims held on this data."

    def findings(self) -> list[str]:
        caution = "This quick form shows that the experiments run; it is too coarse to judge by."
        return [*([caution] if self.about["quick"] else []), *self.notes]

    def sections(self) -> list[Section]:
        rows = [[c.statement, "held" if c.held else "failed", c.measured] for c in self.claims]
        note = "The paper had other data, so orderings and ratios are compared."
        claims = Section(
            "Claims", note, TextTable(["claim", "verdict", "measured"], rows, range(3))
        )
        return [claims, *self.experiments]

    def contents(self) -> dict[str, Any]:
        claims = [claim._asdict() for claim in self.claims]
        return {"paper": self.paper, "about": self.about, "claims": claims, "scores": self.scores}


def spread(values: pl.Series) -> float:
    """How far the lowest value falls short of the highest, as a share of that."""
    low, high = values.to_numpy().min(), values.to_numpy().max()
    return float(1 - low / high) if high else 0.0
