"""JSON and JSON Lines: one object a row."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.raw import trimmed
from folkwalk.data.readers import limits
from folkwalk.data.readers.bookmarks import is_pinboard, owner_column, pinboard_table
from folkwalk.data.readers.columns import ROLES
from folkwalk.data.readers.flat_lines import parse_flat_lines
from folkwalk.data.readers.sources import decode, empty_file
from folkwalk.data.readers.table import Request, Table
from folkwalk.errors import FolkwalkError

Record = dict[str, Any]

# Numbers stay text, so that a long id loses no digit. 7.0 is the same id as 7.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=lambda text: text.removesuffix(".0"), parse_constant=str
)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def read_json(content: bytes, request: Request) -> list[Table]:
    """A list of objects, bare or inside an object; or an object on each line."""
    text = decode(content, request.label, request.options.encoding)
    if not text or text.isspace():
        raise empty_file(request.label)
    if re.match(r"\s*\{[^\n\r]*\}[ \t]*[\n\r]\s*\S", text):
        return [_read_lines(text, request)]
    _check_depth(text, request.label)
    document = _parse(text, request.label, first_line=1)
    lists = {"": document}
    if isinstance(document, dict):
        lists = {key: value for key, value in document.items() if _holds_objects(value)}
        if lists.keys() <= {"tags"} and len(document) > len(lists):
            lists = {"": [document]}  # JSON Lines with a single line
    if request.role in lists:
        lists = {request.role: lists[request.role]}
    if len(lists) > 1 and not lists.keys() <= set(ROLES):
        raise FolkwalkError(
            f"{request.label} holds several lists: {', '.join(map(repr, lists))}. "
            f"Put each in its own file, or name them {', '.join(ROLES)}."
        )
    return [
        _table(
            records,
            replace(request, label=f"{request.label}, {key}", stem=key) if key else request,
            "JSON",
            lambda row: f"entry {row + 1}",
        )
        for key, records in (lists or {"": None}).items()
    ]


def _holds_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _check_depth(text: str, label: str) -> None:
    """Count how deep the brackets go outside strings, without parsing."""
    unescaped = text.encode(errors="replace")
    if b"\\" in unescaped:
        unescaped = unescaped.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(np.logical_xor.accumulate(quotes) | quotes)]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    depth = int(np.cumsum(2 * opens.view(np.int8) - 1, dtype=np.int32).max(initial=0))
    limits.check(label, depth, limits.JSON_DEPTH, "levels of nesting", "Flatten it.")


def _parse(text: str, label: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise FolkwalkError(
            f"{label}, line {first_line + error.lineno - 1}: not valid JSON at column "
            f"{error.colno} ({error.msg}). Correct it, or export the file again."
        ) from error


def _read_lines(text: str, request: Request) -> Table:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (flat := parse_flat_lines(text)) is not None:
        nothing = pl.Series(dtype=pl.String).extend_constant(None, len(flat))
        return _matched(
            flat.columns,
            lambda name: flat.get_column(name, default=nothing),
            request,
            "JSON Lines",
            lambda row: f"line {row + 1}",
        )
    _check_depth(text, request.label)
    lines = text.split("\n")
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    records = [_parse(lines[number - 1], request.label, number) for number in numbers]
    return _table(records, request, "JSON Lines", lambda row: f"line {numbers[row]}")


def _table(records: Any, request: Request, format: str, locate: Callable[[int], str]) -> Table:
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
) -> Table:
    if is_pinboard(names, request):
        return pinboard_table(column, owner_column(names, request), request, locate)
    positions = request.match(names)
    cells = pl.DataFrame({field: column(names[place]) for field, place in positions.items()})
    return Table(request, format, names, positions, cells, locate)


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
        return str(int(value)) if isinstance(value, bool) else value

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
        if bool in kinds:
            values = [text(value, row) for row, value in enumerate(values)]
        return trimmed(pl.Series(values, dtype=pl.String))
    except UnicodeError as error:
        raise FolkwalkError(
            f"{label}: {name} holds half of a \\u pair, which is no character. Remove it."
        ) from error
