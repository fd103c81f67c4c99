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
from folkwalk.data.readers.files import decode, empty_file, with_line_feeds
from folkwalk.data.readers.raw_table import HEADER_SEARCH_ROWS, RawTable, Request, grid_table
from folkwalk.errors import FolkwalkError

_SEPARATORS = {
    ",": "commas",
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    "::": "double colons",
    " ": "spaces",
}
# As many separators in one cell of several lines, each line a full row, do not come by chance.
_SWALLOWED_SEPARATORS = 4
_FENCE = re.compile(r"\s*(```|~~~)[ \w`~]*(?=\n)")


class _Layout(NamedTuple):
    separator: str
    header: list[str] | None
    width: int
    lines_above: int  # those before the first row, the header included


def read_delimited(content: bytes, request: Request) -> list[RawTable]:
    _check_line_lengths(content, request.label)
    text = with_line_feeds(decode(content, request.label, request.options.encoding))
    text = _without_fence(text)
    layout = _find_layout(text, request)
    limits.check(request.label, layout.width, limits.COLUMNS, "columns", "Export fewer.")
    if layout.width > 16:
        cells, most = layout.width * text.count("\n"), max(limits.SPARSE_CELLS, 2 * len(text))
        limits.check(request.label, cells, most, "mostly empty cells", "Remove the empty lines.")

    if '"' in text and '\\"' in text:  # one character is found far sooner than two
        text = _with_quotes_doubled(text, layout.separator)
    body = _parse_unquoted(text, layout, request.label)
    if body is None:
        body = _parse_regular(text, layout)
    if body is None:
        body = _parse_irregular(text, layout, request.label)
    if '"' in text and len(body) + layout.lines_above < text.count("\n"):
        _refuse_swallowed_rows(body, layout, request.label)
    kind = f"text with {_SEPARATORS.get(layout.separator, repr(layout.separator))}"
    table = grid_table(request, kind, layout.header, body, _line_finder(body, layout))
    table.may_group_with_points = layout.separator == ";"
    if layout.lines_above > 1:
        table.remarks.append(f"header on line {layout.lines_above}")
    return [table]


def _without_fence(text: str) -> str:
    """A table that was copied from Markdown. Its rows keep their line numbers."""
    opening = _FENCE.match(text)
    if not (opening and (closing := text.rfind(f"\n{opening[1]}")) >= opening.end()):
        return text
    return "\n" * opening[0].count("\n") + text[opening.end() : closing + 1]


def _with_quotes_doubled(text: str, separator: str) -> str:
    r"""MySQL and Spark write \" in a quoted cell. A cell that is sound as it stands is left so."""
    inside = f"[^{re.escape(separator)}\n]"
    sound, escaped = r'"(?:[^"]++|"")*+"', r'"(?:[^"\\]++|\\.)*+"'
    cells = re.compile(rf"(?<!{inside})(?:{sound}|({escaped}))(?!{inside})")
    return cells.sub(lambda cell: cell[0].replace('\\"', '""') if cell[1] else cell[0], text)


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
        mark: [_split(line, mark) for line in lines]
        for mark in ([options.separator] if options.separator else _SEPARATORS)
    }
    headers = {mark: find_header(rows, options) for mark, rows in splits.items()}
    # Spaces come last, as they would find column names in a title.
    found = [(mark == " ", at, mark) for mark, at in headers.items() if at is not None]
    if found:
        _, at, mark = min(found, key=lambda candidate: candidate[:2])
        return _Layout(mark, splits[mark][at], len(splits[mark][at]), at + 1)

    def fit(mark: str) -> tuple[bool, bool, bool, bool]:
        widths = [len(row) for row in splits[mark] if any(row)] or [0]
        wide_enough = max(widths) >= max(2, fewest_columns(options))
        return wide_enough, mark != " ", len(set(widths)) == 1, mark in ("\t", "::")

    mark = max(splits, key=fit)
    if fewest_columns(options):
        return _Layout(mark, None, max(map(len, splits[mark])), 0)
    first = below_title(splits[mark])
    request.match(splits[mark][first])  # names what is missing, before a row can be blamed
    return _Layout(mark, splits[mark][first], len(splits[mark][first]), first + 1)


def _split(line: str, mark: str) -> list[str]:
    if len(mark.encode()) > 1:
        return [cell.strip().strip('"') for cell in line.split(mark)]
    return next(csv.reader([line], delimiter=mark, skipinitialspace=True))


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))


def _schema(layout: _Layout) -> dict[str, type[pl.String]]:
    return {str(place): pl.String for place in range(layout.width)}


def _parse_unquoted(text: str, layout: _Layout, label: str) -> pl.DataFrame | None:
    """A row a line. Most writers of tabs, bars and longer separators leave a cell's quotes bare."""
    mark, width = layout.separator, layout.width
    long = len(mark.encode()) > 1
    if not long and not (mark in "\t|" and '"' in text):
        return None
    lines = pl.read_lines(text.encode()).to_series().slice(layout.lines_above)
    counts = lines.str.count_matches(mark, literal=True) + 1
    if long and (wide := counts > width).any():
        row = wide.arg_true()[0]
        raise _too_wide(f"{label}, line {layout.lines_above + row + 1}", counts[row], layout)
    if not long and ((counts > width) | (counts < width) & lines.str.contains('"')).any():
        return None  # a quoted cell holds a separator or a line break
    cell = pl.all().str.strip_chars().str
    inside = cell.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
    cells = lines.str.split_exact(mark, width - 1).struct.unnest()
    quoted = [each.name for each in cells if each.str.contains('"', literal=True).any()]
    whole = pl.when(cell.contains(r'^"([^"]|"")*"$')).then(inside).otherwise(pl.all())
    return cells.with_columns(cells.select(quoted).select(whole)) if quoted else cells


def _refuse_swallowed_rows(body: pl.DataFrame, layout: _Layout, label: str) -> None:
    """Two stray quotes pass for one long cell, which then holds every row between them."""
    marks = pl.all().str.count_matches(layout.separator, literal=True)
    rows = pl.all().str.count_matches("\n", literal=True) * (layout.width - 1)
    swallowed = pl.any_horizontal((marks == rows) & (marks >= _SWALLOWED_SEPARATORS))
    if len(found := body.select(swallowed).to_series().arg_true()):
        raise FolkwalkError(
            f"{label}, {_line_finder(body, layout)(found[0])}: a quote opens a cell that takes in "
            "the rows below it. Close the quote, and double any quote inside the cell."
        )


def _too_wide(where: str, count: int, layout: _Layout) -> FolkwalkError:
    return FolkwalkError(
        f"{where}: {count} cells, where the table has {layout.width} columns. "
        f"Remove {layout.separator!r} from the cell, or in CSV put quotes around it."
    )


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
                raise _too_wide(where, len(row), layout)
            row = (row + [""] * width)[:width]
        rows.append(row)
    columns = [[row[place] for row in rows] for place in range(width)]
    return pl.DataFrame(columns, schema=_schema(layout), orient="col")


def _line_finder(body: pl.DataFrame, layout: _Layout) -> Callable[[int], str]:
    def locate(row: int) -> str:
        breaks = body.head(row).select(pl.all().str.count_matches("\n", literal=True).sum())
        return f"line {layout.lines_above + row + sum(breaks.row(0)) + 1}"

    return locate
