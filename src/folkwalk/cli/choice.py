"""The options that pick a model and its settings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from folkwalk.cli.help import model_option
from folkwalk.cli.messages import UsageError
from folkwalk.cli.read_options import assignments
from folkwalk.errors import FolkwalkError

if TYPE_CHECKING:
    from folkwalk.models.base import Model

_LARGEST_SETTINGS_FILE = 16 << 20


Threads = Annotated[
    int | None, model_option("--threads", "N", "By default, one for each CPU.", min=1)
]
Assignments = Annotated[
    list[str] | None, model_option("--set", "NAME=VALUE", "A setting, such as steps=5. Repeatable.")
]


@dataclass(frozen=True)
class ModelChoice:
    model: Annotated[
        str | None, model_option("--model", "NAME", "One of those that folkwalk models lists.")
    ] = None
    set: Assignments = None
    settings: Annotated[
        Path | None,
        model_option("--settings", "FILE", "A model and its settings, as folkwalk tune writes."),
    ] = None
    threads: Threads = None

    def build(self) -> "Model":
        """The model of --model or --settings, or else the default, with --set on top."""
        name, settings = read_settings(self.settings) if self.settings else (self.model, {})
        if self.model not in (None, name):
            raise UsageError(f"--model is {self.model}, but {self.settings} is for {name}.")
        return model_class(name)(**settings | parse_settings(self.set))


def model_class(name: str | None) -> "type[Model]":
    from folkwalk.models.registry import DEFAULT_MODEL, model_named

    return DEFAULT_MODEL if name is None else model_named(name)


def parse_settings(texts: Sequence[str] | None) -> dict[str, Any]:
    """The values of --set. The model's own declaration then checks them."""
    given = assignments("--set", texts, "steps=5")
    return {name.replace("-", "_"): _value(text) for name, text in given.items()}


def _value(text: str) -> Any:
    try:
        return None if text.lower() == "none" else json.loads(text)
    except (ValueError, RecursionError):
        return text


def read_settings(path: Path) -> tuple[str, dict[str, Any]]:
    """The model's name and its settings, from a JSON file that may hold other things too."""
    with path.open("rb") as file:
        content = file.read(_LARGEST_SETTINGS_FILE)
    try:
        stated = json.loads(content)
    except (ValueError, RecursionError):
        stated = None
    match stated:
        case {"model": str(name), "settings": dict(settings)}:
            return name, settings
    raise FolkwalkError(
        f"{path} is not a settings file. It must be JSON, up to {_LARGEST_SETTINGS_FILE >> 20} MB, "
        'like {"model": "similarity-walk", "settings": {"steps": 5}}.'
    )
