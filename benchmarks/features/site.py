"""A generated site as people store one: text ids, kinds, dates and a catalogue, in no order."""

from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

import folkwalk as fw
from benchmarks.generate import generate

SIZES = {"small": 50_000, "large": 2_000_000}  # edges
SEED = 29
KINDS = {"view": 0.8, "cart": 0.12, "purchase": 0.08}
MIDDLE = datetime(2024, 1, 1)
RULES = {
    "where and unless": {"where": {"price": {"max": 30}}, "unless": {"category": "shelf 1"}},
    "max_per": {"max_per": {"brand": 2}},
    "boost": {"boost": {"category": {"shelf 2": 2.0}}},
}
_YEAR = 365 * 86_400


class Site:
    def __init__(self, size: str, folder: Path) -> None:
        self.size, self.folder = size, folder
        generate(SIZES[size], folder / "generated", SEED)
        random = np.random.default_rng(SEED)

        def dressed(name: str) -> pl.DataFrame:
            rows = pl.read_parquet(folder / "generated" / f"{name}.parquet")
            prefixes = {"user_id": "member", "friend_id": "member", "item_id": "sku"}
            ids = [c for c in rows.columns if c in prefixes]
            rows = rows.with_columns(pl.format(f"{prefixes[c]}-{{}}", c).alias(c) for c in ids)
            return rows.sample(fraction=1, shuffle=True, seed=SEED)

        def dated(rows: pl.DataFrame) -> pl.DataFrame:
            offsets = pl.Series(random.integers(-_YEAR, _YEAR, len(rows)))
            return rows.with_columns(timestamp=pl.lit(MIDDLE) + pl.duration(seconds=offsets))

        saves = dated(dressed("saves"))
        items = dated(saves.select(pl.col("item_id").unique().sort()))
        self.tables = {
            "saves": saves.with_columns(
                weight=random.geometric(0.3, len(saves)),
                event=random.choice(list(KINDS), len(saves), p=list(KINDS.values())),
            ),
            "tags": dressed("tags"),
            "friends": dressed("friends"),
            "items": items.with_columns(
                title=pl.format("The title of {}", "item_id"),
                brand=pl.format("brand {}", pl.Series(random.zipf(1.3, len(items)) % 300)),
                category=pl.format("shelf {}", pl.Series(random.integers(0, 20, len(items)))),
                price=random.uniform(1, 100, len(items)).round(2),
            ),
        }
        self.files = folder / "data"
        self.files.mkdir()
        for name, rows in self.tables.items():
            rows.write_parquet(self.files / f"{name}.parquet")
        self.data = fw.Dataset(**self.tables)
        self.users = self.data.user_ids.series.shuffle(SEED).to_list()
        self.items = self.data.item_ids.series.shuffle(SEED).to_list()
        self.tags = self.data.tag_names.series.shuffle(SEED).to_list()
        self.user_codes = {id: code for code, id in enumerate(self.data.user_ids.series)}
        self.item_codes = {id: code for code, id in enumerate(self.data.item_ids.series)}
        self.catalogue = pl.DataFrame({"item_id": self.data.item_ids.series}).join(
            self.tables["items"]["item_id", "title"], "item_id", "left", maintain_order="left"
        )

    def user(self, turn: int) -> str:
        return self.users[turn % len(self.users)]

    def item(self, turn: int) -> str:
        return self.items[turn % len(self.items)]

    def events(self, user: str, turn: int, kind: str) -> list[dict[str, str]]:
        """Five that have only just happened."""
        return [
            {"user_id": user, "item_id": self.item(5 * turn + n), "event": kind}
            | {"timestamp": f"2025-01-01T00:0{n}:00"}
            for n in range(5)
        ]

    def tag(self, turn: int) -> str:
        return self.tags[turn % len(self.tags)]
