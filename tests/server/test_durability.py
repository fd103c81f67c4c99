"""The state folder through crashes, full disks and rivals."""

import itertools
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil
import pytest

import folkwalk as fw
from folkwalk.server import limits
from folkwalk.server.state import LARGEST_GROUP, Key, Logged, State
from tests.server.process import FILMS, NEVER, Server, ok, refusal, refused, traces, until


def test_kill_9_during_writes_and_rebuilds_loses_and_doubles_nothing(tmp_path):
    sent, acknowledged, numbers = [], [], itertools.count()

    def send(server, n):
        rows = [{"user_id": "writer", "item_id": f"{half}{n}"} for half in "ab"]
        headers = {"Idempotency-Key": str(n)}
        return ok(server.http.post("/api/events", json={"add": {"saves": rows}}, headers=headers))

    def write(server):
        with suppress(httpx.TransportError):
            for n in numbers:
                sent.append(n)
                send(server, n)
                acknowledged.append(n)
                threading.Event().wait(0.05)

    arguments = FILMS, "--state", tmp_path, "--rebuild-after", 0
    with Server(*arguments, wait=False) as server, ThreadPoolExecutor(3) as pool:
        assert server.get("health/live") == {"status": "live"}
        until(lambda: server.http.get("/api/health/ready").is_success, "readiness")
        for _ in range(3):
            pool.submit(write, server)
        try:
            until(lambda: server.get("info")["rebuilt_through"], "a first rebuild")
            until(lambda: len(list(tmp_path.glob("*.fwalk"))) > 1, "the middle of another")
            helpers = psutil.Process(server.process.pid).children()
        finally:
            server.kill()

    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    until(lambda: all(map(has_ended, helpers)), "the rebuilder to end with its server")

    with Server(*arguments) as server:
        assert server.get("users", user="writer")["item_count"] >= 2 * len(acknowledged) > 0
        assert all(send(server, n)["replayed"] for n in acknowledged[-30:])
        for n in set(sent) - set(acknowledged):
            send(server, n)
        server.rebuilt()
    (snapshot,) = tmp_path.glob("*.fwalk")
    saves = fw.load(snapshot).data.saves.filter(user_id="writer")
    assert dict(saves["item_id", "weight"].rows()) == {f"{h}{n}": 1 for n in sent for h in "ab"}
    assert "other data or another model" in refusal(
        FILMS, "--state", tmp_path, "--model", "popular"
    )


def test_a_full_disk_refuses_events_and_keeps_reads_going(model_file, tmp_path):
    if not hasattr(psutil, "RLIMIT_FSIZE"):
        pytest.skip("a running process's file size cannot be limited here")
    with Server(model_file, "--state", tmp_path, "--rebuild-after", 0) as server:
        process = psutil.Process(server.process.pid)
        roomy = process.rlimit(psutil.RLIMIT_FSIZE)
        # Room for a few pages of the log, but not for a snapshot or a long event.
        process.rlimit(psutil.RLIMIT_FSIZE, (48_000, roomy[1]))
        server.save("early", "x" * 8000)
        server.says("A rebuild failed.*has room")
        rows = [{"user_id": "late", "item_id": letter * 8000} for letter in "abcdefgh"]
        response = server.http.post("/api/events", json={"add": {"saves": rows}})
        assert "Nothing was applied" in refused(response, 503)
        refused(server.http.get("/api/users?user=late"), 404)
        assert len(server.listed("ada")) == 10 and server.held("early") == ["x" * 8000]

        process.rlimit(psutil.RLIMIT_FSIZE, roomy)
        server.save("late", "up")
        server.rebuilt()
        assert server.held("late") == ["up"] and server.held("early") == ["x" * 8000]
        assert len(list(tmp_path.glob("*.fwalk"))) == 1


def test_the_backlog_is_limited_but_forgetting_is_not(model_file, tmp_path):
    row = {"item_id": "up", "title": "x" * limits.TEXT_LENGTH}
    with Server(model_file, "--state", tmp_path, "--rebuild-after", NEVER) as server:

        def send(n):
            body, headers = {"add": {"items": [row] * 120}}, {"Idempotency-Key": str(n)}
            return server.http.post("/api/events", json=body, headers=headers)

        responses = [send(n) for n in range(18)]
        assert [response.status_code for response in responses] == [200] * 17 + [429]
        assert responses[-1].headers["Retry-After"]
        assert ok(send(0))["replayed"]
        server.delete("users", user="ada")


def test_a_second_server_is_turned_away(eager, model_file):
    assert "Another server is using" in refusal(model_file, "--state", eager.state)
    eager.save("undisturbed", "up")


def test_an_unwritable_folder_stops_the_start(model_file):
    assert "Cannot write to the state folder" in refusal(model_file, "--state", model_file / "in")


@pytest.fixture
def folder(tmp_path):
    """State with a first snapshot and three events."""
    with closing(State(tmp_path)) as state:
        state.snapshot(0).write_bytes(b"first")
        state.begin({})
        state.append([(b"one", Key(b"key", b"print")), (b"two", None), (b"three", None)])
    return tmp_path


def test_a_crash_before_a_snapshot_is_taken_up_keeps_the_old_one_and_every_event(folder):
    (folder / "snapshot-2.fwalk").write_bytes(b"second")
    (folder / ".folkwalk-0123.fwalk").write_bytes(b"half")
    (folder / "snapshot-mine.fwalk").write_bytes(b"someone else's")
    with closing(State(folder)) as state:
        assert [event.body for event in state.events()] == [b"one", b"two", b"three"]
    assert {path.stem for path in folder.glob("*.fwalk")} == {"snapshot-0", "snapshot-mine"}


def test_a_crash_just_after_keeps_the_new_one_and_the_later_events(folder):
    with closing(State(folder)) as state:
        state.snapshot(2).write_bytes(b"second")
        state.adopt(2)
        state.snapshot(0).write_bytes(b"first")  # as if it had not been removed yet
    with closing(State(folder)) as state:
        assert (state.rebuilt_through, state.events()) == (2, [Logged(3, b"three")])
        state.snapshot(3).write_bytes(b"third")
        state.adopt(3)
        assert state.append([(b"x", Key(b"key", b"")), (b"y", None)]) == [(1, b"print"), (4, None)]
    assert traces(folder, "first") == traces(folder, "three") == []


def test_the_largest_group_is_logged_and_a_key_repeated_in_it_applies_once(folder):
    events = [(b"x", Key(b"%d" % n, b"")) for n in (*range(LARGEST_GROUP - 1), 0)]
    with closing(State(folder)) as state:
        outcomes = state.append(events)
        assert (outcomes[0], outcomes[-1]) == ((4, None), (4, b""))
        assert len(state.events()) == 3 + LARGEST_GROUP - 1


def test_keys_expire(folder, monkeypatch):
    monkeypatch.setattr(limits, "IDEMPOTENCY_SECONDS", -1)
    with closing(State(folder)) as state:
        state.adopt(3)
        assert state.recall([Key(b"key", b"print")]) == {}


def change(folder, statement):
    with closing(sqlite3.connect(folder / "events.sqlite")) as log:
        log.execute(statement)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda folder: change(folder, "PRAGMA user_version = 3"), "version 3.*Upgrade"),
        (lambda folder: change(folder, "PRAGMA application_id = 5"), "another program"),
        (lambda folder: (folder / "events.sqlite").write_bytes(b"junk" * 999), "damaged"),
        (lambda folder: (folder / "events.sqlite").unlink(), "no log"),
        (
            lambda folder: (folder / "snapshot-0.fwalk").rename(folder / "snapshot-9.fwalk"),
            "missing",
        ),
    ],
)
def test_state_that_cannot_be_trusted_is_refused_and_left_alone(folder, harm, cause):
    harm(folder)
    for _ in range(2):
        with pytest.raises(fw.FolkwalkError, match=cause):
            State(folder)
    assert traces(folder, "first")
