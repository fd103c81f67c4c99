"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import polars as pl

from folkwalk.data.raw import option
from folkwalk.data.readers import limits
from folkwalk.data.readers.columns import below_title, fewest_columns, find_header
from folkwalk.data.readers.files import decode, empty_file
from folkwalk.data.readers.raw_table import HEADER_SEARCH_ROWS, RawTable, Request, grid_table
from folkwalk.errors import FolkwalkError

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}


class _Layout(NamedTuple):
    separator: str
    header: list[str] | None
    width: int
    lines_above: int  # those before the first row, the header included


def read_delimited(content: bytes, request: Request) -> list[RawTable]:
    _check_line_lengths(content, request.label)
    text = decode(content, request.label, request.options.encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    layout = _find_layout(text, request)
    limits.check(request.label, layout.width, limits.COLUMNS, "columns", "Export fewer.")
    if layout.width > 16:
        cells, most = layout.width * text.count("\n"), max(limits.SPARSE_CELLS, 2 * len(text))
        limits.check(request.label, cells, most, "mostly empty cells", "Remove the empty lines.")

    body = _parse_regular(text, layout)
    if body is None:
        body = _parse_irregular(text, layout, request.label)
    kind = f"text with {_SEPARATORS.get(layout.separator, repr(layout.separator))}"
    table = grid_table(request, kind, layout.header, body, _line_finder(body, layout))
    table.may_group_with_points = layout.separator == ";"
    if layout.lines_above > 1:
        table.remarks.append(f"header on line {layout.lines_above}")
    return [table]


def _check_line_lengths(content: bytes, label: str) -> None:
    """Hop from line end to line end, the farthest within the limit each time."""
    start = 0
    while (end := start + limits.LINE_BYTES + 1) <= len(content):
        last = content.rfind(b"\n", start, end)
        last = max(last, content.rfind(b"\r", max(last, start), end))
        if last < 0:
            line = content.count(b"\n", 0, start) + 1
            cure = "Remove the outsize cell."
            limits.check(
                f"{label}, line {line}", end - start, limits.LINE_BYTES, "bytes a line", cure
            )
        start = last + 1


def _find_layout(text: str, request: Request) -> _Layout:
    options = request.options
    lines = [line[: limits.CELL_BYTES] for line in islice(_lines(text), HEADER_SEARCH_ROWS)]
    if not text or text.isspace():
        raise empty_file(request.label)
    if "\0" in lines[0]:
        raise FolkwalkError(
            f"{request.label} is in no known format. If it is text, give {option('encoding')}."
        )
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    splits = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
        for mark in ([options.separator] if options.separator else _SEPARATORS)
    }
    headers = {mark: find_header(rows, options) for mark, rows in splits.items()}
    # Spaces come last, as they would find column names in a title.
    found = [(mark == " ", at, mark) for mark, at in headers.items() if at is not None]
    if found:
        _, at, mark = min(found, key=lambda candidate: candidate[:2])
        return _Layout(mark, splits[mark][at], len(splits[mark][at]), at + 1)

    def fit(mark: str) -> tuple[bool, bool, bool]:
        widths = [len(row) for row in splits[mark] if any(row)] or [0]
        wide_enough = max(widths) >= max(2, fewest_columns(options))
        return wide_enough, mark != " ", len(set(widths)) == 1

    mark = max(splits, key=fit)
    if fewest_columns(options):
        return _Layout(mark, None, max(map(len, splits[mark])), 0)
    first = below_title(splits[mark])
    request.match(splits[mark][first])  # names what is missing, before a row can be blamed
    return _Layout(mark, splits[mark][first], len(splits[mark][first]), first + 1)


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))


def _schema(layout: _Layout) -> dict[str, type[pl.String]]:
    return {str(place): pl.String for place in range(layout.width)}


def _parse_regular(text: str, layout: _Layout) -> pl.DataFrame | None:
    """The quick way, for a file that keeps to the rules of CSV."""
    padded_quotes = '"' in text and f'{layout.separator} "' in text
    if layout.separator != " " and not padded_quotes:
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                text.encode(),
                separator=layout.separator,
                has_header=False,
                skip_lines=layout.lines_above,
                schema=_schema(layout),
                missing_columns="insert",
            )
    return None


def _parse_irregular(text: str, layout: _Layout, label: str) -> pl.DataFrame:
    """Row by row: takes bare quotes, padding and spare separators, and names a bad line."""
    mark, width = layout.separator, layout.width
    if mark != " ":
        in_cell = f"[^{re.escape(mark)}\n]"
        quoted_cell = rf'(?<!{in_cell}) *+("(?:[^"]++|"")*+") *+(?!{in_cell})'
        text = re.sub(quoted_cell, r"\1", text)  # the csv module takes no padding after a quote
    lines = io.StringIO(text).readlines()[layout.lines_above :]
    records = csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    while (start := records.line_num) < len(lines):
        where = f"{label}, line {layout.lines_above + start + 1}"
        try:
            row = next(records)
        except csv.Error as error:
            if mark != "\t" or records.line_num > start + 1:
                raise FolkwalkError(
                    f"{where}: a quoted cell does not end where it should ({error}). "
                    "Close the quote, and double any quote inside the cell."
                ) from error
            row = lines[start].rstrip("\n").split(mark)  # many TSV writers never quote
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise FolkwalkError(
                    f"{where}: {len(row)} cells, where the table has {width} columns. "
                    f"Put quotes around a cell that contains {mark!r}."
                )
            row = (row + [""] * width)[:width]
        rows.append(row)
    columns = [[row[place] for row in rows] for place in range(width)]
    return pl.DataFrame(columns, schema=_schema(layout), orient="col")


def _line_finder(body: pl.DataFrame, layout: _Layout) -> Callable[[int], str]:
    def locate(row: int) -> str:
        breaks = body.head(row).select(pl.all().str.count_matches("\n", literal=True).sum())
        return f"line {layout.lines_above + row + sum(breaks.row(0)) + 1}"

    return locate
