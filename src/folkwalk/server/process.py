"""Starts the server: it listens at once, and is ready when its model is warm."""

import asyncio
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path

import uvicorn

from folkwalk.errors import FolkwalkError, shown
from folkwalk.server.front import Front
from folkwalk.server.guard import is_loopback
from folkwalk.server.live import Live
from folkwalk.server.protocol import BoundedProtocol
from folkwalk.server.snapshots import Origin, first_view
from folkwalk.server.state import State
from folkwalk.server.view import LiveView

log = logging.getLogger("folkwalk.server")

# A request lets go of the GIL several times. While another thread opens a snapshot, each time
# would cost Python's default of 5 ms.
_SWITCH_SECONDS = 0.0001
_GRACE_SECONDS = 10


def serve(
    read: Callable[[], Origin] | None,
    *,
    host: str,
    port: int,
    state_folder: Path | None,
    api_key: str | None,
    rebuild_after: float,
) -> None:
    """Serve until a signal says to stop. Without `read`, go on from the state folder."""
    if api_key is not None and not (api_key and all("!" <= letter <= "~" for letter in api_key)):
        raise FolkwalkError("The API key must be one or more ASCII letters, digits or signs.")
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port, api_key is not None))
        state = None if state_folder is None else stack.enter_context(closing(State(state_folder)))
        live = Live(state, rebuild_after)
        config = uvicorn.Config(
            Front(live, api_key),
            http=BoundedProtocol,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,  # queries hold ids, which a log would never forget
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        sys.setswitchinterval(_SWITCH_SECONDS)
        server = _Server(config, live, lambda: first_view(read, state), _address(listener))
        server.run([listener])
        if server.failure is not None:
            raise server.failure


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, live: Live, make_view: Callable[[], LiveView], address: str
    ) -> None:
        super().__init__(config)
        self.failure: Exception | None = None
        self._live = live
        self._make_view = make_view
        self._address = address

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        log.info("Listening on %s and warming up.", self._address)
        self._warming = asyncio.create_task(self._warm_up())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._warming.cancel()
        await super().shutdown(sockets)
        stopping = asyncio.create_task(self._live.stop())
        while not (await asyncio.wait([stopping], timeout=0.1))[0]:
            if self.force_exit:  # a second Ctrl-C
                stopping.cancel()

    async def _warm_up(self) -> None:
        try:
            await self._live.start(await asyncio.wrap_future(_in_daemon(self._make_view)))
        except Exception as error:
            self.failure, self.should_exit = error, True
            return
        info = self._live.info()
        log.info("Ready: %s users and %s items.", f"{info['users']:,}", f"{info['items']:,}")
        if info["read_only"]:
            log.info("The server is read-only. Give --state DIR to take events.")


def _in_daemon(make_view: Callable[[], LiveView]) -> Future[LiveView]:
    """Ctrl-C would wait for a pool's thread, and a fit can take minutes."""
    future: Future[LiveView] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(make_view())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, name="folkwalk-start", daemon=True).start()
    return future


def _listen(host: str, port: int, has_key: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found)  # IPv4 first
        if not has_key and not is_loopback(str(address[0])):
            raise FolkwalkError(
                f"Other machines can reach {shown(host)}, so it needs an API key. "
                "Set FOLKWALK_API_KEY, or give --api-key."
            )
        return socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        code = getattr(error, "errno", None) or 0
        reason = os.strerror(code) if code > 0 else "there is no such host"
        raise FolkwalkError(
            f"Cannot listen on {shown(host)}, port {port}: {reason}. Give another --host or --port."
        ) from error


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
