"""The options that narrow or annotate a list of items."""

from dataclasses import field, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from folkwalk.cli.help import list_option
from folkwalk.cli.read_options import ReadFlags
from folkwalk.cli.rules import parsed_rules
from folkwalk.options import OPTIONS, Form

if TYPE_CHECKING:
    from folkwalk.data.dataset import Dataset

Length = Annotated[int, list_option("-k", "N", "How many to list.", min=1)]
Offset = Annotated[int, list_option("--offset", "N", "Skip this many of the best.", min=0)]

#: For each form of option: its type, its default, and its value's name and more in the help.
_FORMS: dict[Form, tuple[Any, object, str | None, str]] = {
    "count": (int, 0, "N", ""),
    "flag": (bool, False, None, ""),
    "items": (
        list[str] | None,
        None,
        "ID|FILE",
        " An id, or a file of items or pairs. Repeatable.",
    ),
    "tags": (list[str] | None, None, "TAG", " Repeatable."),
    "time": (str | None, None, "DATE", ""),
    "events": (list[Path] | None, None, "FILE", " Repeatable."),
    "conditions": (list[str] | None, None, "RULE", " Such as brand=acme or price<=20. Repeatable."),
    "limits": (list[str] | None, None, "RULE", " Such as brand=2. Repeatable."),
    "factors": (list[str] | None, None, "RULE", " Such as category=sale:2. Repeatable."),
}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _field(name: str, form: Form, meaning: str) -> tuple[str, Any, Any]:
    kind, default, metavar, more = _FORMS[form]
    bounds: dict[str, Any] = {"min": 0} if form == "count" else {}
    declared = list_option(_flag(name), metavar, f"{meaning}.{more}", **bounds)
    return name, Annotated[kind, declared], field(default=default)


Filters: Any = make_dataclass("Filters", [_field(name, *each) for name, each in OPTIONS.items()])


def files_in(filters: Filters) -> list[Path]:
    """What may turn out to be files."""
    named = (getattr(filters, n) for n, each in OPTIONS.items() if each.form in ("items", "events"))
    return [Path(value) for values in named for value in values or ()]


def list_options(filters: Filters, data: "Dataset", reading: ReadFlags) -> dict[str, Any]:
    from folkwalk.cli.id_files import items_or_pairs

    options = dict(vars(filters))
    for name, (form, _) in OPTIONS.items():
        if form == "items":
            options[name] = items_or_pairs(_flag(name), options[name], data.item_ids)
        elif form == "events":
            options[name] = read_events(options[name], data, reading)
        elif form in ("conditions", "limits", "factors"):
            options[name] = parsed_rules(_flag(name), form, options[name] or [])
    return options


def read_events(paths: list[Path] | None, data: "Dataset", reading: ReadFlags) -> "Dataset | None":
    return reading.read_more(data, (), saves=paths) if paths else None
