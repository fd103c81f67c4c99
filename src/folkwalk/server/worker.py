"""A process that answers requests, and takes up each snapshot that the supervisor offers."""

import asyncio
import gc
import os
import socket
import sys
import threading
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

import uvicorn

from folkwalk.kernels import jit
from folkwalk.server import snapshots
from folkwalk.server.front import Front
from folkwalk.server.live import Live
from folkwalk.server.protocol import BoundedProtocol
from folkwalk.server.supervisor import GRACE_SECONDS
from folkwalk.server.tail import Tail
from folkwalk.server.warm_up import warm_up

# A request lets go of the GIL several times. While another thread works, each time would cost
# Python's default of 5 ms.
_SWITCH_SECONDS = 0.0001
# The side that closes an idle connection must be the proxy, or a request can be sent just as we
# close. nginx and most load balancers wait 60 s, and some 600.
_KEEP_ALIVE_SECONDS = 620


def run(live: Live, api_key: str | None, listener: socket.socket, pipe: Connection) -> None:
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
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        # If any of the group's tasks fails, the process ends, and another takes its place.
        async with asyncio.TaskGroup() as group:
            live.start(group)
            threading.Thread(target=_obey, args=[pipe, live, server], daemon=True).start()
            if live.board.ready[0]:  # a replacement leaves the requests to others until it is warm
                await live.warm.wait()
            await server.serve([listener])
            os._exit(0)

    sys.setswitchinterval(_SWITCH_SECONDS)
    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(serve())


def _obey(pipe: Connection, live: Live, server: uvicorn.Server) -> None:
    jit.prepare()  # while the builder makes the first snapshot
    while True:
        match pipe.recv():
            case "status", status:
                live.loop.call_soon_threadsafe(live.take_status, status)
            case "snapshot", generation, sequence:
                pipe.send(("serving", generation, _take_up(live, recv_handle(pipe), sequence)))
            case ("stop",):
                server.should_exit = True


def _take_up(live: Live, descriptor: int, sequence: int) -> dict[str, int]:
    try:
        tail = Tail(snapshots.mapped(descriptor), sequence, live.folder)
    finally:
        os.close(descriptor)
    replica = tail.borrow()
    if not live.warm.is_set():  # later on, more would only slow the reads
        warm_up(replica.view)
        gc.freeze()  # or each full collection would stop the reads to search all imported code
    tail.read()
    counts = replica.caught_up().counts()
    old = asyncio.run_coroutine_threadsafe(live.swap(tail, replica), live.loop).result()
    if old is not None:
        old.close()
    return counts
