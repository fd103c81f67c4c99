"""Servers take seconds to start, so tests share them, each under ids of its own."""

import pytest

import folkwalk as fw
from tests.server.process import FILMS, NEVER, Server


@pytest.fixture(scope="package")
def model():
    return fw.fit(fw.read(FILMS))


@pytest.fixture(scope="package")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "films.fwalk"
    model.save(path)
    return path


@pytest.fixture(scope="package")
def read_only(model_file):
    with Server(model_file) as server:
        yield server


@pytest.fixture(scope="package")
def unhurried(model_file, tmp_path_factory):
    """Takes events, and never gets round to a rebuild."""
    state = tmp_path_factory.mktemp("state")
    with Server(model_file, "--state", state, "--rebuild-after", NEVER) as server:
        yield server


@pytest.fixture(scope="package")
def eager(model_file, tmp_path_factory):
    """Rebuilds as soon as there is an event, and has two workers and a key."""
    state = tmp_path_factory.mktemp("state")
    options = "--state", state, "--rebuild-after", 0, "--workers", 2
    with Server(model_file, *options, key="open-sesame") as server:
        server.state = state
        yield server
