"""Lists of items for a batch of queries, as arrays or as frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.compiling import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer
from folkwalk.recommender.options import Filter, ListOptions, page
from folkwalk.recommender.reasons import Reasons, Tracer, reason_columns, sentences
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import in_parallel, refuse_forked, spans
from folkwalk.walks.lists import Lists

# How a reason starts: for a user, a visitor, a user steered by items, and "more like this".
SAVED = "because you saved"
PICKED = "because you picked"
SAVED_OR_PICKED = "because you saved or picked"
SIMILAR = "similar to"

_QUERIES_A_TASK = 64
_ROWS_A_FRAME = 200_000
_SOURCES = pl.Series(["popular", "walk"])


class Visible(NamedTuple):
    """Masks of the items and tags that an answer may name, where that is less than the graph's."""

    items: Array
    tags: Array


@dataclass(frozen=True)
class Batch:
    """Queries that are made a few at a time, as threads get to them."""

    count: int
    make: Callable[[slice], Queries]
    #: The result's first column, which says whose list each row is in.
    owners: pl.Series | None = None
    #: How a reason starts, before the names of the query's items.
    lead: str = SAVED
    visible: Visible | None = None


class Entries(NamedTuple):
    """Some consecutive queries' rows."""

    query: Array
    item: Array
    score: Array
    rank: Array
    walked: Array
    reasons: pl.DataFrame | None


def answerer(
    data: Dataset, scorer: Scorer, batch: Batch, k: int, options: ListOptions
) -> Callable[[slice], Entries]:
    """Check the options once, and return what answers any span of the batch."""
    refuse_forked()
    places = page(k, options.get("offset", 0), scorer.graph.items)
    users = batch.owners if batch.owners is not None and batch.owners.name == "user_id" else None
    item_filter = Filter(data, scorer.graph, users, options)

    def answer(span: slice) -> Entries:
        queries = batch.make(span)
        sieve = item_filter.sieve(span, queries.seen)
        if batch.visible is not None:
            sieve = replace(sieve, allowed=sieve.allowed & batch.visible.items)
        ranked = scorer.best(queries, sieve, places.stop)
        nodes = ranked.filled(scorer.fallback(), sieve)[:, places]
        query, place = np.nonzero(nodes != NO_NODE)
        walked = ranked.nodes[:, places][query, place] != NO_NODE
        scores = np.where(walked, ranked.scores[:, places][query, place], np.float32(0))
        rank = place + (places.start + 1)
        entries = Entries(query + span.start, nodes[query, place], scores, rank, walked, None)
        if not options.get("why"):
            return entries
        items = Lists(nodes, nodes).as_sparse(scorer.graph.items)
        return entries._replace(reasons=_why(data, scorer, queries, items, walked, batch))

    return answer


def list_items(
    data: Dataset, scorer: Scorer, batch: Batch, k: int, options: ListOptions
) -> Iterator[pl.DataFrame]:
    """At least one frame, and more for a large batch, so that output can stream."""
    answer = answerer(data, scorer, batch, k, options)
    length = page(k, options.get("offset", 0), scorer.graph.items).stop

    def frames() -> Iterator[pl.DataFrame]:
        refuse_forked()  # a stream can be made before a fork, and read after it
        tasks = spans(batch.count, _QUERIES_A_TASK) or [slice(0, 0)]
        answers = in_parallel(answer, tasks, scorer.graph.threads)
        waiting = []
        for done, part in enumerate(track(answers, len(tasks), "Recommending"), 1):
            waiting.append(part)
            if done == len(tasks) or len(waiting) * _QUERIES_A_TASK * length >= _ROWS_A_FRAME:
                yield _frame(data, batch.owners, waiting)
                refuse_forked()
                waiting = []

    return frames()


def _frame(data: Dataset, owners: pl.Series | None, parts: list[Entries]) -> pl.DataFrame:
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
    frame = pl.DataFrame([column.alias(name) for name, column in columns.items()])
    reasons = [part.reasons for part in parts if part.reasons is not None]
    return frame.hstack(pl.concat(reasons)) if reasons else frame


def _picked(values: pl.Series, places: Array) -> pl.Series:
    """`values.gather(places)`, which alone would take a tenth of a single query's time."""
    if len(places) and places.min() == places.max():
        return values.new_from_index(int(places[0]), len(places))
    return values[places]


def _why(
    data: Dataset, scorer: Scorer, queries: Queries, items: Sparse, walked: Array, batch: Batch
) -> pl.DataFrame:
    tracer = Tracer(scorer, queries, items)
    shares = {route: share * walked for route, share in tracer.shares.items()}
    reasons = _named(tracer.reasons(shares), batch.visible)
    why = sentences(data, reasons, batch.lead, plain_reasons(tracer.shares, walked))
    return pl.DataFrame({"why": pl.Series(why, dtype=pl.String), **reason_columns(data, reasons)})


def _named(reasons: Reasons, visible: Visible | None) -> Reasons:
    if visible is None:
        return reasons
    items, tags = among(reasons.items, visible.items), among(reasons.tags, visible.tags)
    return reasons._replace(items=items, tags=tags)


def among(rows: Sparse, columns: Array) -> Sparse:
    """Only the entries in the marked columns, in the same order."""
    kept = columns[rows.indices]
    starts = np.concatenate([[0], np.cumsum(kept)])[rows.indptr]
    return Sparse(starts, rows.indices[kept], rows.values[kept], rows.width)


def plain_reasons(shares: dict[str, Array], walked: Array) -> list[str]:
    """For an item that none of the asker's own things led to: its strongest route."""
    routes = list(shares)
    strongest = np.argmax(list(shares.values()), axis=0).tolist()
    return [
        f"chosen by {routes[route]}" if by_walk else "popular"
        for route, by_walk in zip(strongest, walked.tolist(), strict=True)
    ]


def explanation(
    data: Dataset, scorer: Scorer, query: Queries, item: Array, visible: Visible | None = None
) -> pl.DataFrame:
    """A row for each route that bears on one item's score, the largest share first."""
    tracer = Tracer(scorer, query, Sparse.one_each(item, scorer.graph.items))
    shares = {route: share for route, share in tracer.shares.items() if share[0]}
    otherwise = plain_reasons(tracer.shares, np.array([bool(shares)]))
    if not shares:
        otherwise = ["no walk reaches it"]
    (why,) = sentences(data, _named(tracer.reasons(tracer.shares), visible), Batch.lead, otherwise)
    rows = [
        pl.DataFrame(
            {
                "route": [route],
                "share": share,
                **reason_columns(data, _named(tracer.reasons({route: share}), visible)),
            }
        )
        for route, share in (shares or {"none": np.zeros(1, np.float32)}).items()
    ]
    table = pl.concat(rows).sort("share", descending=True, maintain_order=True)
    return table.with_columns(why=pl.lit(why))
