"""Input past a stated limit is refused, and input just inside it is read."""

import gzip
import io
import zipfile

import pytest
import xlsxwriter

from folkwalk import read
from folkwalk.data.readers import limits


@pytest.fixture
def repetitive(monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 100_000)
    return b"user,item\n" + b"u,x\n" * 500_000


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def test_endless_unpacking(write, refusal, repetitive):
    assert "bytes unpacked" in refusal(write(gzip.compress(repetitive), "a.csv.gz"))
    assert "bytes unpacked" in refusal(write(zipped("a.csv", repetitive), "a.zip"))
    assert "bytes unpacked" in refusal(write(zipped("sheet.xml", repetitive), "a.xlsx"))
    nested = zipped("a.csv.gz", gzip.compress(repetitive))
    assert "bytes unpacked" in refusal(write(nested, "b.zip"))


def test_a_zip_that_understates_its_size(write, refusal, repetitive):
    lying = zipped("a.csv", repetitive).replace(
        len(repetitive).to_bytes(4, "little"), b"\x10\0\0\0"
    )
    assert "damaged" in refusal(write(lying, "a.zip"))


def test_cell_size(write, refusal):
    assert len(read(write(f"user,item\nu,{'x' * limits.CELL_BYTES}\n")).saves) == 1
    message = refusal(write(f"user,item\nu,{'x' * (limits.CELL_BYTES + 1)}\n"))
    assert "line 2" in message and "at most" in message and len(message) < 400


def test_line_length(write, refusal):
    message = refusal(write(f"user,item,note\nu,x,\nu,y,{'x' * limits.LINE_BYTES}\n"))
    assert "line 3: past the limit" in message


def test_json_nesting(write, refusal):
    def nested(depth):
        note = "[" * (depth - 2) + "]" * (depth - 2)
        return write(f'[{{"user": "u", "item": "\\\\\\"{"[" * 99}", "note": {note}}}]', "a.json")

    assert len(read(nested(limits.JSON_DEPTH)).saves) == 1
    assert "levels of nesting" in refusal(nested(limits.JSON_DEPTH + 1))
    assert "levels of nesting" in refusal(nested(1_000_000))


def test_vast_empty_grids(write, refusal, tmp_path):
    assert "columns" in refusal(write("user,item" + "," * limits.COLUMNS + "\n"))
    assert "empty cells" in refusal(write("user,item" + "," * 5000 + "\n" * 20_000))
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["user", "item"])
        sheet.write(1_000_000, 99, "stray")
    assert "cells on a sheet" in refusal(tmp_path / "a.xlsx")
