"""Bookmark exports, Netscape HTML and Pinboard JSON: one person a file, named by the file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from html.parser import HTMLParser

import polars as pl

from folkwalk.data.raw import trimmed
from folkwalk.data.readers.columns import stated_columns
from folkwalk.data.readers.files import decode
from folkwalk.data.readers.raw_table import RawTable, Request
from folkwalk.data.usual_names import simplify
from folkwalk.errors import FolkwalkError

_ATTRIBUTES = {"item": "href", "time": "add_date", "tags": "tags", "private": "private"}


class _Links(HTMLParser):
    """Collects the links. The format never closes its entries, so a tree would be all depth."""

    def __init__(self) -> None:
        super().__init__()
        self.attributes: list[dict[str, str | None]] = []
        self.titles: list[list[str]] = []
        self.lines: list[int] = []
        self._in_link = self._in_note = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("dt", "dd"):
            self._in_note = tag == "dd"
        if tag == "a" and not self._in_note:
            self.attributes.append(dict(attrs))
            self.titles.append([])
            self.lines.append(self.getpos()[0])
        if tag in ("a", "dt", "dd"):
            self._in_link = tag == "a" and not self._in_note

    def handle_endtag(self, tag: str) -> None:
        self._in_link &= tag != "a"

    def handle_data(self, data: str) -> None:
        if self._in_link:
            self.titles[-1].append(data)


def read_netscape(content: bytes, request: Request) -> list[RawTable]:
    text = decode(content, request.label, request.options.encoding, html=True)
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
    cells = cells.with_columns(trimmed(cells["item"])).with_columns(url="item")
    positions = {name: place for place, name in enumerate(cells.columns)}
    lines = [f"line {line}" for line in links.lines]
    table = RawTable(request, cells.columns, positions, "bookmark HTML", cells, lines.__getitem__)
    return [as_bookmarks(table, ",")]


def pinboard_request(names: Sequence[str], request: Request) -> Request | None:
    """How to match these keys, if they are Pinboard's. Joined exports have a user's key too."""
    user = stated_columns(request.options).get("user")
    has_user = user is not None or any(simplify(name).startswith("user") for name in names)
    if not {"href", "description"} <= set(names) or (has_user and "shared" not in names):
        return None
    columns = {"title": "description"} | ({"user": user} if user in names else {})
    return replace(request, role="saves", options=replace(request.options, columns=columns))


def as_bookmarks(table: RawTable, tag_separator: str) -> RawTable:
    # Options that were given for the tables beside it must not upset a fixed format.
    options = replace(table.request.options, tag_separator=tag_separator, date_format=None)
    table.request = replace(table.request, options=options)
    if "user" not in table.cells:
        table.give_to_owner()
    table.check_shapes()
    address = table.raw("item").text("it must be an address")
    on_the_web = address.str.contains(r"(?i)^(https?|ftp)://").fill_null(False)
    table.leave_out(~on_the_web, "links that are not web addresses")
    return table
