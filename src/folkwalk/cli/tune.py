"""The command that searches for a model's best settings."""

import json
from typing import TYPE_CHECKING, Annotated

import folkwalk as fw
from folkwalk.cli.choice import ModelChoice
from folkwalk.cli.evaluate import Protocol
from folkwalk.cli.help import scoring_option
from folkwalk.cli.messages import say
from folkwalk.cli.output import Format, Output
from folkwalk.cli.source import Source
from folkwalk.errors import FolkwalkError, counted

if TYPE_CHECKING:
    from folkwalk.evaluation.tuning import Trial


def tune(
    *,
    choice: ModelChoice,
    trials: Annotated[int, scoring_option("--trials", "N", "How many fits to try.", min=1)] = 30,
    protocol: Protocol,
    output: Output,
    source: Source,
) -> None:
    """Search for a model's best settings. With -o best.json, fit takes them as --settings.

    The pairs that evaluate tests on are set aside first. Whatever --set states stays as it is.
    """
    output.check(*source.inputs, choice.settings)
    import polars as pl

    from folkwalk.evaluation.tuning import free_ranges

    start = choice.build()
    if not (searched := list(free_ranges(start))):
        raise FolkwalkError(f"{start.name} has no setting left to tune. Choose another --model.")
    tried: list[Trial] = []
    best = fw.tune(
        source.dataset(),
        start,
        trials=trials,
        threads=choice.threads,
        on_trial=tried.append,
        **protocol.keywords,
    )
    score, before = max(trial.score for trial in tried), tried[0].score
    metric = f"{protocol.metric}@{protocol.k}"
    outcome = f"{score:.4f} after" if score > before else "and nothing better in"
    say(f"Validation {metric}: {before:.4f} at the start, {outcome} {counted(trials, 'trial')}.")

    settings = best.model_dump(include={*searched, *best.model_fields_set})
    validation = {"metric": metric, "score": score, "untuned": before, "trials": trials}
    record = {"model": best.name, "settings": settings, "validation": validation}
    flags = [f"--model {best.name}", *(f"--set {name}={value}" for name, value in settings.items())]
    rows = [{"score": t.score, **t.model.model_dump(include={*searched})} for t in tried]
    output.write(
        pl.DataFrame(rows, infer_schema_length=None).with_row_index("trial", 1),
        ready={Format.JSON: json.dumps(record, indent=1), Format.TABLE: " ".join(flags)},
    )
