"""Options that several commands share, declared once as the fields of a dataclass."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter, and hand the command the dataclass.

    Groups may hold groups. Their fields' names must differ within one command.
    """

    @functools.wraps(command)
    def flat(**values: Any) -> None:
        _call(command, values)

    parameters = list(_flattened(command))
    flat.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat


def flags_given(group: Any) -> list[str]:
    """The options of a group that are not at their defaults, if each is named for its field."""
    changed = [field.name for field in fields(group) if getattr(group, field.name) != field.default]
    return [f"--{name.replace('_', '-')}" for name in changed]


def _flattened(target: Any) -> Iterator[Parameter]:
    for parameter in signature(target).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _flattened(parameter.annotation)
        else:
            yield parameter.replace(kind=Parameter.KEYWORD_ONLY)


def _call(target: Any, values: dict[str, Any]) -> Any:
    arguments = {
        name: _call(each.annotation, values) if is_dataclass(each.annotation) else values[name]
        for name, each in signature(target).parameters.items()
    }
    return target(**arguments)
