"""Reading each format, beside its library's own parser and the least that any loader must do."""

import gzip
import json
import sqlite3
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import snowballstemmer

import folkwalk as fw
from benchmarks.features.site import Site
from benchmarks.features.table import Feature

#: A sheet holds a million rows at most, and nobody has that many bookmarks.
SHEET_ROWS, BOOKMARKS = 200_000, 50_000
_ISO_TIME, _LOCAL_TIME = "%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M"


def _codes() -> pl.Categorical:
    return pl.Categorical(pl.Categories.random())


def coded(saves: pl.DataFrame) -> None:
    """Number the ids, read the dates, and add up repeated pairs."""
    time = pl.col("timestamp")
    form = _LOCAL_TIME if "." in str(saves["timestamp"][0]) else _ISO_TIME
    saves.with_columns(
        pl.col("user_id", "item_id", "^event$").cast(_codes()),
        time.str.to_datetime(form) if saves["timestamp"].dtype == pl.String else time,
    ).group_by("user_id", "item_id").agg(pl.col("weight").sum(), time.min())


def _selected(database: Path) -> pl.DataFrame:
    with closing(sqlite3.connect(database)) as connection:
        return pl.read_database("SELECT * FROM plays", connection)


def features(site: Site) -> Iterator[Feature]:
    saves, folder = site.tables["saves"], site.folder
    as_text = saves.with_columns(pl.col("timestamp").dt.to_string(_ISO_TIME))

    def file(name: str, path: Path, parse: Callable[[Path], pl.DataFrame]) -> Feature:
        beside = "polars reads, codes the ids and adds up pairs"
        reading = lambda _: fw.read(path), beside, lambda _: coded(parse(path))
        return Feature(f"read {name}", *reading, command=["inspect", path], after=())

    as_text.write_csv(csv := folder / "plays.csv")
    yield file("CSV", csv, pl.read_csv)
    (packed := folder / "plays.csv.gz").write_bytes(gzip.compress(csv.read_bytes(), 1))
    yield file("gzipped CSV", packed, pl.read_csv)
    with zipfile.ZipFile(zipped := folder / "plays.zip", "w", zipfile.ZIP_DEFLATED, 1) as archive:
        archive.write(csv, csv.name)
    yield file("zip", zipped, lambda path: pl.read_csv(zipfile.ZipFile(path).read(csv.name)))

    with closing(sqlite3.connect(database := folder / "site.db")) as connection, connection:
        connection.execute(f"CREATE TABLE plays ({', '.join(saves.columns)})")
        marks = ", ".join("?" * saves.width)
        connection.executemany(f"INSERT INTO plays VALUES ({marks})", as_text.iter_rows())
    yield file("SQLite", database, _selected)

    german = saves.with_columns(
        pl.col("timestamp").dt.to_string(_LOCAL_TIME), weight=pl.col("weight") / 4
    )
    text = german.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    (untidy := folder / "export.csv").write_text(f"Für März\r\n{text}", "cp1252", newline="")
    options = {"separator": ";", "decimal_comma": True, "skip_lines": 1, "encoding": "cp1252"}
    yield file("a spreadsheet's CSV", untidy, lambda path: pl.read_csv(path, **options))

    saves.write_parquet(parquet := folder / "plays.parquet")
    yield file("Parquet", parquet, pl.read_parquet)
    as_text.write_json(array := folder / "plays.json")
    yield file("JSON", array, pl.read_json)
    as_text.write_ndjson(lines := folder / "plays.jsonl")
    yield file("JSON Lines", lines, pl.read_ndjson)
    saves.head(SHEET_ROWS).write_excel(book := folder / "plays.xlsx")
    yield file("xlsx", book, pl.read_excel)
    yield from _bookmarks(site)

    def all_tables(_: int) -> None:
        for path in site.files.iterdir():
            rows = pl.read_parquet(path)
            names = pl.selectors.ends_with("_id", "tag")
            coded(rows) if "weight" in rows else rows.cast({names: _codes()}).unique()

    def stemmed(turn: int) -> None:
        all_tables(turn), snowballstemmer.stemmer("english").stemWords(site.tags)

    for name, stem, floor in (("", None, all_tables), (", stemming tags", "english", stemmed)):
        yield Feature(
            f"read a folder{name}",
            lambda _, stem=stem: fw.read(site.files, stem=stem),
            "the same for each table",
            floor,
            command=["inspect", site.files, *(["--stem", stem] if stem else [])],
            after=(),
        )

    frames = {"polars": saves, "pandas": saves.to_pandas(), "Arrow": saves.to_arrow()}
    for name, frame in frames.items():
        yield Feature(
            f"Dataset from {name}",
            lambda _, frame=frame: fw.Dataset(frame),
            "polars codes the ids and adds up pairs",
            lambda _, frame=frame: coded(pl.DataFrame(frame)),
        )


def _bookmarks(site: Site) -> Iterator[Feature]:
    rows = site.tables["tags"].head(BOOKMARKS).select("item_id", "tag").rows()
    posts = [
        {
            "href": f"https://example.org/{item}/{n}",
            "description": f"The title of {item}",
            "time": "2024-01-01T00:00:00Z",
            "shared": "yes",
            "tags": f"{tag} {site.tag(n)}",
        }
        for n, (item, tag) in enumerate(rows)
    ]
    (pinboard := site.folder / "ada.json").write_text(json.dumps(posts))
    entries = (
        f'<DT><A HREF="{p["href"]}" ADD_DATE="1704067200" TAGS="{p["tags"].replace(" ", ",")}">'
        f"{p['description']}</A>\n"
        for p in posts
    )
    (html := site.folder / "ada.html").write_text(f"<DL>\n{''.join(entries)}</DL>")

    def numbered() -> None:
        table = pl.DataFrame(posts)
        tags = table.select("href", pl.col("tags").str.split(" ")).explode("tags")
        tags.cast(_codes()).unique()
        table.select(pl.col("time").str.to_datetime(time_zone="UTC"))

    for name, path, parse in (
        ("Pinboard JSON", pinboard, json.loads),
        ("bookmark HTML", html, lambda text: HTMLParser().feed(text)),
    ):
        yield Feature(
            f"read {name}",
            lambda _, path=path: fw.read(path),
            "Python's parser; polars codes links and tags",
            lambda _, path=path, parse=parse: (parse(path.read_text()), numbered()),
            command=["inspect", path],
            after=(),
        )
