"""Public data sets whose files need more than their column names to be understood."""

from dataclasses import replace
from typing import Any

from folkwalk.data.notes import Note
from folkwalk.data.readers.files import File
from folkwalk.data.readers.folders import skipped


def _headless(separator: str, fields: str) -> dict[str, Any]:
    places = {field: place for place, field in enumerate(fields.split()) if field != "-"}
    return {"separator": separator, "columns": places}


_EVENTS = "user item rating time"
_LASTFM = "user_artists.dat user_friends.dat artists.dat tags.dat user_taggedartists-timestamps.dat"
_MOVIELENS = "ratings.csv movies.csv tags.csv"  # from 20M on
# The files that a set is known by, and the options for those that are read. The rest are skipped.
_SETS: dict[str, dict[str, dict[str, Any]]] = {
    "user_artists.dat artists.dat tags.dat": {name: {} for name in _LASTFM.split()},
    "ratings.csv movies.csv tags.csv links.csv": {name: {} for name in _MOVIELENS.split()},
    "ratings.dat movies.dat": {  # MovieLens 1M and 10M
        "ratings.dat": _headless("::", _EVENTS),
        "movies.dat": _headless("::", "item title genres"),
        "tags.dat": _headless("::", "user item tag time"),
    },
    "u.data u.item": {  # MovieLens 100K
        "u.data": _headless("\t", _EVENTS),
        "u.item": _headless("|", "item title - - url"),
    },
}
_SPARE = ("user_taggedartists.dat", "links.csv", "genome-scores.csv", "genome-tags.csv")
_FIRST_LINES = {"links.csv": b"imdbId", "ratings.dat": b"::"}


def with_published(files: list[File], notes: list[Note]) -> list[File]:
    """The files, with the options that any public set among them needs, and without its spares."""
    named = {file.base_name: file for file in files}
    for signs, presets in _SETS.items():
        if named.keys() >= set(signs.split()) and all(
            mark in named[name].content()[:100]
            for name, mark in _FIRST_LINES.items()
            if name in signs.split()
        ):
            spares = [named.pop(name) for name in _SPARE if name in named]
            notes += [skipped(file.label, "not needed", set_aside=False) for file in spares]
            return [replace(file, presets=presets.get(name)) for name, file in named.items()]
    return files
