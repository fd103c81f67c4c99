"""The server's throughput beside the Python call's, and its latency and memory under events.

    python -m benchmarks.serving lastfm gowalla
    python -m benchmarks.serving lastfm --soak 600

It starts its own server on loopback, and stops by itself. Any failed request ends it.
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil

import folkwalk as fw
from benchmarks.common import SHARED, THREADS, read_case
from tests.server.process import Server

CONNECTIONS = 8
EVENTS_A_SECOND = 100
READS_A_SECOND = 200
#: Each save is taken back this many saves later, so that the data keeps its size.
SAVES_KEPT = 1000
MOST_IN_FLIGHT = 500
#: The server closes a connection that has idled for five seconds.
IDLE_SECONDS = 3

DATA: dict[str, Callable[[], fw.Dataset]] = {
    "lastfm": lambda: fw.read(SHARED / "data" / "hetrec2011-lastfm-2k/hetrec2011-lastfm-2k.zip"),
    "gowalla": lambda: fw.Dataset(**read_case("gowalla")[0]),
}


class Client:
    """Ready-made requests over kept-alive sockets. An HTTP library would be the bottleneck."""

    def __init__(self, url: str) -> None:
        self._address = urlsplit(url).hostname, urlsplit(url).port
        self._idle: list[tuple[float, asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def ask(self, request: bytes) -> float:
        """The seconds that the answer took."""
        started = time.perf_counter()
        while self._idle and self._idle[-1][0] < started - IDLE_SECONDS:
            self._idle.pop()[2].close()
        if not self._idle:
            self._idle.append((started, *await asyncio.open_connection(*self._address)))
        _, reader, writer = self._idle.pop()
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.split(b"content-length: ")[1].split(b"\r")[0]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"A request failed: {head + body!r}")
        self._idle.append((started, reader, writer))
        return time.perf_counter() - started

    async def flat_out(self, requests: Iterator[bytes], seconds: float, lanes: int) -> list[float]:
        """Each lane sends its next request when the last is answered."""
        times, end = [], time.perf_counter() + seconds

        async def lane() -> None:
            while time.perf_counter() < end:
                times.append(await self.ask(next(requests)))

        await asyncio.gather(*(lane() for _ in range(lanes)))
        return times

    async def paced(self, requests: Iterator[bytes], seconds: float, rate: int) -> list[float]:
        """Requests leave on time however slow the answers, so a stall counts for all it delays."""
        times, start, room = [], time.perf_counter(), asyncio.Semaphore(MOST_IN_FLIGHT)

        async def one() -> None:
            times.append(await self.ask(next(requests)))
            room.release()

        async with asyncio.TaskGroup() as group:
            for n in range(int(seconds * rate)):
                await asyncio.sleep(start + n / rate - time.perf_counter())
                await room.acquire()
                group.create_task(one())
        return times


def reads(users: list[object]) -> Iterator[bytes]:
    lines = (f"GET /api/recommend?{urlencode({'user': user})} HTTP/1.1" for user in users)
    return cycle([f"{line}\r\nHost: localhost\r\n\r\n".encode() for line in lines])


def events(users: list[object], items: list[object]) -> Iterator[bytes]:
    chance, saved = random.Random(0), deque[dict[str, object]]()
    for n in count():
        saved.append({"user_id": chance.choice(users), "item_id": chance.choice(items)})
        event = {"add": {"saves": [saved[-1]]}}
        if len(saved) > SAVES_KEPT:
            event["remove"] = {"saves": [saved.popleft()]}
        body = json.dumps(event)
        yield (
            "POST /api/events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Idempotency-Key: {n}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        ).encode()


def python_rate(model: fw.Recommender, users: Iterator[object], seconds: float) -> float:
    calls, start = 0, time.perf_counter()
    while time.perf_counter() < start + seconds:
        model.recommend(next(users))
        calls += 1
    return calls / (time.perf_counter() - start)


def p99(times: list[float]) -> float:
    return 1000 * float(np.percentile(times, 99))


def rebuilds(server: Server) -> str:
    lines = server.http.get("/metrics").text.splitlines()
    value = dict(line.rsplit(" ", 1) for line in lines if line.startswith("folkwalk_"))
    done, failed = (
        float(value[f"folkwalk_{name}"])
        for name in ("rebuild_seconds_count", "failed_rebuilds_total")
    )
    mean = float(value["folkwalk_rebuild_seconds_sum"]) / max(done, 1)
    return f"{done:.0f} rebuilds of {mean:.1f} s, {failed:.0f} failed"


async def speed(server: Server, model: fw.Recommender, users: list[object], seconds: float) -> None:
    client, asking = Client(server.url), reads(users)
    rates = []
    for _ in range(3):  # in turns, so that a noisy spell hits both
        in_python = python_rate(model, cycle(users), 1)
        rates.append((in_python, len(await client.flat_out(asking, 1, CONNECTIONS))))
    in_python, over_http = np.median(rates, axis=0)
    print(
        f"  a second: {in_python:,.0f} in Python, {over_http:,.0f} over HTTP "
        f"({over_http / in_python:.0%})"
    )
    loads = {
        "back to back": lambda span: client.flat_out(asking, span, 1),
        f"at {READS_A_SECOND} a second": lambda span: client.paced(asking, span, READS_A_SECOND),
    }
    quiet = {name: p99(await load(seconds / 4)) for name, load in loads.items()}
    writing = events(users, model.items.to_list())
    for name, load in loads.items():
        writes = Client(server.url).paced(writing, seconds, EVENTS_A_SECOND)
        times, acknowledgements = await asyncio.gather(load(seconds), writes)
        print(
            f"  p99 of reads {name}: {quiet[name]:.2f} ms quiet, {p99(times):.2f} ms under events "
            f"({p99(times) / quiet[name]:.1f}×); of events: {p99(acknowledgements):.1f} ms"
        )


async def soak(server: Server, model: fw.Recommender, users: list[object], seconds: float) -> None:
    process = psutil.Process(server.process.pid)

    async def watch() -> None:
        for tenth in range(1, 11):
            samples = []
            for _ in range(30):
                await asyncio.sleep(seconds / 300)
                rebuilder = sum(child.memory_info().rss for child in process.children())
                samples.append((process.memory_info().rss, rebuilder))
            serving, rebuilding = np.median(samples, axis=0) / 2**20
            print(
                f"  to {tenth * seconds / 10:4.0f} s, median resident MiB: "
                f"{serving:.0f} serving, {rebuilding:.0f} rebuilding",
                flush=True,
            )

    writing = events(users, model.items.to_list())
    times, acknowledgements, _ = await asyncio.gather(
        Client(server.url).paced(reads(users), seconds, READS_A_SECOND // 4),
        Client(server.url).paced(writing, seconds, EVENTS_A_SECOND),
        watch(),
    )
    print(
        f"  {len(times):,} reads and {len(acknowledgements):,} events, all answered; "
        f"the slowest took {max(times):.2f} s and {max(acknowledgements):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", nargs="+", help=f"{', '.join(DATA)}, or a saved model")
    parser.add_argument("--seconds", type=float, default=30, help="of each load under events")
    parser.add_argument("--soak", type=float, metavar="SECONDS", help="watch memory instead")
    asked = parser.parse_args()
    for name in asked.data:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.fwalk") if name in DATA else Path(name)
            if name in DATA:
                fw.fit(DATA[name](), threads=THREADS).save(path)
            model = fw.load(path, threads=1)
            users = model.users.shuffle(seed=0).to_list()
            print(f"{name}: {model!r}")
            with Server(path, "--state", Path(folder, "state")) as server:
                measure = soak if asked.soak else speed
                asyncio.run(measure(server, model, users, asked.soak or asked.seconds))
                print(f"  {rebuilds(server)}")


if __name__ == "__main__":
    main()
