"""Rebuilds run in a process of their own, so that reads keep the GIL and come first for a CPU."""

import json
import multiprocessing
import os
import signal
import threading
import traceback
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from folkwalk.errors import FolkwalkError

_NICENESS = 10


class Rebuilder:
    """Starts its process when first needed, and again if that has died."""

    def __init__(self) -> None:
        self._worker: tuple[BaseProcess, Any] | None = None

    def rebuild(self, snapshot: Path, events: list[bytes], target: Path) -> None:
        """Write the model that has these events too, and wait until that is done."""
        if self._worker is None or not self._worker[0].is_alive():
            self._worker = _start()
        process, pipe = self._worker
        try:
            pipe.send((snapshot, events, target))
            failure = pipe.recv()
        except (EOFError, OSError):
            process.join()
            failure = f"Its process ended with code {process.exitcode}. Is memory short?"
        if failure is not None:
            self.stop()  # a fresh process is the surest way to a clean slate
            raise FolkwalkError(failure)

    def stop(self) -> None:
        if self._worker is not None:
            self._worker[0].kill()
            self._worker[0].join()


def _start() -> tuple[BaseProcess, Any]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=[theirs], name="folkwalk-rebuilder", daemon=True)
    with theirs:
        process.start()
    return process, ours


def _work(pipe: Connection) -> None:
    # Before the heavy imports, so that the threads which they start are lowered too.
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    threading.Thread(target=_end_with_server, daemon=True).start()
    while True:
        try:
            job = pipe.recv()
        except EOFError:
            return
        try:
            _rebuild(*job)
            failure = None
        except FolkwalkError as error:
            failure = str(error)
        except Exception as error:
            traceback.print_exc()
            failure = repr(error)
        del job
        pipe.send(failure)


def _end_with_server() -> None:
    """A server that is killed must leave nothing behind that writes to its folder."""
    if (server := multiprocessing.parent_process()) is not None:
        server.join()
    os._exit(0)


def _rebuild(snapshot: Path, events: list[bytes], target: Path) -> None:
    from threadpoolctl import threadpool_limits

    from folkwalk.graph.graph import Graph
    from folkwalk.recommender import model_file
    from folkwalk.recommender.recommender import Recommender
    from folkwalk.server.events import applied
    from folkwalk.server.snapshots import write

    saved = model_file.read(snapshot)
    data = applied(saved.data, map(json.loads, events))
    with threadpool_limits(1):
        write(Recommender(data, saved.model, saved.learned, Graph(data.rows)), target)
