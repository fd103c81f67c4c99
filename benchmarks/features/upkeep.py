"""Saving, loading, changing, evaluating and tuning a model."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import folkwalk as fw
from benchmarks.common import THREADS
from benchmarks.features.formats import coded
from benchmarks.features.site import Site
from benchmarks.features.table import Feature, in_turns
from folkwalk.evaluation.tuning import free_ranges
from folkwalk.graph.graph import Graph

SCORED_USERS, TRIALS, NEW_SAVES = 500, 2, 100


def write_to_disk(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        os.fsync(file.fileno())


def building_seconds(site: Site, model: fw.Recommender) -> float:
    """A fit without the learning, which an update keeps."""
    data, settings = site.data, model.model
    return in_turns(
        lambda _: fw.Recommender(data, settings, model.learned, Graph(data.rows, THREADS))
    )[0]


def storing(site: Site, model: fw.Recommender, saved: Path) -> Iterator[Feature]:
    content = saved.read_bytes()
    yield Feature(
        "save",
        lambda _: model.save(site.folder / "copy.fwalk"),
        "write and flush the bytes",
        lambda _: write_to_disk(site.folder / "copy.bin", content),
    )
    yield Feature(
        "load",
        lambda n: fw.load(saved, threads=THREADS).recommend(site.user(n)),
        "read and checksum the bytes; one list",
        lambda n: (zlib.crc32(saved.read_bytes()), model.recommend(site.user(n))),
    )


def features(site: Site, model: fw.Recommender, saved: Path) -> Iterator[Feature]:
    settings, changed = model.model, site.folder / "changed.fwalk"
    chosen = ["--model", settings.name, "--max-users", SCORED_USERS]

    def copy_rows(_: int) -> None:
        for rows in site.tables.values():
            rows.filter(pl.int_range(len(rows), eager=True) != len(rows) // 2).rechunk()

    old = site.tables["saves"].head(NEW_SAVES)
    old.write_csv(removed := site.folder / "old.csv")
    saves = old.with_columns(user_id=pl.lit("new"))
    saves.write_csv(added := site.folder / "new.csv")
    yield Feature(
        "update",
        lambda _: model.update(add=fw.Dataset(saves), remove=fw.Dataset(old)),
        "code the changes, copy the rows, and build",
        lambda n: (coded(saves), coded(old), copy_rows(n)),
        ["update", saved, "--add", added, "--remove", removed, "-o", changed],
        beyond=("build",),
        after=("load", "save"),
    )
    yield Feature(
        "forget",
        lambda n: model.forget(site.user(n), site.item(n)),
        "copy the rows, and build",
        copy_rows,
        [
            "update",
            saved,
            "--forget-user",
            site.user(0),
            "--forget-item",
            site.item(0),
            "-o",
            changed,
        ],
        beyond=("build",),
        after=("load", "save"),
    )

    def by_hand(models: list) -> None:
        """The least of an evaluation: hold a fifth out, fit, list, and count the hits."""
        rows = site.tables["saves"].sample(fraction=1, shuffle=True, seed=0)
        test, train = rows[: len(rows) // 5], rows[len(rows) // 5 :]
        tags = site.tables["tags"].join(test, ["user_id", "item_id"], "anti")
        data = fw.Dataset(**site.tables | {"saves": train.drop("timestamp"), "tags": tags})
        for each in models:
            fitted = fw.fit(data, each, threads=THREADS)
            lists = fitted.recommend(site.users[:SCORED_USERS], on_unknown="popular")
            lists.join(test, ["user_id", "item_id"]).group_by("user_id").len()

    options = {"split": 0.2, "max_users": SCORED_USERS, "threads": THREADS}
    yield Feature(
        "evaluate",
        lambda _: str(fw.evaluate(site.data, settings, ablate=False, **options)),
        "split in polars, fit, list and count hits",
        lambda _: by_hand([settings]),
        ["evaluate", site.files, *chosen, "--split", 0.2, "--no-ablation"],
        after=("read all",),
    )
    yield Feature(
        "evaluate, replaying the future",
        lambda _: str(
            fw.evaluate(site.data, settings, ablate=False, **options | {"split": "future"})
        ),
        "three of the same, one for each cutoff",
        lambda _: by_hand([settings] * 3),
    )
    if free_ranges(settings):
        tried = []
        yield Feature(
            "tune",
            lambda _: fw.tune(site.data, settings, trials=TRIALS, on_trial=tried.append, **options),
            "the same, for each setting tried",
            lambda _: by_hand([trial.model for trial in tried[-TRIALS:]]),
            ["tune", site.files, *chosen, "--split", 0.2, "--trials", TRIALS],
            after=("read all",),
        )
