"""The server's first process. It starts the workers and the builder, and replaces any that dies.

It also hands each snapshot from the builder to the workers. It loads neither polars nor NumPy and
starts no thread, so it can fork, and its children share the listener and the board.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any, NoReturn

from folkwalk.errors import FolkwalkError
from folkwalk.server.board import Board
from folkwalk.server.status import Failure, Status, as_text

log = logging.getLogger("folkwalk.server")

#: How long a worker may take to finish its requests once it is told to stop.
GRACE_SECONDS = 10
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_TICK_SECONDS = 0.1
#: A worker whose event loop has not turned for this long is hung.
_HUNG_SECONDS = 120
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS, _HEALTHY_SECONDS = 0.1, 10, 60
#: How often the builder may be killed while the server starts, or stops, before we give up.
_BUILDER_TRIES = 3


@dataclass
class _Child:
    name: str
    work: Callable[[Connection], None]
    running: tuple[BaseProcess, Connection] | None = None
    started_at: float = 0
    due_at: float = 0
    pause: float = 0
    deaths: int = 0
    #: Which snapshot a worker serves, counting from 1.
    generation: int = 0

    def send(self, *message: object, descriptor: int | None = None) -> None:
        if self.running is not None:
            with suppress(OSError):  # its death is noticed on reading
                self.running[1].send(message)
                if descriptor is not None:
                    send_handle(self.running[1], descriptor, None)


class Supervisor:
    def __init__(
        self,
        board: Board,
        build: Callable[[Connection], None],
        workers: list[Callable[[Connection], None]],
        on_ready: Callable[[dict[str, int]], None],
    ) -> None:
        self._board, self._on_ready = board, on_ready
        self._builder = _Child("The builder", build)
        self._workers = [_Child(f"Worker {n}", work) for n, work in enumerate(workers, 1)]
        self._children = [*self._workers, self._builder]
        self._lifeline = os.pipe()
        self._signals: list[int] = []
        self._status: Status | None = None
        #: The descriptor of the newest snapshot, and the last event that it holds.
        self._snapshot: tuple[int, int] | None = None
        self._generation, self._is_swapping = 0, False

    def run(self) -> None:
        """Serve until a signal says to stop. A second signal does not wait for anything."""
        for number in _STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda number, _: self._signals.append(number))
        try:
            while not self._signals:
                self._replace_dead_and_hung()
                self._listen()
            if self._board.ready[0]:
                self._stop()
        finally:
            for process, _ in (child.running for child in self._children if child.running):
                process.kill()
                process.join()
        if self._signals[0] == signal.SIGINT:
            raise KeyboardInterrupt

    def _stop(self) -> None:
        """The workers go first, so that the builder's last look at the log sees every event."""
        deadline = time.monotonic() + GRACE_SECONDS + 1
        for worker in self._workers:
            worker.send("stop")
        while not self._is_urgent() and (left := [w for w in self._workers if w.running]):
            for worker in left:
                if worker.running and (not worker.generation or time.monotonic() > deadline):
                    worker.running[0].kill()
            self._listen()
        for _ in range(_BUILDER_TRIES):
            process = (self._builder.running or self._start(self._builder))[0]
            self._builder.send("stop")
            while self._builder.running and not self._is_urgent():
                self._listen()
            if process.exitcode in (0, None):
                return
        raise FolkwalkError("The snapshot is not up to date. The next start will see to it.")

    def _is_urgent(self) -> bool:
        # A terminal that closes sends its hang-up twice.
        return any(number != signal.SIGHUP for number in self._signals[1:])

    def _replace_dead_and_hung(self) -> None:
        now = time.monotonic()
        for child in self._children:
            if child.running is None and now >= child.due_at:
                self._start(child)
        for worker, beat in zip(self._workers, self._board.heartbeats, strict=True):
            if worker.running and worker.generation and now - beat > _HUNG_SECONDS:
                worker.running[0].kill()

    def _start(self, child: _Child) -> tuple[BaseProcess, Connection]:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(
            target=self._in_child, args=[child, ours, theirs]
        )
        with theirs:
            process.start()
        child.running, child.started_at = (process, ours), time.monotonic()
        self._board.pids[self._children.index(child)] = process.pid
        if child is not self._builder and self._snapshot is not None:
            child.send("status", self._status)
            self._offer(child)
        return child.running

    def _in_child(self, child: _Child, ours: Connection, theirs: Connection) -> NoReturn:
        for number in _STOP_SIGNALS:  # the order of stopping is the supervisor's to keep
            signal.signal(number, signal.SIG_IGN)
        for pipe in (ours, *(other.running[1] for other in self._children if other.running)):
            pipe.close()
        os.close(self._lifeline[1])
        if self._snapshot is not None:
            os.close(self._snapshot[0])

        def fail(error: BaseException | None) -> NoReturn:
            try:
                if isinstance(error, EOFError | ConnectionError):  # the supervisor has gone
                    os._exit(0)
                if not _is_users(error):
                    with suppress(OSError):
                        traceback.print_exception(error)
                theirs.send(("failed", error if _is_users(error) else FolkwalkError(repr(error))))
            finally:
                os._exit(1)

        def end_with_supervisor() -> None:
            """A server that is killed must leave nothing behind that writes to its folder."""
            os.read(self._lifeline[0], 1)
            os._exit(0)

        threading.excepthook = lambda thread: fail(thread.exc_value)  # no thread dies alone
        threading.Thread(target=end_with_supervisor, daemon=True).start()
        try:
            child.work(theirs)
        except BaseException as error:
            fail(error)
        os._exit(0)

    def _listen(self) -> None:
        pipes: dict[Any, _Child] = {c.running[1]: c for c in self._children if c.running}
        readable: list[Any] = wait(list(pipes), _TICK_SECONDS)
        for pipe in readable:
            try:
                message = pipe.recv()
                message += (recv_handle(pipe),) if message[0] == "snapshot" else ()
            except (EOFError, OSError):
                self._bury(pipes[pipe])
            else:
                self._take(pipes[pipe], message)
        if self._is_swapping and all(self._is_current(w) or not w.running for w in self._workers):
            self._is_swapping = False
            self._builder.send("swapped")

    def _take(self, child: _Child, message: Any) -> None:
        match message:
            case "failed", error if not self._board.ready[0]:
                raise error
            case "failed", error:
                log.error("%s failed. %s", child.name, error)
            case "status", status:
                self._tell(status)
            case "snapshot", sequence, descriptor:
                if self._snapshot is not None:
                    os.close(self._snapshot[0])
                self._snapshot, self._is_swapping = (descriptor, sequence), True
                self._generation += 1
                for worker in self._workers:
                    self._offer(worker)
            case "serving", generation, counts:
                child.generation = generation
                if not self._board.ready[0] and all(w.generation for w in self._workers):
                    self._board.ready[0] = 1
                    self._on_ready(counts)

    def _is_current(self, worker: _Child) -> bool:
        return worker.generation == self._generation

    def _offer(self, worker: _Child) -> None:
        if self._snapshot is not None:
            descriptor, sequence = self._snapshot
            worker.send("snapshot", self._generation, sequence, descriptor=descriptor)

    def _tell(self, status: Status) -> None:
        self._status = status
        for worker in self._workers:
            worker.send("status", status)

    def _bury(self, child: _Child) -> None:
        assert child.running is not None
        process, pipe = child.running
        pipe.close()
        process.join()
        child.running, child.generation = None, 0
        if self._signals:
            return
        now, ending = time.monotonic(), f"{child.name} ended with code {process.exitcode}."
        child.pause *= now - child.started_at < _HEALTHY_SECONDS
        child.due_at, child.deaths = now + child.pause, child.deaths + 1
        child.pause = min(2 * child.pause + _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        if child.deaths >= _BUILDER_TRIES and not self._board.ready[0]:
            raise FolkwalkError(f"{ending} Is memory short?")
        log.error("%s Starting another.", ending)
        if child is self._builder:
            self._is_swapping = False
            if self._status is not None:
                failure: Failure = {"task": "rebuild", "at": as_text(time.time()), "detail": ending}
                self._tell({**self._status, "failures": [failure]})


def _is_users(error: BaseException | None) -> bool:
    """Whether the command line has a sentence for it, so that it needs no traceback."""
    return isinstance(error, FolkwalkError | OSError | MemoryError) or hasattr(error, "exit_code")
