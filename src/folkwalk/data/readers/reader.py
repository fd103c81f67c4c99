"""`read`: every file and database that the caller names, joined into one Dataset."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.implied import Implied
from folkwalk.data.meanings import Meanings
from folkwalk.data.notes import Note
from folkwalk.data.raw import option
from folkwalk.data.readers.columns import OtherTable, is_personal
from folkwalk.data.readers.files import disk_file, opening
from folkwalk.data.readers.folders import archive_files, choose_data, folder_files, skipped
from folkwalk.data.readers.formats import read_tables
from folkwalk.data.readers.headings import check_headings, check_users
from folkwalk.data.readers.lookups import looked_up, needs_others
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.readers.published import with_published
from folkwalk.data.readers.raw_table import Heading, RawTable
from folkwalk.data.readers.roles import Parts
from folkwalk.data.readers.sql.tables import Named, from_database, is_query
from folkwalk.data.rows import Meaning
from folkwalk.data.schema import ID_COLUMNS, SCHEMA, TableName
from folkwalk.errors import FolkwalkError, FolkwalkWarning, shown
from folkwalk.runtime.forks import guarded

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_MOST_WARNINGS = 8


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
    """Read files, folders, zips or a database. `notes` on the result says how each was understood.

    A table's role follows from its columns, unless it is passed as `saves`, `tags`, `friends` or
    `items`. Beside a database, these take a table's name or a query. `directed`, `stem` and
    `events` are those of `Dataset`. The other keywords are the fields of `ReadOptions`: columns,
    encoding, separator, decimal, date_format, tag_separator, sheet, min_weight, include_private
    and allow_partial.
    """
    known = [field.name for field in fields(ReadOptions)]
    if unknown := sorted(options.keys() - known):
        raise FolkwalkError(f"read has no option {unknown[0]}. It has {', '.join(known)}.")
    roles = zip((None, *SCHEMA), (paths, saves, tags, friends, items), strict=True)
    named: Named = [(role, path) for role, some in roles for path in _each_path(some)]
    if not named:
        raise FolkwalkError('Nothing to read. Name a file, a folder or a zip: read("saves.csv").')

    settings, parts = ReadOptions(**options), Parts(Meanings.stated(events))
    _fill(parts, _tables(named, settings, parts.notes), settings)
    data = _dataset(parts, directed, stem, settings)
    lines = list(data.set_aside)
    if more := len(lines[_MOST_WARNINGS:]):
        lines[_MOST_WARNINGS:] = [f"... and {more:,} more, which the notes and inspect list."]
    for line in lines:
        warnings.warn(line, FolkwalkWarning, stacklevel=3)
    return data


def _each_path(paths: Any) -> Iterator[str]:
    if isinstance(paths, list | tuple):
        for path in paths:
            yield from _each_path(path)
    elif isinstance(paths, str | os.PathLike) and os.fspath(paths):
        yield os.fspath(paths)
    elif paths is not None:
        raise FolkwalkError(
            f"read takes paths, and got {repr(paths) if isinstance(paths, str) else type(paths)}. "
            "Pass frames to Dataset(saves=...)."
        )


def _tables(named: Named, options: ReadOptions, notes: list[Note]) -> Iterator[RawTable]:
    tables, files = from_database(named, options, notes)
    yield from tables
    seen: set[str] = set()
    for role, text in files:
        path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on "~$book.xlsx")
        if is_query(text) and not os.path.exists(path):  # noqa: PTH110
            raise FolkwalkError(f"{shown(text)} is a query. Name the database too.")
        if os.path.realpath(path) in seen:
            raise FolkwalkError(f"{path} is named twice, which would count its rows twice.")
        seen.add(os.path.realpath(path))
        yield from _tables_at(path, role, options, notes)


def _tables_at(
    path: Path, role: TableName | None, options: ReadOptions, notes: list[Note]
) -> Iterator[RawTable]:
    with opening(str(path)):
        is_folder = path.is_dir()
    if not is_folder and path.suffix.lower() != ".zip":
        yield from read_tables(disk_file(path), role, options)
        return
    files = folder_files(path, notes) if is_folder else archive_files(disk_file(path), notes)
    found = False
    for file in choose_data(with_published(files, notes), notes):
        try:
            tables = read_tables(file, role, options)
        except OtherTable:
            notes.append(skipped(file.label, "a list of something other than items"))
            continue
        for table in tables:
            if {"item_id", "score", "rank", "source"} <= set(table.names):
                notes.append(skipped(file.label, "a list of recommendations"))
            else:
                found = True
                yield table
    if not found:
        raise FolkwalkError(f"No data files in {path}. Name the files themselves.")


def _fill(parts: Parts, tables: Iterator[RawTable], options: ReadOptions) -> None:
    headings, waiting, has_users = [], [], False
    for table in tables:
        headings.append(Heading(table.request, table.names, dict(table.positions)))
        has_users |= "user" in table.cells and not table.is_personal
        if needs_others(table):
            waiting.append(table)
        else:
            parts.add(table)
    check_headings(headings, options)
    for table in looked_up(waiting, parts.notes):
        # Beside a log of many people, dated pages are its catalogue.
        stated = table.request.role == "saves" or "rating" in table.cells
        is_own = is_personal(table.names, table.positions, table.request.stem, table.request.role)
        if is_own and (stated or not has_users):
            table.give_to_owner()
        parts.add(table)
    if not has_users and not parts.stated["saves"] and not parts.implied["saves"]:
        check_users(headings)
    parts.check_personal_files()


def _dataset(parts: Parts, directed: bool, stem: str | None, options: ReadOptions) -> Dataset:
    implied, genres = _join(parts.implied["saves"]), _join(parts.implied["tags"])
    if implied is not None:
        pair = ["user_id", "item_id"]
        implied = implied.group_by(pair, maintain_order=True).min()
        if (saves := _join(parts.stated["saves"])) is not None:
            saves, implied = _alike([saves, implied])
            implied = implied.join(saves, on=pair, how="anti")
        parts.stated["saves"].append(implied)
        implied = implied.select(pair)
    parts.stated["tags"] += parts.implied["tags"]
    if not options.allow_partial:
        _check_catalogues(parts)
    frames, private = (
        {name: frame for name, some in tables.items() if (frame := _join(some)) is not None}
        for tables in (parts.stated, parts.private)
    )
    unsaid = Implied(implied, None if genres is None else genres["item_id"].unique(), private)
    plain_kind = parts.plain_kinds.pop() if len(parts.plain_kinds) == 1 else None
    meanings = replace(parts.meanings, plain_kind=plain_kind)
    return Dataset.of_frames(
        frames, meanings, parts.notes, unsaid, directed=directed, stem=stem, users=parts.users
    )


def _check_catalogues(parts: Parts) -> None:
    saved = [saves["item_id"] for saves in parts.stated["saves"] if len(saves)]
    for label, listed in parts.catalogues.items() if saved else ():
        ids = listed.cast(pl.String).implode()
        samples = [*(each.head(1_000) for each in saved), *saved]  # the first rows mostly settle it
        if len(listed) and not any(each.cast(pl.String).is_in(ids).any() for each in samples):
            raise FolkwalkError(
                f"{label} shares no item with the saves: it has {shown(listed[0])}, and they have "
                f"{shown(saved[0][0])}. Name its item column with --column FILE:item=NAME, or pass "
                f"{option('allow_partial')} if all its items are new."
            )


def _alike(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Where files disagree on the type of an id, all of them spell it as text."""
    kinds = {
        name: {f.schema[name].is_integer() for f in frames if name in f} for name in ID_COLUMNS
    }
    mixed = [name for name in ID_COLUMNS if len(kinds[name]) > 1]
    return [frame.cast({name: pl.String for name in mixed if name in frame}) for frame in frames]


def _join(frames: list[pl.DataFrame]) -> pl.DataFrame | None:
    return pl.concat(_alike(frames), how="diagonal_relaxed") if frames else None
