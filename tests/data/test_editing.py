from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkwalk.data.dataset import Dataset
from folkwalk.data.notes import Note
from folkwalk.data.rows import select
from folkwalk.errors import FolkwalkError
from tests.data.oracle import (
    ITEMS,
    USERS,
    actual,
    expected,
    final_weights,
    frozen,
    key,
    name,
    pair,
    tables,
)


def leaving_out(source, users=(), items=()):
    def stays(row):
        people = {name(row.get("user_id")), name(row.get("friend_id"))}
        return not people & set(users) and name(row.get("item_id")) not in items

    return {table: list(filter(stays, rows)) for table, rows in source.items()}


def after(base, add, remove, directed):
    pairs = {pair(row) for row in remove["saves"]}
    triples = {(pair(row), key(row["tag"])) for row in remove["tags"]}
    links = {pair(row, "friend_id") for row in remove["friends"]}
    links |= set() if directed else {(b, a) for a, b in links}
    base = leaving_out(base, items={name(row["item_id"]) for row in remove["items"]})
    stated = {name(row["item_id"]): row for row in base["items"]}
    for row in add["items"]:
        fields = {field: value for field, value in row.items() if value is not None}
        stated[name(row["item_id"])] = stated.get(name(row["item_id"]), {}) | fields
    tags = [row for row in base["tags"] if (pair(row), key(row["tag"])) not in triples]
    friends = [row for row in base["friends"] if pair(row, "friend_id") not in links]
    return {
        "saves": [row for row in base["saves"] if pair(row) not in pairs] + add["saves"],
        "tags": [row for row in tags if pair(row) not in pairs] + add["tags"],
        "friends": friends + add["friends"],
        "items": list(stated.values()),
    }


@settings(max_examples=60)
@given(tables(), tables(), tables(), st.booleans())
def test_an_edit_equals_a_fresh_dataset(base, add, remove, directed):
    remove = {table: rows + base[table][:1] for table, rows in remove.items()}
    # An added event that has no date comes after its pair's others, as in no fresh dataset.
    earlier = {pair(row) for row in base["saves"]}
    later = {pair(row) for row in add["saves"]} & earlier
    for rows in (base, add):
        rows["saves"] = [r for r in rows["saves"] if r["timestamp"] or pair(r) not in later]
    data = Dataset.from_state(*Dataset(**base, directed=directed).state())
    before = frozen(data)
    edited = data.edited(add=Dataset(**add), remove=Dataset(**remove))
    rows = after(base, add, remove, directed)
    assert actual(edited) == expected(**rows, directed=directed)
    assert frozen(edited)[0] == frozen(Dataset(**rows, directed=directed))[0]
    assert frozen(data) == before


@given(tables(), st.lists(USERS, max_size=3), st.lists(ITEMS, max_size=2))
def test_forgetting_leaves_the_bytes_of_a_dataset_that_never_knew(source, users, items):
    rest = leaving_out(source, set(map(name, users)), set(map(name, items)))
    assert frozen(Dataset(**source).without(users, items))[0] == frozen(Dataset(**rest))[0]


def test_a_spelling_leaves_with_its_only_user_even_after_other_rows():
    tags = {"user_id": ["ada", "ada", "bo"], "item_id": [1, 2, 1], "tag": ["JaZZ", "JaZZ", "jazz"]}
    data = Dataset.of(Dataset(tags=tags).contents, [Note("ada.html", ["2 bookmarks"])])
    assert data.tag_names.series.to_list() == ["JaZZ"]
    for source in (data, data.with_rows(data.rows)):
        rest = source.without("ada")
        saved = b"".join(array.tobytes() for array in rest.state()[0].values())
        assert b"jazz" in saved
        assert b"JaZZ" not in saved
        assert b"ada" not in saved
        assert rest.notes == ()


@given(tables(), st.integers(0, 3), st.integers(0, 3))
def test_pruning_matches_the_plain_loop(source, min_items, min_users):
    users, items, saves, tags, _ = expected(**source)
    weights = final_weights([source["saves"]])
    held = {row[:2] for row in [*saves, *tags] if row[0] is not None}
    held -= {ids for ids, weight in weights.items() if weight == 0}
    while True:
        by_user, by_item = Counter(u for u, _ in held), Counter(i for _, i in held)
        kept = {(u, i) for u, i in held if by_user[u] >= min_items and by_item[i] >= min_users}
        if kept == held:
            break
        held = kept
    weak_users = {user for user in users if by_user[user] < min_items}
    weak_items = {item for item in items if by_item[item] < min_users}
    pruned = Dataset(**source).prune(min_items=min_items, min_users=min_users)
    assert actual(pruned) == expected(**leaving_out(source, weak_users, weak_items))


def test_pruning_unravels_a_chain_and_stops_at_a_core():
    chain = [(n, n + step) for n in range(200) for step in (0, 1)]
    core = [(u, i) for u in (500, 501) for i in (200, 201)]
    data = Dataset(saves=[{"user_id": u, "item_id": i} for u, i in chain + core])
    assert data.prune(min_items=2, min_users=2).saves.drop("weight").rows() == core


@given(tables(), st.randoms())
def test_other_rows_keep_or_compact_the_vocabularies(source, random):
    data = Dataset(**source)
    saves, taggings = (
        select(table, np.array([random.random() < 0.5 for _ in table.user], bool))
        for table in (data.rows.saves, data.rows.taggings)
    )
    rows = replace(data.rows, saves=saves, taggings=taggings)
    part, small = data.with_rows(rows), data.with_rows(rows, compact=True)
    assert part.rows is rows
    assert part.user_ids is data.user_ids
    fresh = Dataset(part.saves, part.tags, part.friends, part.items)
    assert small.saves.equals(part.saves)
    for table in ("saves", "taggings", "friendships"):
        for ours, theirs in zip(*(getattr(d.rows, table) for d in (small, fresh)), strict=True):
            assert np.array_equal(ours, theirs)
    assert small.item_ids.series.to_list() == fresh.item_ids.series.to_list()


@pytest.mark.parametrize(
    ("added", "dtype"),
    [(1, pl.Int16), ("12", pl.Int16), (2**40, pl.Int64), ("012", pl.String), ("x", pl.String)],
)
def test_the_first_id_type_stays_where_it_can(added, dtype):
    data = Dataset(items=pl.DataFrame({"item_id": [1]}, schema={"item_id": pl.Int16}))
    ids = data.edited(add=Dataset(items={"item_id": [added]})).item_ids
    assert ids.series.dtype == dtype
    assert ids.take(ids.find([1])).to_list() == [1]
    assert set(map(str, ids.series)) == {"1", str(added)}


def test_the_first_stemming_applies_to_changes():
    data = Dataset(tags={"item_id": [1, 2], "tag": ["runs", "runs"]}, stem="english")
    change = [Dataset(tags={"item_id": [item], "tag": ["running"]}) for item in (3, 1)]
    edited = data.edited(*change)
    assert (edited.tags["item_id"].to_list(), len(edited.tag_names)) == ([2, 3], 1)


def test_bad_requests_are_refused():
    heavy = Dataset(saves={"user_id": [1], "item_id": [1], "weight": [3e38]})
    with pytest.raises(FolkwalkError, match="add up to more"):
        heavy.edited(add=heavy)
    with pytest.raises(FolkwalkError, match="add is a DataFrame"):
        heavy.edited(add=heavy.saves)
    with pytest.raises(FolkwalkError, match="min_items is -1"):
        heavy.prune(min_items=-1)
    with pytest.raises(FolkwalkError, match="An id is missing"):
        heavy.without(users=[None])
