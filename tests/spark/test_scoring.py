import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import folkwalk as fw
from tests.recommender.test_rules import fitted


def assert_same_lists(found, expected):
    order = ["user_id", "rank"]
    found = pl.DataFrame(found.toArrow())
    assert_frame_equal(found.sort(order), expected.sort(order), check_exact=True)


def test_lists_equal_the_local_ones_and_repeated_users_get_one(adapter, spread, model, events):
    lists = adapter.recommend(model, spread(events["saves"]))
    assert_same_lists(lists, model.recommend(events["saves"]["user_id"]))


def test_every_option_means_what_it_does_locally(adapter, spark, model):
    options = {"k": 3, "offset": 1, "why": True, "include_seen": True, "since": "1975-01-01"}
    denied = ["item 1", "item 2"]
    lists = adapter.recommend(model, model.users, tagged=iter(["jazz"]), deny=denied, **options)
    expected = model.recommend(model.users, tagged="jazz", deny=denied, **options)
    assert len(expected) > 100
    assert_same_lists(lists, expected)


def test_pairs_join_users_whatever_the_type_of_their_ids(adapter, spread, model):
    best = model.recommend(model.users[:40], k=6).select("user_id", "item_id", "rank")
    allow = best.cast({"user_id": pl.Float64})
    deny = best.filter(rank=2).cast({"user_id": pl.String})
    lists = adapter.recommend(model, model.users, allow=spread(allow), deny=deny)
    expected = model.recommend(model.users, allow=allow, deny=deny)
    assert len(expected) == 40 * 5
    assert_same_lists(lists, expected)


def test_a_frame_of_items_filters_for_everyone(adapter, spread, model):
    stocked = model.items[:9]
    lists = adapter.recommend(model, model.users, allow=spread(stocked.to_frame()))
    assert_same_lists(lists, model.recommend(model.users, allow=stocked))


def test_users_without_allowed_pairs_and_an_empty_audience_get_nothing(adapter, spark, model):
    elsewhere = {"user_id": [1], "item_id": ["item 1"]}
    assert adapter.recommend(model, [2, 3], allow=elsewhere).count() == 0
    assert_same_lists(adapter.recommend(model, []), model.recommend([]))


@pytest.mark.parametrize("policy", ["popular", "skip"])
def test_unknown_users_follow_the_policy(adapter, spread, model, policy):
    users = pl.DataFrame({"user_id": ["1", "2", "007", "stranger", "999"]})
    lists = adapter.recommend(model, spread(users), on_unknown=policy)
    assert_same_lists(lists, model.recommend(users["user_id"], on_unknown=policy))


def test_mistakes_are_refused_at_the_call(adapter, spark, model, tmp_path):
    with pytest.raises(fw.UnknownIdError, match="No user 999"):
        adapter.recommend(model, spark.sql("select 999 user_id"))
    for mistake, message in [
        ({"users": spark.sql("select null user_id"), "on_unknown": "skip"}, "id is missing"),
        ({"users": spark.range(1)}, 'users has no column "user_id"'),
        ({"users": None}, "user is None"),
        ({"deny": spark.sql("select 1.5 user_id, 1 item_id")}, "deny, at user_id 1.5"),
        ({"deny": {"user": [1]}}, "deny is not a table of pairs"),
        ({"k": 0}, "k is 0"),
        ({"partitions": 0}, "partitions is 0"),
        ({"colour": "red"}, 'no option "colour"'),
        ({"model": tmp_path / "absent.fwalk"}, "Cannot read"),
    ]:
        with pytest.raises(fw.FolkwalkError, match=message):
            adapter.recommend(**{"model": model, "users": [1], **mistake})


def test_two_models_saved_under_one_name_stay_apart(adapter, spark, model, tmp_path):
    path, other = tmp_path / "site.fwalk", fw.fit(model.data, fw.Popular())
    model.save(path)
    first = adapter.recommend(path, model.users)
    other.save(path)
    second = adapter.recommend(str(path), model.users)
    shipped = spark.sparkContext.listFiles
    adapter.recommend(path, model.users)
    assert spark.sparkContext.listFiles == shipped
    path.unlink()
    assert_same_lists(first, model.recommend(model.users))
    assert_same_lists(second, other.recommend(model.users))


def test_ids_too_large_for_spark_integers_keep_their_value(adapter, spark):
    ids = pl.Series([2**64 - 1, 2**64 - 1, 5], dtype=pl.UInt64)
    model = fw.fit(fw.Dataset({"user_id": ids, "item_id": ids.reverse()}), fw.Popular())
    found = adapter.recommend(model, model.users, why=True).collect()
    assert [(row.user_id, row.item_id) for row in found] == [(5, 5)]


def test_a_worker_loads_a_model_once_and_keeps_to_its_core(adapter, spark, model):
    from folkwalk.spark.model_files import ship

    adapter.recommend(model, model.users).count()
    name = ship(model, spark.sparkContext)

    def inspect(batches):
        import polars as pl
        import pyarrow as pa

        from folkwalk.spark.model_files import received

        list(batches)
        threads = max(pl.thread_pool_size(), received(name).graph.threads)
        yield pa.record_batch({"threads": [threads], "kept": [received(name) is received(name)]})

    found = spark.range(2, numPartitions=2).mapInArrow(inspect, "threads long, kept boolean")
    assert [tuple(row) for row in found.collect()] == [(1, True)] * 2


def test_the_lists_survive_the_loss_of_an_executor(adapter, cluster, spread, model, tmp_path):
    _, driver = cluster

    def pause(batches):
        """Hold each task, with its first lists made, until the executor is dead."""
        import os

        for batch in batches:
            (tmp_path / f"worker-{os.getpid()}").touch()
            deadline = time.monotonic() + 60
            while not (tmp_path / "killed").exists() and time.monotonic() < deadline:
                time.sleep(0.05)
            yield batch

    lists = adapter.recommend(model, spread(model.users.to_frame()), partitions=4)
    held = lists.mapInArrow(pause, lists.schema)
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(assert_same_lists, held, model.recommend(model.users))
        while not (workers := list(tmp_path.glob("worker-*"))) and not job.done():
            time.sleep(0.05)
        worker = psutil.Process(int(workers[0].name.removeprefix("worker-")))
        executors = [child for child in driver.children() if child.name() == "java"]
        (victim,) = set(executors) & set(worker.parents())
        assert len(executors) == 2
        assert not job.done()
        victim.kill()
        (tmp_path / "killed").touch()
        job.result()
    assert not victim.is_running()


@pytest.mark.parametrize("in_spark", [True, False])
def test_recent_events_reach_their_own_users_and_make_sessions(adapter, spread, model, in_spark):
    best = model.recommend([1, 2], k=1)
    recent = pl.DataFrame(
        {
            "user_id": [1, 2, 9999],
            "item_id": [*best["item_id"], "item 1"],
            "event": ["view", "dislike", None],
            "timestamp": pl.Series([1_700_000_000_000_000] * 3).cast(pl.Datetime("us", "UTC")),
        }
    )
    users, given = [1, 2, 3, 9999], spread(recent) if in_spark else recent
    lists = adapter.recommend(model, users, recent=given, include_seen=True)
    assert_same_lists(lists, model.recommend(users, recent=recent, include_seen=True))
    with pytest.raises(fw.UnknownIdError, match="8888"):
        adapter.recommend(model, [9999, 8888], recent=given)


def test_rules_give_the_local_lists(adapter, spark):
    shop = fitted(fw.Blend())
    rules = {"where": {"price": {"max": 30}}, "max_per": {"brand": 2}, "why": True}
    rules |= {"unless": {"tag": "gory"}, "boost": {"category": {"c1": 4}}}
    lists = adapter.recommend(shop, shop.users, **rules)
    assert_same_lists(lists, shop.recommend(shop.users, **rules))
