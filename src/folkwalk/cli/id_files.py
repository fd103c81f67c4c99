"""The values of --allow and --deny: ids, files of ids, and files of (user, item) pairs."""

import csv
import os
import re
from dataclasses import replace
from itertools import compress
from pathlib import Path

import polars as pl

from folkwalk.cli.messages import UsageError, say, warn
from folkwalk.data.readers import ReadOptions
from folkwalk.data.readers.files import decode, disk_file, opening
from folkwalk.data.readers.formats import SUFFIXES, read_tables
from folkwalk.data.usual_names import simplify
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import FolkwalkError, counted, shown

_LINE_FORMATS = (".txt", ".csv", ".tsv")
_HEADINGS = ("item", "itemid", "id")


def items_or_pairs(
    flag: str, values: list[str] | None, items: Vocabulary
) -> list[str] | pl.DataFrame | None:
    """A value is an id if the data has such an item, and otherwise a file if it looks like one."""
    if values is None:
        return None
    ids, pairs = [], []
    for value, code in zip(values, items.find(values), strict=True):
        if code >= 0 or not _names_a_file(value):
            ids.append(value)
            continue
        rows = _read(Path(value), items)
        if "user_id" in rows:
            pairs.append(rows)
        else:
            ids += rows["item_id"].to_list()
        say(f"{flag} {value}: {counted(len(rows), 'pair' if 'user_id' in rows else 'item')}")
    if pairs and ids:
        raise UsageError(f"{flag} has both items and (user, item) pairs; give one kind.")
    only_known(flag, "item", items, ids)
    return pl.concat(pairs) if pairs else ids


def only_known(flag: str, noun: str, known: Vocabulary, ids: list[str]) -> list[str]:
    """The others get a warning."""
    found = known.find(ids) >= 0
    if unknown := list(compress(ids, ~found)):
        close = known.closest(unknown[0])
        more = f", nor {len(unknown) - 1:,} more of those given" if len(unknown) > 1 else ""
        hint = "" if close is None else f" Did you mean {shown(close)}?"
        warn(f"{flag}: there is no {noun} {shown(unknown[0])}{more}.{hint}")
    return list(compress(ids, found))


def _names_a_file(value: str) -> bool:
    """A mistyped file name must fail, since denying nothing would pass unnoticed."""
    has_suffix = "://" not in value and Path(value).suffix.lower() in SUFFIXES
    return has_suffix or os.path.exists(value)  # noqa: PTH110 (Path's raises on a long id)


def _read(path: Path, items: Vocabulary) -> pl.DataFrame:
    on_disk = disk_file(path)
    with opening(on_disk.label):
        raw = on_disk.load()  # once, as it may be a pipe
    if not raw.strip():  # no fault here, unlike in data: today there may be nothing to deny
        return pl.DataFrame(schema={"item_id": pl.String})
    source = replace(on_disk, load=lambda: raw)
    if source.suffix in _LINE_FORMATS or source.suffix not in SUFFIXES:
        ids = _one_a_line(decode(source.content(), source.label, None), source.suffix, items)
        if ids is not None:
            return pl.DataFrame({"item_id": pl.Series(ids, dtype=pl.String)})
    table, *others = read_tables(source, None, ReadOptions())
    if others or "item" not in table.cells:
        raise FolkwalkError(f"{path} must be one table, with an item column and perhaps a user.")
    table.check_shapes()
    names = [name for name in ("user", "item") if name in table.cells]
    return pl.DataFrame({f"{name}_id": table.column(name).cast(pl.String) for name in names})


def _one_a_line(text: str, suffix: str, items: Vocabulary) -> list[str] | None:
    """None if the text has several columns."""
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    if lines and items.find(lines[:1])[0] < 0:
        if re.search(r"[,;\t|]", re.sub(r'"[^"]*"', "", lines[0])):
            return None
        if simplify(lines[0]) in _HEADINGS:
            del lines[0]
    if suffix != ".csv":
        return lines
    try:
        return [",".join(row) for row in csv.reader(lines)]
    except csv.Error:
        return None  # the full reader names the line at fault
