"""The state folder through crashes, full disks and rivals."""

import itertools
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

import folkwalk as fw
from folkwalk.server import limits
from folkwalk.server.events import applied
from folkwalk.server.folder import back_up, held
from folkwalk.server.state import LARGEST_GROUP, Key, Logged, Outcome, State, Submission
from tests.conftest import skip_unless
from tests.server.process import (
    FILMS,
    NEVER,
    Server,
    has_ended,
    ok,
    refusal,
    refused,
    traces,
    until,
)


def role(child):
    """Only the builder has closed the listener."""
    return "worker" if child.net_connections("tcp") else "builder"


def contents(folder):
    """A state folder's snapshot, with the events of its log."""
    with closing(State(folder)) as state:
        sequence, _ = state.saved()
        events = [json.loads(event.body) for event in state.events(sequence)]
        return applied(fw.load(state.snapshot(sequence)).data, events)


class Site:
    """Sends events, changes the source and takes backups, whatever becomes of its server."""

    def __init__(self, folder):
        self.folder, self.source = folder, Path(shutil.copy(FILMS / "saves.csv", folder))
        self.numbers, self.stopping = itertools.count(), threading.Event()
        self.acknowledged, self.forgotten, self.backups = [], [], {}
        self.server, self.http = None, httpx.Client(trust_env=False, timeout=60)

    def send(self, key, method, path, **request):
        """Until it is answered, as a careful client would."""

        def answer():
            with suppress(httpx.TransportError):
                url, headers = f"{self.server.url}/api/{path}", {"Idempotency-Key": key}
                response = self.http.request(method, url, headers=headers, **request)
                return response.status_code != 503 and ok(response)

        return until(answer, "an answer")

    def write(self):
        while not self.stopping.wait(0.1):
            # A kind that the source never has, so that no refresh may drop it.
            n = next(self.numbers)
            rows = [{"user_id": "writer", "item_id": f"{h}{n}", "event": "live"} for h in "ab"]
            self.send(str(n), "POST", "events", json={"add": {"saves": rows}})
            self.acknowledged.append(n)

    def export(self):
        """Each new user is in the source for good, and is then forgotten."""
        while not self.stopping.wait(0.5):
            leaver, aside = f"leaver{len(self.forgotten)}", self.folder / "aside"
            aside.write_text(f"{self.source.read_text()}{leaver},up\n")
            aside.replace(self.source)
            self.stopping.wait(0.5)
            self.send(leaver, "DELETE", "users", params={"user": leaver})
            self.forgotten.append(leaver)

    def back_up(self):
        while not self.stopping.wait(1):
            before, copy = list(self.acknowledged), self.folder / f"copy{len(self.backups)}"
            back_up(self.folder / "state", copy)
            self.backups[copy] = before

    def is_fresh(self):
        sequence = self.send(str(time.time()), "POST", "events", json={})["sequence"]
        until(lambda: self.send("-", "GET", "info")["rebuilt_through"] >= sequence, "a rebuild")


def test_random_kills_lose_and_double_nothing_and_leave_no_forgotten_id(tmp_path):
    site, state, chance = Site(tmp_path), tmp_path / "state", random.Random(0)
    always = "--rebuild-after", 0, "--relearn-after", 0, "--refresh", 0.2
    arguments = site.source, "--state", state, "--workers", 2, *always

    def strike(server, victim):
        """At a random moment of the work; and then see that everything goes on."""
        time.sleep(chance.uniform(0, 0.5))
        before = set(server.children())
        chance.choice([child for child in before if role(child) == victim]).kill()
        until(lambda: set(server.children()) - before, "a replacement")
        site.is_fresh()

    with ThreadPoolExecutor(4) as pool, site.http:
        try:
            with Server(*arguments) as site.server:
                tasks = list(map(pool.submit, [site.write, site.write, site.export, site.back_up]))
                site.is_fresh()
                for _ in range(int(os.environ.get("FOLKWALK_KILL_ROUNDS", 1))):
                    for victim in chance.sample(["builder", "worker"], 2):
                        strike(site.server, victim)
                time.sleep(chance.uniform(0, 0.5))
                children = site.server.children()
            until(lambda: all(map(has_ended, children)), "the children to end with their server")
            with Server(*arguments) as site.server:
                site.is_fresh()
                site.stopping.set()
                [task.result() for task in tasks]
                site.server.refreshed()
                until(lambda: site.server.get("info")["relearned_at"], "relearning")
                assert site.server.stop() == 0
        finally:
            site.stopping.set()

    def written(folder):
        saves = contents(folder).saves.filter(user_id="writer")
        assert (saves["weight"] == 1).all() and saves["item_id"].is_unique().all()
        halves = [{int(i[1:]) for i in saves["item_id"] if i[0] == half} for half in "ab"]
        assert halves[0] == halves[1]
        return halves[0]

    assert traces(state, "leaver") == []
    assert written(state) == set(site.acknowledged)
    assert all(written(copy) >= set(before) for copy, before in site.backups.items())
    assert min(map(len, [site.acknowledged, site.forgotten, site.backups])) >= 2


def test_a_backup_serves_as_it_is(eager, tmp_path):
    def back_up(source, target):
        command = [sys.executable, "-m", "folkwalk", "backup", source, "-o", target]
        return subprocess.run(command, capture_output=True, text=True).stderr

    eager.save("backed-up", "up")
    eager.rebuilt()
    last = eager.save("backed-up", "heat", event="impression")["sequence"]  # in the log alone
    assert f"through event {last:,}" in back_up(eager.state, tmp_path / "copy")
    assert "in the way" in back_up(eager.state, tmp_path / "copy")
    assert "not a state folder" in back_up(tmp_path, tmp_path / "other")
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]
    with Server("--state", tmp_path / "copy") as server:
        assert server.held("backed-up") == ["up"]
        assert server.save("backed-up", "moon")["sequence"] == last + 1
        server.delete("users", user="backed-up")
        assert server.stop(signal.SIGHUP) == 0
    assert traces(tmp_path / "copy", "backed-up") == []


@pytest.fixture
def small_disk(tmp_path):
    """One megabyte at `tmp_path`, for commands that run within it; and our own way there."""
    mount = 'mount -t tmpfs -o size=1m tmpfs "$0" && echo mounted && read _'
    skip_unless(shutil.which("unshare"), "needs Linux's unshare")
    with subprocess.Popen(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        skip_unless(holder.stdout.readline(), "needs a mount namespace")
        within = "nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"
        yield (*within, f"--wd={Path.cwd()}"), Path(f"/proc/{holder.pid}/root{tmp_path}")


def test_a_full_disk_refuses_events_says_so_and_recovers(model_file, tmp_path, small_disk):
    within, disk = small_disk
    arguments = model_file, "--state", tmp_path / "state", "--rebuild-after", 1
    with Server(*arguments, within=within, log=disk / "log") as server:
        server.save("leaver", "up")
        server.delete("users", user="leaver")
        server.save("early", "up")
        for name in ("filler", "log"):  # not even a complaint can be written
            with suppress(OSError), (disk / name).open("ab", buffering=0) as file:
                while file.write(b" " * 1000):
                    pass
        rows = [{"user_id": "late", "item_id": letter * 8000} for letter in "abcdefgh"]
        for _ in range(2):
            response = server.http.post("/api/events", json={"add": {"saves": rows}})
            assert "Nothing was applied" in refused(response, 503)
        degraded = {"status": "degraded", "failing": ["snapshot", "log"]}
        until(lambda: server.get("health/ready") == degraded, "the truth")
        assert 'folkwalk_failing{task="log"} 1' in server.http.get("/metrics").text
        refused(server.http.get("/api/users?user=late"), 404)
        assert len(server.listed("ada")) == 10 and server.held("early") == ["up"]

        (disk / "filler").unlink()
        server.save("late", "up")
        until(lambda: server.get("health/ready") == {"status": "ready"}, "recovery")
        assert traces(disk / "state", "leaver") == []
        assert server.stop() == 0
    saves = contents(shutil.copytree(disk / "state", tmp_path / "copy")).saves
    assert [len(saves.filter(user_id=user)) for user in ("early", "late")] == [1, 1]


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
        assert server.delete("users", user="ada")["found"]
        assert not server.delete("users", user="adda")["found"]
        server.save("bo", "up", event="impression")


def test_a_second_server_is_turned_away(eager, model_file):
    assert "Another server is using" in refusal(model_file, "--state", eager.state)
    eager.save("undisturbed", "up")


def test_an_unwritable_folder_stops_the_start(model_file):
    assert "Cannot write to the state folder" in refusal(model_file, "--state", model_file / "in")


def append(state, *events):
    return state.append([Submission(Logged(0, body, 1), key) for body, key in events])


@pytest.fixture
def folder(tmp_path):
    """State with a first snapshot and three events."""
    with closing(State(tmp_path)) as state:
        state.snapshot(0).write_bytes(b"first")
        state.adopt(0, {}, {})
        append(state, (b"one", Key(b"key", b"print")), (b"two", None), (b"three", None))
    return tmp_path


def test_a_crash_before_a_snapshot_is_taken_up_keeps_the_old_one_and_every_event(folder):
    (folder / "snapshot-2.fwalk").write_bytes(b"second")
    (folder / ".folkwalk-0123.fwalk").write_bytes(b"half")
    (folder / "snapshot-mine.fwalk").write_bytes(b"someone else's")
    with closing(State(folder)) as state:
        assert state.sweep()
        assert [event.body for event in state.events(0)] == [b"one", b"two", b"three"]
    assert {path.stem for path in folder.glob("*.fwalk")} == {"snapshot-0", "snapshot-mine"}


def test_a_crash_just_after_keeps_the_new_one_and_the_later_events(folder):
    with closing(State(folder)) as state:
        state.snapshot(2).write_bytes(b"second")
        state.adopt(2, {}, {})
    with closing(State(folder)) as state:
        assert (state.saved()[0], state.events(0)) == (2, [Logged(3, b"three", 1)])
        state.snapshot(3).write_bytes(b"third")
        state.adopt(3, {}, {})
        outcomes = append(state, (b"x", Key(b"key", b"")), (b"y", None))
        assert outcomes == [Outcome(1, b"print"), Outcome(4)]
        assert state.sweep()
    assert traces(folder, "first") == traces(folder, "three") == []


def test_erasing_waits_for_a_backup_that_is_reading(folder):
    with closing(State(folder)) as state, closing(sqlite3.connect(folder / "events.sqlite")) as log:
        log.execute("BEGIN").execute("SELECT * FROM snapshot").fetchall()
        state.adopt(3, {}, {})
        assert not state.sweep()
        log.rollback()
        assert state.sweep() and traces(folder, "three") == []


def test_the_largest_group_is_logged_and_a_key_repeated_in_it_applies_once(folder):
    events = [(b"x", Key(b"%d" % n, b"")) for n in (*range(LARGEST_GROUP - 1), 0)]
    with closing(State(folder)) as state:
        outcomes = append(state, *events)
        assert (outcomes[0], outcomes[-1]) == (Outcome(4), Outcome(4, b""))
        assert len(state.events(0)) == 3 + LARGEST_GROUP - 1


def test_keys_expire(folder, monkeypatch):
    monkeypatch.setattr(limits, "IDEMPOTENCY_SECONDS", -1)
    with closing(State(folder)) as state:
        state.adopt(3, {}, {})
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
        with pytest.raises(fw.FolkwalkError, match=cause), held(folder):
            pass
    assert traces(folder, "first")
