"""The command that fetches a public data set."""

from pathlib import Path
from typing import Annotated

import typer

from folkwalk.cli.messages import say
from folkwalk.errors import printable


def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="lastfm or movielens.")],
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to put the zip.")
    ] = Path(),
) -> None:
    """Fetch a public data set from its makers, and show its terms."""
    from folkwalk.data.readers import download as public

    wanted = public.public_set(name)
    say(wanted.title)
    say(f"From {wanted.url}")
    say(f"Terms: {wanted.terms}")
    print(printable(str(public.download(name, folder))))
