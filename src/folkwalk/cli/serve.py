"""The commands that start the HTTP server and copy its state."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkwalk.cli.choice import ModelChoice
from folkwalk.cli.groups import flags_given
from folkwalk.cli.help import option
from folkwalk.cli.messages import UsageError, say
from folkwalk.cli.source import Source
from folkwalk.errors import FolkwalkError, import_extra

if TYPE_CHECKING:
    from folkwalk.data.dataset import Dataset
    from folkwalk.models.base import Model
    from folkwalk.recommender.recommender import Recommender

_A_DAY = 24 * 60 * 60
_MOST_WORKERS = 256


def serve(
    *,
    host: Annotated[str, option("--host", "H", "0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, option("--port", "N", "0 picks a free one.", min=0, max=65535)] = 8000,
    state: Annotated[
        Path | None,
        option("--state", "DIR", "Where events are kept. Without it, the server is read-only."),
    ] = None,
    api_key: Annotated[
        str | None,
        option(
            "--api-key",
            "KEY",
            "What requests send as X-API-Key. Without one, a key is made.",
            envvar="FOLKWALK_API_KEY",
        ),
    ] = None,
    no_key: Annotated[
        bool, option("--no-key", None, "Let anyone on this machine in. For loopback only.")
    ] = False,
    workers: Annotated[
        int, option("--workers", "N", "Processes that answer requests.", min=1, max=_MOST_WORKERS)
    ] = 1,
    rebuild_after: Annotated[
        float,
        option(
            "--rebuild-after",
            "SECONDS",
            "How long events gather before a rebuild.",
            min=0,
            max=_A_DAY,
        ),
    ] = 5,
    relearn_after: Annotated[
        float,
        option("--relearn-after", "SECONDS", "How old the learned weights may get.", min=0),
    ] = _A_DAY,
    refresh: Annotated[
        float | None,
        option("--refresh", "SECONDS", "How often to read the data again.", min=0),
    ] = None,
    choice: ModelChoice,
    source: Source,
) -> None:
    """Answer over HTTP, take live events, and show a page to explore.

    With the --state of an earlier run, DATA_OR_MODEL can be left out.
    """
    if not source.inputs:
        if state is None or not state.expanduser().is_dir():
            raise UsageError("Name the data, a saved model, or the --state of an earlier run.")
        flags = flags_given(choice) + flags_given(source.reading) + flags_given(source.tables)
        flags += [] if refresh is None else ["--refresh"]
        if flags := [flag for flag in flags if flag != "--threads"]:
            raise UsageError(f"{flags[0]} needs data to work on. Name the data, or leave it out.")
    if no_key and api_key is not None:
        raise UsageError("Give --no-key or a key (--api-key, FOLKWALK_API_KEY), not both.")
    _require_unix()
    for module in ("fastapi", "uvicorn", "httptools", "prometheus_client"):
        import_extra(module, "serve")
    from folkwalk.server import process
    from folkwalk.server.settings import Settings

    logging.getLogger("folkwalk.server").setLevel(logging.INFO)
    origin = _Origin(source, choice) if source.inputs else None
    settings = Settings(origin, state and state.expanduser(), rebuild_after, relearn_after, refresh)
    process.serve(settings, host=host, port=port, workers=workers, api_key=api_key, no_key=no_key)


def backup(
    state: Annotated[Path, typer.Argument(metavar="DIR", help="A server's --state folder.")],
    output: Annotated[Path, option("--output -o", "FOLDER", "A new or empty folder.")],
) -> None:
    """Copy a server's state, while it runs or not.

    The copy holds every event that was acknowledged before it began. Serve it with --state.
    """
    _require_unix()
    from folkwalk.server.folder import back_up

    last = back_up(state.expanduser(), output.expanduser())
    say(f"Copied {state} to {output}, through event {last:,}.")


def _require_unix() -> None:
    if os.name != "posix":
        raise FolkwalkError("The server needs Linux or macOS. On Windows, use WSL or a container.")


@dataclass(frozen=True)
class _Origin:
    source: Source
    choice: ModelChoice

    def saved_model(self) -> Path | None:
        return self.source.saved_model()

    def model(self) -> "Model":
        return self.recommender().model if self.saved_model() else self.choice.build()

    def dataset(self, *, quiet: bool = False) -> "Dataset":
        return self.source.dataset(quiet=quiet)

    def recommender(self) -> "Recommender":
        return self.source.recommender(self.choice)
