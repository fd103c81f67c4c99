"""Public data sets whose files need more than their column names to be understood."""

from dataclasses import replace

import polars as pl

from folkwalk.data.dates import TIME
from folkwalk.data.notes import Note
from folkwalk.data.readers.files import File, decode
from folkwalk.data.readers.folders import skipped
from folkwalk.data.readers.formats import read_tables
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.readers.roles import Parts
from folkwalk.errors import FolkwalkError

_LASTFM_TAGGINGS = "user_taggedartists-timestamps.dat"
_LASTFM = {"user_artists.dat", "user_friends.dat", "artists.dat", "tags.dat", _LASTFM_TAGGINGS}
_MOVIELENS = {"ratings.csv", "movies.csv", "tags.csv", "links.csv"}


def add_published(files: list[File], parts: Parts, options: ReadOptions) -> list[File]:
    """Read any public set among the files, and return the files that are left."""
    named = {file.name.rpartition("/")[2]: file for file in files}
    if named.keys() >= _LASTFM:
        _add_lastfm(named, parts, options)
        read, spare = _LASTFM, {"user_taggedartists.dat"}
    elif named.keys() >= _MOVIELENS and b"imdbId" in named["links.csv"].content()[:100]:
        read, spare = (
            _MOVIELENS - {"links.csv"},
            {"links.csv", "genome-scores.csv", "genome-tags.csv"},
        )
        if options.min_weight is None:
            options = replace(options, min_weight=3)
        for name in sorted(read):
            parts.add(*read_tables(named[name], None, options))
    else:
        return files
    parts.notes += [
        skipped(named[name].label, "not needed", set_aside=False)
        for name in sorted(spare & {*named})
    ]
    return [file for name, file in named.items() if name not in read | spare]


def _add_lastfm(files: dict[str, File], parts: Parts, options: ReadOptions) -> None:
    """HetRec 2011. Its tags are numbered, its names have bare quotes, and its encodings differ."""

    def load(name: str, holds: str, **columns: type[pl.DataType]) -> pl.DataFrame:
        file = files[name]
        try:
            rows = pl.read_csv(
                decode(file.content(), file.label, options.encoding).encode(),
                separator="\t",
                quote_char=None,
                columns=range(len(columns)),
                infer_schema=False,
            )
            rows.columns = list(columns)
            rows = rows.cast(pl.Schema(columns))
        except pl.exceptions.PolarsError as error:
            raise FolkwalkError(f"{file.label} is not as published. Download it again.") from error
        rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
        parts.notes.append(Note(file.label, [f"HetRec Last.fm, {len(rows):,} rows of {holds}"]))
        return rows

    text = pl.String
    saves = load("user_artists.dat", "saves", user_id=text, item_id=text, weight=pl.Float64)
    if options.min_weight is not None:
        saves = saves.with_columns(pl.col("weight") * (pl.col("weight") >= options.min_weight))
        fact = f"weights under {options.min_weight:g} have weight 0"
        parts.notes.append(Note(parts.notes[-1].source, [fact], set_aside=True))
    parts.saves.append(saves)
    parts.friends.append(load("user_friends.dat", "friends", user_id=text, friend_id=text))
    parts.items.append(load("artists.dat", "items", item_id=text, title=text, url=text))

    names = load("tags.dat", "tag names", number=text, tag=text)
    tags = load(_LASTFM_TAGGINGS, "tags", user_id=text, item_id=text, tag=text, timestamp=pl.Int64)
    milliseconds = pl.col("timestamp")
    fact = f"times before 1970 taken as unknown: {(tags['timestamp'] < 0).sum()}"
    parts.notes.append(Note(parts.notes[-1].source, [fact]))
    tags = tags.with_columns(
        pl.col("tag").replace_strict(names["number"], names["tag"], default=None),
        timestamp=pl.when(milliseconds >= 0).then(milliseconds * 1000).cast(TIME),
    )
    if tags["tag"].has_nulls():
        raise FolkwalkError(f"{files['tags.dat'].label} lacks tags in use. Download it again.")
    parts.tags.append(tags)
