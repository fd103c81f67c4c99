"""Help, failures, and being stopped."""

import logging
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import folkwalk as fw
from folkwalk.cli.messages import notices_on_stderr

EVERY_HELP = """
import sys, typer
from folkwalk.cli.app import app
from folkwalk.cli.entry import run
for name in typer.main.get_command(app).commands:
    assert run([name, "--help"]) == 0
assert run([]) == run(["--help"]) == run(["--version"]) == 0
assert not (heavy := {"numba", "polars", "numpy", "scipy"} & set(sys.modules)), heavy
"""


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-c", EVERY_HELP], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--on-unknown" in done.stdout
    assert "<bool>" not in done.stdout
    assert done.stdout.endswith(f"folkwalk {version('folkwalk')}\n")


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("recomend", 2, "Did you mean 'recommend'?"),
        ("recommend --user ada", 2, "Name the data"),
        ("recommend MODEL", 2, "either --all"),
        ("recommend MODEL --all --user ada", 2, "either --all"),
        ("recommend MODEL --user ada --user zoe --tag crime", 2, "one --user"),
        ("recommend MODEL --all -k 0", 2, "-k"),
        ("recommend MODEL --all --format xml", 2, "xml"),
        ("recommend MODEL --all -o out.xlsx", 2, ".parquet"),
        ("recommend MODEL --all -o nowhere/out.csv", 1, "no folder nowhere"),
        ("recommend MODEL --all --model popular", 2, "--model cannot change"),
        ("recommend MODEL --all --set restart=1", 2, "--set cannot change"),
        ("recommend MODEL --all --min-weight 0", 2, "--min-weight cannot change"),
        ("recommend MODEL DATA --all", 2, "name it alone"),
        ("recommend MODEL --user Ada", 1, 'Did you mean "ada"?'),
        ("recommend MODEL --all --deny typo.txt", 1, "typo.txt"),
        ("recommend MODEL --all --since 2020-01-01", 1, "needs dates"),
        ("recommend broken.fwalk --all", 1, "not a folkwalk model"),
        ("recommend DATA --all --model nope", 1, "restart-walk"),
        ("recommend DATA --all --set steps", 2, "steps=5"),
        ("recommend DATA --all --model similarity-walk --set step=5", 1, '"steps"'),
        ("recommend DATA --all --model similarity-walk --set steps=many", 1, "many"),
        ("recommend DATA --all --settings broken.fwalk", 1, "not a settings file"),
        ("recommend DATA --all --settings absent.json", 1, "absent.json"),
        ("recommend DATA --all --column user", 2, "user=member"),
        ("similar MODEL --item moon --user ada", 2, "Give one of"),
        ("similar MODEL --user ada --why", 2, "list of people"),
        ("suggest-tags MODEL", 2, "--item"),
        ("explain MODEL --user ada", 2, "--item"),
        ("update MODEL -o new.fwalk", 2, "--add"),
        ("inspect \x1b[2J[bold].csv", 1, r"\x1b[2J[bold].csv"),
        ("inspect --\x1b[2J", 2, r"\x1b[2J"),
    ],
)
def test_a_failure_is_one_line(cli, saved, films, command, status, words):
    Path("broken.fwalk").write_text("user,item\n")
    result = cli(*({"MODEL": saved, "DATA": films}.get(word, word) for word in command.split()))
    assert words in result.error
    assert result.error.isprintable()
    assert result.status == status


def test_running_out_of_memory_is_one_line(cli, films, monkeypatch):
    monkeypatch.setattr("folkwalk.data.readers.read", lambda *_, **__: bytearray(2**60))
    assert "Out of memory" in cli("inspect", films).error


def test_the_log_reaches_stderr(capsys):
    with notices_on_stderr():
        logging.getLogger("folkwalk").warning("Compiling.")
    assert capsys.readouterr() == ("", "Compiling.\n")


@pytest.fixture(scope="module")
def long_batch(tmp_path_factory):
    """A command with a hundred million rows to write."""
    users = np.arange(100_000)
    path = tmp_path_factory.mktemp("large") / "large.fwalk"
    fw.fit(fw.Dataset({"user_id": users, "item_id": users % 1001}), fw.Popular()).save(path)
    return "recommend", path, "--all", "-k", 1000, "--threads", 1


@pytest.mark.parametrize(("format", "start"), [("table", b"user_id"), ("parquet", b"PAR1")])
def test_a_closed_pipe_ends_quietly(spawn, long_batch, format, start):
    process = spawn(*long_batch, "-k", 20, "--format", format)
    assert process.stdout.read(len(start)) == start
    process.stdout.close()
    assert process.wait(60) == 0
    assert all(line.startswith(b"Compiling") for line in process.stderr)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("stop", "name"), [(signal.SIGINT, "a.parquet"), (signal.SIGTERM, "a.csv")]
)
def test_being_stopped_leaves_the_earlier_file_alone(spawn, long_batch, tmp_path, stop, name):
    target = tmp_path / name
    target.write_text("earlier")
    process = spawn(*long_batch, "-o", target)
    while not any(p.is_file() and p.stat().st_size > 1000 for p in tmp_path.rglob("*")):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait(60) == 128 + stop
    assert all(line.startswith(b"Compiling") for line in process.stderr)
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "earlier")
