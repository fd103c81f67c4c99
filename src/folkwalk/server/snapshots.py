"""From what the server was started with, or from its state folder, to a warm view."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.errors import FolkwalkError
from folkwalk.models.base import Model
from folkwalk.recommender import model_file
from folkwalk.recommender.recommender import Recommender
from folkwalk.recommender.training import load
from folkwalk.server.migration import migrate
from folkwalk.server.state import FORMAT_VERSION, State
from folkwalk.server.view import LiveView
from folkwalk.server.warm_up import warm_up

log = logging.getLogger("folkwalk.server")


class Origin(NamedTuple):
    """What to serve. `fit` is called only if there is no snapshot to go on from."""

    data: Dataset
    model: Model
    fit: Callable[[], Recommender]


def warm_view(model: Recommender) -> LiveView:
    view = LiveView(model)
    warm_up(view)
    return view


def write(model: Recommender, path: Path) -> None:
    """Save a model with all that serving derives from it, so that opening it computes nothing."""
    warm_view(model)
    model_file.write(path, model.saved._replace(cache=model.graph.cache.contents()))


def open_view(state: State, sequence: int) -> LiveView:
    """Loading readies plain lists. More would slow the reads that share the GIL meanwhile."""
    return LiveView(load(state.snapshot(sequence), threads=1))


def first_view(read: Callable[[], Origin] | None, state: State | None) -> LiveView:
    if state is None:
        if read is None:
            raise FolkwalkError("Give data or a model to serve, or the --state of an earlier run.")
        model = read().fit()
        return warm_view(model)
    if state.version < FORMAT_VERSION:
        migrate(state)
    _settle(None if read is None else read(), state)
    view = open_view(state, state.rebuilt_through)
    warm_up(view)
    return view


def _settle(origin: Origin | None, state: State) -> None:
    """Make the first snapshot; or check that the one there grew out of this origin."""
    if state.provenance is None:
        if origin is None:
            raise FolkwalkError(
                f"{state.folder} holds no model yet. Give data or a model to serve."
            )
        model = origin.fit()
        write(model, state.snapshot(0))
        state.begin({"fingerprint": _fingerprint(origin)})
    elif origin is not None and not _grew_out_of(origin, state):
        raise FolkwalkError(
            f"{state.folder} grew out of other data or another model. Leave them out to go on "
            "from the state as it is, or give --state a new folder to start again from these."
        )
    else:
        log.info("Going on from the snapshot in %s.", state.folder)


def _grew_out_of(origin: Origin, state: State) -> bool:
    if state.provenance and "fingerprint" in state.provenance:
        return bool(state.provenance["fingerprint"] == _fingerprint(origin))
    # Format 1 hashed merged pairs, so a migrated folder takes the first data that it is given.
    if same := model_file.read(state.snapshot(state.rebuilt_through)).model == origin.model:
        state.begin({"fingerprint": _fingerprint(origin)})
    return same


def _fingerprint(origin: Origin) -> str:
    """A hash of the public tables, which unlike the arrays behind them is the same next release."""
    data = origin.data
    digest = hashlib.sha256(repr((origin.model, data.directed, data.stem)).encode())
    for table in (data.saves, data.tags, data.friends, data.items):
        for rows in table.with_columns(pl.col(pl.Datetime).dt.epoch()).iter_slices(1 << 18):
            digest.update(rows.write_ndjson().encode())
    return digest.hexdigest()
