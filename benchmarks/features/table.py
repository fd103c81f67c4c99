"""How a feature is described, timed and printed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from statistics import median
from typing import Any, NamedTuple

import polars as pl

from benchmarks.common import seconds

MOST_RATIO = 3
#: Work is told the number of its turn, so that no two turns ask about the same user.
Work = Callable[[int], object]


class Request(NamedTuple):
    method: str
    path: str
    values: dict[str, Any]


@dataclass
class Feature:
    """One call in Python, its floor, and the same call in each other interface that has it."""

    name: str
    call: Work
    beside: str
    floor: Work
    command: Sequence[object] = ()
    request: Callable[[int], Request] | None = None
    #: The other rows whose Python time its floor also has, and those that its command spends.
    beyond: Sequence[str] = ()
    after: Sequence[str] = ("load",)


def in_turns(*works: Work) -> list[float]:
    """Median seconds. Slow work runs once; the rest is warmed, and runs for a third of a second."""
    first = [seconds(lambda work=work: work(0)) for work in works]
    if min(first) > 1:
        return first
    turns, end = [], time.perf_counter() + 0.3
    for turn in count(1):
        turns.append([seconds(lambda work=work, turn=turn: work(turn)) for work in works])
        if time.perf_counter() > end and (turn >= 3 or sum(first) > 0.5):
            break
    return [median(times) for times in zip(*turns, strict=True)]


def shown(spent: float) -> str:
    return f"{spent:.3g} s" if spent >= 0.9995 else f"{1000 * spent:.3g} ms"


@dataclass
class Table:
    rows: list[dict[str, Any]] = field(default_factory=list)

    def add(self, *, seconds: float, floor: float, **labels: str) -> None:
        self.rows.append({**labels, "seconds": seconds, "floor": floor, "ratio": seconds / floor})
        size, model, interface, feature = map(labels.get, ("size", "model", "interface", "feature"))
        mark = " !" if seconds > MOST_RATIO * floor else ""
        print(
            f"{size:<6}{model:<16}{interface:<8}{feature:<30}{shown(seconds):>10}"
            f"{shown(floor):>10}{seconds / floor:6.1f}{mark}",
            flush=True,
        )

    def summary(self) -> str:
        """A row for each feature and interface: the first model's times, and the worst of all."""
        table = pl.DataFrame(self.rows)
        sizes = table["size"].unique(maintain_order=True)
        lines = [
            ["Feature", "Beside", *sizes.str.to_titlecase(), "Worst"],
            ["---"] * (len(sizes) + 3),
        ]
        for (interface,), features in table.group_by("interface", maintain_order=True):
            lines.append([f"**{interface}**", *[""] * (len(sizes) + 2)])
            for _, rows in features.group_by("feature", maintain_order=True):
                first = {row["size"]: row for row in reversed(rows.to_dicts())}
                times = [
                    f"{shown(first[size]['seconds'])} ({first[size]['ratio']:.1f})"
                    if size in first
                    else ""
                    for size in sizes
                ]
                worst = rows.sort("ratio").row(-1, named=True)
                place = ", ".join(filter(None, [worst["model"], worst["size"]]))
                named = [rows["feature"][0], rows["beside"][0]]
                lines.append([*named, *times, f"{worst['ratio']:.1f}: {place}"])
        over = table.filter(pl.col("ratio") > MOST_RATIO)
        verdict = f"{len(over):,} of {len(table):,} times are over {MOST_RATIO}× their floor."
        return "\n".join([*(f"| {' | '.join(line)} |" for line in lines), "", verdict])
