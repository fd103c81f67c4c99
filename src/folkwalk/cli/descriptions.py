"""The commands that describe data and models."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from folkwalk.cli.choice import model_class
from folkwalk.cli.output import Output
from folkwalk.cli.source import Source

if TYPE_CHECKING:
    import polars as pl

    from folkwalk.data.dataset import Dataset
    from folkwalk.models.base import Model

_COMMONEST_TAGS = 10


def inspect(*, output: Output, source: Source) -> None:
    """Show how files were understood, and what the data or a saved model holds."""
    output.check(*source.inputs)
    saved = source.saved_model()
    import polars as pl

    from folkwalk.recommender import model_file

    about: dict[str, Any]
    if saved:
        data, model, *_ = model_file.read(saved)
        settings = model.model_dump()
        about = {"model": model.name, "settings": settings or None}
        spelled = " ".join(f"{name}={_spelled(value)}" for name, value in settings.items())
        heading = [f"{saved}: a saved {model.name} model", *filter(None, [spelled])]
    else:
        data = source.dataset(quiet=True)
        about, heading = {"notes": list(data.notes)}, list(data.notes)

    counts, density = data.counts(), _density(data)
    tags = _commonest_tags(data)
    record = {**about, **counts, "density": density, "commonest_tags": tags.to_dicts()}
    figures = {name: f"{count:,}" for name, count in counts.items()}
    figures["density"] = f"{100 * density:.3g}%"
    width = max(map(len, figures.values()))
    lines = [f"{name:<13}{figure:>{width}}" for name, figure in figures.items()]
    readable: list[str | pl.DataFrame] = [*heading, "", *lines]
    if len(tags):
        readable += ["", tags.rename({"tag": "commonest tags"})]
    output.write(pl.DataFrame([record]), readable)


def _density(data: "Dataset") -> float:
    """The share of all (user, item) pairs that are held."""
    from folkwalk.data.k_core import held_pairs

    rows = data.rows
    return len(held_pairs(rows)[0]) / max(rows.user_count * rows.item_count, 1)


def _commonest_tags(data: "Dataset") -> "pl.DataFrame":
    import numpy as np
    import polars as pl

    uses = np.bincount(data.rows.taggings.tag)
    commonest = np.argsort(-uses, kind="stable")[:_COMMONEST_TAGS]
    return pl.DataFrame({"tag": data.tag_names.take(commonest), "uses": uses[commonest]})


def models(
    *,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this model.")] = None,
    output: Output,
) -> None:
    """List the models for --model, and their settings for --set."""
    output.check()
    import polars as pl

    from folkwalk.models.registry import DEFAULT_MODEL, MODELS

    records = []
    readable: list[str | pl.DataFrame] = []
    for model in MODELS.values() if name is None else [model_class(name)]:
        about, settings = (model.__doc__ or "").strip().partition("\n")[0], _settings(model)
        default = model is DEFAULT_MODEL
        records.append(
            {"model": model.name, "default": default, "about": about, "settings": settings}
        )
        readable += [f"{model.name}{' (the default)' if default else ''}", about, ""]
        if settings:
            readable += [pl.DataFrame(settings), ""]
    output.write(pl.DataFrame(records), readable[:-1])


def _settings(model: "type[Model]") -> list[dict[str, str]]:
    schema = model.model_json_schema().get("properties", {})
    rows = []
    for name, field in model.model_fields.items():
        choices = (
            f" ({' or '.join(map(str, schema[name]['enum']))})" if "enum" in schema[name] else ""
        )
        meaning = f"{field.description or ''}{choices}"
        rows.append({"setting": name, "default": _spelled(field.default), "meaning": meaning})
    return rows


def _spelled(value: object) -> str:
    """A setting's value as --set takes it."""
    return "none" if value is None else value if isinstance(value, str) else json.dumps(value)
