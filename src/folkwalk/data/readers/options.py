"""What a caller can say about files, to settle what they leave open."""

from collections.abc import Mapping
from dataclasses import dataclass

from folkwalk.data.raw import option
from folkwalk.errors import FolkwalkError


@dataclass(frozen=True)
class ReadOptions:
    """Each is a keyword of `read`. Left at None, it is worked out for each file."""

    # Our name for a column, and the file's: a name, a position from 0, or None to ignore it.
    columns: Mapping[str, str | int | None] | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    tag_separator: str | None = None
    sheet: str | None = None
    min_weight: float | None = None
    include_private: bool = False

    def __post_init__(self) -> None:
        for name in ("encoding", "separator", "date_format", "tag_separator", "sheet"):
            value = getattr(self, name)
            self._require(name, isinstance(value, str) and value != "", "some text")
        if self.separator in ("tab", r"\t"):  # a shell makes the real one hard to type
            object.__setattr__(self, "separator", "\t")
        mark = self.separator or ""
        one_mark = len(mark.encode()) == 1 and mark not in '"\r\n'
        self._require("separator", one_mark, 'one ASCII character, such as ";"')
        self._require("decimal", self.decimal in (".", ","), '"." or ","')
        self._require("columns", isinstance(self.columns, Mapping), 'like {"user": "member"}')
        least = self.min_weight
        in_range = isinstance(least, int | float) and 0 <= least < float("inf")
        self._require("min_weight", in_range, "a number, zero or more")
        self._require("include_private", isinstance(self.include_private, bool), "True or False")

    def _require(self, name: str, valid: bool, expected: str) -> None:
        value = getattr(self, name)
        if value is not None and not valid:
            raise FolkwalkError(f"{option(name)} is {value!r}; it must be {expected}.")
