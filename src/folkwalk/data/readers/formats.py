"""Which reader a file goes to."""

import re
from pathlib import Path

from folkwalk.data.readers.bookmarks import read_netscape
from folkwalk.data.readers.delimited import read_delimited
from folkwalk.data.readers.excel import read_excel
from folkwalk.data.readers.files import SQLITE_START, File
from folkwalk.data.readers.json_rows import read_json
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.readers.parquet import read_parquet
from folkwalk.data.readers.raw_table import RawTable, Request
from folkwalk.data.schema import TableName
from folkwalk.errors import FolkwalkError

_READERS = {
    suffix: reader
    for reader, suffixes in (
        (read_delimited, ".csv .tsv .tab .txt .dat .inter .item"),
        (read_parquet, ".parquet .pq"),
        (read_json, ".json .jsonl .ndjson"),
        (read_netscape, ".html .htm"),
    )
    for suffix in suffixes.split()
}
_PARTS_OF_AN_EXPORT = "ratings", "reviews", "watched", "watchlist", "diary"
_OTHER_SPREADSHEETS = (".xls", ".ods", ".numbers")
SUFFIXES = {*_READERS, ".xlsx", ".xlsm", *_OTHER_SPREADSHEETS}


def read_tables(file: File, role: TableName | None, options: ReadOptions) -> list[RawTable]:
    """The tables in a file: one, but for a workbook or a JSON object that holds several."""
    if file.suffix in _OTHER_SPREADSHEETS:
        raise FolkwalkError(f"{file.label}: this format is not read. Save it as xlsx or CSV.")
    content = file.content()
    options = options.for_file(file.base_name, file.stem, presets=file.presets)
    # One person's export is named for them, or its folder is.
    folder = Path(file.label).parent.stem if file.stem.lower() in _PARTS_OF_AN_EXPORT else ""
    request = Request(
        file.label, file.stem, role, options, file.presets is not None, folder or file.stem
    )
    if content.startswith(SQLITE_START):
        raise FolkwalkError(f"{file.label} is a SQLite database. Unpack it, and name that file.")
    if file.suffix in (".xlsx", ".xlsm") or content.startswith(b"PK\3\4"):
        return read_excel(file, content, request)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return read_parquet(content, request)
    if file.suffix in _READERS:
        return _READERS[file.suffix](content, request)
    # A pipe or a download may have no telling name.
    start = re.sub(rb"[^!-~]", b"", content[:400])
    if start.startswith((b'{"', b'[{"')):
        return read_json(content, request)
    if start.upper().startswith(b"<!DOCTYPENETSCAPE"):
        return read_netscape(content, request)
    return read_delimited(content, request)
