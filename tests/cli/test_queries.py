"""Each command gives what the Python call gives."""

import json
from pathlib import Path

import polars as pl
import pytest

import folkwalk as fw
from folkwalk.models.registry import DEFAULT_MODEL, MODELS

SAME_AS = {
    "recommend --user ada": lambda m: m.recommend("ada"),
    "recommend --user zoe --user ada -k 3": lambda m: m.recommend(["zoe", "ada"], 3),
    "recommend --all -k 2 --offset 1": lambda m: m.recommend(m.users, 2, offset=1),
    "recommend --user ada --why": lambda m: m.recommend("ada", why=True),
    "recommend --user ada --include-seen": lambda m: m.recommend("ada", include_seen=True),
    "recommend --user ada --tagged crime": lambda m: m.recommend("ada", tagged="crime"),
    "recommend --user ada --deny inception": lambda m: m.recommend("ada", deny="inception"),
    "recommend --user ada --allow alien": lambda m: m.recommend("ada", allow="alien"),
    "recommend --user x --on-unknown popular": lambda m: m.recommend("x", on_unknown="popular"),
    "recommend --user x --user ada --on-unknown skip": lambda m: m.recommend("ada"),
    "recommend --item moon --tag crime --friend zoe": lambda m: m.recommend_for(
        ["moon"], ["crime"], ["zoe"]
    ),
    "recommend --user ada --tag romance": lambda m: m.recommend_for(tags="romance", user="ada"),
    "similar --item moon --item alien -k 4": lambda m: m.similar_items(["moon", "alien"], 4),
    "similar --item moon --tagged crime": lambda m: m.similar_items("moon", tagged="crime"),
    "similar --user ada --offset 2": lambda m: m.similar_users("ada", offset=2),
    "similar --who-should-see moon": lambda m: m.recommend_users("moon"),
    "suggest-tags --user ada --item inception -k 3": lambda m: m.suggest_tags(
        "ada", "inception", 3
    ),
    "explain --user ada --item inception": lambda m: m.explain("ada", "inception"),
}


def as_rows(frame):
    return json.loads(frame.write_json())


@pytest.mark.parametrize("command", SAME_AS)
def test_a_query_matches_python(cli, saved, model, command):
    expected = SAME_AS[command](model)
    assert cli(*command.split(), saved, "--format", "json").rows == as_rows(expected)
    table = cli(*command.split(), saved)
    assert table.status == 0
    assert len(table.out.splitlines()) > len(expected)


def test_settings_come_from_flags_and_files(cli, films):
    data = fw.read(films)
    asked = ("recommend", films, "--user", "ada", "--format", "json")

    def expected(model):
        return as_rows(fw.fit(data, model).recommend("ada"))

    assert cli(*asked).rows == expected(DEFAULT_MODEL())
    flags = "--model=similarity-walk", "--set", "steps=None", "--set", "item-damping=0.8"
    assert cli(*asked, *flags).rows == expected(fw.SimilarityWalk(steps=None, item_damping=0.8))
    tuned = {"model": "restart-walk", "settings": {"restart": 0.7, "use_tags": True}, "ndcg": 1}
    Path("tuned.json").write_text(json.dumps(tuned))
    result = cli(*asked, "--settings", "tuned.json", "--set", "use_tags=False")
    assert result.rows == expected(fw.RestartWalk(restart=0.7, use_tags=False))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", "inception\r\n\r\nthe-thing\r\n"),
        ("ids", "\ufeffinception\nthe-thing"),
        ("ids.csv", 'Item ID\n"inception"\nthe-thing\n'),
        ("ids.csv", "item,title\ninception,A\nthe-thing,B\n"),
        ("ids.json", '[{"item_id": "inception"}, {"item_id": "the-thing"}]'),
    ],
)
def test_allow_and_deny_take_a_file_of_ids(cli, saved, model, name, content):
    Path(name).write_text(content, "utf-8")
    for option in ("allow", "deny"):
        result = cli("recommend", saved, "--user", "ada", f"--{option}", name, "--format", "json")
        assert result.rows == as_rows(
            model.recommend("ada", **{option: ["inception", "the-thing"]})
        )
        assert result.err == f"--{option} {name}: 2 items\n"


def test_a_file_of_pairs_applies_to_each_user_alone(cli, saved):
    pl.DataFrame({"user": ["ada", "zoe"], "item": ["inception", "moon"]}).write_csv("pairs.csv")
    rows = cli("recommend", saved, "--all", "--allow", "pairs.csv", "--format", "json").rows
    assert [(r["user_id"], r["item_id"]) for r in rows] == [("ada", "inception"), ("zoe", "moon")]
    assert "one kind" in cli("recommend", saved, "--all", "--deny=pairs.csv", "--deny=moon").err


def test_an_empty_allow_file_allows_nothing(cli, saved):
    Path("none.txt").touch()
    assert cli("recommend", saved, "--all", "--allow", "none.txt", "--format", "json").rows == []


def test_an_item_wins_over_a_file_of_its_name(cli, saved):
    Path("inception").write_text("the-thing\n")
    rows = cli("recommend", saved, "--user", "ada", "--allow", "inception", "--format", "json").rows
    assert [row["item_id"] for row in rows] == ["inception"]


def test_what_is_ignored_is_said_in_one_line(cli, saved):
    seeds = cli("recommend", saved, "--item", "moon", "--item", "nope")
    assert (seeds.status, seeds.err) == (0, 'Warning: Ignoring the unknown item "nope".\n')
    denied = cli("recommend", saved, "--user", "ada", "--deny", "Moon")
    assert denied.err == 'Warning: --deny: there is no item "Moon". Did you mean "moon"?\n'


def test_ids_keep_their_spelling_and_dates_filter(cli):
    Path("saves.csv").write_text(
        "user,item,date\n007,a,2020-01-01\n7,b,2024-01-01\n7,c,2021-01-01\n"
    )
    assert cli("fit", "saves.csv", "-o", "m.fwalk", "--model", "popular").status == 0
    rows = cli("recommend", "m.fwalk", "--all", "--format", "json").rows
    assert {(r["user_id"], r["item_id"]) for r in rows} == {("007", "b"), ("007", "c"), ("7", "a")}
    rows = cli("recommend", "m.fwalk", "--all", "--since", "2023-06-01", "--format", "json").rows
    assert [row["item_id"] for row in rows] == ["b"]


def test_models_lists_every_declared_setting(cli):
    listed = {row["model"]: row for row in cli("models", "--format", "json").rows}
    assert list(listed) == list(MODELS)
    assert [name for name, row in listed.items() if row["default"]] == [DEFAULT_MODEL.name]
    for name, row in listed.items():
        assert [each["setting"] for each in row["settings"]] == list(MODELS[name].model_fields)
    assert "direct or bayesian" in cli("models", "restart-walk").out


def test_lastfm_gives_ten_named_artists(cli, shared):
    archive = shared / "data/hetrec2011-lastfm-2k/hetrec2011-lastfm-2k.zip"
    result = cli("recommend", archive, "--user", 2, "--model", "restart-walk", "--format", "json")
    assert len({row["title"] for row in result.rows} - {None}) == 10
    assert result.err == ""


def test_recent_events_come_from_a_file(cli, saved, model):
    user, item = model.users[0], model.recommend(model.users[0])["item_id"][0]
    Path("lately.csv").write_text(f"member,product,stars\n{user},{item},2\nguest,{item},5\n")
    recent = {"user_id": [user, "guest"], "item_id": [item, item], "rating": [2, 5]}
    asked = saved, "--user", "guest", "--recent", "lately.csv", "--format", "json"
    rows = cli("recommend", *asked, "--user", user).rows
    expected = model.recommend(["guest", user], recent=recent)
    assert [row["item_id"] for row in rows] == expected["item_id"].to_list()
    assert item not in expected["item_id"]
    shares = cli("explain", *asked, "--item", rows[0]["item_id"]).rows
    assert sum(row["share"] for row in shares) == pytest.approx(rows[0]["score"], rel=1e-3)
