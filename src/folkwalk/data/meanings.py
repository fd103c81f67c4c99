"""What an event's kind, rating and weight say. A low rating is not a small interest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import NamedTuple, get_args

import numpy as np
import polars as pl

from folkwalk.data.normaliser import as_kind, kind_key, respelled
from folkwalk.data.raw import NameRow, RawColumn, distinct
from folkwalk.data.rows import Meaning
from folkwalk.errors import FolkwalkError, counted, shown

_BUILT_IN: dict[Meaning, str] = {
    "dismissal": "dislike disliked dismiss dismissed dismissal hide hidden notinterested "
    "unlike unliked thumbsdown downvote unsave unsaved unfavorite unfavourite unbookmark",
    "impression": "impression shown",
    "ignored": "refund return returned cancel",
}
_MEANINGS = {name: meaning for meaning, names in _BUILT_IN.items() for name in names.split()}
_UNDONE = re.compile(r"^remove|removed?(from|$)|(cancell?ed|refunded|voided|failed)$")
_USUAL_TOPS = (1, 5, 10, 20, 100)
_UNBOUNDED = 1e38
# So many ratings would show the top of their scale. Fewer may well all lie in its lower half.
_ENOUGH_TO_SHOW_A_SCALE = 30
_ENOUGH_TO_REACH_A_TOP = 4
_GIVE_MIN_WEIGHT = "Give the lowest good rating as min_weight (--min-weight)"


class Scale(NamedTuple):
    """Ratings lie between `low` and `high`, and are good from `threshold` up."""

    low: float
    high: float
    threshold: float

    @staticmethod
    def covering(low: float, high: float) -> "Scale":
        if low < 0:  # votes for and against
            return Scale(-_UNBOUNDED, _UNBOUNDED, 0.0)
        top = next((float(top) for top in _USUAL_TOPS if high <= top), _UNBOUNDED)
        # Scales are taken to start at 1: a 0 often stands for "not rated".
        return Scale(0.0, top, 0.5 if top == 1 else (1 + top) / 2)


@dataclass(frozen=True)
class Meanings:
    """A site's own kinds, and the scales of its ratings, so that later events are judged alike."""

    events: Mapping[str, Meaning] = field(default_factory=dict)
    scales: tuple[Scale, ...] = ()
    #: Whether the only scale is a guess from these ratings, which a model's own would overrule.
    guessed: bool = False
    #: Why the ratings cannot be learned from, unless they are added to others.
    doubt: str | None = None
    #: The kinds whose rows lost their weights or were left out, so that they cannot be judged anew.
    set_aside: frozenset[str] = field(default=frozenset(), compare=False)
    #: The dataset's kinds, whose spellings later events take.
    spellings: tuple[str, ...] = field(default=(), compare=False)
    #: What reasons call an event that has no kind, such as "play". Nothing else depends on it.
    plain_kind: str | None = field(default=None, compare=False)

    @staticmethod
    def stated(events: object) -> "Meanings":
        """From the `events` that a caller gives."""
        if not isinstance(events, Mapping | None):
            raise FolkwalkError(
                f'events is {shown(events)}; write it like {{"skip": "dismissal"}}.'
            )
        for name, meaning in (events or {}).items():
            if meaning not in get_args(Meaning):
                raise FolkwalkError(
                    f"events says that {shown(name)} means {shown(meaning)}; "
                    f"use one of: {', '.join(get_args(Meaning))}."
                )
        return Meanings({as_kind(str(name)) or "": each for name, each in (events or {}).items()})

    def of(self, kind: str) -> Meaning:
        """Separators do not matter, even where they are left out."""
        key = kind_key(kind)
        usual = _MEANINGS.get(key, "ignored" if _UNDONE.search(key) else "interest")
        return next((each for name, each in self.events.items() if kind_key(name) == key), usual)

    def joined(self, other: "Meanings") -> "Meanings":
        """Both sets of scales and kinds. Where they differ on a kind, this one holds."""
        scales = tuple(dict.fromkeys(self.scales + other.scales))
        events = {**self.events, **{n: m for n, m in other.events.items() if n not in self.events}}
        set_aside = self.set_aside | other.set_aside
        return replace(
            self, events=events, scales=scales, guessed=False, doubt=None, set_aside=set_aside
        )

    def judged(
        self, saves: pl.DataFrame, min_weight: float | None = None, name_row: NameRow | None = None
    ) -> "Judged":
        """Weigh normalised rows. `min_weight` is the least good rating, or else weight."""
        if min_weight is not None and not (
            isinstance(min_weight, Real) and 0 <= min_weight < _UNBOUNDED
        ):
            raise FolkwalkError(f"min_weight is {shown(min_weight)}; give a number, zero or more.")
        kinds = _kinds_in(saves)
        set_aside = frozenset(self._named(kinds, "dismissal", "ignored"))
        facts = []
        if "rating" in saves and (unrated := _unrated(saves["rating"], self.scales)).any():
            facts.append(f"ratings of 0 or -1 taken as none: {unrated.sum():,}")
            saves = saves.with_columns(saves["rating"].set(unrated, None))
        if "rating" in saves and min_weight is None and not self.scales:
            _refuse_strays(saves["rating"], name_row or (lambda row: f"saves, row {row + 1}"))
        saves, ignored = self._without_ignored(saves, kinds)
        facts += ignored
        meanings, measure, threshold = self, "weight", min_weight
        if "rating" in saves and saves["rating"].count():
            scale, doubt = self._scale(saves["rating"], min_weight)
            meanings = self if doubt else self.joined(Meanings(scales=(scale,)))
            meanings = replace(meanings, guessed=min_weight is None, doubt=doubt)
            measure, threshold = "rating", scale.threshold
        if threshold is not None and measure in saves:
            # As float32, in which a dataset keeps both.
            low = saves[measure].cast(pl.Float32).to_numpy() < np.float32(threshold)
            saves = _dismissing(saves, pl.Series(low), measure)
            if count := int(low.sum()):
                facts.append(
                    f"{measure}s under {threshold:g} have weight 0 ({counted(count, 'row')})"
                )
        saves = self._with_dismissals(saves, kinds)
        return Judged(saves, replace(meanings, set_aside=set_aside), facts)

    def judged_by_user(self, saves: pl.DataFrame) -> "Judged":
        """Where the scale is not settled, each user's ratings are judged on their own."""
        if len(self.scales) == 1 or "rating" not in saves or saves.is_empty():
            return self.judged(saves)
        span = pl.struct(low=pl.min("rating"), high=pl.max("rating")).over("user_id")
        groups = saves.with_columns(span=span).partition_by("span", include_key=False)
        parts = [self.judged(rows, name_row=partial(_by_ids, rows)) for rows in groups]
        doubt = next(filter(None, (part.meanings.doubt for part in parts)), None)
        rows = pl.concat((part.saves for part in parts), how="diagonal")
        return Judged(rows, replace(self, doubt=doubt), [])

    def rejudged(self, saves: pl.DataFrame, own: "Meanings", *, by_user: bool = False) -> "Judged":
        """Events that were judged by their `own` meanings alone, now that they join these."""
        meanings = self.joined(own)
        for kind in sorted(own.set_aside):
            if (meaning := meanings.of(kind)) not in (own.of(kind), "ignored"):
                raise FolkwalkError(
                    f"To the model, {shown(kind)} means {meaning}, but the added rows were read "
                    "otherwise. Read them with the model's own events (--event)."
                )
        if own.guessed and (self.scales or by_user) and "rating" in saves:
            least = max((scale.threshold for scale in own.scales), default=0)
            unweighed = pl.when(pl.col("rating") < least).then(None).otherwise("weight")
            meanings = replace(meanings, scales=self.scales)
            judge = meanings.judged_by_user if by_user else meanings.judged
            return judge(saves.with_columns(weight=unweighed))
        if own.doubt:
            raise FolkwalkError(own.doubt)
        saves, facts = meanings._without_ignored(saves, kinds := _kinds_in(saves))
        return Judged(meanings._with_dismissals(saves, kinds), meanings, facts)

    def removals(self, saves: pl.DataFrame) -> pl.DataFrame:
        """Rows that name events to take out. Only their kinds matter."""
        return self._with_dismissals(saves.drop("weight", "rating", strict=False), _kinds_in(saves))

    def _with_dismissals(self, saves: pl.DataFrame, kinds: set[str]) -> pl.DataFrame:
        """The last step for all rows, at which their kinds also take the dataset's spellings."""
        if names := self._named(kinds, "dismissal"):
            saves = _dismissing(saves, saves["event"].is_in(names), "weight")
        if not kinds <= {*self.spellings} and self.spellings:
            saves = saves.with_columns(respelled([saves["event"]], self.spellings))
        return saves

    def _named(self, kinds: set[str], *meanings: Meaning) -> list[str]:
        return sorted(kind for kind in kinds if self.of(kind) in meanings)

    def _without_ignored(
        self, saves: pl.DataFrame, kinds: set[str]
    ) -> tuple[pl.DataFrame, list[str]]:
        facts = []
        if names := self._named(kinds, "ignored"):
            ignored = saves["event"].is_in(names)
            facts.append(f"events of kind {', '.join(names)} left out: {ignored.sum():,}")
            saves = saves.remove(ignored)
        if "weight" in saves and (returned := saves["weight"] < 0).any():
            facts.append(f"negative quantities left out: {returned.sum():,}")
            saves = saves.remove(returned)
        return saves, facts

    def _scale(self, ratings: pl.Series, min_weight: float | None) -> tuple[Scale, str | None]:
        values = ratings.drop_nulls().to_numpy()
        low, high = float(values.min()), float(values.max())
        if min_weight is not None:
            return Scale.covering(low, max(high, min_weight))._replace(
                threshold=float(min_weight)
            ), None
        own = Scale.covering(low, high)
        if self.scales:
            known = [scale for scale in self.scales if scale.low <= low and high <= scale.high]
            alike = [scale for scale in known if scale.high == own.high]
            if alike or (known and len(values) < _ENOUGH_TO_SHOW_A_SCALE):
                return (alike or known)[-1], None
            raise FolkwalkError(
                f"The added ratings run from {low:g} to {high:g}, which is not the scale of the "
                f"earlier ones, good from {self.scales[-1].threshold:g} up. {_GIVE_MIN_WEIGHT}."
            )
        # Nothing but 1 may be the worst of five stars, or a like.
        if own.threshold > _USUAL_TOPS[-1] or (high <= 1 and set(values.tolist()) <= {0.5, 1}):
            return own._replace(threshold=0.0), (
                f"The ratings run from {low:g} to {high:g}, so their scale is unclear. "
                f"{_GIVE_MIN_WEIGHT}, or give them as weights."
            )
        return own, None


class Judged(NamedTuple):
    saves: pl.DataFrame  #: without ignored rows, and with weight 0 for each dismissal
    meanings: Meanings  #: with the scale of these ratings
    facts: list[str]  #: what was set aside


def _kinds_in(saves: pl.DataFrame) -> set[str]:
    return distinct(saves["event"]) if "event" in saves else set()


def _by_ids(saves: pl.DataFrame, row: int) -> str:
    return f"user {shown(saves['user_id'][row])}, item {shown(saves['item_id'][row])}"


def _unrated(ratings: pl.Series, scales: tuple[Scale, ...]) -> pl.Series:
    """Beside marks from 1 to 5, 10 or 20, sites write 0 or -1 for "not rated"."""
    blank = ratings.is_in([0.0, -1.0]).fill_null(False)
    if not blank.any():
        return blank
    rest = ratings.filter(~blank).drop_nulls().to_numpy()
    if scales:
        top = scales[-1].high
    elif _strays(len(rest)) < np.count_nonzero(rest < 0):
        return blank & False  # votes for and against
    else:  # the top is that of all but a few strays
        high = np.sort(rest)[-1 - _strays(len(rest))] if len(rest) else 0
        top = Scale.covering(0, high).high if high > 2 else 1
    return blank & (1 < top <= 100) & ((ratings < 0) | (top <= 20)).fill_null(False)


def _strays(count: int) -> int:
    """How many of so many ratings may be slips."""
    return max(1, count // 1_000) if count >= _ENOUGH_TO_SHOW_A_SCALE else 0


def _refuse_strays(ratings: pl.Series, name_row: NameRow) -> None:
    """A few ratings outside the scale of all the others must not change what those mean."""
    values = ratings.drop_nulls().to_numpy()
    if len(values) <= _ENOUGH_TO_REACH_A_TOP:
        return
    few = _strays(len(values)) or 1
    low, high = np.partition(values, [few, -1 - few])[[few, -1 - few]]
    scale = Scale.covering(low, high)
    shows_scale = high == scale.high > 1 or (_strays(len(values)) and low < high)
    if shows_scale and scale.high < _UNBOUNDED:
        rule = f"the rest go up to {scale.high:g}. Correct it, or give min_weight (--min-weight)"
        RawColumn("rating", ratings, name_row).refuse(~ratings.is_between(0, scale.high), rule)


def _dismissing(saves: pl.DataFrame, marked: pl.Series, measure: str) -> pl.DataFrame:
    """The other rows keep their weight, or take `measure` for one."""
    sources = [name for name in ("weight", measure) if name in saves]
    weight = pl.when(marked).then(0).otherwise(pl.coalesce(*sources, 1))
    return saves.with_columns(weight=weight.cast(pl.Float32))
