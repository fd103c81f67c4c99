"""What Pongnumkul and Motohashi (2015) claim and show, beside our measurements."""

from collections.abc import Iterator
from typing import Any, Literal

import polars as pl

from folkwalk.evaluation.papers.reproduction import Claim, Reproduction, spread
from folkwalk.evaluation.sections import Chart, Section, tabulated
from folkwalk.evaluation.significance import LEVEL, estimates, holm, paired_tests
from folkwalk.tables import TextTable

RESTART = 0.4
TRANSITIONS: tuple[Literal["direct", "bayesian"], ...] = ("direct", "bayesian")
WHOLE_GRAPH = "friends and tags"
#: Equations 7 to 10: whether each graph has the friendships, and the tags.
GRAPHS = {
    "neither": (False, False),
    "friends": (True, False),
    "tags": (False, True),
    WHOLE_GRAPH: (True, True),
}

_CASE = ["sample", "deleted"]
# The paper puts no figure on "insignificant" and "not affected"; this is our reading.
_SLIGHT = 0.1
_AS_PUBLISHED = pl.col("graph").is_null() | (
    (pl.col("graph") == WHOLE_GRAPH) & (pl.col("restart") == RESTART)
)


def judged(per_user: pl.DataFrame, about: dict[str, Any]) -> Reproduction:
    keys = [*_CASE, "method", "graph", "restart"]
    fill = per_user.group_by(keys, maintain_order=True).agg(pl.col("fill").mean())["fill"]
    scores = estimates(per_user, keys, ["map"]).with_columns(fill)
    notes = [
        *(
            f"The {name} sample: {size['users']:,} users, {size['items']:,} items and "
            f"{size['tags']:,} tags."
            for name, size in about["samples"].items()
        ),
        "Every unseen item is ranked, popular fill counts as a miss, and nothing is tuned.",
        "The Bayesian equations are a reconstruction, since our copy of the paper garbles them.",
    ]
    claims = [*_restart_claims(scores), *_data_claims(scores), *_transition_claims(per_user)]
    sections = [_deletion(scores), _restarts(scores), _graphs(scores)]
    return Reproduction("Pongnumkul and Motohashi (2015)", about, notes, claims, sections, scores)


def _restart_claims(scores: pl.DataFrame) -> Iterator[Claim]:
    swept = scores.filter(graph=WHOLE_GRAPH)
    curves = swept.partition_by(*_CASE, "method")
    peaks = [curve.sort("mean", maintain_order=True)["restart"][-1] for curve in curves]
    overall = swept.group_by("restart", maintain_order=True).agg(pl.col("mean").mean())
    best = overall.sort("mean", maintain_order=True)["restart"][-1]
    yield Claim(
        f"A restart of {RESTART} gives the highest MAP",
        f"{best} does on average, and {RESTART} on {peaks.count(RESTART)} of {len(curves)} curves",
        best == RESTART,
    )
    moves = [spread(curve["mean"]) for curve in curves]
    yield Claim(
        "The restart hardly matters",
        f"it moves MAP by {min(moves):.1%} to {max(moves):.1%}",
        max(moves) <= _SLIGHT,
    )


def _data_claims(scores: pl.DataFrame) -> Iterator[Claim]:
    published = scores.filter(_AS_PUBLISHED)
    bayesian = published.filter(method="bayesian")
    moves = [spread(sample["mean"]) for sample in bayesian.partition_by("sample")]
    yield Claim(
        "The Bayesian walk's MAP does not depend on how much is deleted",
        f"it moves by {' and '.join(f'{move:.1%}' for move in moves)} in the two samples",
        max(moves) <= _SLIGHT,
    )
    scarce = published.filter(deleted=published["deleted"].max())
    for rival, statement in (
        ("direct", "With little data, Bayesian is ahead of direct"),
        ("Popular", "With little data, the walk still works: it is ahead of Popular"),
    ):
        ours, theirs = (scarce.filter(method=name)["mean"] for name in ("bayesian", rival))
        pairs = [f"{a:.3f} against {b:.3f}" for a, b in zip(ours, theirs, strict=True)]
        yield Claim(statement, ", and ".join(pairs), (ours > theirs).all())


def _transition_claims(per_user: pl.DataFrame) -> Iterator[Claim]:
    cases = per_user.filter(_AS_PUBLISHED).partition_by(_CASE)
    tests = pl.concat(paired_tests(c, "method", [("bayesian", "direct")], ["map"]) for c in cases)
    clear = tests.filter(holm(pl.col("p_value")) < LEVEL)["difference"]
    ahead = int((tests["difference"] > 0).sum())
    yield Claim(
        "Bayesian transitions beat direct ones (section 6)",
        f"ahead in {ahead} of {len(cases)} cases",
        ahead == len(cases),
    )
    yield Claim(
        "The kind of transition makes no significant difference (section 5.3)",
        f"Bayesian is significantly better in {(clear > 0).sum()} cases, "
        f"and worse in {(clear < 0).sum()}",
        clear.is_empty(),
    )


def _deletion(scores: pl.DataFrame) -> Section:
    published = scores.filter(_AS_PUBLISHED)
    points = published.with_columns(series="method", x="deleted")
    charts = _charts(points, "MAP", "share deleted")
    note = (
        f"Figure 4: MAP with a restart of {RESTART}. "
        "Deleting more also leaves more to find, which raises MAP by itself."
    )
    return Section("Amount of data", note, _table(published, [], "method"), charts)


def _restarts(scores: pl.DataFrame) -> Section:
    swept = scores.filter(graph=WHOLE_GRAPH)
    points = swept.select(
        "sample",
        "mean",
        series=pl.format("{}, {}%", "method", (100 * pl.col("deleted")).round().cast(pl.Int8)),
        x="restart",
    )
    charts = _charts(points, "MAP by restart", "restart")
    note = "Figure 3: MAP by the chance of starting again, for each share deleted."
    return Section("Restart", note, _table(swept, ["method"], "restart"), charts)


def _graphs(scores: pl.DataFrame) -> Section:
    note = f"Equations 7 to 10: MAP by what joins the saves, with a restart of {RESTART}."
    return Section(
        "The four graphs", note, _table(scores.filter(restart=RESTART), ["method"], "graph")
    )


def _charts(points: pl.DataFrame, title: str, x_label: str) -> list[Chart]:
    samples = points.partition_by("sample")
    return [Chart("lines", f"{title}, {s['sample'][0]} sample", s, x_label) for s in samples]


def _table(scores: pl.DataFrame, down: list[str], across: str) -> TextTable:
    wide = scores.pivot(across, index=[*_CASE, *down], values="mean")
    return tabulated(wide, len(_CASE) + len(down), deleted=".0%")
