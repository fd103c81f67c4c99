"""JSON and JSON Lines: one object a row."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.attributes import PREFIX
from folkwalk.data.readers import limits
from folkwalk.data.readers.bookmarks import as_bookmarks, pinboard_request
from folkwalk.data.readers.files import decode, empty_file, with_line_feeds
from folkwalk.data.readers.raw_table import RawTable, Request
from folkwalk.data.schema import SCHEMA
from folkwalk.errors import FolkwalkError

Record = dict[str, Any]

# Whole numbers stay text, as they are in any other text file.
_DECODER = json.JSONDecoder(parse_int=str, parse_constant=str)
_SAMPLED_BYTES = 100_000
_MOST_KEYS = 32  # past this, counting each key takes longer than parsing line by line
_OPENINGS, _NOT_OPENINGS = bytes.maketrans(b"[", b"{"), bytes(set(range(256)) - set(b"[{\n"))
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def read_json(content: bytes, request: Request) -> list[RawTable]:
    """A list of objects, bare or inside an object; or an object on each line."""
    text = decode(content, request.label, request.options.encoding)
    if not text or text.isspace():
        raise empty_file(request.label)
    if re.match(r"\s*\{[^\n\r]*\}[ \t]*[\n\r]\s*\S", text):
        return [_read_lines(text, request)]
    content = text.encode(errors="replace")
    with suppress(pl.exceptions.PolarsError):
        if (flat := _flat_entries(content, request.label)) is not None:
            return [_matched(flat.columns, flat.get_column, request, "JSON", _name_entry)]
    _check_depth(content, request.label)
    document = _parse(text, request.label, first_line=1)
    lists = {"": document}
    if isinstance(document, dict):
        lists = {key: value for key, value in document.items() if _holds_objects(value)}
        if lists.keys() <= {"tags"} and len(document) > len(lists):
            lists = {"": [document]}  # JSON Lines with a single line
    if request.role in lists:
        lists = {request.role: lists[request.role]}
    if len(lists) > 1 and not lists.keys() <= set(SCHEMA):
        raise FolkwalkError(
            f"{request.label} holds several lists: {', '.join(map(repr, lists))}. "
            f"Put each in its own file, or name them {', '.join(SCHEMA)}."
        )
    return [
        _table(
            records,
            replace(request, label=f"{request.label}, {key}", stem=key) if key else request,
            "JSON",
            _name_entry,
        )
        for key, records in (lists or {"": None}).items()
    ]


def _name_entry(row: int) -> str:
    return f"entry {row + 1}"


def _holds_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _check_depth(content: bytes, label: str) -> None:
    """Count how deep the brackets go outside strings, without parsing."""
    unescaped = content
    if b"\\" in unescaped:
        unescaped = unescaped.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(np.logical_xor.accumulate(quotes) | quotes)]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    depth = int(np.cumsum(2 * opens.view(np.int8) - 1, dtype=np.int32).max(initial=0))
    limits.check(label, depth, limits.JSON_DEPTH, "levels of nesting", "Flatten it.")


def _check_depth_of_lines(content: bytes, label: str) -> None:
    if b"{" * limits.JSON_DEPTH in content.translate(_OPENINGS, _NOT_OPENINGS):
        _check_depth(content, label)


def _parse(text: str, label: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise FolkwalkError(
            f"{label}, line {first_line + error.lineno - 1}: not valid JSON at column "
            f"{error.colno} ({error.msg}). Correct it, or export the file again."
        ) from error


def _read_lines(text: str, request: Request) -> RawTable:
    text = with_line_feeds(text)
    content = text.encode(errors="replace")
    _check_depth_of_lines(content, request.label)

    @cache
    def lines() -> list[tuple[int, str]]:
        return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]

    def locate(row: int) -> str:
        return f"line {lines()[row][0]}"

    with suppress(pl.exceptions.PolarsError):
        if (flat := _flat_rows(content)) is not None:
            return _matched(flat.columns, flat.get_column, request, "JSON Lines", locate)
    records = [_parse(line, request.label, number) for number, line in lines()]
    return _table(records, request, "JSON Lines", locate)


def _flat_entries(content: bytes, label: str) -> pl.DataFrame | None:
    """A list's objects as JSON Lines. A cut within an object leaves lines that do not parse."""
    content = content.strip()
    if not (content.startswith(b"[") and content.endswith(b"]")):
        return None
    lines, cuts = re.subn(rb"\}\s*,\s*\{", b"}\n{", content[1:-1].strip())
    if not cuts or lines.count(b"\n") != cuts:
        return None
    _check_depth_of_lines(lines, label)
    rows = _flat_rows(lines)
    return rows if rows is not None and len(rows) == cuts + 1 else None


def _flat_rows(content: bytes) -> pl.DataFrame | None:
    """The lines as polars parses them, if all are flat and have only the keys of the first ones."""
    sample = content[: content.rfind(b"\n", 0, _SAMPLED_BYTES) + 1]
    types = pl.scan_ndjson(sample, infer_schema_length=None).collect_schema()
    if len(types) > _MOST_KEYS or {"^", "*"} & {key[:1] for key in types}:
        return None
    line = pl.first().str
    known = pl.sum_horizontal(line.contains(f'"{key}":', literal=True) for key in types)
    unusual = (line.count_matches('":', literal=True) != known) | line.contains('" :', literal=True)
    if pl.scan_lines(content).select(unusual.any()).collect().item():
        return None
    schema = {key: pl.List(pl.String) if types[key] == pl.List else pl.String() for key in types}
    rows = pl.read_ndjson(content, schema=schema)
    # polars prints a nested value where it expects text, and half of a \u pair as NUL.
    texts = (cells.explode() if cells.dtype == pl.List else cells for cells in rows)
    if b"[" in content or b"\\" in content:
        return None if any(cells.str.contains(r"^\[|\x00").any() for cells in texts) else rows
    return rows


def _table(records: Any, request: Request, format: str, locate: Callable[[int], str]) -> RawTable:
    cure = 'Each row must be an object, such as {"user": "ada", "item": "x"}.'
    if not isinstance(records, list) or not records:
        raise FolkwalkError(f"{request.label} holds no list of rows. {cure}")
    if set(map(type, records)) != {dict}:
        row = next(row for row, record in enumerate(records) if not isinstance(record, dict))
        raise FolkwalkError(f"{request.label}, {locate(row)}: not an object. {cure}")
    if dict in set(map(type, chain.from_iterable(map(dict.values, records)))):
        records = [_flatten(record) for record in records]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    limits.check(request.label, len(names), limits.COLUMNS, "different keys", cure)

    def column(name: str) -> pl.Series:
        return _series([record.get(name) for record in records], name, request.label, locate)

    return _matched(names, column, request, format, locate)


def _matched(
    names: list[str],
    column: Callable[[str], pl.Series],
    request: Request,
    format: str,
    locate: Callable[[int], str],
) -> RawTable:
    pinboard = pinboard_request(names, request)
    positions = (pinboard or request).match(names)
    cells = {}
    for field, place in list(positions.items()):
        try:
            cells[field] = column(names[place])
        except FolkwalkError:
            if not field.startswith(PREFIX):
                raise
            del positions[field]  # such as a list of pictures
    format = "Pinboard JSON" if pinboard else format
    table = RawTable(request, names, positions, format, pl.DataFrame(cells), locate)
    return as_bookmarks(table, " ") if pinboard else table


def _flatten(record: Record, prefix: str = "") -> Record:
    """{"user": {"id": 7}} gives the column user.id."""
    flat: Record = {}
    for key, value in record.items():
        flat |= _flatten(value, f"{prefix}{key}.") if type(value) is dict else {prefix + key: value}
    return flat


def _series(values: list[Any], name: str, label: str, locate: Callable[[int], str]) -> pl.Series:
    """A column of text, or of lists of text if any row has a list."""
    kinds = set(map(type, values))

    def text(value: Any, row: int) -> Any:
        if isinstance(value, dict):
            value = value.get("name", value)
        if isinstance(value, list | dict):
            raise FolkwalkError(f"{label}, {locate(row)}: {name} is nested; it must be plain text.")
        if isinstance(value, float):
            return np.format_float_positional(value, trim="-")
        return str(value).lower() if isinstance(value, bool) else value

    try:
        if list in kinds:
            lists = (value if isinstance(value, list) else [value] for value in values)
            values = [[text(part, row) for part in parts] for row, parts in enumerate(lists)]
            # polars builds a list column far faster from one flat column than row by row.
            flat = pl.Series(
                "part", list(chain.from_iterable(v or [None] for v in values)), pl.String
            )
            rows = np.repeat(np.arange(len(values)), [len(parts) or 1 for parts in values])
            grouped = flat.to_frame().group_by(pl.Series("row", rows), maintain_order=True)
            return grouped.agg("part")["part"]
        if kinds & {bool, float}:
            values = [text(value, row) for row, value in enumerate(values)]
        return pl.Series(values, dtype=pl.String)
    except UnicodeError as error:
        raise FolkwalkError(
            f"{label}: {name} holds half of a \\u pair, which is no character. Remove it."
        ) from error
