"""The application's front door: it guards and times every request, and answers the commonest."""

import time
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from fastapi import FastAPI
from pydantic import ValidationError
from starlette.types import Message, Receive, Scope, Send

from folkwalk.errors import FolkwalkError, shown
from folkwalk.server import answers, requests
from folkwalk.server.api import Json, make_api, refused
from folkwalk.server.guard import PROTECTIONS, Guard, json_body
from folkwalk.server.limits import Refusal
from folkwalk.server.live import Live

_METHODS = ("GET", "POST", "DELETE")


class Front:
    """An ASGI application around the FastAPI one."""

    def __init__(self, live: Live, api_key: str | None) -> None:
        self._live = live
        self._guard = Guard(api_key)
        self._api: FastAPI = make_api(live, needs_key=api_key is not None)
        paths = self._api.openapi()["paths"]
        self._paths, self._posted = {"/", *paths}, {path for path in paths if "post" in paths[path]}
        self._timer = cache(live.metrics.requests.labels)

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
            # Labels come from a closed set, or strangers could grow the metrics without end.
            method = scope["method"] if scope["method"] in _METHODS else "other"
            path = scope["path"] if scope["path"] in self._paths else "other"
            self._timer(method, path, status).observe(time.perf_counter() - started)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        self._guard.admit(scope["path"], headers)
        query = _query(scope["query_string"])
        if scope["method"] == "GET" and scope["path"] == "/api/recommend":
            # FastAPI's work for a request is about as long as a walk, so it only words the errors.
            with suppress(ValidationError):
                asked = requests.UserItems.model_validate(query)
                return await Json(answers.recommend(self._live.view, asked))(scope, receive, send)
        if scope["method"] == "POST" and scope["path"] in self._posted:
            if query:
                raise Refusal(422, f"Put {shown(next(iter(query)))} in the body, not in the query.")
            receive = _replaying(await json_body(headers, receive))
        return await self._api(scope, receive, send)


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


def _replaying(body: bytes) -> Receive:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    return receive
