"""What events do at once, and after a rebuild."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import folkwalk as fw
from tests.server.process import NEVER, Server, ok, refused, traces, until

AWKWARD = [
    "AC/DC",
    "c++",
    "c#",
    "https://example.com/a?b=c&d#e",
    "007",
    "7",
    "a b%20",
    "é\0😀",
    "..",
]


def tags(user, item, *names):
    return [{"user_id": user, "item_id": item, "tag": name} for name in names]


def test_a_new_users_first_save_shows_at_once(unhurried, model):
    unhurried.save("nia", "alien")
    items = unhurried.get("recommend", user="nia")["items"]
    expected = model.recommend_for(items=["alien"])
    assert [row["item_id"] for row in items] == expected["item_id"].to_list()
    assert items[0]["source"] == "walk"
    assert unhurried.get("search", q="nia")["users"][0] == {"user_id": "nia"}
    assert unhurried.get("info")["rebuilt_through"] == 0


def test_a_tag_with_a_dot_is_not_kept(unhurried):
    unhurried.post("events", add={"tags": tags("dot", "alien", ".surprise")})
    assert unhurried.held("dot") == ["alien"]
    assert unhurried.get("search", q=".surprise")["tags"] == []


def test_an_unknown_tag_in_tagged_gets_a_hint(unhurried):
    answer = unhurried.get("recommend", user="ada", tagged="horor")
    assert answer == {"items": [], "warnings": ['tagged: No tag "horor". Did you mean "horror"?']}


def test_a_users_own_list_changes_at_once_and_nobody_elses(unhurried):
    before, bystander = unhurried.listed("arlo"), unhurried.get("recommend", user="faye")
    unhurried.save("arlo", before[0])
    unhurried.save("arlo", before[1], weight=0)
    after = unhurried.listed("arlo", k=100)
    assert not set(before[:2]) & set(after)
    assert unhurried.held("arlo")[0] == before[0] and before[1] not in unhurried.held("arlo")
    assert unhurried.get("recommend", user="faye") == bystander
    lists = unhurried.post("recommend", users=["faye", "arlo", "faye"], k=100)["lists"]
    assert [row["item_id"] for row in lists[1]["items"]] == after

    undo = [{"user_id": "arlo", "item_id": item} for item in before[:2]]
    unhurried.post("events", remove={"saves": undo})
    assert unhurried.listed("arlo") == before


def test_a_new_item_can_be_asked_about_at_once(unhurried, model):
    item = {"item_id": "fresh", "title": "Fresh Fright"}
    unhurried.post(
        "events", add={"items": [item], "tags": tags(None, "fresh", "Horror", "unheard")}
    )
    similar = unhurried.get("similar-items", item="fresh", k=3)["items"]
    expected = model.recommend_for(tags=["horror"], k=3)["item_id"].to_list()
    horror = set(model.data.tags.filter(tag="horror")["item_id"])
    assert [row["item_id"] in horror for row in similar] == [True] * 3
    audience = unhurried.get("recommend-users", item="fresh", k=1)["users"]
    assert audience[0]["user_id"] in model.data.tags.filter(tag="horror")["user_id"]
    suggested = unhurried.get("suggest-tags", user="ada", item="fresh", k=2)["tags"]
    assert [row["tag"] for row in suggested] == ["horror", "unheard"]
    assert unhurried.get("search", q="fresh fr")["items"] == [item]
    assert unhurried.get("explain", user="ada", item="fresh")["routes"] == []
    unhurried.save("fan", "fresh")
    assert unhurried.listed("fan", k=3) == expected


def test_a_retry_applies_once_even_across_rebuilds(eager):
    def send(item="up"):
        body = {"add": {"saves": [{"user_id": "retrier", "item_id": item, "weight": 3}]}}
        return eager.http.post("/api/events", json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda _: ok(send()), range(4)))
    assert sorted(receipt["replayed"] for receipt in receipts) == [False, True, True, True]
    eager.rebuilt()
    assert ok(send()) == {"sequence": receipts[0]["sequence"], "replayed": True}
    assert "another request" in refused(send("heat"), 409)
    (snapshot,) = eager.state.glob("*.fwalk")
    assert fw.load(snapshot).data.saves.filter(user_id="retrier")["weight"].to_list() == [3]


def test_awkward_ids_can_be_reached_before_and_after_a_rebuild(unhurried, eager):
    rows = [row for id in AWKWARD for row in tags(id, id, id)]
    for server in (unhurried, eager):
        server.post("events", add={"tags": rows})
    eager.rebuilt()
    for id in AWKWARD:
        for server in (unhurried, eager):
            assert server.held(id) == [id]
            assert server.get("suggest-tags", item=id)["tags"][0]["tag"] == id
        assert eager.listed("ada", tagged=id) == [id]
        eager.delete("items", item=id)
        assert eager.listed("ada", tagged=id) == []


def test_reads_go_on_during_rebuilds_and_never_miss_an_event(eager, model):
    stop, acknowledged = threading.Event(), []

    def read():
        count = 0
        while not stop.wait(0.02):  # leaves the low-priority rebuilder some of a busy host
            saved = set(acknowledged)
            listed = eager.listed("steady", k=100)
            assert listed and not saved & set(listed)
            count += 1
        return count

    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            for start in range(0, 12, 4):
                for item in model.items[start : start + 4]:
                    eager.save("steady", item)
                    acknowledged.append(item)
                eager.rebuilt()
        finally:
            stop.set()
        assert all(reader.result() > 3 for reader in readers)
    peers = eager.get("similar-users", user="ada", k=1000)["users"]
    assert "steady" in [row["user_id"] for row in peers]


def everything(server, users, item):
    """Every kind of answer, as one text."""
    answers = [
        server.post("recommend", users=users, k=100, why=True, include_seen=True),
        server.post("recommend", k=100),
        server.get("search", k=1000),
        server.get("similar-items", item=item, k=100, why=True),
        server.get("recommend-users", item=item, k=100),
        server.get("suggest-tags", item=item, k=100),
    ]
    for user in users:
        answers += [server.get(path, user=user, k=100) for path in ("similar-users", "users")]
        answers.append(server.get("explain", user=user, item=item))
    return json.dumps(answers)


def test_what_is_forgotten_leaves_every_answer_at_once_and_then_the_folder(tmp_path):
    holdings = {1: [10, 11, 4040404], 2: [10, 12, 5050505], 3: [11, 12], 9090909: [10, 12, 7070707]}
    data = fw.Dataset(
        saves=[{"user_id": u, "item_id": i} for u, items in holdings.items() for i in items],
        tags=tags(9090909, 12, "private-word") + tags(2, 12, "common") + tags(1, 10, "common"),
        friends=[{"user_id": 1, "friend_id": 9090909}],
        items=[{"item_id": 4040404, "title": "Removed Title"}],
    )
    # A model that is sure to walk friendships, whatever so few rows would teach.
    fw.fit(data, fw.RestartWalk()).save(tmp_path / "model.fwalk")
    state = tmp_path / "state"
    secrets = ["9090909", "7070707", "private-word", "4040404", "Removed Title", "latecomer"]
    shown = [*secrets, "5050505", '"because_friends": 1']
    with Server(tmp_path / "model.fwalk", "--state", state, "--rebuild-after", NEVER) as server:
        for n in range(100):  # enough to fill many pages of the log
            server.post(
                "events",
                add={
                    "tags": tags("latecomer", 10, "common"),
                    "saves": [{"user_id": "kept", "item_id": 10, "weight": n}],
                },
            )
        before = everything(server, [1, 2, 3], 12)
        assert [word for word in shown if word not in before] == []
        assert traces(state, "latecomer") and traces(state, "private-word")

        server.delete("users", user=9090909)
        server.delete("users", user="latecomer")
        server.delete("items", item=4040404)
        server.post("events", add={"items": [{"item_id": "5050505", "available": False}]})
        after = everything(server, [1, 2, 3], 12)
        assert [word for word in shown if word in after] == []
        assert {row["source"] for row in server.get("recommend", user=9090909)["items"]} == {
            "popular"
        }
        for item in (4040404, 5050505):
            refused(server.http.get("/api/explain", params={"user": 3, "item": item}), 404)
        server.process.terminate()
        server.process.wait()
    assert [word for word in secrets if traces(state, word)] == []
    (snapshot,) = state.glob("*.fwalk")
    assert fw.load(snapshot).users.to_list() == ["1", "2", "3", "kept"]

    with Server("--state", state) as server:
        after = everything(server, [1, 2, 3], 12)
        assert [word for word in shown if word in after] == []
        peers = [row["user_id"] for row in server.get("similar-users", user="1")["users"]]
        assert set(peers) == {2, 3, "kept"}, "integer ids stay integers beside a word"


def test_a_running_server_erases_too(eager):
    eager.save("ephemeral", "up")
    eager.rebuilt()
    for _ in range(50):
        eager.save("ephemeral", "heat")
    assert traces(eager.state, "ephemeral")
    eager.delete("users", user="ephemeral")
    eager.rebuilt()
    assert traces(eager.state, "ephemeral") == []


def test_old_snapshots_are_unmapped(eager):
    eager.save("mapper", "up")
    eager.rebuilt()
    if not Path("/proc/self/maps").exists():
        pytest.skip("this system does not list a process's mappings")

    def snapshots():
        folders = [Path(f"/proc/{p.pid}") for p in (eager.process, *eager.children())]
        maps = (line for folder in folders for line in (folder / "maps").read_text().splitlines())
        files = (file for folder in folders for file in folder.glob("fd/*"))
        with suppress(FileNotFoundError):
            mapped = {int(line.split()[4]) for line in maps if "folkwalk-snapshot" in line}
            return mapped | {f.stat().st_ino for f in files if "-snapshot" in str(f.readlink())}
        return set()

    until(lambda: len(snapshots()) == 1, "one snapshot in memory")


def test_a_changed_mind_shows_at_once_and_after_the_rebuild(unhurried, eager):
    for server in (unhurried, eager):
        server.save("fickle ", "up", "heat", "moon")
        server.save("fickle", "alien", rating=5)
        server.save("fickle", "alien", rating=1)
        server.save(" fickle", "up", weight=0)
        server.save("fickle", "heat", event="Not_Interested")
        server.save("fickle", "arrival", event="impression")
    eager.rebuilt()
    for server in (unhurried, eager):
        assert server.held("fickle") == ["moon"]
        listed = set(server.listed("fickle", k=200, include_seen=True))
        assert listed & {"alien", "up", "heat", "moon", "arrival"} == {"moon", "arrival"}


def test_eight_digits_are_a_day_in_an_event(eager):
    eager.post("events", add={"items": [{"item_id": "dated", "timestamp": 20240531}]})
    eager.rebuilt()
    assert "dated" in eager.listed("ada", since=20240531, k=200)
    assert "dated" not in eager.listed("ada", since="2024-06-01", k=200)


def test_a_forgotten_users_bookmark_takes_its_title_and_address_along(eager):
    url = "https://example.com/secret-diary"
    described = {"item_id": "bookmark", "title": "Secret Diary", "url": url}
    rows = {"saves": [{"user_id": "diarist", "item_id": "bookmark"}], "items": [described]}
    for rebuild_between in (True, False):
        eager.post("events", add=rows)
        if rebuild_between:
            eager.rebuilt()
        assert eager.get("search", q="secret")["items"] == [described]
        eager.delete("users", user="diarist")
        assert eager.get("search", q="secret")["items"] == []
        eager.rebuilt()
        assert traces(eager.state, "Secret Diary") == traces(eager.state, url) == []


def test_stock_beside_a_purchase_is_the_catalogues_word(unhurried):
    item = unhurried.listed("zoe")[0]
    purchase = {"user_id": "last-buyer", "item_id": item, "event": "purchase"}
    stock = {"item_id": item, "available": False}
    unhurried.post("events", add={"saves": [purchase], "items": [stock]})
    unhurried.delete("users", user="last-buyer")
    assert item not in unhurried.listed("zoe")
    unhurried.post("events", add={"items": [stock | {"available": True}]})
    assert unhurried.listed("zoe")[0] == item


def test_rows_of_one_event_that_disagree_are_settled_as_a_rebuild_will(unhurried):
    rows = [
        {"item_id": "twice-titled", "title": "Twice A"},
        {"item_id": "twice-titled", "title": "Twice B"},
        {"item_id": "twice-withdrawn", "available": False},
        {"item_id": "twice-withdrawn", "available": True},
    ]
    unhurried.post("events", add={"items": rows})
    assert unhurried.get("search", q="twice")["items"] == [rows[0]]


def test_a_new_friend_is_counted_at_once(unhurried):
    unhurried.post("events", add={"friends": [{"user_id": "pal-1", "friend_id": "pal-2"}]})
    assert unhurried.get("users", user="pal-1")["friend_count"] == 1


def test_an_item_that_turns_private_is_withdrawn(unhurried):
    first = unhurried.listed("faye")[0]
    unhurried.post("events", add={"items": [{"item_id": first, "private": True}]})
    assert first not in unhurried.listed("faye", k=100)
    unhurried.post("events", add={"items": [{"item_id": first, "available": True}]})
    assert first in unhurried.listed("faye", k=100)


def test_a_time_that_is_still_to_come_is_refused(unhurried):
    saves = [{"user_id": "ada", "item_id": "up", "timestamp": "2199-01-01"}]
    answer = unhurried.http.post("/api/events", json={"add": {"saves": saves}})
    assert answer.is_client_error and "2199-01-01, more than a day ahead" in answer.text
