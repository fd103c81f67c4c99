"""The server as an operator sees it: workers, slow requests, freshness, disk writes, event rate.

    python -m benchmarks.generate 1e7 site && rm site/test.parquet
    folkwalk fit site -o site.fwalk
    python -m benchmarks.operating site.fwalk workers isolation freshness events

It needs wrk. It starts its own servers on loopback, and stops by itself. A failed request ends it.
"""

import argparse
import asyncio
import json
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, repeat
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil

import folkwalk as fw
from benchmarks.serving import EVENTS_A_SECOND, Client, events, p99, reads, rebuilds
from folkwalk.server import limits
from tests.server.process import NEVER, Server

#: A list on the large site takes a few milliseconds, so this keeps a worker a third busy.
READS_A_SECOND = 100
_SCRIPT = """
local requests, sent = {}, 0
for request in io.open("%s"):read("*a"):gmatch("[^|]+") do requests[#requests + 1] = request end
request = function() sent = sent + 1; return requests[sent %% #requests + 1] end
"""


class Site:
    def __init__(self, path: Path, seconds: float) -> None:
        self.path, self.seconds = path, seconds
        model = fw.load(path, mmap=True)
        self.users = model.users.shuffle(seed=0)[:20_000].to_list()
        self.items = model.items.shuffle(seed=0).to_list()
        self.tags = model.data.tag_names.series[: limits.SEEDS].to_list()
        sizes = np.bincount(model.data.rows.saves.user)
        self.giant = model.users[int(sizes.argmax())]
        print(f"{model!r}; the longest history has {sizes.max():,} events")

    @contextmanager
    def server(self, *options: object) -> Iterator[Server]:
        with (
            tempfile.TemporaryDirectory(dir=self.path.parent) as state,
            Server(self.path, "--state", state, *options) as server,
        ):
            yield server


def get(path: str, **query: object) -> bytes:
    return f"GET /api/{path}?{urlencode(query)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def post(path: str, **body: object) -> bytes:
    text = json.dumps(body, separators=(",", ":"))
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
    return f"POST /api/{path} HTTP/1.1\r\n{head}\r\n\r\n{text}".encode()


async def wrk(server: Server, requests: list[bytes], seconds: float, connections: int) -> float:
    """Answers a second, with these requests sent round and round."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "requests").write_bytes(b"|".join(requests))
        Path(folder, "script.lua").write_text(_SCRIPT % Path(folder, "requests"))
        options = f"-t1 -c{connections} -d{seconds:.0f} --timeout 30 -s {folder}/script.lua".split()
        process = await asyncio.create_subprocess_exec("wrk", *options, server.url, stdout=-1)
        report = (await process.communicate())[0].decode()
    if "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"Requests failed:\n{report}")
    return float(re.search(r"Requests/sec:\s*(\S+)", report)[1])


def processes(server: Server) -> list[psutil.Process]:
    return [psutil.Process(server.process.pid), *server.children()]


async def workers(site: Site) -> None:
    """Lists a second under live events, and all the processes' private memory."""

    async def memory(server: Server) -> float:
        def private() -> int:
            rollups = (Path(f"/proc/{p.pid}/smaps_rollup").read_text() for p in processes(server))
            return sum(int(re.search(r"Pss_Anon:\s*(\d+)", text)[1]) for text in rollups)

        samples = []
        for _ in range(9):
            await asyncio.sleep(site.seconds / 10)
            samples.append(await asyncio.to_thread(private))
        return float(np.median(samples)) / 1024

    figures, asking = [], [get("recommend", user=user) for user in site.users]
    for number in (1, 2):
        with site.server("--workers", number) as server:
            writing = events(site.users, site.items)
            rate, private, _ = await asyncio.gather(
                wrk(server, asking, site.seconds, 32),
                memory(server),
                Client(server.url).paced(writing, site.seconds, EVENTS_A_SECOND),
            )
            print(f"  {number}: {rate:,.0f} lists a second, {private:.0f} MiB; {rebuilds(server)}")
            figures.append((rate, private))
    faster, larger = np.divide(figures[1], figures[0])
    print(f"  two workers: {faster:.2f}× the lists, {larger:.2f}× the memory")


async def isolation(site: Site) -> None:
    """Small reads at a steady rate, while one client repeats a request that is at the limits."""
    users, items, giant = site.users, site.items, site.giant
    seeds = {"items": items[:1000], "tags": site.tags, "friends": users[:1000]}
    rows = [{"user_id": users[n % len(users)], "item_id": item} for n, item in enumerate(items)]
    rows, ids = rows[: limits.EVENT_ROWS], items[: limits.FILTER_IDS]
    own = [{"user_id": giant, "item_id": row["item_id"]} for row in rows]
    slow = {
        "why, for the longest history": get("recommend", user=giant, k=100, why="true"),
        "the last page": get("recommend", user=giant, k=limits.K, offset=limits.OFFSET),
        "the largest batch": post("recommend", users=users[:1000], k=100),
        "a batch with why": post("recommend", users=users[:20], k=100, why=True),
        "the most seeds": post("recommend", user=giant, k=100, why=True, **seeds),
        "the longest filters": post("recommend", user=giant, allow=ids, deny=ids[::-1]),
        "the most recent events": post("recommend", user=giant, recent=own),
        "the longest profile": get("users", user=giant, k=1000),
        "a search": get("search", q="1", k=1000),
        "the largest event": post("events", add={"saves": rows}, remove={"saves": rows}),
    }
    with site.server("--rebuild-after", NEVER) as server:
        client, other, asking = Client(server.url), Client(server.url), reads(users)
        seconds = min(site.seconds / 5, 5)  # the backlog holds only 17 of the largest events
        await client.paced(asking, 1, READS_A_SECOND)
        quiet = p99(await client.paced(asking, 2 * seconds, READS_A_SECOND))
        print(f"  99th percentile, quiet: {quiet:.1f} ms")
        for name, request in slow.items():
            load = other.flat_out(repeat(request), seconds, 1)
            theirs, ours = await asyncio.gather(load, client.paced(asking, seconds, READS_A_SECOND))
            print(
                f"  {p99(ours):5.1f} ms ({p99(ours) / quiet:4.1f}×) beside {name}, "
                f"of {np.median(theirs):.2f} s",
                flush=True,
            )


async def freshness(site: Site) -> None:
    """One event a second, of which every seventh lists an item; and what is written meanwhile."""
    with site.server() as server:
        client, waits, numbers = Client(server.url), [], count(10**9)

        def written() -> int:
            return sum(process.io_counters().write_bytes for process in processes(server))

        async def list_an_item() -> None:
            item, started = next(numbers), time.perf_counter()
            tags = [{"item_id": item, "tag": site.tags[0]}]
            await client.ask(post("events", add={"items": [{"item_id": item}], "tags": tags}))
            while not await asyncio.to_thread(server.listed, site.users[0], allow=item):
                await asyncio.sleep(0.2)
            waits.append(time.perf_counter() - started)

        before, writing, started = written(), events(site.users, site.items), time.perf_counter()
        async with asyncio.timeout(site.seconds + 300), asyncio.TaskGroup() as group:
            for second in range(int(site.seconds)):
                group.create_task(client.ask(next(writing)) if second % 7 else list_an_item())
                await asyncio.sleep(started + second + 1 - time.perf_counter())
            rate = (written() - before) / site.seconds * 3600 / 1e9
        print(f"  a new item is listed after {np.median(waits):.1f} s, at worst {max(waits):.1f} s")
        print(f"  {rate:.2f} GB written an hour; {rebuilds(server)}")


async def event_rate(site: Site) -> None:
    """Each request is one save, which is on the disk before its answer."""
    pairs = list(zip(site.users, site.items, strict=False))
    for name, more in {"undated": {}, "dated": {"timestamp": "2024-05-31T12:00:00Z"}}.items():
        rows = [{"user_id": user, "item_id": item, **more} for user, item in pairs]
        with site.server() as server:
            requests = [post("events", add={"saves": [row]}) for row in rows]
            rate = await wrk(server, requests, site.seconds, 32)
            print(f"  {rate:,.0f} {name} events a second; {rebuilds(server)}")


def main() -> None:
    parts = {"workers": workers, "isolation": isolation, "freshness": freshness}
    parts["events"] = event_rate
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seconds", type=float, default=30, help="of each load")
    asked = parser.parse_args()
    site = Site(asked.model, asked.seconds)
    for part in asked.parts:
        print(f"{part}:", flush=True)
        asyncio.run(parts[part](site))


if __name__ == "__main__":
    main()
