"""Pending events against their oracle: the library, applying them one at a time."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from pydantic_core import to_json

import folkwalk as fw
from folkwalk.graph.graph import Graph
from folkwalk.models.queries import Queries
from folkwalk.models.registry import MODELS
from folkwalk.server import histories, requests
from folkwalk.server.changes import Changes
from folkwalk.server.snapshots import warm_view
from folkwalk.server.view import IdTypes, View

USERS, ITEMS, TAGS = ["u", "v", 7], ["a", "b", 5], ["jazz", "Jazz", "pop"]
TABLES = {
    "saves": {"user_id": ["u", "u", "v", "7", "w"], "item_id": ["a", "b", "a", "5", "c"]},
    "tags": {
        "user_id": ["u", "v", None, "w"],
        "item_id": [5, "a", "b", "c"],
        "tag": [*TAGS, "jazz"],
    },
    "friends": {"user_id": ["u"], "friend_id": ["v"]},
    "items": {"item_id": ["a"], "title": ["A"]},
}


def events(users, items, forgetting):
    user, item = st.sampled_from(users), st.sampled_from(items)

    def rows(optional=None, most=2, **required):
        return st.lists(st.fixed_dictionaries(required, optional=optional), max_size=most)

    tables = {
        "saves": rows({"weight": st.sampled_from([0, 2])}, user_id=user, item_id=item),
        "tags": rows({"user_id": user}, item_id=item, tag=st.sampled_from(TAGS)),
        "friends": rows(user_id=user, friend_id=user),
    }
    if forgetting:
        fields = {"title": st.sampled_from(["", "New"]), "available": st.booleans()}
        tables["items"] = rows(fields, most=1, item_id=item)
    side = st.fixed_dictionaries({}, optional=tables)
    event = st.fixed_dictionaries({"add": side, "remove": side})
    if forgetting:
        event |= st.fixed_dictionaries({"forget": st.lists(user, min_size=1, max_size=1)})
    return st.lists(event, min_size=1, max_size=4)


def one_by_one(data, events):
    for event in events:
        data = data.without(users=event.get("forget", []))
        data = data.edited(*(fw.Dataset(**event.get(side, {})) for side in ("add", "remove")))
    return data


def tables(data):
    return [table.rows() for table in (data.saves, data.tags, data.friends, data.items)]


@pytest.fixture(scope="module", params=[False, True], ids=["mutual", "directed"])
def small(request):
    return fw.fit(fw.Dataset(**TABLES, directed=request.param), fw.Popular())


def viewed(model, events):
    view = View(model, IdTypes.of(model))
    for event in events:
        view.apply(event)
        for user in USERS:
            histories.of_users(view, [user])  # so that a stale copy would show
    return view


@settings(max_examples=25)
@given(events=events([*USERS, "new"], [*ITEMS, "new"], forgetting=True))
def test_folding_events_equals_applying_them_in_turn(small, events):
    view, expected = viewed(small, events), one_by_one(small.data, events)
    assert tables(view.changes.edited()) == tables(expected)
    available = expected.item_ids.series.filter(expected.rows.item_available)
    for item in [*ITEMS, "new"]:
        assert view.knows_item(item) or str(item) not in expected.item_ids.series
        if view.changes.items.get(item, {}).get("available") is False:
            assert not view.shows_item(item) and str(item) not in available


@settings(max_examples=25)
@given(events=events(USERS, ITEMS, forgetting=False))
def test_a_pending_history_is_the_one_that_a_rebuild_gives(small, events):
    view, expected = viewed(small, events), one_by_one(small.data, events)

    def named(data, query):
        kinds = {"items": data.item_ids, "saves": data.item_ids, "seen": data.item_ids}
        kinds |= {"tags": data.tag_names, "friends": data.user_ids}
        rows = {kind: getattr(query, kind) for kind in kinds}
        return {
            kind: dict(
                zip(kinds[kind].take(row.indices).str.to_lowercase(), row.values, strict=True)
            )
            for kind, row in rows.items()
        }

    for user in USERS:
        rebuilt = Queries.of_users(Graph(expected.rows), expected.user_ids.find([user]))
        query = histories.of_users(view, [user])
        assert named(small.data, query) == named(expected, rebuilt)
        if query.news is None:  # then models read the user's own node instead
            own_node = Queries.of_users(small.graph, query.users)
            assert named(small.data, own_node)["items"] == named(expected, rebuilt)["items"]


ANY_ID = st.text(min_size=1, max_size=4) | st.integers() | st.integers(-(2**65), 2**65).map(str)
ANY_TIME = (
    st.datetimes().map(datetime.isoformat)
    | st.datetimes(timezones=st.just(UTC)).map(lambda t: f"{t.isoformat()[:-6]}+05:30")
    | st.integers(-(2**63), 2**63)
    | st.floats()
)


@settings(max_examples=30)
@given(st.lists(st.tuples(ANY_ID, ANY_ID, ANY_TIME, st.floats(0, 1e12)), min_size=1, max_size=3))
def test_whatever_is_accepted_can_be_rebuilt(cells):
    add = {
        "saves": [
            {"user_id": a, "item_id": b, "timestamp": t, "weight": w} for a, b, t, w in cells
        ],
        "tags": [{"item_id": a, "tag": b, "timestamp": t} for a, b, t, _ in cells],
        "items": [{"item_id": b, "title": str(a), "timestamp": t} for a, b, t, _ in cells],
    }
    try:
        event = requests.Events(add=add, remove=add).model_dump(exclude_defaults=True)
    except ValidationError:
        assume(False)
    changes = Changes(fw.Dataset(saves={"user_id": [1], "item_id": [2]}))
    changes.apply(json.loads(to_json(event)))
    assert np.all(changes.edited().user_ids.find([cell[0] for cell in cells]) >= 0)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_be_rebuilt_from_nothing_and_back(name):
    model = fw.fit(fw.Dataset(**TABLES), MODELS[name]())
    model = model.forget(model.users, model.items)
    assert warm_view(model, IdTypes.of(model)).graph.items == 0
    for table in ("friends", "items", "tags"):
        grown = model.update(add=fw.Dataset(**{table: TABLES[table]}))
        view = warm_view(grown, IdTypes.of(grown))
        assert view.knows_user("u") or view.knows_item("a")


@pytest.fixture
def bookmarks(tmp_path):
    """Its items have titles only because events gave them."""
    path = tmp_path / "saves.csv"
    path.write_text("user,item,title\nu,own,Diary\nu,both,News\nv,both,News\n")
    return fw.fit(fw.read(path), fw.Popular())


def test_a_titled_item_that_only_a_forgotten_user_had_is_gone_at_once(bookmarks):
    view = viewed(bookmarks, [{"forget": ["u"]}])
    assert view.changes.edited().item_ids.series.to_list() == ["both"]
    assert view.shows_item("both") and not view.knows_item("own")


@pytest.mark.parametrize("saver", ["u", "v"])
def test_an_item_keeps_its_title_when_its_only_save_is_replaced(bookmarks, saver):
    add = {"saves": [{"user_id": saver, "item_id": "own"}]}
    remove = {"saves": [{"user_id": "u", "item_id": "own"}]}
    events = (
        [{"add": add}, {"remove": remove}] if saver == "v" else [{"add": add, "remove": remove}]
    )
    rebuilt = viewed(bookmarks, events).changes.edited()
    assert rebuilt.items.rows() == [("both", "News"), ("own", "Diary")]
    assert "own" not in rebuilt.without(users=[saver]).item_ids.series


def test_an_item_that_another_took_up_keeps_its_title_when_its_first_saver_is_forgotten(bookmarks):
    events = [{"add": {"saves": [{"user_id": "v", "item_id": "own"}]}}, {"forget": ["u"]}]
    rebuilt = viewed(bookmarks, events).changes.edited()
    assert rebuilt.items.rows() == [("both", "News"), ("own", "Diary")]
