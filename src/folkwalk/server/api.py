"""The routes, from which FastAPI makes the OpenAPI schema."""

from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from fastapi.security import APIKeyHeader, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from folkwalk.errors import FolkwalkError, UnknownIdError, shown
from folkwalk.server import answers, explore, requests, responses, status
from folkwalk.server.explore import IdempotencyKey
from folkwalk.server.limits import Refusal
from folkwalk.server.live import Live

_STATIC = Path(__file__).with_name("static")
_FILES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": responses.Problem, "description": "`detail` names the cause"},
    503: {"model": responses.Problem, "description": "Warming up, or the disk has failed"},
}


class Json(JSONResponse):
    def render(self, content: object) -> bytes:
        return to_json(content, inf_nan_mode="null")


def make_api(live: Live, needs_key: bool) -> FastAPI:
    """Every handler is a coroutine, so that it stays on the thread that a view is lent to."""
    api = FastAPI(
        title="folkwalk",
        summary="Recommendations by random walks over saves, tags and friends",
        version=version("folkwalk"),
        docs_url=None,  # both of FastAPI's viewers load their code from another host
        redoc_url=None,
        redirect_slashes=False,
        responses=_PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            [FolkwalkError, RequestValidationError, HTTPException], _on_error
        ),
    )
    # The guard checks the key. This only describes it.
    schemes = APIKeyHeader(name="X-API-Key", auto_error=False), HTTPBearer(auto_error=False)
    guarded = APIRouter(dependencies=[Security(each) for each in schemes if needs_key])
    _add_questions(guarded, live)
    _add_events(guarded, live)
    explore.add_routes(guarded, live)
    _add_operations(api.router, guarded, live)
    api.include_router(guarded)
    _add_page(api.router)
    return api


def refused(error: FolkwalkError) -> Response:
    code = 404 if isinstance(error, UnknownIdError) else getattr(error, "status", 422)
    return Json({"detail": str(error)}, code, {"Retry-After": "2"} if code in (429, 503) else {})


def _add_questions(routes: APIRouter, live: Live) -> None:
    @routes.get("/api/recommend")
    async def recommend(asked: Annotated[requests.UserItems, Query()]) -> responses.ItemList:
        """A user's best unseen items. An unknown user gets popular ones, labelled so."""
        return answers.recommend(live.view, asked)

    @routes.post("/api/recommend", response_model=responses.ItemList | responses.Lists)
    async def recommend_for(asked: requests.Seeded) -> Response:
        """`items` for a visitor or a steered user; `lists` for a batch of `users`."""
        if asked.users is None:
            return Json(answers.recommend_for(live.view, asked))
        # Encoding holds the GIL, so it is done a few lists at a time.
        turns = answers.recommend_in_turns(live.view, asked.users, asked)
        lists = b",".join(Json(turn).body[1:-1] for turn in turns)
        return Response(b'{"lists":[%b]}' % lists, media_type=Json.media_type)

    @routes.get("/api/similar-items")
    async def similar_items(asked: Annotated[requests.SimilarItems, Query()]) -> responses.ItemList:
        """The items most like one."""
        return answers.similar_items(live.view, asked)

    @routes.get("/api/similar-users")
    async def similar_users(asked: Annotated[requests.UserPage, Query()]) -> responses.People:
        """People to follow: those most like the user, leaving out their present friends."""
        return answers.similar_users(live.view, asked)

    @routes.get("/api/recommend-users")
    async def recommend_users(asked: Annotated[requests.ItemAudience, Query()]) -> responses.People:
        """Who should see an item, among those who have not."""
        return answers.recommend_users(live.view, asked)

    @routes.get("/api/suggest-tags")
    async def suggest_tags(asked: Annotated[requests.TagPage, Query()]) -> responses.Tags:
        """Tags that the user might give the item. One of the two may be new, or left out."""
        return answers.suggest_tags(live.view, asked)

    @routes.get("/api/explain")
    async def explain(asked: Annotated[requests.UserAndItem, Query()]) -> responses.Explanation:
        """Each route's share of an item's score, and the user's own things that carried it."""
        return answers.explain(live.view, asked)

    @routes.post("/api/explain")
    async def explain_with_recent(asked: requests.RecentUserAndItem) -> responses.Explanation:
        """The same, for a list that was asked for with `recent`."""
        return answers.explain(live.view, asked)

    @routes.get("/api/search")
    async def search(asked: Annotated[requests.Search, Query()]) -> responses.Found:
        """Users, items and tags whose id, title or name has this text in it."""
        return live.index.search(asked)

    @routes.get("/api/users")
    async def profile(asked: Annotated[requests.UserPage, Query()]) -> responses.Profile:
        """What a user holds."""
        return answers.profile(live.view, asked)


def _add_events(routes: APIRouter, live: Live) -> None:
    @routes.post("/api/events")
    async def events(events: requests.Events, key: IdempotencyKey = None) -> status.Receipt:
        """Apply all of these rows or none. They are on the disk before the answer is sent."""
        return await live.submit(events.model_dump(exclude_defaults=True), key)

    @routes.delete("/api/users")
    async def forget_user(
        asked: Annotated[requests.OneUser, Query()], key: IdempotencyKey = None
    ) -> status.Receipt:
        """Take a user out of every answer now, and out of the state folder at the next rebuild."""
        return await live.forget(live.view, "user", asked.user, key)

    @routes.delete("/api/items")
    async def forget_item(
        asked: Annotated[requests.OneItem, Query()], key: IdempotencyKey = None
    ) -> status.Receipt:
        """Take an item out of every answer now, and out of the state folder at the next rebuild."""
        return await live.forget(live.view, "item", asked.item, key)


def _add_operations(public: APIRouter, guarded: APIRouter, live: Live) -> None:
    @public.get("/api/health/live")
    async def is_live() -> status.Health:
        """The process answers."""
        return {"status": "live"}

    @public.get("/api/health/ready")
    async def is_ready() -> status.Health:
        """The model is loaded and its kernels are warm, so questions are answered."""
        return live.health()

    @guarded.get("/api/info")
    async def info() -> status.Info:
        """The model, its size, and how fresh it is, and what is failing."""
        return live.info()

    @guarded.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Requests, events, rebuilds and memory, for Prometheus."""
        families = live.metrics.families(*live.progress())
        registry: Any = SimpleNamespace(collect=lambda: families)
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _add_page(routes: APIRouter) -> None:
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _FILES}

    @routes.get("/static/{name}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return FileResponse(files[name], media_type=_FILES[files[name].suffix])

    @routes.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page() -> Response:
        return await static("index.html")


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        asked = f"{request.method} {shown(request.scope['path'])}"
        detail = f"{error.detail}: {asked}. The API is described at /openapi.json."
        return Json({"detail": detail}, error.status_code, error.headers)
    if isinstance(error, FolkwalkError):
        return refused(error)
    faults = error.errors() if isinstance(error, RequestValidationError) else []
    # A misspelt name also leaves the right one missing, and is the more telling of the two.
    return refused(_complaint(min(faults, key=lambda fault: fault["type"] != "extra_forbidden")))


def _complaint(fault: dict[str, Any]) -> Refusal:
    """Such as: add.saves[3].weight is -1; it should be greater than or equal to 0."""
    part, *steps = fault["loc"]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    place = shown(path.removeprefix("."))[1:-1] or f"The {part}"
    value, rule = fault["input"], fault["msg"].removeprefix("Value error, ")
    match fault["type"]:
        case "missing":
            message = f"{place} is missing from the {part}"
        case "extra_forbidden":
            message = f"{place} is not a name that this request takes; see /openapi.json"
        case "too_long":
            message = (
                f"{place} has {len(value):,} entries; the limit is {fault['ctx']['max_length']:,}"
            )
        case "value_error" if not steps:
            message = rule
        case _:
            message = f"{place} is {shown(value)}; {rule.replace('Input', 'it', 1)}"
    return Refusal(422, f"{message}.")
