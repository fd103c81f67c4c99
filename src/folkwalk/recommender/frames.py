"""Answers as polars frames."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.recommender.answers import Entries, Ranking
from folkwalk.recommender.reasons import Explanation, Why, by_row
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import in_parallel, spans

_QUERIES_A_TASK = 64
_ROWS_A_FRAME = 200_000
_SOURCES = pl.Series(["popular", "walk"])


def in_parts(
    answer: Callable[[slice], Entries], count: int, threads: int
) -> Iterator[list[Entries]]:
    """Answer a batch in at least one part, and in more if it is large, so that it can stream."""
    tasks = spans(count, _QUERIES_A_TASK) or [slice(0, 0)]
    waiting, rows = [], 0
    for done, part in enumerate(
        track(in_parallel(answer, tasks, threads), len(tasks), "Recommending")
    ):
        waiting.append(part)
        rows += len(part.item)
        if done + 1 == len(tasks) or rows >= _ROWS_A_FRAME:
            yield waiting
            waiting, rows = [], 0


def list_frame(data: Dataset, owners: pl.Series | None, parts: Sequence[Entries]) -> pl.DataFrame:
    """`owners` becomes the first column, which says whose list each row is in."""
    arrays = zip(*(part[:-1] for part in parts), strict=True)
    entries = Entries._make([*map(np.concatenate, arrays), None])
    columns = {} if owners is None else {owners.name: _picked(owners, entries.query)}
    columns |= {
        "item_id": data.item_ids.take(entries.item),
        "score": pl.Series(entries.score),
        "rank": pl.Series(entries.rank),
        "source": _picked(_SOURCES, entries.walked.view(np.uint8)),
        **data.details(entries.item),
    }
    if whys := [part.why for part in parts if part.why is not None]:
        why = Why._make(map(_joined, zip(*whys, strict=True)))
        columns |= {"why": pl.Series(why.sentences, dtype=pl.String), **_because(data, why)}
    return pl.DataFrame([column.alias(name) for name, column in columns.items()])


def with_widest_ids(data: Dataset, frame: pl.DataFrame) -> pl.DataFrame:
    """Every frame of a stream must have the same types, though only some may list a text id."""
    ids = data.item_ids
    types = {"item_id": ids.widest, "because_items": pl.List(ids.widest)}
    if ids.widest == ids.dtype:
        return frame
    return frame.cast({name: dtype for name, dtype in types.items() if name in frame})


def explanation_frame(data: Dataset, explanation: Explanation) -> pl.DataFrame:
    routes, shares, why = explanation
    columns: dict[str, Any] = {
        "route": routes,
        "share": shares,
        **_because(data, why),
        "why": why.sentences,
    }
    types = {"share": pl.Float32}
    return pl.DataFrame([pl.Series(name, each, types.get(name)) for name, each in columns.items()])


def ranking_frame(name: str, ids: Vocabulary, ranking: Ranking) -> pl.DataFrame:
    columns = pl.Series("score", ranking.scores), pl.Series("rank", ranking.ranks)
    return pl.DataFrame([ids.take(ranking.codes).alias(name), *columns])


def _because(data: Dataset, why: Why) -> dict[str, pl.Series]:
    def listed(ids: Vocabulary, rows: Sparse) -> pl.Series:
        named = ids.take(rows.indices)
        return pl.Series(by_row(named.to_list(), rows), dtype=pl.List(named.dtype))

    return {
        "because_items": listed(data.item_ids, why.items),
        "because_tags": listed(data.tag_names, why.tags),
        "because_friends": pl.Series(why.friends, dtype=pl.Int64),
        "because_events": pl.Series(why.events, dtype=pl.List(pl.String)),
        "because_picked": pl.Series(why.picked, dtype=pl.Boolean),
        "because_status": pl.Series(why.statuses, dtype=pl.String),
    }


def _joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], Sparse):
        return Sparse.stack(parts)
    return list(chain(*parts)) if isinstance(parts[0], list) else np.concatenate(parts)


def _picked(values: pl.Series, places: Array) -> pl.Series:
    """`values.gather(places)`, which alone would take a tenth of a single query's time."""
    if len(places) and places.min() == places.max():
        return values.new_from_index(int(places[0]), len(places))
    return values[places]
