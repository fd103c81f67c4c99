"""Workers that agree, and a model that keeps up with its events, its source and its file."""

import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import httpx
import psutil

import folkwalk as fw
from folkwalk.server import limits, refresh
from folkwalk.server.record import Record
from tests.server.process import NEVER, Server, ok, refusal, refused, until


@contextmanager
def steady_reads(server, user):
    """Fails if any request does."""
    stop = Event()

    def read():
        while not stop.wait(0.05):
            server.listed(user)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield
        finally:
            stop.set()
        reader.result()


def metric(server, name):
    return float(re.search(rf"^folkwalk_{name} (\S+)", server.http.get("/metrics").text, re.M)[1])


def test_an_event_shows_in_the_next_answer_of_the_other_worker(eager, model):
    workers = [child for child in eager.children() if child.net_connections("tcp")]
    clients = []
    for other in reversed(workers):  # while one is stopped, the other takes the connection
        other.send_signal(signal.SIGSTOP)
        try:
            until(lambda: other.status() == psutil.STATUS_STOPPED, "a stop")  # noqa: B023
            headers = eager.http.headers
            clients.append(httpx.Client(base_url=eager.url, headers=headers, trust_env=False))
            clients[-1].get("/api/health/live")
        finally:
            other.send_signal(signal.SIGCONT)
    before = metric(eager, "events_total")
    with closing(clients[0]), closing(clients[1]):
        for n, item in enumerate(model.items[:20]):
            # Every fourth is too large to be applied on the event loop.
            rows = [{"user_id": "roamer", "item_id": item}] * (1 if n % 4 else 1000)
            ok(clients[n % 2].post("/api/events", json={"add": {"saves": rows}}))
            other = clients[1 - n % 2]
            listed = ok(other.get("/api/recommend?user=roamer&k=200"))["items"]
            assert item not in [row["item_id"] for row in listed]
            assert ok(other.get("/api/users?user=roamer"))["item_count"] == n + 1
    assert (len(workers), metric(eager, "events_total")) == (2, before + 20)
    until(lambda: eager.get("info")["relearned_at"], "relearning, after so much change")


def test_impressions_show_at_once_and_are_folded_in_only_in_bulk(model_file, tmp_path):
    with Server(model_file, "--state", tmp_path, "--rebuild-after", 0) as server:
        server.save("passer-by", "up", event="impression")
        assert server.get("users", user="passer-by")["items"] == []
        # Long ids, to reach the limit with few rows.
        rows = [{"user_id": "x" * 8000, "item_id": "up", "event": "shown"}] * 120
        for _ in range(limits.IMPRESSION_BYTES // 8 // (8100 * 120)):
            server.post("events", add={"saves": rows})
        info = server.get("info")
        assert (info["pending"], info["rebuilt_through"], info["rebuilt_at"]) == (0, 0, None)
        last = server.post("events", add={"saves": rows})["sequence"]
        until(lambda: server.get("info")["rebuilt_through"] == last, "the tail to be folded in")
        assert metric(server, "rebuild_seconds_count") == 1
        assert sum(path.stat().st_size for path in tmp_path.glob("*-wal")) < 1 << 20


def test_the_source_is_the_truth_but_for_later_events_and_the_forgotten(tmp_path):
    source, state = tmp_path / "saves.csv", tmp_path / "state"
    rows = [f"{user},{item}" for user in ("ann", "bob", "cat") for item in "abc"]

    def export(lines):
        (tmp_path / "aside").write_text("\n".join(["user_id,item_id", *lines]))
        (tmp_path / "aside").replace(source)

    export(rows)
    arguments = source, "--state", state, "--model", "popular", "--rebuild-after", NEVER
    with Server(*arguments, "--refresh", 0.1) as server, steady_reads(server, "ann"):
        server.save("ann", "plain")
        server.save("ann", "own-kind", event="wish")
        server.delete("users", user="bob")
        server.refreshed()
        assert {"plain", "own-kind"} <= set(server.held("ann")), "the source has not changed"

        export([*rows, "dan,a"])
        server.refreshed()
        assert set(server.held("ann")) == {"a", "b", "c", "own-kind"}
        assert server.held("dan") == ["a"]
        refused(server.http.get("/api/users?user=bob"), 404)

        for harm, cause in [(lambda: export(rows[:4]), "over half"), (source.unlink, "saves.csv")]:
            harm()
            until(lambda: cause in str(server.get("info")["failures"]), cause)  # noqa: B023
            assert server.get("health/ready") == {"status": "degraded", "failing": ["refresh"]}
            assert server.held("dan") == ["a"]
    with Server(*arguments, "--refresh", 0.1) as server:  # it starts though the source has gone
        export([*rows, "eve,a"])
        until(lambda: server.http.get("/api/users?user=eve").is_success, "the new export")
        refused(server.http.get("/api/users?user=bob"), 404)
        until(lambda: not server.get("info")["failures"], "the failure to be over")
    export(rows)
    assert "give --refresh" in refusal(*arguments)


def test_a_read_only_server_takes_up_a_model_file_that_is_copied_over(model, tmp_path):
    path, other = tmp_path / "served.fwalk", tmp_path / "other.fwalk"
    model.save(path)
    model.forget(users=["ada"]).save(other)
    with Server(path) as server, steady_reads(server, "ada"):
        path.write_bytes(other.read_bytes()[:1000])
        until(lambda: "cut short" in str(server.get("info")["failures"]), "a complaint")
        assert server.held("ada")
        shutil.copyfile(other, path)
        until(lambda: server.get("health/ready") == {"status": "ready"}, "the new model")
        refused(server.http.get("/api/users?user=ada"), 404)


def saves(*rows):
    return [dict(zip(("user_id", "item_id", "event", "weight"), r, strict=False)) for r in rows]


def test_a_refresh_keeps_only_what_the_source_could_never_have():
    catalogue = [{"item_id": item, "title": item.upper()} for item in "abc"]
    source = fw.Dataset(
        saves(("u", "a", "view"), ("gone", "a", "view"), ("back", "a", "view"), ("u", "c", "view")),
        items=catalogue,
    )
    own = fw.Dataset(
        saves(
            ("u", "b", "view"),
            ("u", "b", "impression"),
            ("u", "delisted", "impression"),
            ("v", "b", "view", 0),
            ("back", "b", "view"),
        ),
        tags=[{"item_id": "a", "tag": "jazz"}],
        friends=[{"user_id": "u", "friend_id": "v"}],
        items=[
            {"item_id": "a", "title": "Retitled", "available": False, "price": 3},
            {"item_id": "delisted", "available": True},
        ],
    )
    forgotten = refresh.Forgotten("salt", ())
    users, items = [{"user_id": "gone"}, {"user_id": "back"}], [{"item_id": i} for i in "bc"]
    forgotten.follow({"remove": {"users": users, "items": items}, "add": {"items": items[:1]}})
    parts = refresh.described(source, Record())["source_parts"]
    data = refresh.merged(source, own, parts, forgotten)
    assert set(data.saves.select("user_id", "item_id", "event", "weight").rows()) == {
        ("u", "a", "view", 1),
        ("u", "b", "impression", 1),
        ("v", "b", "view", 0),
        ("back", "b", "view", 1),
    }
    assert data.items.select("item_id", "title", "available", "price").rows() == [
        ("a", "A", False, 3),
        ("b", "B", None, None),
    ]
    assert (len(data.tags), len(data.friends)) == (1, 2)
