"""Help in which a switch shows no value. typer's "--why <bool>" invites `--why true`."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


def _bare_switches(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class HelpfulCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _bare_switches(super().get_params(ctx))


class HelpfulGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _bare_switches(super().get_params(ctx))
