"""Reasons are true, name only what mattered, and are fit to show."""

from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import folkwalk as fw

START = datetime(2024, 1, 1)
GENRES = ["metal", "jazz", "folk", "soul"]
WALKS = pytest.mark.parametrize("model", [fw.Blend(), fw.RestartWalk()], ids=repr)


def genre_saves():
    """Each user keeps to one genre. Metal has most of the users."""
    random = np.random.default_rng(0)
    return [
        {"user_id": f"{genre} fan {user}", "item_id": f"{genre}{item}"}
        for genre in GENRES
        for user in range(60 if genre == "metal" else 15)
        for item in random.choice(25, 8, replace=False)
    ]


def site(model=None, saves=(), tags=()):
    described = [{"item_id": f"{g}{n}", "tag": g} for g in GENRES for n in range(25)]
    frames = {"saves": [*genre_saves(), *saves], "tags": [*described, *tags]}
    rows = {name: pl.from_dicts(rows, infer_schema_length=None) for name, rows in frames.items()}
    return fw.fit(fw.Dataset(**rows), model or fw.Blend())


plain_site = cache(site)


def genre_of(item):
    return item.rstrip("0123456789")


@WALKS
def test_a_seed_that_did_not_matter_is_not_named(model):
    # One person who likes both is enough to give every item a trace of credit.
    both = [{"user_id": "both", "item_id": f"{g}{n}"} for g in GENRES[:2] for n in range(6)]
    listed = site(model, both).recommend_for(["metal20", "jazz20"], k=20, why=True)
    for item, because in listed.select("item_id", "because_items").rows():
        assert list(map(genre_of, because)) == [genre_of(item)]


@WALKS
@pytest.mark.parametrize("steer", [{"tags": "jazz"}, {"items": "jazz3"}], ids=str)
def test_a_steered_row_says_so(model, steer):
    listed = plain_site(model).recommend_for(user="metal fan 0", k=40, why=True, **steer)
    steered = listed.filter(pl.col("item_id").str.starts_with("jazz"), source="walk")
    assert steered.height
    assert steered["because_picked"].all()
    assert steered["why"].str.contains("^because you picked (the tag jazz|jazz3)").all()
    assert not listed.filter(pl.col("item_id").str.starts_with("metal"))["because_picked"].any()


@WALKS
@pytest.mark.parametrize(
    ("events", "kind", "words"),
    [
        ([{"event": "view"}, {"event": "Purchase"}], "purchase", "because you bought jazz1"),
        ([{"event": "play"}], "play", "because you played jazz1"),
        ([{"event": "cart"}], "cart", "because you added jazz1 to your cart"),
        ([{"event": "boost"}], "boost", "because you had jazz1 (boost)"),
        ([{"rating": 5}], "rating", "because you rated jazz1"),
        ([{}], "save", "because you saved jazz1"),
        ([], "tag", "because you tagged jazz1"),
    ],
)
def test_the_verb_is_the_events_own(model, events, kind, words):
    pair = {"user_id": "ada", "item_id": "jazz1"}
    added = fw.Dataset(saves=[pair | e for e in events] or None, tags=[pair | {"tag": "mine"}])
    (row,) = plain_site(model).update(added).recommend("ada", 1, why=True).to_dicts()
    assert row["why"].startswith(words)
    assert row["because_events"] == [kind]
    if events:  # also where the model has never met the kind
        session = plain_site(model).recommend("ada", 1, why=True, recent=[pair | e for e in events])
        assert session["why"].item().startswith(words)


@pytest.mark.parametrize(
    ("name", "column", "verb"),
    [
        ("user_artists.dat", "weight", "played"),
        ("log.csv", "Play Count", "played"),
        ("log.csv", "order_id", "bought"),
        ("cart_items.csv", "quantity", "added"),
        ("log.csv", "order", "saved"),
    ],
)
def test_a_log_without_kinds_is_worded_by_its_names(tmp_path, name, column, verb):
    (tmp_path / name).write_text(f"user,item,{column}\nu,a,1\nv,a,1\nv,b,1\n")
    data = fw.read(tmp_path / name)
    assert data.saves.columns == ["user_id", "item_id", "weight"]
    added = fw.Dataset({"user_id": ["w"], "item_id": ["a"]})
    fw.fit(data, fw.RestartWalk()).update(added).save(tmp_path / "a.fwalk")
    listed = fw.load(tmp_path / "a.fwalk").recommend("u", 1, why=True)
    assert listed["why"].item().startswith(f"because you {verb} a")


@WALKS
def test_one_persons_tag_is_shown_to_them_alone(model):
    def tags_shown(taggers):
        tags = [
            {"user_id": f"jazz fan {user}", "item_id": f"jazz{item}", "tag": "for my ex"}
            for user in taggers
            for item in range(0, 25, 1 + user)
        ]
        fitted = site(model, tags=tags)
        listed = fitted.recommend(fitted.users, why=True, include_seen=True)
        assert (
            listed["why"]
            .str.contains("my ex")
            .equals(listed["because_tags"].list.contains("for my ex"))
        )
        return set(listed.filter(pl.col("why").str.contains("my ex"))["user_id"])

    assert tags_shown([0]) <= {"jazz fan 0"}
    assert len(tags_shown([0, 1, 2])) > 3


def test_a_genre_that_is_also_a_tag_is_named_once():
    tags = [{"item_id": f"jazz{item}", "tag": "genre:jazz"} for item in range(25)]
    listed = site(fw.RestartWalk(), tags=tags).recommend("jazz fan 0", why=True)
    assert set(listed["why"].str.extract("tagged (.*)")) == {"jazz"}


@WALKS
def test_explain_names_just_what_the_sentence_does(model):
    fitted = plain_site(model)
    for row in fitted.recommend(["folk fan 1", "metal fan 2"], 30, why=True).to_dicts():
        routes = fitted.explain(row["user_id"], row["item_id"])
        assert set(routes["why"]) == {row["why"]}
        for column in ("because_items", "because_tags"):
            assert {each for named in routes[column] for each in named} == set(row[column])


def test_an_item_is_called_new_trending_or_popular_only_if_it_is():
    def taken(item, users, days):
        return [
            {"user_id": user, "item_id": item, "timestamp": START + timedelta(float(day))}
            for user, day in zip(range(users), np.linspace(*days, users), strict=True)
        ]

    saves = [row for n in range(30) for row in taken(f"old{n}", 4, (0, 60))]
    saves += taken("classic", 80, (0, 100)) + taken("debut", 1, (99, 99))
    saves += [*taken("revived", 9, (99, 100)), {**saves[0], "user_id": 99, "item_id": "revived"}]
    saves += taken("obscure", 1, (5, 5))

    def reasons(model, saves):
        listed = fw.fit(fw.Dataset(saves=saves), model).recommend_for(k=len(saves), why=True)
        why = dict(listed["item_id", "why"].rows())
        return [why[item] for item in ("classic", "debut", "revived", "obscure")]

    for model in (fw.Blend(), fw.Popular()):
        assert reasons(model, saves) == ["popular", "new", "trending", "more to explore"]
    # One account's many old rows do not make everything else new.
    saves += [row | {"user_id": row["user_id"] + 100} for row in saves]
    saves += [
        {"user_id": -1, "item_id": f"{n}", "timestamp": START - timedelta(n)} for n in range(9000)
    ]
    assert reasons(fw.Popular(), saves)[1:] == ["new", "trending", "more to explore"]


def test_an_exports_one_date_makes_nothing_new_or_trending():
    saves = [row | {"timestamp": START} for row in genre_saves()]
    listed = fw.fit(fw.Dataset(saves=saves), fw.Popular()).recommend_for(k=100, why=True)
    assert set(listed["because_status"]) == {"popular", None}


@pytest.mark.parametrize(
    "seeds",
    [
        {"items": ["jazz1", "folk2"], "tags": ["metal"]},
        {"items": ["metal1", "metal2", "metal3", "metal4", "metal5", "soul1"]},
        {"items": ["jazz1"], "tags": ["folk", "soul"], "friends": ["metal fan 0"]},
        {"items": [*(f"metal{n}" for n in range(7)), "jazz1", "folk1", "soul1"]},
    ],
    ids=str,
)
def test_each_seed_shows_in_the_top_ten(seeds):
    fitted = plain_site()
    listed = fitted.recommend_for(**seeds, why=True)
    wanted = {genre_of(seed).split()[0] for each in seeds.values() for seed in each}
    assert set(map(genre_of, listed["item_id"])) == wanted
    assert listed["score"].is_sorted(descending=True)
    assert fitted.recommend_for(**seeds, k=30, why=True)[:10].equals(listed)
    rest = fitted.recommend_for(**seeds, k=9, deny=listed["item_id"][:1])
    assert rest["item_id", "score"].equals(listed[1:]["item_id", "score"])


def test_a_seed_that_leads_nowhere_has_no_share_and_is_no_reason():
    fitted = site(saves=[{"user_id": "hermit", "item_id": "diary"}])
    listed = fitted.recommend_for(["diary", "jazz1"], why=True)
    assert set(map(genre_of, listed["item_id"])) == {"jazz"}
    assert set(listed["because_items"].explode()) == {"jazz1"}


def test_a_seeds_share_goes_on_past_its_first_ten_items(monkeypatch):
    def scores():
        listed = plain_site().recommend_for(["jazz1"], tags="metal", k=50)
        return {item: s for item, s in listed["item_id", "score"].rows() if "jazz" in item}

    shared = scores()
    monkeypatch.setattr(plain_site().scorer, "shares_among_seeds", False)
    assert sum(shared[item] > score for item, score in scores().items()) > 10


@WALKS
def test_a_row_is_personal_though_what_carried_it_cannot_be_named(model):
    saves = [*genre_saves(), {"user_id": "ada", "item_id": "jazz1"}]
    data = fw.Dataset(saves=saves, items=[{"item_id": "jazz1", "available": False}])
    fitted = fw.fit(data, model)
    for listed, words in (
        (fitted.recommend("ada", 5, why=True), "based on your activity"),
        (fitted.recommend_for("jazz1", k=5, why=True), "based on what you picked"),
        (fitted.similar_items("jazz1", 5, why=True), "similar to this one"),
    ):
        assert listed["why"].str.starts_with(words).all()


def test_a_baseline_speaks_of_no_route():
    listed = plain_site(fw.Popular()).recommend("jazz fan 0", 90, why=True)
    assert set(listed["why"]) == {"popular", "more to explore"}


def test_two_items_with_one_title_are_named_once():
    items = [{"item_id": f"jazz{n}", "title": "Live"} for n in range(25)]
    fitted = fw.fit(fw.Dataset(saves=genre_saves(), items=items), fw.RestartWalk())
    assert set(fitted.recommend("jazz fan 0", 5, why=True)["why"]) == {"because you saved Live"}


def test_more_like_this_is_about_the_item_and_not_what_everyone_has():
    random = np.random.default_rng(2)
    hits = [
        {"user_id": row["user_id"], "item_id": f"hit{random.integers(10)}"} for row in genre_saves()
    ]
    fitted = fw.fit(fw.Dataset(saves=[*genre_saves(), *hits]))
    found = fitted.similar_items([f"{genre}{n}" for genre in GENRES[1:] for n in range(10)])
    alike = [genre_of(a) == genre_of(b) for a, b in found["similar_to", "item_id"].rows()]
    assert np.mean(alike) > 0.95
