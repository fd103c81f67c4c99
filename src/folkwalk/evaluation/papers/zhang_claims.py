"""What Zhang et al. (2013) claim, each as a rule that our measurements pass or fail."""

from collections.abc import Iterator

import polars as pl

from folkwalk.evaluation.papers.reproduction import Claim, spread
from folkwalk.evaluation.sections import p_clause
from folkwalk.evaluation.significance import LEVEL, anova

RIVALS = ("UB", "IB", "FUS", "PLSA", "TagiCoFi")
VARIANTS = ("RW-IT", "RW-UT", "RW-UI", "RW")
WEIGHTS = {
    "item_tag_weight": "α",
    "user_tag_weight": "β",
    "user_damping": "λ",
    "item_damping": "η",
    "item_walk_weight": "μ",
}

# The widest gap between two results that the paper calls similar: RW-IT and RW in table V.
_SIMILAR = 1 - 18.93 / 19.97


class _Precisions:
    """Some methods' precision in each split, in percent."""

    def __init__(self, scores: pl.DataFrame) -> None:
        self._splits = {
            str(method): 100 * rows["precision"].to_numpy()
            for (method,), rows in scores.group_by("method")
        }

    def __getitem__(self, method: str) -> float:
        return float(self._splits[method].mean())

    def p(self, first: str, second: str) -> float | None:
        return anova([self._splits[first], self._splits[second]])[1]

    def beats(self, first: str, second: str, level: float) -> bool:
        p = self.p(first, second)
        return self[first] > self[second] and p is not None and p < level

    def versus(self, first: str, second: str) -> str:
        test = p_clause(self.p(first, second))
        return f"{first} {self[first]:.2f}, {second} {self[second]:.2f} ({test})"

    @property
    def best_rival(self) -> str:
        return max(RIVALS, key=self.__getitem__)


def claims(scores: pl.DataFrame) -> list[Claim]:
    return [
        *_comparison(_Precisions(scores.filter(experiment="comparison"))),
        *_density(scores.filter(experiment="density")),
        *_sensitivity(scores.filter(experiment="sensitivity", method="RW")),
    ]


def _comparison(at: _Precisions) -> Iterator[Claim]:
    rival = at.best_rival
    yield Claim("RW is ahead of every baseline", at.versus("RW", rival), at["RW"] > at[rival])
    beaten = [name for name in RIVALS if at.beats("RW", name, 0.001)]
    yield Claim(
        "It beats UB, IB, PLSA and TagiCoFi at p < 0.001",
        f"it beats {', '.join(beaten) or 'none'}",
        {*beaten, "FUS"} == {*RIVALS},
    )
    yield Claim(
        "Tags compare items better than saves do",
        at.versus("RW-IT", "RW-UI"),
        at["RW-IT"] > at["RW-UI"],
    )
    yield Claim(
        "Tags compare users no better than saves do",
        at.versus("RW-UT", "RW-UI"),
        not at.beats("RW-UT", "RW-UI", LEVEL),
    )
    yield Claim(
        "RW-IT alone is about as good as RW",
        at.versus("RW-IT", "RW"),
        at["RW-IT"] >= (1 - _SIMILAR) * at["RW"],
    )
    yield Claim("UB is ahead of IB", at.versus("UB", "IB"), at["UB"] > at["IB"])
    ahead = [name for name in VARIANTS if at[name] > at[f"c{name}"]]
    yield Claim(
        "Probability is ahead of cosine in three or four variants",
        f"ahead in {', '.join(ahead) or 'none'}",
        len(ahead) >= 3,
    )


def _density(scores: pl.DataFrame) -> Iterator[Claim]:
    by_kept = {rows["value"][0]: _Precisions(rows) for rows in scores.partition_by("value")}
    sparse = {kept: at for kept, at in by_kept.items() if 0.1 <= kept <= 0.35}
    leaders = {kept: max((at.best_rival, "RW"), key=at.__getitem__) for kept, at in sparse.items()}
    yield Claim(
        "RW leads with 10% to 35% kept",
        ", ".join(f"{leader} at {kept:.0%}" for kept, leader in leaders.items()),
        set(leaders.values()) == {"RW"},
    )
    dense = by_kept[0.8]
    yield Claim(
        "FUS is ahead of RW with 80% kept", dense.versus("FUS", "RW"), dense["FUS"] > dense["RW"]
    )


def _sensitivity(scores: pl.DataFrame) -> Iterator[Claim]:
    value = pl.col("value")
    means = scores.group_by("setting", "value", maintain_order=True).agg(
        pl.col("precision").mean() * 100, pl.col("tags").mean()
    )
    curves = {str(setting): rows for (setting,), rows in means.group_by("setting")}

    def mean(setting: str, where: pl.Expr) -> float:
        return float(curves[setting].filter(where)["precision"].to_numpy().mean())

    for setting in ("item_tag_weight", "item_walk_weight"):
        above, below = mean(setting, value > 0.5), mean(setting, value < 0.5)
        yield Claim(
            f"{WEIGHTS[setting]} is better above 0.5 than below",
            f"{above:.2f} above, {below:.2f} below",
            above > below,
        )
    beta, lam = (spread(curves[name]["precision"]) for name in ("user_tag_weight", "user_damping"))
    yield Claim(
        "β and λ hardly matter",
        f"β moves precision by {beta:.1%}, and λ by {lam:.1%}",
        max(beta, lam) <= _SIMILAR,
    )
    none, some, much = (
        mean("item_damping", part)
        for part in (value == 0, value.is_between(0, 0.5, "right"), value > 0.5)
    )
    yield Claim(
        "η is best above 0 and up to 0.5",
        f"{none:.2f} at 0, {some:.2f} up to 0.5, {much:.2f} above",
        some > max(none, much),
    )
    steps = curves["steps"].sort("precision", descending=True, maintain_order=True)
    yield Claim(
        "RW is best with 4 to 7 steps",
        f"best with {steps['value'][0]:g}; q moves precision by {spread(steps['precision']):.1%}",
        4 <= steps["value"][0] <= 7,
    )
    tags, loss = curves["min_tag_count"]["tags"], spread(curves["min_tag_count"]["precision"])
    yield Claim(
        "Raising s removes most tags, and hardly matters",
        f"tags fall from {tags[0]:,.0f} to {tags[-1]:,.0f}; s moves precision by {loss:.1%}",
        tags[-1] < tags[0] / 2 and loss <= _SIMILAR,
    )
