"""Lists of items for a batch of queries, as arrays or as frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.kernels.jit import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer
from folkwalk.recommender.attribution import Tracer
from folkwalk.recommender.options import Filter, ListOptions, page
from folkwalk.recommender.reasons import (
    PICKED,
    SAVED,
    SAVED_OR_PICKED,
    Columns,
    Visible,
    as_columns,
    why_listed,
)
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import in_parallel, refuse_forked, spans
from folkwalk.walks.lists import Lists

_QUERIES_A_TASK = 64
_ROWS_A_FRAME = 200_000
_SOURCES = pl.Series(["popular", "walk"])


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


def wished(wishes: Queries, history: Queries | None) -> Batch:
    """The one query of a visitor, or of a user whom the wishes steer."""
    if history is None:
        return Batch(1, lambda _: wishes, lead=PICKED)
    query = history if wishes.are_blank()[0] else history.steered_by(wishes)
    return Batch(1, lambda _: query, lead=SAVED_OR_PICKED if wishes.items.edges else SAVED)


class Entries(NamedTuple):
    """Some consecutive queries' rows."""

    query: Array
    item: Array
    score: Array
    rank: Array
    walked: Array
    reasons: Columns | None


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
        candidates = item_filter.candidates(span, queries.seen)
        if batch.visible is not None:
            candidates = replace(candidates, allowed=candidates.allowed & batch.visible.items)
        ranked = scorer.best(queries, candidates, places.stop)
        nodes = ranked.filled(scorer.fallback(), candidates)[:, places]
        query, place = np.nonzero(nodes != NO_NODE)
        walked = ranked.nodes[:, places][query, place] != NO_NODE
        scores = np.where(walked, ranked.scores[:, places][query, place], np.float32(0))
        rank = place + (places.start + 1)
        entries = Entries(query + span.start, nodes[query, place], scores, rank, walked, None)
        if not options.get("why"):
            return entries
        tracer = Tracer(scorer, queries, Lists(nodes, nodes).as_sparse(scorer.graph.items))
        return entries._replace(reasons=why_listed(data, tracer, walked, batch.lead, batch.visible))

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
    named = [column.alias(name) for name, column in columns.items()]
    if reasons := [part.reasons for part in parts if part.reasons is not None]:
        joined = {name: [row for part in reasons for row in part[name]] for name in reasons[0]}
        named += as_columns(data, joined)
    return pl.DataFrame(named)


def _picked(values: pl.Series, places: Array) -> pl.Series:
    """`values.gather(places)`, which alone would take a tenth of a single query's time."""
    if len(places) and places.min() == places.max():
        return values.new_from_index(int(places[0]), len(places))
    return values[places]
