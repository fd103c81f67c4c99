"""The application's front door: it guards and times every request, and answers the commonest.

FastAPI's work for a request is about as long as a walk. So small lists and small events are seen to
here, on the event loop. All else, and whatever needs an error worded, goes to FastAPI on a lane.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.types import Message, Receive, Scope, Send

from folkwalk.errors import FolkwalkError, shown
from folkwalk.recommender.view import Noun
from folkwalk.server import answers, limits, requests
from folkwalk.server.api import Json, make_api, refused
from folkwalk.server.guard import HEALTH, PROTECTIONS, Guard, Headers, json_body
from folkwalk.server.lanes import Lanes
from folkwalk.server.limits import Refusal
from folkwalk.server.live import Live

_LISTS: dict[tuple[str, str], tuple[type[requests.ItemPage], Callable[[Any, Any], Any]]] = {
    ("GET", "/api/recommend"): (requests.UserItems, answers.recommend),
    ("POST", "/api/recommend"): (requests.Seeded, answers.recommend_for),
    ("GET", "/api/similar-items"): (requests.SimilarItems, answers.similar_items),
}
_FORGETTINGS: dict[str, tuple[Noun, type[requests.Strict]]] = {
    "/api/users": ("user", requests.OneUser),
    "/api/items": ("item", requests.OneItem),
}
_EVENTS = {("POST", "/api/events"), *(("DELETE", path) for path in _FORGETTINGS)}
# What is small: each of these takes the event loop a few milliseconds at most.
_SMALL_QUESTION_BYTES, _SMALL_EVENT_BYTES, _SMALL_LIST, _SMALL_HISTORY = 2_048, 8_192, 200, 5_000


class Front:
    """An ASGI application around the FastAPI one."""

    def __init__(self, live: Live, api_key: str | None) -> None:
        self._live = live
        self._guard = Guard(api_key)
        self._api = make_api(live, needs_key=api_key is not None)
        self._lanes = Lanes(self._api, live)
        paths = self._api.openapi()["paths"]
        self._posted = {path for path in paths if "post" in paths[path]}
        live.metrics.name_paths({"/", *paths})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def send_protected(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *PROTECTIONS]
            await send(message)

        try:
            await self._answer(scope, receive, send_protected)
        except FolkwalkError as error:
            await refused(error)(scope, receive, send_protected)
        finally:
            live, spent = self._live, time.perf_counter() - started
            live.metrics.time_request(live.number, scope["path"], scope["method"], status, spent)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        self._guard.admit(path, headers)
        query, body, answer = _query(scope["query_string"]), b"", None
        if path in HEALTH:  # it must not wait for a lane
            return await self._api(scope, receive, send)
        if method == "POST" and path in self._posted:
            if query:
                raise Refusal(422, f"Put {shown(next(iter(query)))} in the body, not in the query.")
            body = await json_body(headers, receive)
        if (method, path) in _LISTS and len(body or scope["query_string"]) <= _SMALL_QUESTION_BYTES:
            answer = await self._small_list(method, path, from_json(body) if body else query)
        elif (method, path) in _EVENTS and len(body) <= _SMALL_EVENT_BYTES:
            answer = await self._small_event(path, query, body, headers)
        if answer is None:
            return await self._lanes.answer(scope, body, send)
        return await Json(answer)(scope, receive, send)

    async def _small_list(self, method: str, path: str, values: Any) -> Any:
        shape, answer = _LISTS[method, path]
        with suppress(ValidationError):
            asked: Any = shape.model_validate(values)
            is_batch = getattr(asked, "users", None) is not None
            if not is_batch and not asked.why and asked.offset + asked.k <= _SMALL_LIST:
                view, user = await self._live.current(), getattr(asked, "user", None)
                if user is None or view.history_size(user) <= _SMALL_HISTORY:
                    return answer(view, asked)
        return None

    async def _small_event(self, path: str, query: Any, body: bytes, headers: Headers) -> Any:
        given = headers.get(b"idempotency-key")
        key = None if given is None else given.decode("latin-1")
        if key is not None and not 0 < len(key) <= limits.IDEMPOTENCY_KEY_LENGTH:
            return None
        with suppress(ValidationError):
            if path in _FORGETTINGS:
                noun, shape = _FORGETTINGS[path]
                id = getattr(shape.model_validate(query), noun)
                return await self._live.forget(await self._live.current(), noun, id, key)
            events = requests.Events.model_validate_json(body)
            return await self._live.submit(events.model_dump(exclude_defaults=True), key)
        return None


def _query(raw: bytes) -> dict[str, Any]:
    try:
        pairs = parse_qsl(raw.decode(), keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise Refusal(400, "The query is not UTF-8. Percent-encode its UTF-8 bytes.") from None
    query: dict[str, Any] = {}
    for name, value in pairs:
        if name in requests.REPEATABLE:
            query.setdefault(name, []).append(value)
        elif name in query:
            raise Refusal(422, f"The query has {shown(name)} twice. Give it once.")
        else:
            query[name] = value
    return query
