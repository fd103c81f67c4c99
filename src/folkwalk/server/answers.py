"""Answers as JSON, from the same query layer that the library's frames come from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from folkwalk.data.k_core import held_pairs
from folkwalk.data.rows import filled, rows_of
from folkwalk.errors import UnknownIdError, shown
from folkwalk.kernels.jit import Array
from folkwalk.options import OPTIONS
from folkwalk.recommender import answers
from folkwalk.recommender.answers import Batch, Entries, Ranking
from folkwalk.recommender.ids import code_of, first_unknown, seed_codes
from folkwalk.recommender.overlay import Recent
from folkwalk.recommender.reasons import Why, by_row, explanation
from folkwalk.recommender.view import Noun
from folkwalk.server import requests, responses
from folkwalk.server.responses import Id
from folkwalk.server.view import LiveView

_USERS_A_TURN = 32


def recommend(view: LiveView, asked: requests.UserItems) -> responses.ItemList:
    return _one_list(view, _for_users(view, [asked.user], asked), asked)


def recommend_for(view: LiveView, asked: requests.Seeded) -> responses.ItemList:
    """A visitor, or a user steered. Unknown seeds are set aside, unless they are all there is."""
    seeds = {"item": asked.items, "tag": asked.tags, "friend": asked.friends}
    codes, ignored = seed_codes(view, required=asked.user is None, **seeds)
    user = None if asked.user is None else _for_users(view, [asked.user], asked)
    listed = _one_list(view, answers.for_seeds(view, codes, user), asked)
    return listed | {"ignored": [id for _, id in ignored]} if ignored else listed


def recommend_in_turns(
    view: LiveView, users: list[Id], asked: requests.ItemPage
) -> Iterator[list[responses.UserList]]:
    """A few users' lists at a time, so that other requests can be answered in between."""
    options = _options(asked)
    answer = answers.lists(view, _for_users(view, users, asked), asked.k, options)
    typed = int if view.data.user_ids.dtype.is_integer() else ()
    for start in range(0, len(users), size := 1 if options.get("why") else _USERS_A_TURN):
        turn = users[start : start + size]
        entries = answer(slice(start, start + len(turn)))
        lists: list[responses.UserList] = [
            {"user_id": user if isinstance(user, typed) else str(user), "items": []}
            for user in turn
        ]
        for query, row in zip(entries.query.tolist(), _rows(view, entries), strict=True):
            lists[query - start]["items"].append(row)
        yield lists


def similar_items(view: LiveView, asked: requests.SimilarItems) -> responses.ItemList:
    batch = answers.like_items(view, code_of(view, "item", asked.item))
    return _one_list(view, batch, asked)


def similar_users(view: LiveView, asked: requests.UserPage) -> responses.People:
    best = answers.similar_users(view, code_of(view, "user", asked.user), asked.k, asked.offset)
    return {"users": _ranked(view, "user", "user_id", best)}


def recommend_users(view: LiveView, asked: requests.ItemAudience) -> responses.People:
    best = answers.audience(view, code_of(view, "item", asked.item), asked.k, asked.offset)
    return {"users": _ranked(view, "user", "user_id", best)}


def suggest_tags(view: LiveView, asked: requests.TagPage) -> responses.Tags:
    (user, item), _ = seed_codes(view, user=asked.user, item=asked.item)
    best = answers.suggested_tags(view, user, item, asked.k, asked.offset)
    return {"tags": _ranked(view, "tag", "tag", best)}


def explain(view: LiveView, asked: requests.UserAndItem) -> responses.Explanation:
    if not getattr(asked, "recent", None):
        code_of(view, "user", asked.user)
    item = code_of(view, "item", asked.item)
    if not view.shows(int(item[0])):
        raise UnknownIdError(f"Item {shown(asked.item)} is unavailable, so it is in no list.")
    if item[0] >= view.graph.items:
        return {"score": 0, "why": "it is new, and joins lists at the next rebuild", "routes": []}
    query = _for_users(view, [asked.user], asked).make(slice(0, 1))
    names, shares, why = explanation(view, query, item)
    rows = zip(names, shares.tolist(), _because(view, why), strict=True)
    routes: Any = [{"route": name, "share": share, **rest} for name, share, rest in rows if share]
    return {"score": sum(r["share"] for r in routes), "why": why.sentences[0], "routes": routes}


def profile(view: LiveView, asked: requests.UserPage) -> responses.Profile:
    """The items that were taken up since the snapshot come first, the latest at the top."""
    user = code_of(view, "user", asked.user)
    rows = view.rows(user) or view.graph.rows
    own = rows.with_tables({name: rows_of(table, user) for name, table in rows.tables.items()})
    held = dict.fromkeys(filter(view.shows, held_pairs(own)[1].tolist()))
    lately = [entry.fields.get("item") for entry in view.pending.by_user.get(int(user[0]), [])]
    items = list(dict.fromkeys(item for item in reversed(lately) if item in held) | held)
    friends = own.friendships.friend[filled(own.friendships, "weight") > 0]
    forgotten = ~view.visible.users[friends[friends < view.graph.users]]
    return {
        "user_id": view.ids("user", user)[0],
        "items": described(view, np.array(items[asked.offset :][: asked.k], np.int32)),
        "item_count": len(items),
        "friend_count": len(friends) - int(forgotten.sum()),
    }


def described(view: LiveView, items: Array) -> list[Any]:
    return _records({"item_id": view.ids("item", items), **view.details(items)})


def _for_users(view: LiveView, users: list[Id], asked: requests.Strict) -> Batch:
    codes, events = view.codes("user", users), getattr(asked, "recent", None)
    recent = Recent(view, [row.model_dump(exclude_none=True) for row in events]) if events else None
    batch = answers.for_users(view, codes, users, recent)
    if recent is not None or len(users) != 1:
        return batch
    return replace(
        batch, make=lambda span: view.remembered(int(codes[0]), lambda: batch.make(span))
    )


def _options(asked: requests.ItemPage) -> Any:
    return {name: getattr(asked, name, None) for name in OPTIONS}


def _one_list(view: LiveView, batch: Batch, asked: requests.ItemPage) -> responses.ItemList:
    options = _options(asked)
    items = _rows(view, answers.lists(view, batch, asked.k, options)(slice(0, 1)))
    warnings = [f"tagged: {each}" for each in first_unknown(view, "tag", options["tagged"] or [])]
    return {"items": items, "warnings": warnings} if warnings else {"items": items}


def _rows(view: LiveView, entries: Entries) -> list[Any]:
    rows = described(view, entries.item)
    columns = entries.score.tolist(), entries.rank.tolist(), entries.walked.tolist()
    for row, score, rank, walked in zip(rows, *columns, strict=True):
        row["score"], row["rank"], row["source"] = score, rank, "walk" if walked else "popular"
    if (why := entries.why) is not None:
        for row, sentence, because in zip(rows, why.sentences, _because(view, why), strict=True):
            row.update(why=sentence, **because)
    return rows


def _because(view: LiveView, why: Why) -> list[Any]:
    titles = view.details(why.items.indices).get("title", [None] * why.items.edges)
    return _records(
        {
            "because_items": by_row(view.ids("item", why.items.indices), why.items),
            "because_tags": by_row(view.ids("tag", why.tags.indices), why.tags),
            "because_friends": why.friends.tolist(),
            "because_events": why.events,
            "because_picked": why.picked.tolist(),
            "because_status": why.statuses,
            "because_titles": by_row(titles, why.items),
        }
    )


def _ranked(view: LiveView, noun: Noun, name: str, best: Ranking) -> list[Any]:
    ids, scores, ranks = view.ids(noun, best.codes), best.scores.tolist(), best.ranks.tolist()
    return _records({name: ids, "score": scores, "rank": ranks})


def _records(columns: dict[str, list[Any]]) -> list[Any]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
