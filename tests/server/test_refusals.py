"""Bad input gets a 4xx that names the cause, and strangers get nothing."""

import socket

import httpx
import pytest
import schemathesis
from hypothesis import given, settings
from schemathesis import checks

from folkwalk.server import limits
from folkwalk.server.folder import own_key
from tests.server.process import OWN_KEY, Server, refusal, refused

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("", 422, "user is missing"),
        ("user=", 422, "give 1 to"),
        ("user=ada&k=0", 422, 'k is "0"'),
        ("user=ada&k=1001", 422, "1000"),
        ("user=ada&k=ten", 422, 'k is "ten"'),
        ("user=ada&k=101&why=true", 422, "at most 100"),
        ("user=ada&offset=-1", 422, "offset"),
        ("user=ada&tag=horror", 422, "tag is not a name"),
        ("user=ada&user=bo", 422, '"user" twice'),
        ("user=ada&since=soon", 422, 'since is "soon"'),
        ("user=ada&since=2024-01-01", 422, "no timestamp"),
        ("user=%ED%A0%80", 400, "UTF-8"),
    ],
)
def test_a_bad_query(read_only, query, status, cause):
    assert cause in refused(read_only.http.get(f"/api/recommend?{query}"), status)


def save(fields):
    good = '{"user_id": "clumsy", "item_id": "up"}'
    return f'{{"add": {{"saves": [{good}, {{"user_id": "clumsy", {fields}}}]}}}}'


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("", 400, "not valid JSON"),
        ("[]", 422, "The body is []"),
        ('{"ad": {}}', 422, "ad is not a name"),
        pytest.param("[" * 100_000, 400, "recursion limit", id="nested"),
        pytest.param(" " * (limits.BODY_BYTES + 1), 413, "1,048,576 bytes", id="large"),
        (save('"item_id": "\\ud800"'), 400, "not valid JSON"),
        (save('"item_id": "a", "weight": NaN'), 400, "not valid JSON"),
        (save('"item_id": "a", "weight": 1e999'), 422, "add.saves[1].weight is inf"),
        (save('"item_id": "a", "weight": 3e38'), 422, "add.saves[1].weight"),
        (save('"item_id": "a", "weight": -3'), 422, "add.saves[1]: weight is -3"),
        (save('"item_id": "a", "timestamp": "01-02-03"'), 422, "timestamp"),
        (save('"item_id": null'), 422, "add.saves[1].item_id is missing"),
        (save('"item_id": 1.5'), 422, "item_id is 1.5"),
        (save('"item_id": true'), 422, "whole number"),
        (save('"item_id": ""'), 422, "give 1 to"),
        ('{"remove": {"tags": [{"item_id": "up", "tag": " "}]}}', 422, "blank"),
    ],
)
def test_a_bad_event_applies_none_of_its_rows(unhurried, body, status, cause):
    assert cause in refused(unhurried.http.post("/api/events", content=body, headers=JSON), status)
    refused(unhurried.http.get("/api/users?user=clumsy"), 404)


def test_an_endless_header_is_cut_off(read_only):
    address = read_only.http.base_url
    with socket.create_connection((address.host, address.port), timeout=60) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nX-Long: " + b"x" * limits.HEAD_BYTES)
        assert b"over 65,536 bytes" in connection.recv(1000)


def test_a_body_of_no_stated_length_is_limited_too(unhurried):
    chunks = iter([b" " * (1 << 16)] * 17)
    refused(unhurried.http.post("/api/events", content=chunks, headers=JSON), 413)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"users": list(range(1001))}, "the limit is 1,000"),
        ({"users": list(range(1000)), "k": 101}, "split the batch"),
        ({"users": ["ada"], "items": ["up"]}, "not both"),
    ],
)
def test_a_bad_batch(read_only, body, cause):
    assert cause in refused(read_only.http.post("/api/recommend", json=body), 422)


def test_everything_needs_the_key_but_health_and_the_page(eager):
    schema = eager.http.get("/openapi.json").json()
    routes = [(method, path) for path, methods in schema["paths"].items() for method in methods]
    health = [route for route in routes if "/health/" in route[1]]
    page = [("get", "/"), ("get", "/static/page.js")]
    with httpx.Client(base_url=eager.url, trust_env=False) as stranger:
        for route in [*routes, *page, ("get", "/openapi.json")]:
            for headers in ({}, {"X-API-Key": "open-sesam"}, {"X-API-Key": b"\xe9"}):
                status = stranger.request(*route, headers=headers).status_code
                assert status == (200 if route in health + page else 401), route
    assert len(routes) > 10 and len(health) == 2


def test_any_other_address_needs_a_key(model_file):
    assert "needs an API key" in refusal(model_file, "--host", "0.0.0.0", "--no-key")


def test_the_key_can_be_a_bearer_token(eager):
    def status(token):
        headers = {"Authorization": token}
        return httpx.get(f"{eager.url}/metrics", headers=headers, trust_env=False).status_code

    tokens = "Bearer open-sesame", "bearer open-sesame", "Bearer wrong", "Basic open-sesame"
    assert list(map(status, tokens)) == [200, 200, 401, 401]


def test_a_key_is_made_and_kept_for_its_owner(model_file, tmp_path):
    tmp_path.chmod(0o755)
    with Server(model_file, "--state", tmp_path, key=OWN_KEY) as server:
        server.save("keyed", "up")
        refused(httpx.get(f"{server.url}/api/users?user=ada", trust_env=False), 401)
        key = own_key(tmp_path)  # as the next start will
        assert f"{server.url}/#key={key}" in server.log and len(key) >= 32
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_a_given_key_is_not_logged(eager):
    assert "open-sesame" not in eager.log


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1.example", "["])
def test_a_name_that_was_pointed_at_loopback_is_refused(read_only, host):
    assert "Host" in refused(read_only.http.get("/api/info", headers={"Host": host}), 403)


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "127.0.0.1"])
def test_loopback_names_are_answered(read_only, host):
    assert read_only.http.get("/api/info", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_sites_page_can_neither_read_nor_write(unhurried, headers):
    for method in ("GET", "DELETE", "OPTIONS"):
        response = unhurried.http.request(method, "/api/users?user=ada", headers=headers)
        assert "Another site" in refused(response, 403)
        assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize("kind", ["text/plain", "application/x-www-form-urlencoded", None])
def test_what_a_form_can_send_is_refused(unhurried, kind):
    headers = {"Content-Type": kind} if kind else {}
    refused(unhurried.http.post("/api/events", content="{}", headers=headers), 415)


def test_the_schema_holds_for_generated_requests(eager):
    schema = schemathesis.openapi.from_url(f"{eager.url}/openapi.json", headers=eager.http.headers)
    schema.config.generation.update(modes=list(schemathesis.GenerationMode))
    checks.load_all_checks()
    names = ["not_a_server_error", "status_code_conformance", "content_type_conformance"]
    chosen = checks.CHECKS.get_by_names([*names, "response_schema_conformance"])
    statuses = set()
    for operation in schema.get_all_operations():
        for mode in schemathesis.GenerationMode:
            if mode.is_negative and not operation.ok().query and not operation.ok().body:
                continue

            @settings(max_examples=12)
            @given(case=operation.ok().as_strategy(generation_mode=mode))
            def check(case):
                headers = {"X-API-Key": eager.http.headers["X-API-Key"]}
                statuses.add(case.call_and_validate(headers=headers, checks=chosen).status_code)

            check()
    assert statuses >= {200, 404, 422}
    eager.rebuilt()
    assert "failed" not in eager.log
