"""Every question that the API answers from a view, but for search."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from folkwalk.data.ids import canonical
from folkwalk.errors import FolkwalkError, UnknownIdError, shown
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.models.tag_suggestions import suggestions
from folkwalk.recommender.lists import Batch, Entries, answerer, wished
from folkwalk.recommender.options import ListOptions, page
from folkwalk.recommender.reasons import (
    SIMILAR,
    Columns,
    explanation,
)
from folkwalk.server import histories, requests, responses
from folkwalk.server.responses import Id, ListedItem
from folkwalk.server.view import UNKNOWN, View, unknown

_USERS_A_TURN = 32
#: How many of the items that are tagged like a new one stand in for it.
_STAND_INS = 20


def recommend(view: View, asked: requests.UserItems) -> responses.ItemList:
    batch = Batch(1, lambda _: histories.of_users(view, [asked.user]), visible=view.visible)
    return {"items": _one_list(view, batch, asked)}


def recommend_for(view: View, wishes: requests.Wishes) -> responses.ItemList:
    """A visitor, or a user steered. Unknown seeds are set aside, unless they are all there is."""
    strangers: list[tuple[str, Id]] = [
        *(("item", item) for item in wishes.items if not view.knows_item(item)),
        *(("tag", tag) for tag in wishes.tags if view.tag_code(tag) == UNKNOWN),
        *(("user", friend) for friend in wishes.friends if not view.knows_user(friend)),
    ]
    seeds = len(wishes.items) + len(wishes.tags) + len(wishes.friends)
    if wishes.user is None and 0 < seeds == len(strangers):
        new_tags = {view.changes.key(tag) for tag in view.changes.added_tags()}
        if new_tags.isdisjoint(map(view.changes.key, wishes.tags)):
            raise unknown(*strangers[0])
    query = histories.of_visitor(view, wishes.items, wishes.tags, wishes.friends)
    history = None if wishes.user is None else histories.of_users(view, [wishes.user])
    items = _one_list(view, replace(wished(query, history), visible=view.visible), wishes)
    ignored = [id for _, id in strangers]
    return {"items": items, "ignored": ignored} if ignored else {"items": items}


def recommend_in_turns(
    view: View, users: list[Id], asked: requests.ItemPage
) -> Iterator[list[responses.UserList]]:
    """A few users' lists at a time, so that other requests can be answered in between."""
    batch = Batch(
        len(users), lambda span: histories.of_users(view, users[span]), visible=view.visible
    )
    answer = answerer(view.data, view.scorer, batch, asked.k, _options(view, asked))
    start = 0
    while start < len(users):
        turn = users[start : start + (1 if asked.why else _USERS_A_TURN)]
        edited = [place for place, user in enumerate(turn) if user in view.changes.edits]
        turn = turn[: max(edited[0], 1)] if edited else turn
        entries = answer(slice(start, start + len(turn)))
        lists: list[responses.UserList] = [
            {"user_id": view.id_types.user(user), "items": []} for user in turn
        ]
        for query, row in zip(entries.query.tolist(), _rows(view, entries), strict=True):
            lists[query - start]["items"].append(row)
        yield lists
        start += len(turn)


def similar_items(view: View, asked: requests.SimilarItems) -> responses.ItemList:
    view.require(item=asked.item)
    query = replace(histories.of_visitor(view, [asked.item], [], []), likeness=True)
    batch = Batch(1, lambda _: query, lead=SIMILAR, visible=view.visible)
    return {"items": _one_list(view, batch, asked)}


def similar_users(view: View, asked: requests.UserPage) -> responses.People:
    view.require(user=asked.user)
    query = histories.of_users(view, [asked.user])
    own_node = Sparse.one_each(np.array([view.user_code(asked.user)]), view.graph.users)
    places = page(asked.k, asked.offset, view.graph.users)
    return _people(view, view.people.peers(query, own_node, view.kept.users, places.stop), places)


def recommend_users(view: View, asked: requests.ItemAudience) -> responses.People:
    view.require(item=asked.item)
    graph, code = view.graph, view.item_code(asked.item)
    query = histories.of_visitor(view, [asked.item], [], [])
    lately = [view.user_code(u) for u, _ in view.changes.holders(asked.item) if u is not None]
    holders = np.union1d(graph.seen.T.matrix.take(np.array([code])).indices, lately)
    items = _stand_ins(view, query.tags) if code == UNKNOWN else query.items
    barred = Sparse.one_row(holders[holders != UNKNOWN], graph.users)
    places = page(asked.k, asked.offset, graph.users)
    return _people(view, view.people.audience(items, barred, view.kept.users, places.stop), places)


def suggest_tags(view: View, asked: requests.TagPage) -> responses.Tags:
    user, item = asked.user, asked.item
    known_user = user is not None and view.knows_user(user)
    if not known_user and not (item is not None and view.knows_item(item)):
        view.require(user, item)
        raise FolkwalkError("Give a user, an item, or one of each.")
    item_code = UNKNOWN if item is None else view.item_code(item)
    found = suggestions(view.graph, UNKNOWN if user is None else view.user_code(user), item_code)
    given = set() if user is None or item is None else histories.tags_given(view, user, item)
    best = np.flatnonzero(view.kept.tags[found.tags])[: asked.offset + asked.k + len(given)]
    names = view.data.tag_names.take(found.tags[best]).to_list()
    scored = list(zip(names, found.scores[best].tolist(), strict=True))
    if item is not None and item_code == UNKNOWN:
        # A new item's own tags lead. The graph's scores are at most 1.
        own = Counter(view.changes.tags_of(item))
        scored = [(tag, 1 + uses / own.total()) for tag, uses in own.most_common()] + scored
    tags: list[responses.ListedTag] = []
    for tag, score in scored:
        if (key := view.changes.key(tag)) not in given:
            given.add(key)
            tags.append({"tag": tag, "score": score, "rank": len(tags) + 1})
    return {"tags": tags[asked.offset : asked.offset + asked.k]}


def explain(view: View, asked: requests.UserAndItem) -> responses.Explanation:
    view.require(asked.user, asked.item)
    if not view.shows_item(asked.item):
        raise UnknownIdError(f"Item {shown(asked.item)} is unavailable, so it is in no list.")
    if (code := view.item_code(asked.item)) == UNKNOWN:
        return {"score": 0, "why": "it is new, and joins lists at the next rebuild", "routes": []}
    query = histories.of_users(view, [asked.user])
    table = explanation(view.data, view.scorer, query, np.array([code], np.int32), view.visible)
    why = table.pop("why")[0]
    routes = [row for row in _titled(view, table) if row["share"]]
    return {"score": sum(r["share"] for r in routes), "why": why, "routes": routes}


def profile(view: View, asked: requests.UserPage) -> responses.Profile:
    view.require(user=asked.user)
    query = histories.of_users(view, [asked.user])
    held = query.items.indices[view.visible.items[query.items.indices]]
    items: dict[Id, None] = {}
    if (edits := view.changes.edits.get(asked.user)) is not None:
        codes = set(held.tolist())
        for item in reversed([*edits.tags, *edits.saves]):
            code = view.item_code(item)
            is_new = code == UNKNOWN and edits.weight(item) > 0 and view.shows_item(item)
            if is_new or code in codes:
                items[item] = None
    items |= dict.fromkeys(map(canonical, view.data.item_ids.take(held).to_list()))
    return {
        "user_id": view.id_types.user(asked.user),
        "items": view.describe(list(items)[asked.offset : asked.offset + asked.k]),
        "item_count": len(items),
        "friend_count": query.friends.edges,
    }


def _options(view: View, asked: requests.ItemPage) -> ListOptions:
    tagged = asked.tagged and [tag for tag in asked.tagged if view.tag_code(tag) != UNKNOWN]
    return {
        "offset": asked.offset,
        "allow": asked.allow,
        "deny": asked.deny,
        "tagged": tagged,
        "since": None if asked.since is None else str(asked.since),
        "why": asked.why,
        "include_seen": asked.include_seen,
    }


def _one_list(view: View, batch: Batch, asked: requests.ItemPage) -> list[ListedItem]:
    answer = answerer(view.data, view.scorer, batch, asked.k, _options(view, asked))
    return _rows(view, answer(slice(0, 1)))


def _rows(view: View, entries: Entries) -> list[ListedItem]:
    rows = cast(list[ListedItem], view.described(entries.item))
    columns = entries.score.tolist(), entries.rank.tolist(), entries.walked.tolist()
    for row, score, rank, walked in zip(rows, *columns, strict=True):
        row["score"], row["rank"], row["source"] = score, rank, "walk" if walked else "popular"
    if entries.reasons is not None:
        for row, reasons in zip(rows, _titled(view, entries.reasons), strict=True):
            row.update(reasons)
    return rows


def _titled(view: View, reasons: Columns) -> list[Any]:
    """The columns as rows, with the titles of the items that they name."""
    named = list({id: None for ids in reasons["because_items"] for id in ids})
    items = dict(zip(named, view.describe(named), strict=True))
    reasons = reasons | {
        column: [[items[id].get(field) for id in ids] for ids in reasons["because_items"]]
        for column, field in (("because_items", "item_id"), ("because_titles", "title"))
    }
    return [dict(zip(reasons, row, strict=True)) for row in zip(*reasons.values(), strict=True)]


def _people(view: View, best: Sparse, places: slice) -> responses.People:
    ranked = zip(view.user_ids(best.indices[places]), best.values[places].tolist(), strict=True)
    return {
        "users": [
            {"user_id": user, "score": score, "rank": rank}
            for rank, (user, score) in enumerate(ranked, places.start + 1)
        ]
    }


def _stand_ins(view: View, tags: Sparse) -> Sparse:
    """The items whose own tags are most nearly these."""
    item_tags = view.graph.item_tags
    tagged = item_tags.T.matrix.take(tags.indices)
    shared: Array = np.bincount(tagged.indices, tagged.values, view.graph.items)
    likeness = shared * inverse(np.sqrt(item_tags.degrees()))
    candidates = np.flatnonzero(likeness)
    best = np.sort(candidates[np.argsort(-likeness[candidates], kind="stable")[:_STAND_INS]])
    return Sparse.one_row(best, view.graph.items).with_values(likeness[best])
