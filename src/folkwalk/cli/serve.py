"""The command that starts the HTTP server."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import folkwalk as fw
from folkwalk.cli.choice import ModelChoice
from folkwalk.cli.groups import flags_given
from folkwalk.cli.help import option
from folkwalk.cli.messages import UsageError
from folkwalk.cli.source import Source
from folkwalk.errors import import_extra

if TYPE_CHECKING:
    from folkwalk.server.snapshots import Origin

_A_DAY = 24 * 60 * 60


def serve(
    *,
    host: Annotated[
        str, option("--host", "H", "Any but a loopback address needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, option("--port", "N", "0 picks a free one.", min=0, max=65535)] = 8000,
    state: Annotated[
        Path | None,
        option("--state", "DIR", "Where events are kept. Without it, the server is read-only."),
    ] = None,
    api_key: Annotated[
        str | None,
        option("--api-key", "KEY", "What requests send as X-API-Key.", envvar="FOLKWALK_API_KEY"),
    ] = None,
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
        if flags := [flag for flag in flags if flag != "--threads"]:
            raise UsageError(f"{flags[0]} needs data to work on. Name the data, or leave it out.")
    for module in ("fastapi", "uvicorn", "httptools", "prometheus_client"):
        import_extra(module, "serve")
    from folkwalk.server import process

    logging.getLogger("folkwalk.server").setLevel(logging.INFO)
    process.serve(
        (lambda: _origin(source, choice)) if source.inputs else None,
        host=host,
        port=port,
        state_folder=state and state.expanduser(),
        api_key=api_key,
        rebuild_after=rebuild_after,
    )


def _origin(source: Source, choice: ModelChoice) -> "Origin":
    from folkwalk.server.snapshots import Origin

    if source.saved_model():
        saved = source.recommender(choice)
        return Origin(saved.data, saved.model, lambda: saved)
    model, data = choice.build(), source.dataset()
    return Origin(data, model, lambda: fw.fit(data, model, threads=choice.threads))
