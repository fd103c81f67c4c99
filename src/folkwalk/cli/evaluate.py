"""The command that compares models, and the options that it shares with `tune`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import folkwalk as fw
from folkwalk.cli.choice import Assignments, Threads, model_class, parse_settings, read_settings
from folkwalk.cli.documents import Publishing
from folkwalk.cli.help import model_option, scoring_option
from folkwalk.cli.messages import UsageError
from folkwalk.cli.source import Source

if TYPE_CHECKING:
    from folkwalk.models.base import Model


Seed = Annotated[int, scoring_option("--seed", "N", "Decides the random splits.", min=0)]


@dataclass(frozen=True)
class Protocol:
    metric: Annotated[
        str,
        scoring_option(
            "--metric", "NAME", "ndcg, precision, recall, f1, map, mrr, hit_rate or rankscore."
        ),
    ] = "ndcg"
    k: Annotated[int, scoring_option("-k", "N", "The length of each list.", min=1)] = 10
    split: Annotated[
        str | None,
        scoring_option(
            "--split",
            "future|SHARE|last|DATE",
            "Replay the future, or hold out a share of each user's items, their last one, or all "
            "from a date on. By default future where the dates allow it, and else 0.2.",
        ),
    ] = None
    repeats: Annotated[
        bool, scoring_option("--repeats", None, "Also score items that the user has had before.")
    ] = False
    goal: Annotated[
        str | None, scoring_option("--goal", "KIND", "Score only this kind of event.")
    ] = None
    seed: Seed = 0
    max_users: Annotated[
        int, scoring_option("--max-users", "N", "Score a sample this large; 0 for all.", min=0)
    ] = 5_000

    @property
    def keywords(self) -> dict[str, Any]:
        return asdict(self) | {"max_users": self.max_users or None}


@dataclass(frozen=True)
class Contenders:
    model: Annotated[
        list[str] | None, model_option("--model", "NAME", "A model to compare. Repeatable.")
    ] = None
    set: Assignments = None
    settings: Annotated[
        list[Path] | None,
        model_option("--settings", "FILE", "A model as folkwalk tune writes it. Repeatable."),
    ] = None
    threads: Threads = None

    def build(self) -> "list[Model] | None":
        """None for the usual models. Each --set goes to every model that has that setting."""
        changes = parse_settings(self.set)
        stated = [read_settings(path) for path in self.settings or ()]
        stated += [(name, {}) for names in self.model or () for name in names.split(",")]
        if not stated and changes:
            raise UsageError("--set needs a --model to apply to.")
        kinds = [(model_class(name), settings) for name, settings in stated]
        # A setting that no model has goes to all of them, so that the first says what it has.
        known = {name for kind, _ in kinds for name in kind.model_fields}
        models = []
        for kind, settings in kinds:
            own = {n: v for n, v in changes.items() if n in kind.model_fields or n not in known}
            models.append(kind(**settings | own))
        return models or None


def evaluate(
    *,
    contenders: Contenders,
    protocol: Protocol,
    runs: Annotated[int, scoring_option("--runs", "N", "Average this many splits.", min=1)] = 1,
    trials: Annotated[
        int, scoring_option("--trials", "N", "First tune each model, with N fits a run.", min=0)
    ] = 0,
    no_ablation: Annotated[
        bool, scoring_option("--no-ablation", None, "Do not refit without tags and friends.")
    ] = False,
    drop_fill: Annotated[
        bool, scoring_option("--drop-fill", None, "Do not score popular fill.")
    ] = False,
    publishing: Publishing,
    source: Source,
) -> None:
    """Find which model is best on your data, and whether tags and friends help."""
    publishing.check(*source.inputs, *contenders.settings or ())
    models = contenders.build()
    result = fw.evaluate(
        source.dataset(),
        models,
        runs=runs,
        trials=trials,
        ablate=not no_ablation,
        keep_fill=not drop_fill,
        threads=contenders.threads,
        **protocol.keywords,
    )
    publishing.write(result, result.scores)
