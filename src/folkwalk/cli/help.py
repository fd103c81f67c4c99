"""How options appear in the help."""

from functools import partial
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup


def option(flag: str, metavar: str | None, help: str, panel: str | None = None, **more: Any) -> Any:
    """`flag` may be followed by a short form, as in "--output -o"."""
    return typer.Option(*flag.split(), metavar=metavar, help=help, rich_help_panel=panel, **more)


list_option = partial(option, panel="The list")
model_option = partial(option, panel="Model")
output_option = partial(option, panel="Output")
reading_option = partial(option, panel="Reading data")
scoring_option = partial(option, panel="Scoring")


class HelpfulCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        """typer's "--why <bool>" would invite `--why true`."""
        parameters = super().get_params(ctx)
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class HelpfulGroup(TyperGroup, HelpfulCommand):
    pass
