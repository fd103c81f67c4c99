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
from folkwalk.recommender.overlay import user_queries
from folkwalk.server import answers, requests
from folkwalk.server.events import applied, to_log
from folkwalk.server.snapshots import warm_view
from folkwalk.server.view import LiveView

USERS, ITEMS, TAGS = ["u", "v", 7], ["a", "b", 5], ["jazz", "Jazz", "pop"]
TABLES = {
    "saves": {
        "user_id": ["u", "u", "v", "7", "w", "v"],
        "item_id": ["a", "b", "a", "5", "c", "own"],
        "rating": [None, 5, None, None, None, None],
        "title": [None, None, None, None, None, "Diary"],
    },
    "tags": {
        "user_id": ["u", "v", None, "w"],
        "item_id": [5, "a", "b", "c"],
        "tag": [*TAGS, "jazz"],
    },
    "friends": {"user_id": ["u"], "friend_id": ["v"]},
    "items": {"item_id": ["a"], "title": ["A"]},
}
OF_AN_EVENT = {
    "weight": st.sampled_from([0, 2]),
    "rating": st.sampled_from([1, 4]),
    "event": st.sampled_from(["view", "dislike", "shown"]),
    "timestamp": st.sampled_from(["2024-01-01", "2024-01-02"]),
}


def events(users, items, forgetting):
    user, item = st.sampled_from(users), st.sampled_from(items)

    def rows(optional=None, most=2, **required):
        return st.lists(st.fixed_dictionaries(required, optional=optional), max_size=most)

    titled = {"title": st.sampled_from(["One", "Two"])} if forgetting else {}
    tables = {
        "saves": rows(OF_AN_EVENT | titled, user_id=user, item_id=item),
        "tags": rows({"user_id": user}, item_id=item, tag=st.sampled_from(TAGS)),
        "friends": rows({"weight": st.sampled_from([0, 3])}, user_id=user, friend_id=user),
    }
    if forgetting:
        tables["items"] = rows(titled, most=1, item_id=item, available=st.booleans())
    side = st.fixed_dictionaries({}, optional=tables)
    event = st.fixed_dictionaries({"add": side, "remove": side})
    if forgetting:
        event |= st.fixed_dictionaries({"forget": st.lists(user, min_size=1, max_size=1)})
    return st.lists(event, min_size=1, max_size=5)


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
    """The view with these events pending, and the data after its rebuild."""
    view, log = LiveView(model), []
    for event in events:
        log.append(json.loads(to_json(to_log(event, view.meanings, stamp=False))))
        view.apply(log[-1])
        for user in USERS:  # so that a stale copy would show
            answers.recommend(view, requests.UserItems(user=user))
    return view, applied(model.data, log)


@settings(max_examples=80)
@given(events=events([*USERS, "new"], [*ITEMS, "own", "new"], forgetting=True))
def test_events_at_once_equal_events_in_turn(small, events):
    (view, rebuilt), expected = viewed(small, events), one_by_one(small.data, events)
    assert tables(rebuilt) == tables(expected)
    for item in [*ITEMS, "own", "new"]:
        (code,), (theirs,) = view.find("item", [item]), expected.item_ids.find([item])
        if theirs >= 0:
            assert view.shows(code) == expected.rows.item_available[theirs]
            title = view.details(np.array([code])).get("title", [None])[0]
            assert title == expected.details([theirs]).get("title", [None])[0]
        elif code >= 0:  # only an item that a tag with no user held may wait for the rebuild
            assert item == "b"


@settings(max_examples=40)
@given(events=events(USERS, ITEMS, forgetting=False))
def test_a_pending_history_is_the_one_that_a_rebuild_gives(small, events):
    (view, _), expected = viewed(small, events), one_by_one(small.data, events)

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
        query = user_queries(view, view.codes("user", [user]))
        assert named(small.data, query) == named(expected, rebuilt)
        assert query.events().weight.sum() == rebuilt.events().weight.sum()
        if query.recent is None:  # then models read the user's own node instead
            own_node = Queries.of_users(small.graph, query.users)
            assert named(small.data, own_node)["items"] == named(expected, rebuilt)["items"]


def test_a_users_pending_impressions_are_bounded_and_the_latest_count(small):
    def shown(item):
        return {"add": {"saves": [{"user_id": "w", "item_id": item, "event": "shown"}] * 500}}

    view, _ = viewed(small, [{"add": save("w", "own")}, *[shown("b")] * 10])
    assert view.history_size("w") < 2600
    first, *_ = lists = answers.recommend(view, requests.UserItems(user="w"))["items"]
    view.apply(to_log(shown(first["item_id"]), view.meanings, stamp=False))
    assert "own" not in str(lists)
    assert answers.recommend(view, requests.UserItems(user="w"))["items"][0] != first


@pytest.mark.parametrize("kind", [None, "Page_View", "hide", "refund"])
@pytest.mark.parametrize(
    ("weight", "time"), [(None, None), (0, "2024-05-31T12:00+02:00"), (2.5, 1717156800123)]
)
def test_a_plain_row_is_logged_as_it_would_be_through_a_frame(small, kind, weight, time):
    def logged(**more):
        row = {"user_id": " 7", "item_id": "a", "event": kind, "weight": weight, **more}
        # So many that the frame's times are read by polars.
        return to_log(
            {"add": {"saves": [row | {"timestamp": time}] * 20}}, small.view.meanings, stamp=False
        )

    assert logged() == logged(title=None)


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
            {"user_id": a, "item_id": b, "timestamp": t, "weight": w, "event": str(a)}
            for a, b, t, w in cells
        ],
        "tags": [{"item_id": a, "tag": b, "timestamp": t} for a, b, t, _ in cells],
        "items": [{"item_id": b, "title": str(a), "timestamp": t} for a, b, t, _ in cells],
    }
    model = fw.fit(fw.Dataset(saves={"user_id": [1], "item_id": [2]}), fw.Popular())
    try:
        event = requests.Events(add=add, remove=add).model_dump(exclude_defaults=True)
        to_log(event, model.view.meanings, stamp=False)
    except (ValidationError, fw.FolkwalkError):
        assume(False)
    _, rebuilt = viewed(model, [event])
    assert np.all(rebuilt.user_ids.find([cell[0] for cell in cells]) >= 0)
    assert len(rebuilt.saves) == len(cells) + 1


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_be_rebuilt_from_nothing_and_back(name):
    model = fw.fit(fw.Dataset(**TABLES), MODELS[name]())
    model = model.forget(model.users, model.items)
    assert warm_view(model).graph.items == 0
    for table in ("friends", "items", "tags"):
        view = warm_view(model.update(add=fw.Dataset(**{table: TABLES[table]})))
        assert view.find("user", ["u"])[0] >= 0 or view.find("item", ["a"])[0] >= 0


@pytest.fixture
def bookmarks(tmp_path):
    """Its items have titles only because events gave them."""
    path = tmp_path / "saves.csv"
    path.write_text("user,item,title\nu,own,Diary\nu,both,News\nv,both,News\nw,both,News\n")
    return fw.fit(fw.read(path), fw.Popular())


def save(user, item):
    return {"saves": [{"user_id": user, "item_id": item}]}


def test_a_titled_item_that_only_a_forgotten_user_had_is_gone_at_once(bookmarks):
    view, rebuilt = viewed(bookmarks, [{"forget": ["u"]}])
    assert rebuilt.item_ids.series.to_list() == ["both"]
    assert view.find("item", ["both", "own"]).tolist() == [0, -1]


@pytest.mark.parametrize(
    ("events", "title"),
    [
        ([{"add": save("v", "own"), "remove": save("u", "own")}], "Diary"),
        ([{"add": save("v", "own")}, {"remove": save("u", "own")}], "Diary"),
        ([{"forget": ["w"]}, {"add": save("v", "own")}, {"forget": ["u"]}], "Diary"),
        ([{"forget": ["u"]}, {"add": save("v", "own")}], None),
    ],
)
def test_a_title_stays_for_as_long_as_somebody_holds_its_item(bookmarks, events, title):
    view, rebuilt = viewed(bookmarks, events)
    assert answers.described(view, view.find("item", ["own"]))[0]["title"] == title
    assert rebuilt.details(rebuilt.item_ids.find(["own"]))["title"][0] == title
    assert tables(rebuilt) == tables(one_by_one(bookmarks.data, events))
    assert "own" not in rebuilt.without(users=["v"]).item_ids.series


def test_a_title_beside_an_ignored_event_is_not_kept(bookmarks):
    cancelled = [{"user_id": "u", "item_id": "gift", "event": "cancel"}]
    event = {"add": {"saves": cancelled, "items": [{"item_id": "gift", "title": "Ring"}]}}
    view, rebuilt = viewed(bookmarks, [event])
    assert view.find("item", ["gift"])[0] == rebuilt.item_ids.find(["gift"])[0] == -1


def test_an_items_variants_all_meet_rules_before_a_rebuild():
    data = fw.Dataset(**save("u", "hat"), items=[{"item_id": "hat", "colour": "green"}])
    variants = [{"item_id": "hat", "colour": colour} for colour in ("red", "blue")]
    view, rebuilt = viewed(fw.fit(data, fw.Popular()), [{"add": {"items": variants}}])
    assert rebuilt.items["colour"].to_list() == [["blue", "red"]]
    assert [view.matching("colour", (each,))[0] for each in ("red", "blue", "green")] == [1, 1, 0]


def test_a_tag_leaves_with_the_last_of_its_forgotten_rows():
    rows = [("u", "a", "jazz"), ("v", "b", "jazz"), ("v", "c", "jazz"), ("w", "a", "pop")]
    data = fw.Dataset(tags=[dict(zip(("user_id", "item_id", "tag"), r, strict=True)) for r in rows])
    view, _ = viewed(fw.fit(data, fw.Popular()), [{"remove": {"items": [{"item_id": "b"}]}}])
    for user, visible in (("v", [True, True]), ("u", [False, True]), ("w", [False, False])):
        view.apply({"remove": {"users": [{"user_id": user}]}})
        assert view.visible.tags.tolist() == visible
