"""The same questions over HTTP, to a server of our own on loopback, one at a time."""

import json
import os
import re
import tempfile
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from benchmarks.features.site import Site
from benchmarks.features.table import Feature, Request, in_turns
from tests.server.process import Server, until

BESIDE = "the Python call, JSON and an empty round trip"
_EMPTY = Request("GET", "/api/health/live", {})


class Client:
    def __init__(self, url: str) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc)

    def ask(self, request: Request) -> bytes:
        method, path, values = request
        if method == "POST":
            body, headers = json.dumps(values).encode(), {"Content-Type": "application/json"}
            self._connection.request(method, path, body, headers)
        else:
            self._connection.request(method, f"{path}?{urlencode(values, doseq=True)}")
        response = self._connection.getresponse()
        if response.status != 200:
            raise SystemExit(f"{method} {path} failed: {response.read()!r}")
        return response.read()


def _rebuilding_seconds(server: Server) -> float:
    return float(re.search(r"rebuild_seconds_sum (\S+)", server.http.get("/metrics").text)[1])


def measure(
    site: Site,
    saved: Path,
    features: list[Feature],
    in_python: dict[str, float],
    bare_start: float,
    add: Callable[[str, str, float, float], None],
) -> None:
    started = time.perf_counter()
    with (
        tempfile.TemporaryDirectory(dir=site.folder) as state,
        Server(saved, "--state", state, "--rebuild-after", 0) as server,
    ):
        spent, floor = time.perf_counter() - started, in_python["load"] + in_python["save"]
        add("start", "a bare start, load and save", spent, bare_start + floor)
        client = Client(server.url)

        def timed(name: str, beside: str, request, work, more: float = 0) -> None:
            answer = json.loads(client.ask(request(0)))

            def least(turn: int) -> None:
                client.ask(_EMPTY), json.loads(json.dumps(request(turn).values))
                json.dumps(answer), work(turn)

            spent, floor = in_turns(lambda turn: client.ask(request(turn)), least)
            add(name, beside, spent, floor + more)

        for feature in features:
            if feature.request is not None:
                timed(feature.name, BESIDE, feature.request, int, in_python[feature.name])

        names = [site.data.user_ids.series, site.catalogue["title"], site.data.tag_names.series]
        timed(
            "search",
            "polars scans the names; a round trip",
            lambda n: Request("GET", "/api/search", {"q": site.item(n)[2:]}),
            lambda n: [each.filter(each.str.contains(site.item(n)[2:])) for each in names],
        )

        timed(
            "a user's items",
            "polars takes ten rows; a round trip",
            lambda n: Request("GET", "/api/users", {"user": site.user(n)}),
            lambda n: site.catalogue[list(range(n % 100, n % 100 + 10))].to_dicts(),
        )

        def save(turn: int) -> Request:
            row = {"user_id": site.user(turn), "item_id": site.item(turn)}
            return Request("POST", "/api/events", {"add": {"saves": [row]}})

        def until_rebuilt(turn: int) -> None:
            before = _rebuilding_seconds(server)
            Client(server.url).ask(save(turn))
            until(lambda: _rebuilding_seconds(server) > before, "a rebuild")

        if "update" in in_python:
            until_rebuilt(0)  # starts the rebuilding process
            before = _rebuilding_seconds(server)
            until_rebuilt(1)
            spent = _rebuilding_seconds(server) - before
            add("a rebuild", "update, save and load", spent, in_python["update"] + floor)
            client = Client(server.url)  # the old connection has idled
        with Path(state, "floor").open("ab", buffering=0) as log:

            def append(_: int) -> None:
                log.write(b"an event\n")
                os.fsync(log.fileno())

            def unsave(turn: int) -> Request:
                return Request("POST", "/api/events", {"remove": save(turn).values["add"]})

            def forget(kind: str) -> Callable[[int], Request]:
                id = site.user if kind == "user" else site.item
                return lambda n: Request("DELETE", f"/api/{kind}s", {kind: id(n)})

            events = {"add": save, "remove": unsave}
            events |= {"forget a user": forget("user"), "forget an item": forget("item")}
            for name, request in events.items():
                timed(f"an event: {name}", "append and flush; a round trip", request, append)
