"""A user's history, and changes that take out exactly what they name."""

import pytest

import folkwalk as fw
from folkwalk.server import history
from folkwalk.server.view import LiveView
from tests.server.process import refused

MAY, JUNE = "2024-05-01T10:00:00.000001Z", "2024-06-01T10:00:00.000000Z"
ENTRIES = [
    {"event": "play", "weight": 2, "timestamp": JUNE},
    {"weight": 1, "timestamp": JUNE},
    {"weight": 0, "timestamp": JUNE},
    {"event": "play", "weight": 1, "timestamp": MAY},
    {"event": "dismiss", "weight": 0, "timestamp": MAY},
    {"tag": "slow", "timestamp": MAY},
    {"weight": 7},
    {"event": "play", "weight": 3},
]


def entries(server, user, **more):
    if server.get("info")["pending"] and hasattr(server, "state"):
        server.rebuilt()
    return [row["entry"] for row in server.get("history", user=user, k=100, **more)["entries"]]


def test_the_history_has_the_files_rows_and_comes_in_pages(read_only, model):
    whole = read_only.get("history", user="ada", k=100)
    saves, tags = (table.filter(user_id="ada") for table in (model.data.saves, model.data.tags))
    expected = [(item, None) for item in saves["item_id"]] + tags["item_id", "tag"].rows()
    found = [(row["item_id"], row["entry"].get("tag")) for row in whole["entries"]]
    assert len(found) == whole["count"] == len(expected) and set(found) == set(expected)
    assert read_only.get("history", user="ada", k=3, offset=4)["entries"] == whole["entries"][4:7]
    assert read_only.get("history", user="nobody at all")["count"] == 0


def test_each_entry_can_be_taken_out_alone_and_put_back(unhurried):
    pair = {"user": "hilda", "item": "heat"}
    unhurried.post("history", **pair, add=ENTRIES)
    whole = entries(unhurried, "hilda")
    assert len(whole) == len(ENTRIES)
    assert all(entry in whole for entry in ENTRIES)
    assert [entry.get("timestamp") for entry in whole] == [JUNE] * 3 + [MAY] * 3 + [None] * 2
    for entry in ENTRIES:
        unhurried.post("history", **pair, remove=[entry])
        assert entries(unhurried, "hilda") == [each for each in whole if each != entry]
        unhurried.post("history", **pair, add=[entry])
        assert entries(unhurried, "hilda") == whole


def test_a_rebuild_takes_out_the_same_entries(eager):
    pair = {"user": "hilda", "item": "heat"}
    eager.post("history", **pair, add=ENTRIES)
    whole = entries(eager, "hilda")
    eager.post("history", **pair, remove=ENTRIES[::2])
    assert entries(eager, "hilda") == [each for each in whole if each in ENTRIES[1::2]]
    eager.delete("users", user="hilda")
    eager.rebuilt()


def test_a_change_brings_an_item_back_only_as_a_bookmark(unhurried):
    pair, save = {"user": "hugo", "item": "https://a.test/"}, [{"weight": 1}]
    assert "No item" in refused(unhurried.http.post("/api/history", json=pair | {"add": save}), 404)
    assert unhurried.post("history", **pair, add=save, bookmark={"title": "A"})["item_exists"]
    assert unhurried.get("history", user="hugo")["entries"][0]["title"] == "A"
    assert not unhurried.post("history", **pair, remove=save)["item_exists"]


def test_marks_say_what_stands(unhurried):
    changes = {
        "alien": [{"weight": 0, "timestamp": MAY}, {"timestamp": JUNE}],
        "heat": [{"timestamp": MAY}, {"weight": 0, "timestamp": JUNE}],
        "moon": [{"tag": "slow"}],
        "arrival": [{"event": "view"}],
    }
    for item, add in changes.items():
        unhurried.post("history", user="hedy", item=item, add=add)
    found = unhurried.post("marks", user="hedy", items=[*changes, "inception", "nope"])["items"]
    assert [row.get("mark") for row in found] == ["saved", "dismissed", "tagged", "view", None]


@pytest.mark.parametrize("user", ["ada", "dara", None])
def test_every_offered_tag_leads_somewhere(read_only, user):
    def listed(**more):
        return [row["item_id"] for row in read_only.post("recommend", user=user, **more)["items"]]

    offered = read_only.post("steering", user=user)["tags"]
    assert len(offered) > 3
    for tag in offered:
        assert listed(tagged=[tag]) and listed(tags=[tag]) != listed()


def test_a_tag_whose_items_are_all_held_is_not_offered(unhurried):
    robots = [row["item_id"] for row in unhurried.post("recommend", tagged=["robots"])["items"]]
    rows = [{"user_id": "ada", "item_id": item} for item in robots]
    assert "robots" in unhurried.post("steering", user="ada")["tags"]
    assert "robots" not in unhurried.post("steering", user="ada", recent=rows)["tags"]
    steered = unhurried.post("steering", user="ada", recent=rows, tags=["robots", "space"])
    assert steered["spent"] == ["robots"]


def test_a_mark_is_worded_as_a_reason_is(tmp_path):
    (path := tmp_path / "plays.csv").write_text("user,item,plays\nu,a,3\nv,a,1\nv,b,2\n")
    model = fw.fit(fw.read(path), fw.ItemKnn())
    [row] = history.marks(LiveView(model), history.SomeItems(user="u", items=["a"]))["items"]
    assert (row["mark"], row["verb"]) == ("saved", "played")
    assert model.recommend("u", why=True)["why"][0].startswith("because you played a")
