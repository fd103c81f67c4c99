"""The replay of the future, against one that is written out in plain Python."""

import math
from collections import defaultdict
from random import Random
from statistics import mean

import polars as pl
import pytest

import folkwalk as fw
from tests.evaluation.sites import Silent, day, tables

COLUMNS = ["user_id", "item_id", "timestamp", "event"]
CASES = pytest.mark.parametrize(
    ("repeats", "goal"), [(False, None), (True, None), (False, "buy"), (True, "buy")]
)


def shop(users=80, days=200):
    """Baskets that drift through a growing catalogue, with repeats, regrets and late arrivals."""
    draw, log = Random(1), []
    for user in range(users):
        at = draw.randrange(40)
        for when in sorted(draw.sample(range(days - 35 if user < 4 else 0, days), 14)):
            for _ in range(draw.randint(1, 3)):
                at = (at + draw.choice([0, 0, 1, 1, 2])) % (20 + when // 5)
                kind = draw.choices(["cart", "buy", "impression", "hide"], [8, 8, 3, 1])[0]
                log.append((user, at, day(when), kind))
    return log


LOG = shop()


def frame(log):
    schema = [pl.Int64, pl.Int64, pl.Datetime("us", "UTC"), pl.String]
    return pl.DataFrame(log, dict(zip(COLUMNS, schema, strict=True)), orient="row")


def data():
    return fw.Dataset(frame(LOG))


def possible_questions(repeats, goal):
    """For each cutoff, the right answers of each user and moment."""
    times = sorted(time for _, _, time, kind in LOG if kind in ("cart", "buy"))
    cutoffs = [times[int(share * len(times))] for share in (0.85, 0.9, 0.95)]
    hidden = {(user, item) for user, item, _, kind in LOG if kind == "hide"}
    sought = [row for row in LOG if row[3] in ([goal] if goal else ["cart", "buy"])]
    found = {}
    for cutoff, end in zip(cutoffs, [*cutoffs[1:], day(10_000)], strict=True):
        known = {item for _, item, time, _ in LOG if time < cutoff}
        found[cutoff] = defaultdict(set)
        for user, item, time, _ in sought:
            again = any(row[:2] == (user, item) and row[2] < time for row in sought)
            fair = item in known and (user, item) not in hidden and (repeats or not again)
            if cutoff <= time < end and fair:
                found[cutoff][user, time].add(item)
    return found


def questions(split):
    grouped = split.test.group_by("user_id", "asked_at").agg("item_id")
    return {(user, time): set(items) for user, time, items in grouped.rows()}


@CASES
def test_each_cutoff_trains_on_the_past_and_asks_for_what_came_next(repeats, goal):
    splits = fw.split(data(), "future", repeats=repeats, goal=goal and goal.upper())
    for split, (cutoff, possible) in zip(
        splits, possible_questions(repeats, goal).items(), strict=True
    ):
        past = fw.Dataset(frame([row for row in LOG if row[2] < cutoff]))
        assert split.train.saves.equals(past.saves)
        assert split.train.item_ids.series.equals(past.item_ids.series)
        asked = questions(split)
        assert len(asked) > 10 and asked.items() <= possible.items()
        for user in {user for user, _ in possible}:
            chances = sum(each == user for each, _ in possible)
            assert sum(each == user for each, _ in asked) == min(chances, 5)


@CASES
@pytest.mark.parametrize("model", [fw.SequentialRules(), fw.OwnItems(), fw.Trending()], ids=repr)
def test_the_scores_are_those_of_asking_one_question_at_a_time(model, repeats, goal):
    splits, scores = (
        fw.split(data(), "future", seed=2, repeats=repeats, goal=goal),
        defaultdict(list),
    )
    for split, cutoff in zip(splits, possible_questions(repeats, goal), strict=True):
        fitted = fw.fit(fw.Dataset(frame([row for row in LOG if row[2] < cutoff])), model)
        for (user, now), answers in questions(split).items():
            own = [row for row in LOG if row[0] == user and row[2] < now]
            recent = frame([row for row in own if row[2] >= cutoff])
            ranked = fitted.recommend(
                user, 1000, recent=recent, include_seen=True, on_unknown="popular"
            )
            ruled_out = [] if repeats else [goal] if goal else ["cart", "buy"]
            had = {item for _, item, _, kind in own if kind in ruled_out}
            listed = [item for item in ranked["item_id"] if item not in had][:5]
            gain = sum(1 / math.log2(n + 2) for n, item in enumerate(listed) if item in answers)
            scores[user].append(
                gain / sum(1 / math.log2(n + 2) for n in range(min(len(answers), 5)))
            )

    result = fw.evaluate(data(), model, k=5, split="future", seed=2, repeats=repeats, goal=goal)
    expected = {user: mean(each) for user, each in scores.items()}
    assert dict(result.per_user.select("user_id", "ndcg").rows()) == pytest.approx(expected)
    assert 0 < result.summary["ndcg"].item() == pytest.approx(mean(expected.values()))


def test_an_item_exists_from_its_first_event_or_its_stated_date():
    items = {"item_id": [900, 901, 902], "timestamp": [day(0), day(500), None]}
    late = [(0, item, day(199), "buy") for item in items["item_id"]]
    splits = fw.split(fw.Dataset(frame(LOG + late), items=items), "future")
    assert [item for item in splits[-1].train.item_ids.series if item >= 900] == [900]
    assert [item for item in splits[-1].test["item_id"] if item >= 900] == [900]


def test_a_log_of_tags_alone_is_replayed_as_its_pairs_would_be():
    given = tables()
    tagged, saved = (fw.split(fw.Dataset(**{n: given[n]}), "future") for n in ("tags", "saves"))
    for ours, theirs in zip(tagged, saved, strict=True):
        assert ours.test.equals(theirs.test)
        assert ours.recent.drop("weight").equals(theirs.recent.drop("weight"))


def test_the_future_is_the_default_with_the_baselines_that_suit_it():
    result = fw.evaluate(data(), runs=2, max_users=25)
    assert len(result.about["cutoffs"]) == 3 and "\nFitted up to 2024-06-" in str(result)
    assert result.about["users"] == 25 < result.about["eligible_users"]
    assert result.models.keys() & {"trending", "sequential-rules", "own-items"} == {
        "trending",
        "sequential-rules",
    }
    assert set(result.anova["unit"]) == {"user"}
    assert len(result.runs) == 2 * len(result.models)
    assert result.breakdowns["users"].max() <= 25
    assert "own-items" in fw.evaluate(data(), repeats=True).models


@pytest.mark.parametrize(
    "time",
    [
        pl.lit(day(3)),
        pl.when(pl.col("timestamp") > day(150)).then("timestamp"),
        pl.when(pl.col("user_id") < 10).then("timestamp").otherwise(day(0)),
    ],
    ids=["one moment", "mostly undated", "few users"],
)
def test_without_usable_dates_the_default_is_a_random_fifth(time):
    poor = fw.Dataset(frame(LOG).with_columns(timestamp=time))
    assert fw.evaluate(poor, fw.Popular()).about["held_out"] == "20% of each user's items"


def test_tuning_never_sees_what_came_after_the_first_cutoff():
    latest = []

    class Watcher(Silent):
        def build(self, graph, learned):
            latest.append(graph.rows.saves.time.max())
            return super().build(graph, learned)

    fw.tune(data(), Watcher(), trials=2)
    assert len(latest) == 6
    assert max(latest) < min(possible_questions(False, None)).timestamp() * 1e6


def test_a_models_goal_is_the_one_that_is_scored():
    result = fw.evaluate(data(), [fw.Blend(goal="Buy"), fw.OwnItems()])
    assert result.about["held_out"].startswith("each user's next buy")
    assert fw.evaluate(data(), goal="buy").models["blend"] == fw.Blend(goal="buy")
    with pytest.raises(fw.FolkwalkError, match="different goals"):
        fw.evaluate(data(), [fw.Blend(goal="buy"), fw.Blend(goal="cart")])


@pytest.mark.parametrize(
    ("dated", "options", "message"),
    [
        (False, {"split": "future"}, "no future to replay"),
        (False, {"repeats": True}, "no future to replay"),
        (True, {"split": 0.2, "goal": "buy"}, 'need "future"'),
        (True, {"goal": "hide"}, "kinds of interest in this data are: buy, cart"),
    ],
)
def test_a_replay_that_cannot_be_made_says_why(dated, options, message):
    log = frame(LOG) if dated else frame(LOG).drop("timestamp")
    with pytest.raises(fw.FolkwalkError, match=message):
        fw.evaluate(fw.Dataset(log), fw.Popular(), **options)
