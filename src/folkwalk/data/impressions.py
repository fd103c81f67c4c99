"""How much having been shown counts against an item, and how long impressions are kept."""

from collections.abc import Sequence

import numpy as np

from folkwalk.data.dates import DAY
from folkwalk.data.events import impressions
from folkwalk.data.row_keys import fold_runs, run_starts
from folkwalk.data.rows import UNDATED, Kind, Mask, Saves, filled, select, take

_HALF_LIFE, _LIFE = 7 * DAY, 28 * DAY
MOST_A_PAIR, MOST_A_USER = 4, 1000
# The site's clock is the time that this many people have reached, so one cannot move it.
_WITNESSES = 3


def site_clock(saves: Saves) -> int:
    """The present, as the data has it. The machine's own clock would make answers vary."""
    if saves.time is None:
        return UNDATED
    latest = np.sort(fold_runs(np.maximum, saves.time, run_starts(saves.user)))
    return int(latest[-_WITNESSES:][0])


def exposures(saves: Saves, kinds: Sequence[Kind], clock: int) -> Saves:
    """The impressions that were passed over, each weighted by how fresh it is."""
    shown, ages = impressions(saves, kinds), _ages(saves, clock)
    weight = np.minimum(saves.weight, MOST_A_PAIR) * 0.5 ** (ages / _HALF_LIFE)
    kept = _lasting(saves, shown, ages) & ~_answered(saves, shown)
    return Saves(saves.user[kept], saves.item[kept], weight[kept].astype(np.float32))


def without_worn(saves: Saves, kinds: Sequence[Kind]) -> Saves:
    """The events, less the impressions that no longer count."""
    if not (shown := impressions(saves, kinds)).any():
        return saves
    return select(saves, ~shown | _lasting(saves, shown, _ages(saves, site_clock(saves))))


def _answered(saves: Saves, shown: Mask) -> Mask:
    """Whether the user took the item afterwards. Where a time is missing, the turns decide."""
    time, turn = filled(saves, "time"), filled(saves, "turn")
    starts, undated = run_starts(saves.user, saves.item), time == UNDATED

    def last(values: np.ndarray, among: Mask, none: int) -> np.ndarray:
        most = fold_runs(np.maximum, np.where(among, values, none), starts)
        return np.asarray(most[starts.cumsum() - 1])

    if_dated = (last(time, ~shown, UNDATED) > time) | (last(turn, ~shown & undated, -1) > turn)
    return np.where(undated, last(turn, ~shown, -1) >= turn, if_dated)


def _ages(saves: Saves, clock: int) -> np.ndarray:
    """An event with no time is fresh. Each user's present is at least their own latest event."""
    time, starts = filled(saves, "time"), run_starts(saves.user)
    now = np.maximum(fold_runs(np.maximum, time, starts), clock)[starts.cumsum() - 1]
    return np.asarray(now - np.where(time == UNDATED, now, time))


def _lasting(saves: Saves, shown: Mask, ages: np.ndarray) -> Mask:
    rows = np.flatnonzero(shown & (ages < _LIFE))
    for fields, most in ((2, MOST_A_PAIR), (1, MOST_A_USER)):
        keys = take(saves, rows)[:fields]
        # The rows are in order of their keys already, so this sorts within each run.
        starts = run_starts(*keys)
        places = np.arange(len(rows))
        order = np.lexsort([ages[rows], starts.cumsum()])
        rows = np.sort(rows[order[places - np.maximum.accumulate(places * starts) < most]])
    kept = np.zeros(len(shown), np.bool_)
    kept[rows] = True
    return kept
