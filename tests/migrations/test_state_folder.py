"""A state folder that the first release was killed on, with three events pending."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import folkwalk as fw
from tests.server.process import NEVER, Server, ok, refusal, refused, traces

FORMAT_1 = Path(__file__).with_name("format-1")
# Under their Idempotency-Keys, in the order in which they were sent. Then cy was forgotten.
SENT = {
    "rebuilt": {"add": {"saves": [{"user_id": "nia", "item_id": "alien"}]}},
    "pending": {"add": {"saves": [{"user_id": "nia", "item_id": "heat", "weight": 2}]}},
    "tagged": {
        "add": {
            "tags": [
                {"user_id": "bo", "item_id": "solaris", "tag": "Space", "timestamp": 1717156800}
            ],
            "items": [{"item_id": "moon", "title": "Moon"}],
            "friends": [{"user_id": "nia", "friend_id": "bo"}],
        },
        "remove": {"saves": [{"user_id": "ada", "item_id": "moon"}]},
    },
}


def test_it_opens_whole_with_its_pending_events_and_keys(tmp_path):
    state = shutil.copytree(FORMAT_1 / "state", tmp_path / "state")
    origin = FORMAT_1 / "site", "--state", state, "--rebuild-after", NEVER
    assert "another model" in refusal(*origin)
    with Server(*origin, "--model", "restart-walk") as server:

        def send(key, body):
            return server.http.post("/api/events", json=body, headers={"Idempotency-Key": key})

        assert server.get("info")["pending"] == 3
        assert (server.held("nia"), server.held("ada")) == (["heat", "alien"], ["alien"])
        refused(server.http.get("/api/users?user=cy"), 404)
        for sequence, (key, body) in enumerate(SENT.items(), 1):
            assert ok(send(key, body)) == {"sequence": sequence, "replayed": True}
        refused(send("pending", SENT["rebuilt"]), 409)
        assert server.save("bo", "moon")["sequence"] == 5
    with Server("--state", state, "--rebuild-after", 0) as server:
        server.rebuilt()
    (snapshot,) = state.glob("*.fwalk")
    data = fw.load(snapshot).data
    assert data.saves.drop("timestamp").rows() == [
        ("ada", "alien", 3),
        ("bo", "alien", 1),
        ("bo", "heat", 1),
        ("bo", "moon", 1),
        ("nia", "alien", 1),
        ("nia", "heat", 2),
    ]
    assert data.tags.write_csv(datetime_format="%F %R").endswith("solaris,Space,2024-05-31 12:00\n")
    assert (data.items.rows(), len(data.friends)) == ([("moon", "Moon")], 2)
    assert traces(state, '"cy"') == []


def test_a_pending_title_beside_a_save_still_retitles_its_item(tmp_path):
    state = shutil.copytree(FORMAT_1 / "state", tmp_path / "state")
    moon = {"item_id": "moon", "title": "Moon (2009)"}
    event = {"add": {"saves": [{"user_id": "bo", "item_id": "moon"}], "items": [moon]}}
    with closing(sqlite3.connect(state / "events.sqlite")) as log, log:
        log.execute("INSERT INTO events VALUES (5, ?)", [json.dumps(event).encode()])
    with Server("--state", state, "--rebuild-after", NEVER) as server:
        assert server.get("search", q="moon")["items"] == [moon]


def test_a_pending_event_that_is_dated_ahead_is_kept(tmp_path):
    state = shutil.copytree(FORMAT_1 / "state", tmp_path / "state")
    save = {"user_id": "early", "item_id": "moon", "timestamp": "2199-01-01T00:00:00Z"}
    with closing(sqlite3.connect(state / "events.sqlite")) as log, log:
        body = json.dumps({"add": {"saves": [save]}}).encode()
        log.execute("INSERT INTO events VALUES (5, ?)", [body])
    with Server("--state", state, "--rebuild-after", NEVER) as server:
        assert server.held("early") == ["moon"]
