"""`read`: every file that the caller names, joined into one Dataset."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.implied import Implied
from folkwalk.data.meanings import Meanings
from folkwalk.data.raw import option
from folkwalk.data.readers.files import disk_file, opening
from folkwalk.data.readers.folders import archive_files, choose_data, folder_files, skipped
from folkwalk.data.readers.formats import read_tables
from folkwalk.data.readers.headings import Heading, check_headings
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.readers.published import add_published
from folkwalk.data.readers.raw_table import RawTable
from folkwalk.data.readers.roles import Parts
from folkwalk.data.rows import Meaning
from folkwalk.data.schema import TableName
from folkwalk.errors import FolkwalkError
from folkwalk.runtime.forks import guarded

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_IDS = ("user_id", "item_id", "friend_id")


@guarded
def read(
    *paths: Paths,
    saves: Paths | None = None,
    tags: Paths | None = None,
    friends: Paths | None = None,
    items: Paths | None = None,
    directed: bool = False,
    stem: str | None = None,
    events: Mapping[str, Meaning] | None = None,
    **options: Any,
) -> Dataset:
    """Read files, folders or zips. `notes` on the result says how each file was understood.

    A file's role follows from its columns, unless it is passed as `saves`, `tags`, `friends` or
    `items`. `directed`, `stem` and `events` are as for `Dataset`. The other keywords are those of
    `ReadOptions`: columns, encoding, separator, decimal, date_format, tag_separator, sheet,
    min_weight and include_private.
    """
    known = [field.name for field in fields(ReadOptions)]
    if unknown := sorted(options.keys() - known):
        raise FolkwalkError(f"read has no option {unknown[0]}. It has {', '.join(known)}.")
    given: list[tuple[TableName | None, Paths | None]] = [(None, path) for path in paths]
    given += [("saves", saves), ("tags", tags), ("friends", friends), ("items", items)]
    named = [(role, path) for role, some in given for path in _each_path(some)]
    if not named:
        raise FolkwalkError('Nothing to read. Name a file, a folder or a zip: read("saves.csv").')

    parts = _read_parts(named, ReadOptions(**options), Parts(meanings=Meanings.stated(events)))
    all_saves, implied_saves = _join_saves(parts)
    tables = {
        "saves": all_saves,
        "tags": _join(parts.tags + parts.implied_genres),
        "friends": _join(parts.friends),
        "items": _join_items(parts),
    }
    frames = {name: frame for name, frame in tables.items() if frame is not None}
    genres = _join(parts.implied_genres)
    implied = Implied(implied_saves, None if genres is None else genres["item_id"].unique())
    return Dataset.of_frames(
        frames, parts.meanings, parts.notes, implied, directed=directed, stem=stem
    )


def _each_path(paths: Paths | None) -> Iterator[Path]:
    if isinstance(paths, list | tuple):
        for path in paths:
            yield from _each_path(path)
    elif isinstance(paths, str | os.PathLike) and os.fspath(paths):
        yield Path(os.path.expanduser(paths))  # noqa: PTH111 (Path's raises on "~$book.xlsx")
    elif paths is not None:
        raise FolkwalkError(
            f"read takes paths, and got {repr(paths) if isinstance(paths, str) else type(paths)}. "
            "Pass frames to Dataset(saves=...)."
        )


def _read_parts(
    named: list[tuple[TableName | None, Path]], options: ReadOptions, parts: Parts
) -> Parts:
    headings: list[Heading] = []
    seen: set[str] = set()
    for role, path in named:
        if os.path.realpath(path) in seen:
            raise FolkwalkError(f"{path} is named twice, which would count its rows twice.")
        seen.add(os.path.realpath(path))
        earlier = len(parts.frames())
        for table in _tables_at(path, role, options, parts):
            parts.add(table)
            headings.append(
                Heading(table.request.label, table.request.role, table.names, table.positions)
            )
        if len(parts.frames()) == earlier:
            raise FolkwalkError(f"No data files in {path}. Name the files themselves.")
    check_headings(headings, options)
    if not any(map(len, parts.frames())) and any("private" in h.positions for h in headings):
        raise FolkwalkError(
            f"{named[0][1]} has no public entries. Pass {option('include_private')} for the others."
        )
    return parts


def _tables_at(
    path: Path, role: TableName | None, options: ReadOptions, parts: Parts
) -> Iterator[RawTable]:
    with opening(str(path)):
        is_folder = path.is_dir()
    if is_folder:
        files = folder_files(path, parts.notes)
    elif path.suffix.lower() == ".zip":
        files = archive_files(disk_file(path), parts.notes)
    else:
        yield from read_tables(disk_file(path), role, options)
        return
    for file in choose_data(add_published(files, parts, options), parts.notes):
        for table in read_tables(file, role, options):
            if {"item_id", "score", "rank", "source"} <= set(table.names):
                parts.notes.append(skipped(file.label, "a list of recommendations"))
            else:
                yield table


def _alike(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Where files disagree on the type of an id, all of them spell it as text."""
    mixed = [name for name in _IDS if len({f.schema[name] for f in frames if name in f}) > 1]
    return [frame.cast({name: pl.String for name in mixed if name in frame}) for frame in frames]


def _join(frames: list[pl.DataFrame]) -> pl.DataFrame | None:
    return pl.concat(_alike(frames), how="diagonal") if frames else None


def _join_saves(parts: Parts) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
    """All the saves, and those among them that only a row of tags stands for."""
    saves, implied = _join(parts.saves), _join(parts.implied_saves)
    if implied is None:
        return saves, None
    pair = ["user_id", "item_id"]
    implied = implied.group_by(pair, maintain_order=True).min()
    if saves is None:
        return implied, implied.select(pair)
    saves, implied = _alike([saves, implied])
    implied = implied.join(saves, on=pair, how="anti")
    return _join([saves, implied]), implied.select(pair)


def _join_items(parts: Parts) -> pl.DataFrame | None:
    """One row an item, with the first title, address and date that any file gives it."""
    items = _join(parts.items + parts.implied_items)  # a catalogue has the first word
    if items is None or not items["item_id"].is_duplicated().any():
        return items
    return items.group_by("item_id", maintain_order=True).first(ignore_nulls=True)
