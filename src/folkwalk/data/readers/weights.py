"""How much each save counts. A rating is not a play count: a low one means "not interested"."""

import polars as pl

from folkwalk.data.raw import column_option, option
from folkwalk.data.readers.raw_table import RawTable

_USUAL_TOPS = (5, 10, 20, 100)


def weights(table: RawTable) -> pl.Series | None:
    """Each row's weight, or None if the file has neither weights nor ratings."""
    threshold = table.request.options.min_weight
    weight = None
    if "weight" in table.cells:
        weight = judged = table.column("weight")
    if "rating" in table.cells:
        judged = table.column("rating")
        threshold = _middle_of_scale(table, judged) if threshold is None else threshold
        table.threshold = float(threshold) if judged.count() else None
        weight = judged if weight is None else weight
    if weight is None:
        return None
    if threshold is not None:
        low = (judged < threshold).fill_null(False)
        kind = "ratings" if "rating" in table.cells else "weights"
        table.set_aside.append(f"{kind} under {threshold:g} have weight 0 ({low.sum():,} rows)")
        weight = weight.set(low, 0.0)
    return weight.fill_null(1.0)


def _middle_of_scale(table: RawTable, ratings: pl.Series) -> float:
    low, high = ratings.to_frame().select(low=pl.first().min(), high=pl.first().max()).row(0)
    if low is None or low < 0:  # votes for and against
        return 0.0
    cure = (
        f"so the scale of these ratings is unclear. Give the lowest good one as "
        f"{option('min_weight')}, or read them as counts with {column_option('weight')}"
    )
    table.raw("rating").refuse(ratings > _USUAL_TOPS[-1], cure)
    if high <= 1:
        if ratings.drop_nulls().is_in([0.5, 1.0]).all():  # the worst of five stars, or a like
            table.raw("rating").refuse(ratings == high, f"none is higher, {cure}")
        return 0.5
    # Scales are taken to start at 1: a 0 often stands for "not rated".
    return (1 + next(top for top in _USUAL_TOPS if high <= top)) / 2
