"""What ten times the events cost, to fit and to update, on sites of awkward shapes.

python -m benchmarks.shapes [--events N] [--dated]

Times are processor seconds on one thread. An update adds 100 events. The aim is 15× at most.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import polars as pl

import folkwalk as fw

ADDED, EVENTS_AN_ITEM, EVENTS_A_REGULAR = 100, 20, 20
Pairs = tuple[np.ndarray, np.ndarray]


def _popular_items(events: int, random: np.random.Generator) -> np.ndarray:
    return (events // EVENTS_AN_ITEM * random.random(events) ** 3).astype(np.int64)


def _one_event(events: int, random: np.random.Generator) -> Pairs:
    """Regulars have a fifth of the events, and every other event has a user of its own."""
    users = np.arange(events)
    users[: events // 5] //= EVENTS_A_REGULAR
    return users, _popular_items(events, random)


def _one_hit(events: int, random: np.random.Generator) -> Pairs:
    users, items = np.arange(events) // 5, _popular_items(events, random)
    items[::5] = 0
    return users, items


SHAPES = {"most users have one event": _one_event, "everyone holds one item": _one_hit}


def site(shape: str, events: int, dated: bool) -> pl.DataFrame:
    random = np.random.default_rng(0)
    saves = pl.DataFrame(SHAPES[shape](events, random), ["user_id", "item_id"], orient="col")
    if dated:
        saves = saves.with_columns(timestamp=1_700_000_000 + random.integers(10**7, size=events))
    return saves.sample(fraction=1, shuffle=True, seed=0)


def _least_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once(), once())  # the first may compile


def costs(saves: pl.DataFrame) -> tuple[float, float]:
    models = []
    fit = _least_seconds(lambda: models.append(fw.fit(fw.Dataset(saves[ADDED:]), threads=1)))
    return fit, _least_seconds(lambda: models[0].update(add=fw.Dataset(saves[:ADDED])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000, help="those of the smaller site")
    parser.add_argument("--dated", action="store_true")
    asked = parser.parse_args()
    print("| Shape | Fit | Update |\n|---|---|---|")
    for shape in SHAPES:
        small, large = (costs(site(shape, n * asked.events, asked.dated)) for n in (1, 10))
        cells = (
            f"{a:.3g} s to {b:.3g} s ({b / a:.1f}×)" for a, b in zip(small, large, strict=True)
        )
        print(f"| {shape} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
