"""The options that narrow or annotate a list of items."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from folkwalk.cli.help import list_option

if TYPE_CHECKING:
    from folkwalk.data.dataset import Dataset
    from folkwalk.recommender.options import ListOptions


Length = Annotated[int, list_option("-k", "N", "How many to list.", min=1)]
Offset = Annotated[int, list_option("--offset", "N", "Skip this many of the best.", min=0)]


@dataclass(frozen=True)
class Filters:
    allow: Annotated[
        list[str] | None,
        list_option("--allow", "ID|FILE", "Only these: an item, or a file of items or of pairs."),
    ] = None
    deny: Annotated[
        list[str] | None, list_option("--deny", "ID|FILE", "Never these. Both are repeatable.")
    ] = None
    tagged: Annotated[
        list[str] | None,
        list_option("--tagged", "TAG", "Only items with any such tag. Repeatable."),
    ] = None
    since: Annotated[str | None, list_option("--since", "DATE", "Only items this new.")] = None
    include_seen: Annotated[
        bool, list_option("--include-seen", None, "Also list what the user already has.")
    ] = False
    why: Annotated[bool, list_option("--why", None, "Give a reason for each item.")] = False

    @property
    def inputs(self) -> list[Path]:
        """What may turn out to be files."""
        return [Path(value) for value in (*(self.allow or ()), *(self.deny or ()))]

    def options(self, data: "Dataset", offset: int) -> "ListOptions":
        from folkwalk.cli.id_files import items_or_pairs, warn_of_unknown

        warn_of_unknown("--tagged", "tag", data.tag_names, self.tagged or [])
        return {
            "offset": offset,
            "allow": items_or_pairs("--allow", self.allow, data.item_ids),
            "deny": items_or_pairs("--deny", self.deny, data.item_ids),
            "tagged": self.tagged,
            "since": self.since,
            "include_seen": self.include_seen,
            "why": self.why,
        }
