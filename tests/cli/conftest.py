import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

import folkwalk as fw
from folkwalk.cli.entry import run


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The message, once it is known to be all that a failed run printed."""
        assert self.status != 0
        assert self.out == ""
        (line,) = self.err.splitlines()
        assert line.startswith("Error: ")
        return line


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        lines = [line for line in err.splitlines(True) if not line.startswith("Compiling")]
        return Result(status, out, "".join(lines))

    return call


@pytest.fixture
def on_terminal(cli, monkeypatch):
    """Runs the command with stdout on a pseudo-terminal, and returns all that reached it."""
    pty = pytest.importorskip("pty")

    def call(*arguments, columns=80):
        screen, device = pty.openpty()
        with monkeypatch.context() as patch, os.fdopen(device, "w", encoding="utf-8") as terminal:
            patch.setenv("COLUMNS", str(columns))
            patch.setenv("TERM", "xterm")
            patch.setattr(sys, "stdout", terminal)
            result = cli(*arguments)
        assert result.status == 0, result.err
        shown = b""
        with suppress(OSError):  # how Linux reports the end
            while chunk := os.read(screen, 65536):
                shown += chunk
        os.close(screen)
        return shown.decode().replace("\r\n", "\n")

    return call


@pytest.fixture
def spawn():
    """Starts the command as a process of its own."""
    started = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [sys.executable, "-m", "folkwalk", *map(str, arguments)]
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def films():
    return Path(__file__).parents[2] / "examples" / "films"


@pytest.fixture(scope="session")
def model(films):
    return fw.fit(fw.read(films), fw.RestartWalk())


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "films.fwalk"
    model.save(path)
    return path
