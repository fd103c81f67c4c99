"""How alike "more like this" is, beside implicit's neighbours; and what rules cost a query.

python -m benchmarks.lists [similar] [rules]
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse
from threadpoolctl import threadpool_limits

import folkwalk as fw
from benchmarks.common import SHARED

ASKED, NEIGHBOURS, FEWEST_HOLDERS = 2000, 10, 5


def published(path: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    data = fw.read(SHARED / "data" / path)
    return data.saves.filter(pl.col("weight") > 0), data.tags


def frozen(path: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    return tuple(pl.read_parquet(SHARED / path / f"{name}.parquet") for name in ("saves", "tags"))


SITES = {
    "MovieLens (dense)": partial(published, "ml-latest-small"),
    "Last.fm": partial(published, "hetrec2011-lastfm-2k/hetrec2011-lastfm-2k.zip"),
    "CiteULike (sparse)": partial(frozen, "cases/citeulike-a-80"),
    "Yelp (not tuned on)": partial(frozen, "dated-cases/yelp-future"),
}


def tag_profiles(data: fw.Dataset, tags: pl.DataFrame) -> sparse.csr_array:
    """Each item's distinct tags, by their rarity, at length 1."""
    tags = tags.select("item_id", "tag").unique()
    items, codes = data.item_ids.find(tags["item_id"]), tags["tag"].rank("dense").to_numpy()
    items, codes, count = items[items >= 0], codes[items >= 0], len(data.item_ids)
    rarity = np.log(count / np.bincount(codes)[codes])
    lengths = np.sqrt(np.bincount(items, rarity**2, count))
    return sparse.csr_array((rarity / lengths[items], (items, codes)), (count, codes.max() + 1))


def similar() -> None:
    """Fit on saves alone, and score each item's neighbours by the cosine of their withheld tags."""
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import BM25Recommender

    for site, read in SITES.items():
        saves, tags = read()
        model = fw.fit(fw.Dataset(saves=saves))
        profiles, holders = tag_profiles(model.data, tags), model.graph.holders
        fit_to_ask = np.flatnonzero((holders >= FEWEST_HOLDERS) & (np.diff(profiles.indptr) > 0))
        asked = np.random.default_rng(1).permutation(fit_to_ask)[:ASKED]
        ours = model.similar_items(model.items[asked], NEIGHBOURS)["item_id"]
        found = {"Blend": model.data.item_ids.find(ours).reshape(len(asked), -1)}
        matrix = sparse.csr_matrix(model.graph.user_items.matrix.to_scipy(), copy=True)
        with threadpool_limits(1, "blas"):
            peers = {"ALS": AlternatingLeastSquares(random_state=0), "BM25": BM25Recommender()}
            for name, peer in peers.items():
                peer.fit(matrix, show_progress=False)
                rows = zip(asked, peer.similar_items(asked, N=NEIGHBOURS + 1)[0], strict=True)
                found[name] = np.array([row[row != item][:NEIGHBOURS] for item, row in rows])
        for name, lists in found.items():
            alike = (profiles[asked.repeat(NEIGHBOURS)] * profiles[lists.ravel()]).sum(axis=1)
            hubs = np.isin(lists, np.argsort(-holders)[:50]).mean()
            score = (alike * (lists.ravel() >= 0)).mean()
            print(f"{site}, {name}: {score:.4f}; the 50 most held fill {hubs:.1%}")


def rules() -> None:
    """One query with each rule, over a plain one. The values change from one to the next."""
    random = np.random.default_rng(0)
    for count in (10_000, 1_000_000):
        items = {
            "item_id": np.arange(count),
            "brand": [f"b{n}" for n in random.zipf(1.3, count) % 2000],
            "category": [f"c{n}" for n in random.integers(0, 50, count)],
            "price": random.uniform(1, 100, count).round(2),
        }
        users = random.integers(0, count // 10, 2 * count)
        taken = users % 100 + 100 * (count / 100 * random.random(len(users)) ** 3).astype(int)
        model = fw.fit(fw.Dataset(saves={"user_id": users, "item_id": taken}, items=items))
        options = {
            "plain": lambda n: {},
            "where": lambda n: {"where": {"category": f"c{n % 50}", "price": {"max": 20 + n / 9}}},
            "unless": lambda n: {"unless": {"brand": f"b{n}"}},
            "max_per": lambda n: {"max_per": {"brand": 2}},
            "boost": lambda n: {"boost": {"category": {f"c{n % 50}": 2.0}}},
        }
        each = list(options.values())
        options["all four"] = lambda n, each=each: {k: v for o in each for k, v in o(n).items()}
        times = {name: [] for name in options}
        for turn in range(300):
            for place, (name, make) in enumerate(options.items()):
                user, given = model.users[(turn * 6 + place) % len(model.users)], make(turn)
                started = time.perf_counter()
                model.recommend(user, **given)
                times[name].append(time.perf_counter() - started)
        plain = np.median(times.pop("plain"))
        ratios = ", ".join(f"{name} {np.median(each) / plain:.2f}" for name, each in times.items())
        print(f"{count:,} items: plain {plain * 1e3:.2f} ms; {ratios}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["similar", "rules"]:
        {"similar": similar, "rules": rules}[part]()
