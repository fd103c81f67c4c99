"""The baselines that read the order of events, against loops over the log."""

from collections import Counter, defaultdict
from random import Random

import polars as pl
import pytest

import folkwalk as fw
from tests.evaluation.sites import day

draw = Random(0)
#: (user, item, day). Day -1 stands for no date.
LOG = [(draw.randrange(15), draw.randrange(25), draw.randrange(-1, 20)) for _ in range(260)]
LOG = [row for row in LOG if row[2] >= 0] + sorted({row for row in LOG if row[2] < 0})
RECENT = [(3, 1, 30), (3, 7, 31), (3, 8, 31), (99, 4, 30), (99, 4, 32)]
ASKED = [3, 5, 99]


def frame(log):
    return pl.DataFrame(
        [{"user_id": u, "item_id": i, "timestamp": None if t < 0 else day(t)} for u, i, t in log]
    )


def scores(model, data=None):
    fitted = fw.fit(data or fw.Dataset(frame(LOG)), model)
    lists = fitted.recommend(ASKED, 100, recent=frame(RECENT), include_seen=True)
    return {(u, i): score for u, i, score in lists["user_id", "item_id", "score"].rows() if score}


def visits(log, user):
    days = sorted({t for u, _, t in log if u == user})
    return [[i for u, i, t in log if (u, t) == (user, when)] for when in days]


def faded(user, decay):
    counts = Counter()
    for later, visit in enumerate(reversed(visits(LOG + RECENT, user))):
        for item in visit:
            counts[item] += decay**later
    return counts


@pytest.mark.parametrize("half_life", [0.05, 1])
def test_trending_halves_an_event_with_each_share_of_the_log_that_follows(half_life):
    trend = Counter()
    for _, item, time in LOG:
        trend[item] += 0.5 ** (sum(t > time for _, _, t in LOG) / len(LOG) / half_life)
    model = fw.Trending(half_life=half_life)
    expected = {(user, item): value for user in ASKED for item, value in trend.items()}
    assert scores(model) == pytest.approx(expected, rel=1e-5)
    newcomer = fw.fit(fw.Dataset(frame(LOG)), model).recommend_for(k=5)
    assert newcomer["item_id"].to_list() == [item for item, _ in trend.most_common(5)]


@pytest.mark.parametrize(("window", "decay", "neighbors"), [(1, 0, 100), (3, 0.6, 100), (30, 1, 4)])
def test_sequential_rules_count_what_followed_by_how_soon(window, decay, neighbors):
    rules = defaultdict(Counter)
    for user in range(15):
        baskets = [set(visit) for visit in visits(LOG, user)]
        for place, first in enumerate(baskets):
            for gap, second in enumerate(baskets[place : place + window + 1]):
                worth = (1 / gap if gap else 0.5) / (len(first) * len(second)) ** 0.5
                for item in first:
                    rules[item].update(dict.fromkeys(second, worth))
    expected = Counter()
    for user in ASKED:
        for item, weight in faded(user, decay).items():
            kept = sorted(rules[item].items(), key=lambda r: (-round(r[1], 9), r[0]))[:neighbors]
            for following, count in kept:
                expected[user, following] += weight * count / sum(c for _, c in kept)
    model = fw.SequentialRules(window=window, decay=decay, neighbors=neighbors)
    assert scores(model) == pytest.approx(dict(+expected), rel=1e-4)


@pytest.mark.parametrize("decay", [0.5, 1])
def test_own_items_count_the_users_events_and_popularity_breaks_ties(decay):
    holders = Counter(item for _, item in {row[:2] for row in LOG})
    expected = {
        (user, item): faded(user, decay)[item] + 0.001 * count / max(holders.values())
        for user in ASKED
        for item, count in holders.items()
    }
    assert scores(fw.OwnItems(decay=decay)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("model", [fw.Trending(), fw.SequentialRules(), fw.OwnItems()], ids=repr)
def test_impressions_and_dismissed_interest_count_for_nothing(model):
    regretted = [(5, item, 25) for item in range(25) if (5, item) not in {r[:2] for r in LOG}][:1]
    parts = {
        "impression": [(user, 2, 26) for user in range(15)],
        "view": regretted,
        "hide": [(5, regretted[0][1], 27)],
    }
    noise = [frame(rows).with_columns(event=pl.lit(kind)) for kind, rows in parts.items()]
    expected = {key: value for key, value in scores(model).items() if key != regretted[0][:2]}
    noisy = fw.Dataset(pl.concat([frame(LOG), *noise], how="diagonal"))
    found = scores(model, noisy)
    assert found.keys() == expected.keys()
    for key, score in expected.items():
        # Having been shown an item can only lower it, and only that item.
        assert found[key] <= score if key[1] == 2 else found[key] == pytest.approx(score)
