"""Blend on what comes next: order, kinds of event, goals, repeats and words, on made-up sites."""

from collections import Counter, defaultdict
from dataclasses import asdict
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import folkwalk as fw
from folkwalk.graph.graph import Graph
from folkwalk.graph.splits import last_visits
from folkwalk.models.blend.follows import Visits, late_pairs
from folkwalk.models.blend.hyperparameters import Hyperparameters
from folkwalk.models.blend.weights import Weights
from folkwalk.models.blend.words import item_words
from tests.models.test_blend import PAIR, clubs

START = datetime(2024, 1, 1)


def log(rows):
    """From (user, item, day) or (user, item, day, kind)."""
    frame = pl.DataFrame(rows, [*PAIR, "timestamp", "event"][: len(rows[0])], orient="row")
    return frame.with_columns(timestamp=START + pl.duration(days="timestamp"))


def phases(users=400, seed=0):
    """Everyone takes eight items of one genre, then eight of another. Item % 5 is the genre."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        genres = random.choice(5, 2, replace=False).repeat(8)
        items = genres + 5 * random.choice(40, 16, replace=False)
        first = random.integers(50)
        rows += [(user, int(item), int(first + day)) for day, item in enumerate(items)]
    return log(rows)


def shop(users=500, seed=0):
    """People view anything, and buy in their own genre what they put in the cart."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        day = int(random.integers(30))
        for item in (user % 5 + 5 * random.choice(30, 5, replace=False)).tolist():
            rows += [(user, int(random.integers(150)), day + n, "view") for n in (0, 2)]
            rows += [(user, item, day + 1, "cart"), (user, item, day + 3, "Purchase")]
            day += 4
    return log(rows)


@pytest.fixture(scope="module")
def phased():
    return fw.fit(fw.Dataset(phases()))


def genres(listed, count=5):
    return Counter((listed["item_id"] % count).to_list())


def test_swapping_which_genre_came_last_moves_the_list(phased):
    first, second = list(range(0, 150, 5)), list(range(1, 41, 5))
    lists = []
    for items in (first + second, second + first):
        history = log([(999, item, day) for day, item in enumerate(items)])
        lists.append(genres(phased.recommend(999, recent=history)))
        assert genres(phased.update(add=fw.Dataset(history)).recommend(999))[items[-1] % 5] > 5
    assert lists[0][1] >= lists[1][1] + 3
    assert lists[1][0] >= lists[0][0] + 3


def test_recent_events_with_no_date_are_the_latest(phased):
    ((genre, _),) = genres(phased.recommend(0)).most_common(1)
    unheld = set(range(5)) - set(phased.data.saves.filter(user_id=0)["item_id"] % 5)
    other = min(unheld)
    recent = {"user_id": [0] * 4, "item_id": [other + 5 * n for n in range(4)]}
    after = genres(phased.recommend(0, recent=recent))
    assert after[other] > after[genre]


def test_dated_tags_alone_have_an_order_too():
    tags = phases().with_columns(tag=pl.lit("good"))
    last = tags.sort("timestamp").group_by("user_id").agg(last=pl.col("item_id").last() % 5)
    listed = fw.fit(fw.Dataset(tags=tags)).recommend(range(400)).join(last, on="user_id")
    assert (listed["item_id"] % 5 == listed["last"]).mean() > 0.8


def test_the_order_of_rows_within_a_visit_does_not_matter():
    saves = phases(100).with_columns(pl.col("timestamp").dt.truncate("3d"))
    shuffled = saves.sample(fraction=1, shuffle=True, seed=1)
    one, other = (fw.fit(fw.Dataset(each)).recommend(range(100)) for each in (saves, shuffled))
    assert one.equals(other)


def test_follows_matches_its_formula():
    saves = phases(30).with_columns(pl.col("timestamp").dt.truncate("2d"), pl.col("item_id") % 40)
    saves = saves.unique(PAIR)
    graph = Graph(fw.Dataset(saves).rows)
    visits = defaultdict(lambda: defaultdict(list))
    for user, item, time in zip(
        graph.events.user, graph.events.item, graph.events.time, strict=True
    ):
        visits[user][time].append(item)
    later, earlier = [1, 0.7, 0.2], [0, 0.5, 0]
    weights = dict(enumerate(later)) | {-1: 0.5}
    counts, mass = np.zeros((40, 40)), np.zeros(40)
    for run in visits.values():
        baskets = [
            np.bincount(run[time], minlength=40) / len(run[time]) ** 0.5 for time in sorted(run)
        ]
        mass += sum(baskets)
        for a, one in enumerate(baskets):
            counts += sum(
                weights.get(b - a, 0) * np.outer(one, other) for b, other in enumerate(baskets)
            )
    np.fill_diagonal(counts, 0)
    found = Visits.of_events(graph.events, 40, threads=1).near(later, earlier).to_scipy().toarray()
    np.testing.assert_allclose(found, counts / np.outer(mass**0.5, mass**0.3), rtol=1e-5)


def test_a_pair_is_as_late_as_its_last_event_and_repeats_age_no_other():
    rows = [
        (0, 0, 0),
        (0, 1, 1),
        (1, 0, 2),
        (1, 1, 3),
        (2, 2, 4),
        *[(0, 0, 5 + n) for n in range(50)],
    ]
    late = late_pairs(Graph(fw.Dataset(log(rows)).rows).events, (3, 3)).to_scipy().toarray()
    expected = [[1, 0, 0], [np.exp(-6 * 3 / 5), np.exp(-6 * 2 / 5), 0], [0, 0, np.exp(-6 / 5)]]
    np.testing.assert_allclose(late, expected, rtol=1e-5)


def test_questions_are_the_last_visits_and_never_the_first():
    graph = Graph(fw.Dataset(log([(0, 1, 1), (0, 2, 1), (1, 1, 1), (1, 2, 2), (1, 3, 3)])).rows)
    users, times = last_visits(graph.events, np.ones(5, bool), 10, np.arange(2))
    assert (users.tolist(), times.tolist()) == ([1], [graph.events.time.max()])


def test_learned_weights_beat_the_built_in_ones():
    """Here people go through items in a fixed order, and tags point the wrong way."""
    random, rows, answers = np.random.default_rng(0), [], []
    for user in range(600):
        items = (random.integers(300) + random.integers(1, 5, 9).cumsum()) % 300
        rows += [(user, int(item), user % 40 + day) for day, item in enumerate(items[:-1])]
        answers.append((user, int(items[-1])))
    data = fw.Dataset(
        log(rows), {"item_id": range(300), "tag": [f"t{i // 10}" for i in range(300)]}
    )
    learned = fw.fit(data)
    weights = Weights.built_in(Hyperparameters(**learned.learned["hyperparameters"]))
    unlearned = learned.learned | {"weights": asdict(weights)}
    built_in = fw.Recommender(data, learned.model, unlearned, Graph(data.rows))
    hits = [
        len(set(model.recommend(range(600), k=3).select(PAIR).rows()) & set(answers))
        for model in (learned, built_in)
    ]
    assert hits[0] > 1.1 * hits[1]


def test_one_timestamp_on_every_row_is_as_good_as_none():
    saves, _ = clubs()
    exported = fw.fit(fw.Dataset(saves.with_columns(timestamp=START)))
    lists = [each.recommend(range(50))["item_id"] for each in (exported, fw.fit(fw.Dataset(saves)))]
    assert (lists[0] == lists[1]).mean() > 0.95


def test_an_undated_export_beside_its_log_keeps_the_order():
    saves = phases()
    model = fw.fit(fw.Dataset(pl.concat([saves, saves.drop("timestamp")], how="diagonal")))
    last = saves.sort("timestamp").group_by("user_id").agg(last=pl.col("item_id").last() % 5)
    listed = model.recommend(range(400)).join(last, on="user_id")
    assert (listed["item_id"] % 5 == listed["last"]).mean() > 0.8


def test_blend_says_when_it_could_not_learn():
    with pytest.warns(fw.FolkwalkWarning, match="could not learn"):
        fw.fit(fw.Dataset({"user_id": range(2000), "item_id": range(2000)}))


@pytest.mark.parametrize("dated", [True, False])
def test_a_purchase_counts_for_more_than_a_view(dated):
    saves = shop() if dated else shop().drop("timestamp")
    model = fw.fit(fw.Dataset(saves))
    worth = model.learned["weights"]["kinds"]
    assert worth["purchase"] > 3 * worth["view"]
    for bought, viewed in ((1, 2), (2, 1)):
        rows = [(999, bought + 5 * n, 0, "purchase") for n in range(3)]
        rows += [(999, viewed + 5 * n, 0, "view") for n in range(3)]
        listed = genres(model.recommend(999, recent=log(rows)))
        assert listed[bought] > listed[viewed]


@pytest.mark.parametrize("dated", [True, False])
def test_with_a_goal_the_cart_leads_and_what_was_bought_is_seen(dated, tmp_path):
    def data(frame):
        return frame if dated else frame.drop("timestamp")

    fw.fit(fw.Dataset(data(shop())), fw.Blend(goal="PURCHASE")).save(tmp_path / "shop.fwalk")
    model = fw.load(tmp_path / "shop.fwalk")
    rows = [(999, 1, 0, "purchase"), (999, 6, 1, "cart"), (999, 7, 2, "view")]
    rows += [(999, 11, 2, "cart"), (999, 11, 3, "dislike")]
    recent = data(log(rows)).filter(dated | (pl.col("item_id") != 11) | (pl.col("event") != "cart"))
    listed = model.recommend(999, k=150, recent=recent)["item_id"].to_list()
    assert listed[0] == 6
    assert set(range(150)) - set(listed) == {1, 11}
    assert 1 not in model.recommend_for(items=[1], k=150)["item_id"]


def test_new_items_are_learned_though_every_purchase_follows_its_own_view():
    """People buy the item three on from their last."""
    random, rows = np.random.default_rng(0), []
    for user in range(400):
        first = int(random.integers(100))
        for step in range(5):
            item, day = (first + 3 * step) % 100, user % 30 + 2 * step
            rows += [(user, item, day, "view"), (user, item, day + 1, "purchase")]
    model = fw.fit(fw.Dataset(log(rows)), fw.Blend(goal="purchase"))
    built_in = Weights.built_in(Hyperparameters(**model.learned["hyperparameters"]))
    assert model.learned["weights"]["values"]["follows:linear"] > built_in["follows:linear"]
    recent = log([(1000 + item, item, 60, "purchase") for item in range(100)])
    best = model.recommend(range(1000, 1100), k=1, recent=recent)
    assert (best["item_id"] == (best["user_id"] + 3) % 100).mean() > 0.95


def test_an_unknown_goal_names_the_kinds():
    with pytest.raises(fw.FolkwalkError, match="cart, purchase, view"):
        fw.fit(fw.Dataset(shop(20)), fw.Blend(goal="buy"))


@pytest.fixture(scope="module")
def grocer():
    """Each person buys their staple at most visits, and something else once."""
    random, rows = np.random.default_rng(0), []
    for user in range(300):
        for day in range(user % 20, user % 20 + 10):
            rows.append((user, 50 + int(random.integers(200)), day))
            rows += [(user, user % 50, day)] * int(random.random() < 0.7)
    return fw.fit(fw.Dataset(log(rows)))


def test_repeats_take_their_learned_place(grocer):
    best = grocer.recommend(range(300), k=1, include_seen=True)
    assert (best["item_id"] == best["user_id"] % 50).mean() > 0.95
    assert 3 not in grocer.recommend(3, k=300)["item_id"]


def test_a_repeat_is_explained_in_full(grocer):
    shares = dict(grocer.explain(3, 3).select("route", "share").rows())
    listed = grocer.recommend(3, allow=[3], include_seen=True)
    assert sum(shares.values()) == pytest.approx(listed["score"].item(), abs=1e-3)
    assert max(shares, key=shares.get) == "own history"


SCRIPTS = {
    "latin": "chess jazz hiking pasta kernel sailing pottery tennis poetry orchids",
    "cyrillic": "шахматы джаз поход паста ядро парус глина теннис стихи орхидея",
    "chinese": "象棋 爵士 登山 面条 内核 帆船 陶艺 网球 诗歌 兰花",
    "japanese": "チェス ジャズ やま パスタ カーネル ヨット とうげい テニス はいく らん",
    "thai": "หมากรุก แจ๊ส เดินป่า พาสต้า เคอร์เนล เรือใบ ดินเผา เทนนิส บทกวี กล้วยไม้",
}


@pytest.mark.parametrize("field", ["title", "description"])
@pytest.mark.parametrize("script", SCRIPTS)
def test_a_new_item_is_found_by_its_text_alone(script, field):
    gap = " " if script in ("latin", "cyrillic") else "の"

    def items(ids):
        return {
            "item_id": ids,
            field: [f"{SCRIPTS[script].split()[id % 10]}{gap}{id}" for id in ids],
        }

    model = fw.fit(fw.Dataset(clubs()[0], items=items(range(300))))
    new = list(range(1000, 1010))
    model = model.update(add=fw.Dataset(items=items(new)))
    best = model.recommend(range(100), k=1, allow=new)
    assert (best["item_id"] % 10 == best["user_id"] % 10).mean() > 0.95
    listed = model.recommend(range(100), k=20).filter(pl.col("item_id") >= 1000)
    assert (listed["item_id"] % 10 == listed["user_id"] % 10).sum() > 20


def test_a_new_item_is_found_by_an_attribute_alone():
    items = {"item_id": range(310), "brand": [f"brand {id % 10}" for id in range(310)]}
    best = fw.fit(fw.Dataset(clubs()[0], items=items)).recommend(
        range(100), 1, allow=range(300, 310)
    )
    assert (best["item_id"] % 10 == best["user_id"] % 10).mean() > 0.95


def test_words_are_folded_and_unspaced_scripts_come_in_pairs():
    titles = ["Ｒain café", "RAIN, CAFÉ!", "ラーメン", "ラーメン屋", "nothing shared"]
    rows = fw.Dataset(items={"item_id": range(5), "title": titles}).rows
    words = item_words(rows.texts, 5).to_scipy().toarray()
    assert (words @ words.T)[[0, 2, 0, 4], [1, 3, 2, 4]].tolist() == [2, 3, 0, 0]


def test_the_summary_has_a_share_for_each_source_that_is_there(phased):
    items = {"item_id": range(150), "title": [f"genre{id % 5}" for id in range(150)]}
    rich = fw.fit(fw.Dataset(shop(), items=items), fw.Blend(goal="purchase"))
    for model, there in ((rich, {"order", "kinds", "repeats", "words"}), (phased, {"order"})):
        shares = model.summary().drop_nulls()
        assert set(shares["source"]) - {"saves", "weights", "dates"} == there
        assert shares["share"].sum() == pytest.approx(1)


def test_evaluate_scores_a_goal_with_blend():
    found = fw.evaluate(fw.Dataset(shop(200)), [fw.Blend(goal="purchase"), fw.Popular()])
    blend, popular = found.summary["ndcg"]
    assert found.best.goal == "purchase"
    assert blend > max(0.8, 2 * popular)
