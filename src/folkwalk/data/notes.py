"""What a dataset says about how its sources were understood."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple


class Note(NamedTuple):
    source: str  # a file, or a table's name
    facts: Sequence[str]
    #: Whether these facts are about rows or columns that will not count.
    set_aside: bool = False


def as_lines(notes: Iterable[Note]) -> tuple[str, ...]:
    """One line for each source."""
    return tuple(
        f"{source}: {'; '.join(fact for note in group for fact in note.facts)}"
        for source, group in groupby((note for note in notes if note.facts), lambda n: n.source)
    )
