"""A state folder as the first release left it, brought up to date."""

import json
from dataclasses import replace
from time import time
from typing import Any

import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.normaliser import as_time
from folkwalk.errors import FolkwalkError
from folkwalk.recommender import model_file
from folkwalk.server.events import as_logged, to_log
from folkwalk.server.state import State


def migrate(state: State) -> None:
    """The snapshot goes first: a crash after it leaves a folder that can be migrated again."""
    events = []
    if (record := state.saved()) is not None:
        path = state.snapshot(record[0])
        saved = model_file.read(path)
        contents = saved.data.contents
        try:
            for sequence, body in state.bodies_of_format_1():
                event = to_log(_not_ahead(json.loads(body)), contents.meanings, stamp=False)
                for row in event.get("add", {}).get("items", ()):
                    # Beside a save too, such a row was answered as a change to the item.
                    if contents.names.item.find([row["item_id"]])[0] >= 0:
                        row.pop("listed", None)
                events.append(as_logged(event, contents.meanings)._replace(sequence=sequence))
        except FolkwalkError as error:
            raise FolkwalkError(
                f"{state.folder} has a pending event that this release cannot read ({error}) "
                "Serve it with folkwalk 0.1.0 until no event is pending, and then upgrade."
            ) from error
        # One word among integer ids made the snapshot's text, and only the log remembered.
        integers = zip(("user", "item"), record[1]["id_types"], strict=True)
        for noun, was_integer in integers:
            if was_integer and (ids := getattr(contents.names, noun)).dtype == pl.String:
                names = contents.names._replace(**{noun: replace(ids, dtype=pl.Int64())})
                contents = replace(contents, names=names)
        model_file.write(path, saved._replace(data=Dataset.of(contents)))
    state.upgrade(events)


def _not_ahead(request: dict[str, Any]) -> dict[str, Any]:
    """That release took times that are still to come. They become the present."""
    tables = (rows for side in ("add", "remove") for rows in request.get(side, {}).values())
    for row in (row for rows in tables for row in rows):
        if (as_time(row.get("timestamp")) or 0) > time() * 1e6:
            row["timestamp"] = time()
    return request
