"""Text laid out for the width of a terminal. All of it goes in as `Text`, never as markup."""

from collections.abc import Sequence

import polars as pl

GAP = 2
_NARROWEST_PROSE = 24
_NARROWEST_ID = 12


def wrapped(line: str) -> str:
    from rich.console import Console
    from rich.text import Text

    console = Console()
    return "".join(f"{part.plain}\n" for part in Text(line).wrap(console, console.width))


def fitted(cells: pl.DataFrame, numeric: Sequence[str]) -> str | None:
    """A table that wraps prose before ids, and cuts nothing off. None if it cannot fit.

    A `why` is too long for a column, so it stands beneath its row.
    """
    from rich.cells import cell_len
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(force_terminal=True)
    reasons = cells.get_column("why", default=pl.Series([""] * len(cells)))
    cells = cells.drop("why", strict=False)
    widths = {column.name: max(map(cell_len, [column.name, *column])) for column in cells}
    room = console.width - GAP * (len(widths) - 1)
    texts = [name for name in widths if name not in numeric]
    _narrow(widths, [name for name in texts if not name.endswith("_id")], _NARROWEST_PROSE, room)
    _narrow(widths, texts, _NARROWEST_ID, room)
    if sum(widths.values()) > room:
        return None
    up_to_rank = cells.columns[: cells.columns.index("rank") + 1] if "rank" in cells else []
    indent = sum(widths[name] + GAP for name in up_to_rank) + GAP

    def line(row: Sequence[str], style: str | None = None) -> Table:
        columns = [
            Column(
                width=width,
                overflow="fold",
                justify="right" if name in numeric else "left",
                style=style or ("cyan" if name == "title" else ""),
            )
            for name, width in widths.items()
        ]
        grid = Table(*columns, box=None, pad_edge=False, show_header=False)
        grid.add_row(*map(Text, row))
        return grid

    with console.capture() as captured:
        console.print(line(cells.columns, "bold"))
        for row, reason in zip(cells.iter_rows(), reasons, strict=True):
            console.print(line(row))
            if reason:
                console.print(Padding.indent(Text(reason, "dim", overflow="fold"), indent))
    return captured.get()


def _narrow(widths: dict[str, int], names: list[str], least: int, room: int) -> None:
    """Take from the widest of these columns until the table fits, or they are down to `least`."""
    widths.update({name: min(widths[name], room) for name in names})
    while names and sum(widths.values()) > room:
        widest = max(names, key=widths.__getitem__)
        if widths[widest] <= least:
            return
        widths[widest] -= 1
