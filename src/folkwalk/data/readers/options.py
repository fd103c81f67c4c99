"""What a caller can say about files, to settle what they leave open."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from folkwalk.data.raw import option
from folkwalk.errors import FolkwalkError


@dataclass(frozen=True)
class ReadOptions:
    """Each is a keyword of `read`. Left at None, it is worked out for each file."""

    # Our name for a column, and the file's: a name, a position from 0, or None to ignore it.
    # Under a file's or a table's name, a mapping of its own replaces the rest for that one.
    columns: Mapping[str, Any] | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    tag_separator: str | None = None
    sheet: str | None = None
    min_weight: float | None = None
    include_private: bool = False
    allow_partial: bool = False

    def __post_init__(self) -> None:
        for name in ("encoding", "separator", "date_format", "tag_separator", "sheet"):
            value = getattr(self, name)
            self._require(name, isinstance(value, str) and value != "", "some text")
        if self.separator in ("tab", r"\t"):  # a shell makes the real one hard to type
            object.__setattr__(self, "separator", "\t")
        plain = not set(self.separator or "") & set('"\r\n')
        self._require("separator", plain, 'a few characters, such as ";" or "::"')
        self._require("decimal", self.decimal in (".", ","), '"." or ","')
        self._require("columns", isinstance(self.columns, Mapping), 'like {"user": "member"}')
        least = self.min_weight
        in_range = isinstance(least, int | float) and 0 <= least < float("inf")
        self._require("min_weight", in_range, "a number, zero or more")
        for name in ("include_private", "allow_partial"):
            self._require(name, isinstance(getattr(self, name), bool), "True or False")

    def for_file(self, *names: str, presets: Mapping[str, Any] | None = None) -> "ReadOptions":
        """The options as they apply to the file or table that goes by these names."""
        given = self.columns or {}
        own = [given[name] for name in names if isinstance(given.get(name), Mapping)]
        shared = {key: value for key, value in given.items() if not isinstance(value, Mapping)}
        options = replace(self, **{"columns": shared, **(presets or {})})
        return replace(options, columns=own[0]) if own else options

    def _require(self, name: str, valid: bool, expected: str) -> None:
        value = getattr(self, name)
        if value is not None and not valid:
            raise FolkwalkError(f"{option(name)} is {value!r}; it must be {expected}.")
