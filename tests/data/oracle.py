"""The rules of a Dataset in plain Python, and strategies for small, messy tables."""

import unicodedata
from collections import Counter
from datetime import UTC, datetime

import numpy as np
from hypothesis import strategies as st

USERS = st.sampled_from([1, "1", 1.0, 2, 10, -3, "007", "7", "ada", "Ada", "é", 2**40])
ITEMS = st.sampled_from([5, "5", 6, 11, "a", "AC/DC", "05", "日本"])
TAGS = st.sampled_from(["rock", "Rock", " ROCK ", "pop", "Straße", "STRASSE", "nan", "80"])
TIMES = st.none() | st.integers(1, 4).map(lambda day: datetime(2020, 1, day, tzinfo=UTC))


def _table(**columns):
    return st.lists(st.fixed_dictionaries(columns), max_size=8)


def tables(tags=TAGS):
    return st.fixed_dictionaries(
        {
            "saves": _table(
                user_id=USERS,
                item_id=ITEMS,
                weight=st.sampled_from([None, 0, 1, 2.5]),
                timestamp=TIMES,
            ),
            "tags": _table(user_id=st.none() | USERS, item_id=ITEMS, tag=tags, timestamp=TIMES),
            "friends": _table(user_id=USERS, friend_id=USERS),
            "items": st.lists(
                st.fixed_dictionaries(
                    {
                        "item_id": ITEMS,
                        "title": st.sampled_from([None, "One", "Två"]),
                        "timestamp": TIMES,
                        "available": st.none() | st.booleans(),
                    }
                ),
                max_size=3,
                unique_by=lambda row: name(row["item_id"]),
            ),
        }
    )


def name(value):
    return None if value is None else str(int(value) if isinstance(value, float) else value)


def key(tag):
    return unicodedata.normalize("NFKC", tag or "").casefold().strip()


def pair(row, second="item_id"):
    return name(row["user_id"]), name(row[second])


def _earliest(times):
    return None if None in times else min(times)


def expected(saves, tags, friends, items, directed=False):
    undated, save_rows, bare, tag_times = Counter(), [], {}, {}
    for row in saves:
        weight = 1 if row["weight"] is None else row["weight"]
        if row["timestamp"] is None:
            undated[pair(row), weight > 0] += weight
        else:
            save_rows.append((*pair(row), weight, row["timestamp"]))
    save_rows += [(*ids, weight, None) for (ids, _), weight in undated.items()]
    tagged = [row for row in tags if key(row["tag"])]
    for row in tagged:
        tag_times.setdefault((*pair(row), key(row["tag"])), []).append(row["timestamp"])
    present = {pair(row) for row in saves} | {pair(row) for row in tagged}
    for row in tags:
        if row["user_id"] is not None and pair(row) not in present:
            bare.setdefault(pair(row), []).append(row["timestamp"])
    uses = Counter(use[2] for use in {(*pair(row), row["tag"].strip()) for row in tagged})
    spelling = {key(text): text for text in sorted(uses, key=lambda text: (uses[text], text))}
    links = {pair(row, "friend_id") for row in friends}
    links |= set() if directed else {(b, a) for a, b in links}
    save_rows = Counter(save_rows + [(*ids, 1, _earliest(times)) for ids, times in bare.items()])
    tag_rows = {(u, i, spelling[t], _earliest(times)) for (u, i, t), times in tag_times.items()}
    stated = {name(row["item_id"]): row for row in items}
    about = {}
    for item in {name(row["item_id"]) for row in saves + tags + items}:
        row = stated.get(item, {})
        saved = {(u, i) for u, i, *_ in save_rows}
        events = [time for _, i, _, time in save_rows if i == item]
        events += [t for u, i, _, t in tag_rows if i == item and (t or (u and (u, i) not in saved))]
        date = row.get("timestamp") or (_earliest(events) if events else None)
        about[item] = (row.get("title"), date, row.get("available") is not False)
    users = {row[0] for row in [*save_rows, *tag_rows]} | {user for link in links for user in link}
    return users - {None}, about, save_rows, tag_rows, links


def final_weights(batches):
    """Each pair's weight after batches of events, by living through them in order."""
    timeline = {}
    for turn, rows in enumerate(batches):
        before = {ids: max(event[0] for event in events) for ids, events in timeline.items()}
        for row in rows:
            kind, rating = row.get("event"), row.get("rating")
            weight = next(value for value in (row.get("weight"), rating, 1) if value is not None)
            weight *= kind != "dislike" and (rating is None or rating >= 3)
            if kind != "refund":
                when = (row["timestamp"].day, 0) if row["timestamp"] else None
                when = when or (before.get(pair(row), 0), turn)
                event = (*when, weight > 0, rating or 0, weight, kind)
                timeline.setdefault(pair(row), []).append(event)
    weights = {}
    for ids, events in timeline.items():
        interest, rated, dismissed = 0, 0, False
        for *_, rating, weight, kind in sorted(events, key=lambda event: event[:5]):
            if kind == "shown":
                continue
            if weight == 0:
                interest, rated, dismissed = 0, 0, True
            elif rating:
                rated, dismissed = weight, False
            else:
                interest, dismissed = interest + weight, dismissed and kind not in (None, "like")
            weights[ids] = 0 if dismissed else interest + rated
    return weights


def actual(data):
    """The same five things as `expected`, read from the integer rows."""
    rows = data.rows
    users = [*map(name, data.user_ids.series), None]
    items, tags = list(map(name, data.item_ids.series)), data.tag_names.series.to_list()
    assert (rows.user_count, rows.item_count) == (len(users) - 1, len(items))
    assert rows.tag_count == len(tags) == len(set(rows.taggings.tag))
    for columns in (rows.saves[:2], rows.taggings[:3], rows.friendships[:2]):
        listed = list(zip(*columns, strict=True))
        assert listed == sorted(listed if columns[0] is rows.saves.user else set(listed))
        assert all(column.dtype == np.int32 and not column.flags.writeable for column in columns)

    def dates(times, count):
        if times is None:
            return [None] * count
        assert times.max() > 0 or times is rows.item_time
        return [datetime.fromtimestamp(t / 1e6, UTC) if t > 0 else None for t in times]

    def events(table):
        return zip(*table[:3], dates(table.time, len(table.user)), strict=True)

    titles = data.details(np.arange(len(items))).get("title", [None] * len(items))
    about = zip(titles, dates(rows.item_time, len(items)), rows.item_available, strict=True)
    return (
        set(users) - {None},
        dict(zip(items, about, strict=True)),
        Counter((users[u], items[i], float(w), time) for u, i, w, time in events(rows.saves)),
        {(users[u], items[i], tags[t], time) for u, i, t, time in events(rows.taggings)},
        {(users[u], users[f]) for u, f in zip(*rows.friendships[:2], strict=True)},
    )


def frozen(data):
    arrays, meta = data.state()
    return {name: (array.dtype, array.tobytes()) for name, array in arrays.items()}, meta
