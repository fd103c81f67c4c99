"""A dataset as the first release saved it, brought up to date. Each pair becomes one event."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from folkwalk.data.contents import item_times
from folkwalk.data.dataset import Dataset
from folkwalk.data.meanings import Meanings, Scale
from folkwalk.data.rows import UNRATED, Floats, tidied


def migrated(arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> Dataset:
    thresholds = meta.get("thresholds", [])
    no_kinds = {name: a for name, a in Dataset().state()[0].items() if name.startswith("kinds.")}
    old = Dataset.from_state({**arrays, **no_kinds}, {**meta, "events": {}, "scales": []})
    saves, catalog = old.rows.saves, old.contents.catalog
    scales = tuple(_scale(threshold, saves.weight) for threshold in thresholds)
    old = Dataset.of(replace(old.contents, meanings=Meanings(scales=scales)))
    if scales:  # a good rating was kept as its pair's weight, and a later one must replace it
        rated = (saves.weight >= max(min(thresholds), 0.5)) & (saves.weight <= scales[-1].high)
        saves = tidied(saves._replace(rating=np.where(rated, saves.weight, np.float32(UNRATED))))
    time = item_times(saves, old.rows.taggings, catalog)
    data = old.with_rows(replace(old.rows, saves=saves, item_time=time))
    ids = data.user_ids.words.series, data.item_ids.words.series
    return _trimmed(data) if any((each != each.str.strip_chars()).any() for each in ids) else data


def _scale(threshold: float, weights: Floats) -> Scale:
    """Only the threshold was kept. One that the user chose does not tell the scale's top."""
    scale = Scale.covering(threshold - 0.5, threshold)
    if scale.threshold != threshold and len(good := weights[weights >= threshold]):
        # Not the very largest, since repeated ratings were added up.
        scale = Scale.covering(0, float(np.quantile(good, 0.9, method="lower")))
    return scale._replace(threshold=threshold)


def _trimmed(data: Dataset) -> Dataset:
    """Ids from frames and events could have padding, under which no query would now find them."""
    texts = pl.selectors.ends_with("_id") & pl.selectors.string()
    trimmed = texts.str.strip_chars().replace("", "(blank)")
    frames = {name: frame.with_columns(trimmed) for name, frame in data.frames().items()}
    return Dataset.of_frames(frames, data.contents.meanings, directed=data.directed, stem=data.stem)
