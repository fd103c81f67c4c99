"""Every command. Adding one takes its own function and one line here."""

from typing import Annotated

import typer

from folkwalk.cli import descriptions, model_files, queries
from folkwalk.cli.download import download
from folkwalk.cli.evaluate import evaluate
from folkwalk.cli.groups import with_groups
from folkwalk.cli.help import HelpfulCommand, HelpfulGroup
from folkwalk.cli.reproduce import reproduce
from folkwalk.cli.serve import backup, serve
from folkwalk.cli.tune import tune

COMMANDS = (
    queries.recommend,
    queries.similar,
    queries.suggest_tags,
    queries.explain,
    descriptions.inspect,
    model_files.fit,
    model_files.update,
    evaluate,
    tune,
    reproduce,
    descriptions.models,
    download,
    serve,
    backup,
)

app = typer.Typer(
    cls=HelpfulGroup,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command(cls=HelpfulCommand)(with_groups(command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"folkwalk {version('folkwalk')}")
        raise typer.Exit


@app.callback(epilog="Start with: folkwalk recommend YOUR_DATA --user SOMEONE")
def folkwalk(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Recommendations by random walks over saves, tags and friends."""
