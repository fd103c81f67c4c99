"""Excel workbooks: a table on each sheet."""

import io
import re
import zipfile
from dataclasses import replace

import polars as pl

from folkwalk.data.raw import option
from folkwalk.data.readers import limits
from folkwalk.data.readers.columns import below_title, fewest_columns, find_header
from folkwalk.data.readers.files import File, empty_file, zip_files
from folkwalk.data.readers.raw_table import HEADER_SEARCH_ROWS, RawTable, Request, grid_table
from folkwalk.data.schema import SCHEMA
from folkwalk.data.usual_names import simplify
from folkwalk.errors import FolkwalkError, import_extra


def read_excel(file: File, content: bytes, request: Request) -> list[RawTable]:
    """The one sheet that holds a table, or all of those that are named for our tables."""
    grids = _load_sheets(file, content, request)
    headers = {
        sheet: find_header(_top_rows(grid), request.options) for sheet, grid in grids.items()
    }
    sheets = [sheet for sheet in grids if headers[sheet] is not None] or list(grids)[:1]
    if not sheets:
        raise empty_file(request.label)
    if len(sheets) > 1:
        wanted = [request.role] if request.role else SCHEMA
        named = [sheet for sheet in sheets if simplify(sheet) in wanted]
        if not named or (request.role is None and named != sheets):
            raise FolkwalkError(
                f"{request.label} has tables on the sheets {', '.join(map(repr, sheets))}. "
                f"Choose one with {option('sheet')}."
            )
        sheets = named
    tables = [_sheet_table(sheet, grids[sheet], headers[sheet], request) for sheet in sheets]
    if others := [sheet for sheet in grids if sheet not in sheets]:
        tables[0].remarks.append(f"skipped sheets: {', '.join(others)}")
    return tables


def _top_rows(grid: pl.DataFrame) -> list[tuple[str, ...]]:
    return grid.head(HEADER_SEARCH_ROWS).fill_null("").rows()


def _sheet_table(
    sheet: str, grid: pl.DataFrame, header_row: int | None, request: Request
) -> RawTable:
    if header_row is None and not fewest_columns(request.options):
        header_row = below_title(_top_rows(grid))
    header = None if header_row is None else [name or "" for name in grid.row(header_row)]
    above = 0 if header_row is None else header_row + 1
    request = replace(request, label=f"{request.label}, sheet {sheet}", stem=sheet)
    return grid_table(request, "xlsx", header, grid[above:], lambda row: f"row {above + row + 1}")


def _load_sheets(file: File, content: bytes, request: Request) -> dict[str, pl.DataFrame]:
    """Every cell as text, on the sheets that are neither hidden nor empty."""
    fastexcel = import_extra("fastexcel", "excel")
    parts = {part.name: part.content() for part in zip_files(file, content)}
    for xml in parts.values():
        _check_extent(xml, file.label)
    if any(b' t="e"' in xml for xml in parts.values()):
        content = _with_errors_as_text(parts)
    wanted = request.options.sheet
    try:
        book = fastexcel.read_excel(content)
        if wanted is not None and wanted not in book.sheet_names:
            raise FolkwalkError(
                f"{file.label} has no sheet {wanted!r}. "
                f"Give {option('sheet')} one of {', '.join(map(repr, book.sheet_names))}."
            )
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in ([wanted] if wanted else book.sheet_names)
        ]
        return {
            sheet.name: sheet.to_polars()
            for sheet in sheets
            if sheet.height and (wanted or sheet.visible == "visible")
        }
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise FolkwalkError(
            f"{file.label} is not a sound workbook ({reason}). Save it again as xlsx or CSV."
        ) from error


def _with_errors_as_text(parts: dict[str, bytes]) -> bytes:
    """The workbook with #DIV/0! and its kin spelled out. They would load as empty cells."""
    book = io.BytesIO()
    with zipfile.ZipFile(book, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, re.sub(rb'(<c [^<>]*)t="e"', rb'\1t="str"', xml))
    return book.getvalue()


def _check_extent(xml: bytes, label: str) -> None:
    """A sheet is loaded as a full grid, out to its farthest cell."""
    columns = set(re.findall(rb'<c r="([A-Z]{1,3})\d', xml))
    width = max((_column_number(letters) for letters in columns), default=0)
    height = max(map(int, re.findall(rb'<row r="(\d{1,10})"', xml)), default=0)
    cure = "Clear the cells that lie far outside the table."
    limits.check(label, width * height, limits.SPARSE_CELLS, "cells on a sheet", cure)


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("@")) for place, letter in enumerate(letters[::-1]))
