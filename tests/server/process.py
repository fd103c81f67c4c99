"""A real `folkwalk serve` process, on a free port of the loopback interface."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGTERM

import httpx
import psutil

FILMS = Path(__file__).parents[2] / "examples" / "films"
#: A value of --rebuild-after that keeps events pending for the length of a test.
NEVER = 3600
OWN_KEY = object()
_PATIENCE_SECONDS = 180  # a first run compiles the kernels


def until(condition, what):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def command(*arguments):
    return [sys.executable, "-m", "folkwalk", "serve", "--port", "0", *map(str, arguments)]


def environment(key=None):
    others = {name: value for name, value in os.environ.items() if name != "FOLKWALK_API_KEY"}
    return others if key is None else others | {"FOLKWALK_API_KEY": key}


def refusal(*arguments):
    """What a server says when it will not start."""
    run = subprocess.run(
        command(*arguments), capture_output=True, text=True, timeout=120, env=environment()
    )
    assert run.returncode != 0 and "Traceback" not in run.stderr, run.stderr
    return run.stderr


class Server:
    def __init__(self, *arguments, key=None, wait=True, within=(), log=None):
        """With no `key` it is open. With OWN_KEY, it makes its own."""
        arguments += ("--no-key",) if key is None else ()
        self._output = log.open("ab") if log else tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*within, *command(*arguments)],
            stderr=self._output,
            # The server keeps ignoring a hang-up that nohup had the tests ignore.
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
            env=environment(None if key is OWN_KEY else key),
        )
        try:
            self.url = self.says(r"Listening on (\S+)")[1]
            key = self.says(r"#key=(\S+)")[1] if key is OWN_KEY else key
            headers = {} if key is None else {"X-API-Key": key}
            self.http = httpx.Client(
                base_url=self.url, headers=headers, timeout=60, trust_env=False
            )
            if wait:
                self.says("Ready")
        except BaseException:
            self.kill()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        with self._output:
            assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return Path(self._output.name).read_text()

    def says(self, pattern):
        def found():
            assert self.process.poll() is None, self.log
            return re.search(pattern, self.log)

        return until(found, pattern)

    def children(self):
        """The workers and the builder."""
        found = psutil.Process(self.process.pid).children()
        return [child for child in found if not has_ended(child)]

    def stop(self, signal=SIGTERM):
        self.process.send_signal(signal)
        return self.process.wait(_PATIENCE_SECONDS)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path, **query):
        return ok(self.http.get(f"/api/{path}", params=query))

    def post(self, path, **body):
        return ok(self.http.post(f"/api/{path}", json=body))

    def delete(self, path, **query):
        return ok(self.http.delete(f"/api/{path}", params=query))

    def listed(self, user, **options):
        return [row["item_id"] for row in self.get("recommend", user=user, **options)["items"]]

    def held(self, user):
        return [row["item_id"] for row in self.get("users", user=user, k=1000)["items"]]

    def save(self, user, *items, **more):
        rows = [{"user_id": user, "item_id": item, **more} for item in items]
        return self.post("events", add={"saves": rows})

    def rebuilt(self):
        def is_done():
            assert "Traceback" not in self.log, self.log
            return self.get("info")["pending"] == 0

        until(is_done, "a rebuild")

    def refreshed(self):
        """Wait for a read of the source that begins after now."""
        times = set()
        until(lambda: times.add(self.get("info")["refreshed_at"]) or len(times) > 2, "a refresh")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refused(response, status):
    assert response.status_code == status, response.text
    return response.json()["detail"]


def traces(folder, word):
    """The files that have these bytes anywhere in them."""
    return [path.name for path in folder.iterdir() if word.encode() in path.read_bytes()]
