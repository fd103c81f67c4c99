"""Starts the server: it listens at once, and is ready when every worker is warm."""

import logging
import os
import socket
from contextlib import ExitStack
from functools import partial
from multiprocessing.connection import Connection
from urllib.parse import quote

from folkwalk.errors import FolkwalkError, shown
from folkwalk.server import folder
from folkwalk.server.board import Board
from folkwalk.server.guard import is_loopback
from folkwalk.server.metrics import Metrics
from folkwalk.server.settings import Settings
from folkwalk.server.supervisor import Supervisor

log = logging.getLogger("folkwalk.server")

#: Connections wait here while the only worker is being replaced.
_BACKLOG = 2048


def serve(
    settings: Settings, *, host: str, port: int, workers: int, api_key: str | None, no_key: bool
) -> None:
    """Serve until a signal says to stop."""
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port, not no_key))
        if settings.folder is not None:
            stack.enter_context(folder.held(settings.folder))
        key = folder.own_key(settings.folder) if api_key is None and not no_key else api_key
        if key is not None and not (key and all("!" <= letter <= "~" for letter in key)):
            raise FolkwalkError("The API key must be one or more ASCII letters, digits or signs.")
        board = Board(workers)
        metrics = Metrics(board)

        # Each child imports its own code, since the supervisor must not load polars.
        def build(pipe: Connection) -> None:
            listener.close()
            from folkwalk.server.builder import Builder

            Builder(settings, metrics, pipe).run()

        def work(number: int, pipe: Connection) -> None:
            from folkwalk.server import worker
            from folkwalk.server.live import Live

            worker.run(Live(settings.folder, board, metrics, number), key, listener, pipe)

        def on_ready(counts: dict[str, int]) -> None:
            log.info(
                "Ready: %s users and %s items.", f"{counts['users']:,}", f"{counts['items']:,}"
            )
            if settings.folder is None:
                log.info("The server is read-only. Give --state DIR to take events.")

        log.info("Listening on %s and warming up.", address := _address(listener))
        if key is not None and api_key is None:  # a key that was given is kept out of the log
            # In the fragment, which browsers do not send, so that no proxy logs it.
            log.info("Open the page at %s/#key=%s", address, quote(key, safe=""))
        Supervisor(board, build, [partial(work, n) for n in range(workers)], on_ready).run()


def _listen(host: str, port: int, has_key: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found)  # IPv4 first
        if not has_key and not is_loopback(str(address[0])):
            raise FolkwalkError(
                f"Other machines can reach {shown(host)}, so it needs an API key. "
                "Leave --no-key out."
            )
        return socket.create_server(address[:2], family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        code = getattr(error, "errno", None) or 0
        reason = os.strerror(code) if code > 0 else "there is no such host"
        raise FolkwalkError(
            f"Cannot listen on {shown(host)}, port {port}: {reason}. Give another --host or --port."
        ) from error


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
