"""Bookmark exports, Netscape HTML and Pinboard JSON: one person a file, named by the file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from html.parser import HTMLParser

import polars as pl

from folkwalk.data.raw import trimmed
from folkwalk.data.readers.columns import simplify, stated_columns
from folkwalk.data.readers.files import decode
from folkwalk.data.readers.raw_table import RawTable, Request
from folkwalk.errors import FolkwalkError

_ATTRIBUTES = {"item": "href", "time": "add_date", "tags": "tags", "private": "private"}


class _Links(HTMLParser):
    """Collects the links. The format never closes its entries, so a tree would be all depth."""

    def __init__(self) -> None:
        super().__init__()
        self.attributes: list[dict[str, str | None]] = []
        self.titles: list[list[str]] = []
        self.lines: list[int] = []
        self._in_link = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.attributes.append(dict(attrs))
            self.titles.append([])
            self.lines.append(self.getpos()[0])
        if tag in ("a", "dt", "dd"):
            self._in_link = tag == "a"

    def handle_endtag(self, tag: str) -> None:
        self._in_link &= tag != "a"

    def handle_data(self, data: str) -> None:
        if self._in_link:
            self.titles[-1].append(data)


def read_netscape(content: bytes, request: Request) -> list[RawTable]:
    text = decode(content, request.label, request.options.encoding)
    if not re.search(r"NETSCAPE-Bookmark-file|<DT>\s*<A\s", text, re.IGNORECASE):
        raise FolkwalkError(
            f"{request.label} is not a bookmark export. Export it again, as bookmarks or CSV."
        )
    links = _Links()
    # Exports leave & bare in addresses, where &region= must not turn into ®ion=.
    text = re.sub(r"&(?!#?\w{1,32};)", "&amp;", text)
    links.feed(text.replace("<![", "&lt;!["))  # a marked section can make the parser assert
    if links.rawdata.lstrip().startswith("<"):
        raise FolkwalkError(
            f"{request.label}, line {links.getpos()[0]}: it ends inside a tag. Export it again."
        )
    links.close()
    cells = pl.DataFrame(
        {
            field: [link.get(name) for link in links.attributes]
            for field, name in _ATTRIBUTES.items()
        }
        | {"title": [" ".join("".join(parts).split()) for parts in links.titles]},
        schema=dict.fromkeys([*_ATTRIBUTES, "title"], pl.String),
    ).with_columns(pl.col("time").replace("0", None))
    return [_table(cells, request, "bookmark HTML", ",", lambda row: f"line {links.lines[row]}")]


def is_pinboard(names: Sequence[str], request: Request) -> bool:
    names_a_user = "user" in stated_columns(request.options) or any(
        simplify(name).startswith("user") for name in names
    )
    return {"href", "description"} <= set(names) and ("shared" in names or not names_a_user)


def owner_column(names: Sequence[str], request: Request) -> str | None:
    """Where several people's Pinboard exports were joined, the key that tells them apart."""
    stated = stated_columns(request.options).get("user")
    options = replace(request.options, columns={"user": stated} if stated in names else None)
    place = replace(request, role=None, options=options).match(names).get("user")
    return None if place is None else names[place]


def pinboard_table(
    column: Callable[[str], pl.Series],
    owner: str | None,
    request: Request,
    locate: Callable[[int], str],
) -> RawTable:
    tags = column("tags")
    if tags.dtype == pl.String and not request.options.include_private:
        tags = tags.str.replace_all(r"(^|\s)\.\S+", "")  # a leading dot makes a tag private
    shared, address = column("shared"), column("href")
    if not shared.dtype == address.dtype == pl.String:
        raise FolkwalkError(f"{request.label}: href and shared must be text, and one is a list.")
    cells = pl.DataFrame(
        {
            "item": address,
            "time": column("time"),
            "tags": tags,
            "private": ~shared.str.to_lowercase().is_in(["yes", "true", "1"]),
            "title": column("description"),
            **({} if owner is None else {"user": column(owner)}),
        }
    )
    return _table(cells, request, "Pinboard JSON", " ", locate)


def _table(
    cells: pl.DataFrame,
    request: Request,
    format: str,
    tag_separator: str,
    locate: Callable[[int], str],
) -> RawTable:
    address = trimmed(cells["item"])
    cells = cells.with_columns(item=address, url=address)
    remarks = []
    if "user" not in cells:
        cells = cells.with_columns(user=pl.lit(request.stem))
        remarks.append(f"the bookmarks of {request.stem}")
    # Options that were given for the tables beside it must not upset a fixed format.
    options = replace(request.options, tag_separator=tag_separator, date_format=None)
    positions = {name: place for place, name in enumerate(cells.columns)}
    table = RawTable(
        replace(request, options=options), format, cells.columns, positions, cells, locate, remarks
    )
    on_the_web = address.str.contains(r"(?i)^(https?|ftp)://").fill_null(False)
    table.leave_out(~on_the_web, "links that are not web addresses")
    return table
