"""The same seeded events go to a real server and to `update`."""

import random
import shutil

import pytest

import folkwalk as fw
from tests.server.process import NEVER, Server
from tests.server.test_answers import same

EVENTS = [
    {},
    {"weight": 3},
    {"weight": 0},
    {"rating": 5},
    {"rating": 2},
    {"event": "View"},
    {"event": "dislike"},
    {"event": "refund"},
    {"event": "shown"},
]


def random_save(draw, model, user):
    own = model.data.saves.filter(user_id=user)["item_id"].to_list()
    item = draw.choice(own if own and draw.random() < 0.5 else model.items.to_list())
    return {"user_id": user, "item_id": item, **draw.choice(EVENTS)}


def random_event(draw, model, user):
    def tables():
        save = random_save(draw, model, user)
        rows = {
            "saves": save,
            "tags": {"user_id": user, "item_id": save["item_id"], "tag": "space"},
            "friends": {"user_id": user, "friend_id": draw.choice(model.users.to_list())},
        }
        return {name: [rows[name]] for name in draw.sample(sorted(rows), 2)}

    return {"add": tables(), "remove": tables()}


def agree(server, model, user, **options):
    expected = model.recommend(user, why=True, **options)
    same(server.get("recommend", user=user, why=True)["items"], expected)
    steered = model.recommend_for(["heat", "up"], user=user, **options)
    same(server.post("recommend", user=user, items=["heat", "up"])["items"], steered)
    item = expected["item_id"][0]
    routes = model.explain(user, item, **options).drop("why")
    same(server.get("explain", user=user, item=item)["routes"], routes)


@pytest.mark.parametrize("kind", [fw.Blend, fw.RestartWalk])
def test_rankings_explanations_and_tables_agree_before_and_after_rebuilds(model, kind, tmp_path):
    draw, state = random.Random(kind.name), tmp_path / "state"
    current = fw.fit(model.data, kind)
    current.save(tmp_path / "model.fwalk")
    with Server(tmp_path / "model.fwalk", "--state", state, "--rebuild-after", NEVER) as server:
        snapshot = current
        for user in ["newcomer", *draw.sample(model.users.to_list(), 5)]:
            sent = [{"user_id": user, "item_id": "moon"}]
            sent += [random_save(draw, snapshot, user) for _ in range(5)]
            for minute, row in enumerate(sent):
                row["timestamp"] = f"2024-05-31T12:0{minute}:00Z"
            for count, row in enumerate(sent, 1):
                server.post("events", add={"saves": [row]})
                current = current.update(add=fw.Dataset(saves=[row]))
                if server.held(user):
                    agree(server, snapshot, user, recent=sent[:count])
    with Server("--state", state, "--rebuild-after", 0) as server:
        for user in draw.sample(model.users.to_list(), 4):
            for _ in range(3):
                event = random_event(draw, current, user)
                for name, rows in event["add"].items():
                    rows[0] |= {} if name == "friends" else {"timestamp": 20240601}
                server.post("events", **event)
                current = current.update(*(fw.Dataset(**event[side]) for side in ("add", "remove")))
                held = current.graph.user_items.matrix.row(current.data.user_ids.find([user])[0])[0]
                assert set(server.held(user)) == set(current.items[held])
            server.rebuilt()
            agree(server, current, user)
        (path,) = state.glob("*.fwalk")
        rebuilt = fw.load(shutil.copy(path, tmp_path / "rebuilt")).data
    for table in ("saves", "tags", "friends", "items"):
        assert getattr(rebuilt, table).equals(getattr(current.data, table))


def test_steering_holds_after_a_save_is_removed(model_file, tmp_path):
    """On servers of its own, since other tests' events would reach only the rebuilt one."""
    lists = []
    for wait in (NEVER, 0):
        with Server(model_file, "--state", tmp_path / str(wait), "--rebuild-after", wait) as server:
            server.post("events", remove={"saves": [{"user_id": "ada", "item_id": "moon"}]})
            if not wait:
                server.rebuilt()
            rows = server.post("recommend", user="ada", items=["amelie", "notting-hill"])["items"]
            lists.append([row["item_id"] for row in rows])
    assert lists[0] == lists[1]
