"""Over HTTP, a model says what it says in Python."""

import pytest

from tests.server.process import ok, refused


def roughly(value):
    return pytest.approx(value, rel=1e-4) if isinstance(value, float) else value


def same(rows, frame):
    expected = frame.drop("similar_to", strict=False).to_dicts()
    assert expected
    names = expected[0].keys() & rows[0].keys()
    assert names >= expected[0].keys() - {"user_id"}
    assert [{name: row[name] for name in names} for row in rows] == [
        {name: roughly(row[name]) for name in names} for row in expected
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 3, "offset": 2},
        {"k": 1000},
        {"tagged": ["horror", "Romance"]},
        {"why": True},
        {"include_seen": True},
        {"allow": ["alien", "up", "heat", "nothing"]},
        {"deny": ["arrival", "gattaca"]},
    ],
    ids=str,
)
def test_lists_are_the_librarys(read_only, model, options):
    expected = model.recommend("ada", **options)
    same(read_only.get("recommend", user="ada", **options)["items"], expected)
    same(read_only.post("recommend", user="ada", **options)["items"], expected)
    similar = read_only.get("similar-items", item="alien", **options)["items"]
    same(similar, model.similar_items("alien", **options))


@pytest.mark.parametrize(
    "seeds",
    [
        {},
        {"items": ["alien", "heat"]},
        {"tags": ["Horror"]},
        {"friends": ["ada"]},
        {"user": "ada", "tags": ["romance"]},
        {"user": "ada", "items": ["heat"]},
    ],
    ids=str,
)
def test_visitors_are_the_librarys(read_only, model, seeds):
    found = read_only.post("recommend", why=True, **seeds)["items"]
    same(found, model.recommend_for(why=True, **seeds))


def test_a_batch_has_a_list_for_each_user_in_order(read_only, model):
    users = ["stranger", *model.users.reverse(), "ada", *model.users]
    lists = read_only.post("recommend", users=users, k=4)["lists"]
    assert [each["user_id"] for each in lists] == users
    for each in lists:
        same(each["items"], model.recommend(each["user_id"], 4, on_unknown="popular"))
    assert read_only.post("recommend", users=[]) == {"lists": []}


def test_an_offer_of_http_2_does_not_lose_the_body(read_only):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}
    assert (
        len(ok(read_only.http.post("/api/recommend", json={"k": 2}, headers=offer))["items"]) == 2
    )


def test_an_empty_allow_list_gives_nothing(read_only):
    assert read_only.post("recommend", user="ada", allow=[]) == {"items": []}


def test_an_unknown_user_gets_popular_items_labelled_so(read_only):
    items = read_only.get("recommend", user="stranger")["items"]
    assert [(row["source"], row["score"]) for row in items] == [("popular", 0)] * 10


def test_unknown_seeds_are_reported(read_only):
    assert read_only.post("recommend", items=["alien", "nope"])["ignored"] == ["nope"]
    alone = read_only.http.post("/api/recommend", json={"items": ["nope"]})
    assert 'No item "nope"' in refused(alone, 404)


def test_people_and_tags_are_the_librarys(read_only, model):
    peers = read_only.get("similar-users", user="ada", k=4, offset=1)["users"]
    same(peers, model.similar_users("ada", 4, offset=1))
    same(read_only.get("recommend-users", item="alien")["users"], model.recommend_users("alien"))
    for user, item in [("ada", "alien"), ("ada", "heat"), ("ada", None), (None, "heat")]:
        query = {name: id for name, id in {"user": user, "item": item}.items() if id}
        tags = read_only.get("suggest-tags", **query)["tags"]
        same(tags, model.suggest_tags(user, item))


def test_shares_add_up_to_the_listed_score(read_only, model):
    (best,) = read_only.get("recommend", user="ada", k=1, why=True)["items"]
    found = read_only.get("explain", user="ada", item=best["item_id"])
    assert found["score"] == pytest.approx(best["score"], rel=1e-3)
    assert found["why"] == best["why"]
    same(found["routes"], model.explain("ada", best["item_id"]).drop("why"))


def test_search_ignores_case_and_accents_and_puts_whole_names_first(read_only):
    found = read_only.get("search", q="ALÍEN")
    assert found["items"][0] == {"item_id": "alien", "title": "Alien (1979)"}
    assert read_only.get("search", q="ada")["users"][0] == {"user_id": "ada"}
    assert read_only.get("search", q="fiction")["tags"] == [{"tag": "science fiction"}]
    assert read_only.get("search", q=".*") == {"users": [], "items": [], "tags": [], "matches": {}}
    most_used = read_only.get("search", k=3)
    assert most_used.pop("matches") == {"users": 30, "items": 70, "tags": 38}
    assert list(map(len, most_used.values())) == [3, 3, 3]


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("similar-items", {"item": "nope"}),
        ("recommend-users", {"item": "nope"}),
        ("similar-users", {"user": "nope"}),
        ("suggest-tags", {"user": "nope"}),
        ("explain", {"user": "ada", "item": "nope"}),
        ("users", {"user": "nope"}),
    ],
)
def test_an_unknown_id_is_named(read_only, path, query):
    assert '"nope"' in refused(read_only.http.get(f"/api/{path}", params=query), 404)


def test_without_state_the_server_is_read_only_and_says_so(read_only):
    assert "read-only" in read_only.log
    assert read_only.get("info")["read_only"] is True
    assert "--state" in refused(read_only.http.post("/api/events", json={}), 403)
    assert "--state" in refused(read_only.http.delete("/api/users?user=ada"), 403)


def test_metrics_count_requests_under_a_closed_set_of_labels(read_only):
    read_only.listed("ada")
    read_only.http.get("/some/secret")
    text = read_only.http.get("/metrics").text
    assert 'folkwalk_request_seconds_count{method="GET",path="/api/recommend",status="200"}' in text
    assert 'path="other",status="404"' in text
    assert "secret" not in text


def test_recent_events_are_the_librarys(read_only, model):
    recent = [
        {"user_id": "ada", "item_id": "alien", "event": "dislike"},
        {"user_id": "guest", "item_id": "heat", "timestamp": "2024-05-31"},
        {"user_id": "guest", "item_id": "unheard"},
    ]
    for each in read_only.post("recommend", users=["ada", "guest"], recent=recent)["lists"]:
        user, rows = each["user_id"], each["items"]
        same(rows, model.recommend(user, recent=recent))
        assert read_only.post("recommend", user=user, recent=recent)["items"] == rows
        found = read_only.post("explain", user=user, item=rows[0]["item_id"], recent=recent)
        assert found["score"] == pytest.approx(rows[0]["score"], rel=1e-3)
    assert "no user" in refused(read_only.http.post("/api/recommend", json={"recent": recent}), 422)
