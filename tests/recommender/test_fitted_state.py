"""What a model keeps: in its file, and in memory once it is dropped."""

import gc
import weakref

import folkwalk as fw
from tests.graphs import community
from tests.recommender.suite import answers, every_model


@every_model
def test_the_file_does_not_depend_on_which_queries_ran(model, tmp_path):
    fitted = fw.fit(fw.Dataset(**community()), model)
    fitted.save(tmp_path / "before.fwalk")
    answers(fitted)
    fitted.save(tmp_path / "after.fwalk")
    assert (tmp_path / "before.fwalk").read_bytes() == (tmp_path / "after.fwalk").read_bytes()


@every_model
def test_a_dropped_model_is_freed_without_the_garbage_collector(model):
    data = fw.Dataset(**community())
    answers(fw.fit(data, model))  # compiling leaves cycles of its own, through its callers' frames
    gc.disable()
    try:
        fitted = fw.fit(data, model)
        answers(fitted)
        parts = [weakref.ref(part) for part in (fitted, fitted.scorer, fitted.graph.cache)]
        del fitted
        assert [part() for part in parts] == [None] * 3
    finally:
        gc.enable()
