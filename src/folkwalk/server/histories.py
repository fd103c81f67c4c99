"""Queries that hold what a user did a second ago, before any rebuild has put it in the graph."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from folkwalk.data.rows import NOBODY, span_of
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries
from folkwalk.server.changes import Edits
from folkwalk.server.responses import Id
from folkwalk.server.view import UNKNOWN, View


def of_users(view: View, users: list[Id]) -> Queries:
    """One user who has events of their own, or any number who have none."""
    if len(users) == 1 and (edits := view.changes.edits.get(users[0])) is not None:
        if users[0] not in view.histories:
            view.histories[users[0]] = _edited(view, view.user_code(users[0]), edits)
        queries = view.histories[users[0]]
    else:
        codes = np.array([view.user_code(user) for user in users], np.int32)
        queries = Queries.of_users(view.graph, codes)
    if view.changes.forgotten_users:
        queries = replace(queries, friends=queries.friends.among(view.kept.users))
    return queries


def of_visitor(view: View, items: list[Id], tags: list[str], friends: list[Id]) -> Queries:
    """An item that the graph does not have yet is known by its tags."""
    graph = view.graph
    codes = {item: view.item_code(item) for item in items}
    tag_uses = Counter(set(map(view.tag_code, tags)))
    tag_uses.update(_tags_of(view, (item for item, code in codes.items() if code == UNKNOWN)))
    return Queries.of_visitors(
        _row(dict.fromkeys(codes.values(), 1), graph.items),
        _row(tag_uses, graph.tags),
        _row(dict.fromkeys(map(view.user_code, friends), 1), graph.users),
    )


def _edited(view: View, user: int, edits: Edits) -> Queries:
    """The user's rows in the snapshot, without those taken out and with those put in."""
    graph = view.graph
    saves, taggings, friends = _snapshot_rows(view, user)
    before = len(saves) + len(taggings) + len(friends)
    unsaved = set(map(view.item_code, edits.unsaved))
    saves = {item: weight for item, weight in saves.items() if item not in unsaved}
    taggings = {pair for pair in taggings if pair[0] not in unsaved}
    taggings -= {
        (view.item_code(item), view.tag_code(row["tag"]))
        for (item, _), row in edits.untagged.items()
    }
    friends -= set(map(view.user_code, edits.unfriended))
    retracted = len(saves) + len(taggings) + len(friends) < before

    codes = {item: view.item_code(item) for item in (*edits.saves, *edits.tags)}
    for item in edits.saves:
        saves[codes[item]] = saves.get(codes[item], 0) + edits.weight(item)
    given = [
        (codes[item], view.tag_code(rows[0]["tag"]))
        for item, tags in edits.tags.items()
        for rows in tags.values()
    ]
    given = [pair for pair in given if pair[0] != UNKNOWN and pair not in taggings]
    new_items = [item for item, code in codes.items() if code == UNKNOWN and edits.weight(item)]
    new_tags = Counter(tag for _, tag in given) + _tags_of(view, new_items)
    new_friends = set(map(view.user_code, edits.friends))

    seen = dict.fromkeys((item for item, _ in taggings), 1.0) | saves
    seen |= {code: saves.get(code, 1) for code in codes.values()}
    held = {item: 1 for item, weight in seen.items() if weight > 0}
    whole = Queries(
        np.array([NOBODY], np.int32),
        _row(held, graph.items),
        _row({item: weight for item, weight in saves.items() if weight > 0}, graph.items),
        _row(Counter(tag for _, tag in taggings) + new_tags, graph.tags),
        _row(dict.fromkeys(friends | new_friends, 1), graph.users),
        _row(seen, graph.items),
    )
    if new_items and not whole.items.edges:  # their tags are then all there is to go on
        whole = replace(whole, wishes=whole)
    dismissed = set(codes.values()) - held.keys()
    retracted |= any(item in dismissed for item, _ in taggings)
    if retracted or user == UNKNOWN:
        # Walks from the user's own node would still follow the edges that were taken out.
        return replace(whole, news=whole)
    news = Queries.of_visitors(
        _row({code: 1 for code in codes.values() if code in held}, graph.items),
        _row(new_tags, graph.tags),
        _row(dict.fromkeys(new_friends - friends, 1), graph.users),
    )
    own_node = np.array([user], np.int32)
    return replace(whole, users=own_node, news=None if news.are_blank()[0] else news)


def tags_given(view: View, user: Id, item: Id) -> set[str]:
    """The folded forms of the tags that the user has on the item now."""
    edits, code = view.changes.edits.get(user, Edits()), view.item_code(item)
    _, taggings, _ = _snapshot_rows(view, view.user_code(user))
    tags = [] if item in edits.unsaved else [tag for each, tag in taggings if each == code]
    keys = map(view.changes.key, view.data.tag_names.take(tags).to_list())
    return {key for key in keys if (item, key) not in edits.untagged} | {*edits.tags.get(item, ())}


def _snapshot_rows(
    view: View, user: int
) -> tuple[dict[int, float], set[tuple[int, int]], set[int]]:
    """The user's weight on each saved item, their (item, tag) pairs, and their friends."""
    rows = view.graph.rows

    def own(users: Array, *columns: Array) -> list[list[int]]:
        return [column[span_of(user, users)].tolist() for column in columns]

    if user == UNKNOWN:
        return {}, set(), set()
    return (
        dict(zip(*own(*rows.saves[:3]), strict=True)),
        set(zip(*own(*rows.taggings[:3]), strict=True)),
        set(*own(*rows.friendships)),
    )


def _tags_of(view: View, new_items: Iterable[Id]) -> Counter[int]:
    tags = ({view.tag_code(tag) for tag in set(view.changes.tags_of(item))} for item in new_items)
    return Counter(tag for each in tags for tag in each)


def _row(values: Mapping[int, float], width: int) -> Sparse:
    codes = sorted(values.keys() - {UNKNOWN})
    weights = np.array([values[code] for code in codes])
    return Sparse(np.array([0, len(codes)]), np.array(codes), weights, width)
