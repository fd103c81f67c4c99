"""Both executors against the dense twin, on random expressions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkwalk.walks.beam import Beam
from folkwalk.walks.expressions import Damped, Scale, Seed, Step, backward
from folkwalk.walks.lists import CandidateFilter
from folkwalk.walks.neighbors import nearest
from folkwalk.walks.program import Repeat, compile_routes
from folkwalk.walks.walker import Walker
from tests.walks.twin import Maker, evaluate, largest, relation, sparse

SEEDS = st.integers(0, 2**20)
BATCHES = st.sampled_from([1, 3, 5, 34, 70])
WIDE = Beam(1000, 1000)
EXECUTORS = pytest.mark.parametrize("beam", [None, WIDE], ids=["exact", "wide beam"])


def read_all(walker, seeds, sizes):
    """Every node's value on each route in `sizes`."""
    queries = len(next(iter(seeds.values())))
    wanted = {name: sparse(np.ones((queries, size))) for name, size in sizes.items()}
    found = walker.read({name: sparse(rows) for name, rows in seeds.items()}, wanted)
    return {name: values.reshape(queries, -1) for name, values in found.items()}


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6 * expected.max(initial=0))
    assert not found[expected == 0].any()


@EXECUTORS
@settings(max_examples=50)
@given(seed=SEEDS, queries=BATCHES)
def test_routes_that_share_a_beginning_match_the_twin(beam, seed, queries):
    maker = Maker(seed)
    trunk = maker.route(0)
    routes = {"trunk": trunk, "on": trunk @ maker.walk(0, 1, 2), "apart": maker.route(2)}
    sizes = dict(zip(routes, maker.sizes, strict=True))
    walker = Walker(routes, beam)
    # The second batch would show anything that the first left in the scratch memory.
    for seeds in (maker.seeds(queries), maker.seeds(queries)):
        for name, found in read_all(walker, seeds, sizes).items():
            assert_close(found, evaluate(routes[name], seeds))


@EXECUTORS
@settings(max_examples=25)
@given(seed=SEEDS)
def test_a_seed_that_is_left_out_counts_as_empty(beam, seed):
    maker = Maker(seed)
    route, seeds = maker.route(0), maker.seeds(4)
    found = read_all(
        Walker({"route": route}, beam), {"seed1": seeds["seed1"]}, {"route": maker.sizes[0]}
    )
    emptied = {name: rows * (name == "seed1") for name, rows in seeds.items()}
    assert_close(found["route"], evaluate(route, emptied))


@settings(max_examples=100)
@given(seed=SEEDS, width=st.integers(1, 8), fan_out=st.sampled_from([1, 2, 5, 1000]))
def test_a_narrow_beam_keeps_the_heaviest_nodes_and_strongest_edges(seed, width, fan_out):
    maker, beam = Maker(seed, limits=False), Beam(width, fan_out)
    route, seeds = maker.route(0), maker.seeds(3)
    found = read_all(Walker({"route": route}, beam), seeds, {"route": maker.sizes[0]})
    assert_close(found["route"], evaluate(route, seeds, beam))


def test_a_beam_of_equal_nodes_keeps_exactly_its_width():
    route = Seed("start", 50) @ Step(relation(np.eye(50)))
    found = read_all(
        Walker({"route": route}, Beam(7, 1)), {"start": np.ones((1, 50))}, {"route": 50}
    )
    assert sorted(found["route"][0]) == [0] * 43 + [1] * 7


@EXECUTORS
def test_the_limit_of_a_walk_that_stays_put_is_its_start(beam):
    route = Seed("start", 3) @ Damped(Step(relation(np.eye(3))), 0.999, None, 1e-6)
    start = np.array([[0.25, 0, 0.75]])
    assert_close(
        read_all(Walker({"route": route}, beam), {"start": start}, {"route": 3})["route"], start
    )


@EXECUTORS
@settings(max_examples=40)
@given(seed=SEEDS)
def test_backward_is_the_transpose_of_a_linear_route(beam, seed):
    maker = Maker(seed, sharpen=False)
    route, ends = maker.route(0), maker.sizes[0]
    ways = backward(route, Seed("end", ends))
    sizes = {f"seed{kind}": size for kind, size in enumerate(maker.sizes)}
    found = read_all(Walker(ways, beam), {"end": np.eye(ends)}, sizes)
    for name, size in sizes.items():
        units = {other: np.eye(size, sizes[other]) * (other == name) for other in sizes}
        assert_close(found[name], evaluate(route, units).T)


@EXECUTORS
@settings(max_examples=30)
@given(seed=SEEDS, queries=BATCHES, length=st.sampled_from([1, 4, 50]))
def test_best_lists_what_sorting_the_values_would(beam, seed, queries, length):
    maker = Maker(seed)
    walker, seeds, size = (
        Walker({"route": maker.route(0)}, beam),
        maker.seeds(queries),
        maker.sizes[0],
    )
    allowed, barred = maker.rng.random(size) < 0.8, maker.rng.random((queries, size)) < 0.2
    values = read_all(walker, seeds, {"route": size})["route"] * allowed * ~barred
    packed = {name: sparse(rows) for name, rows in seeds.items()}
    lists = walker.best(packed, "route", CandidateFilter(allowed, sparse(barred)), length)
    for nodes, scores, row in zip(*lists, values, strict=True):
        expected = [node for node in np.argsort(-row, kind="stable") if row[node] > 0][:length]
        assert nodes.tolist() == expected + [-1] * (length - len(expected))
        assert scores[: len(expected)].tolist() == row[expected].tolist()


@pytest.mark.parametrize("with_self", [True, False])
@pytest.mark.parametrize(("size", "count"), [(1, 1), (9, 3), (9, 20), (600, 5)])
def test_nearest_keeps_each_rows_largest(size, count, with_self):
    # Whole numbers, so that there are many ties and float32 holds every product exactly.
    edges = np.random.default_rng(size).choice([0, 0, 0, 1, 2], (size, 6))
    there = relation(edges)
    similar = edges @ edges.T * (1 if with_self else 1 - np.eye(size))
    found = nearest(Step(there) @ Step(there.T), size, count, threads=2, with_self=with_self)
    np.testing.assert_array_equal(found.to_scipy().toarray(), largest(similar, similar, count))


def test_routes_that_begin_with_one_loop_run_it_once():
    start = Seed("nodes", 3) @ Damped(Scale(np.ones(3, np.float32)), 0.5, None, 1e-4)
    program = compile_routes({"half": 0.5 * start, "whole": start}, ["nodes"])
    assert sum(isinstance(line, Repeat) for line in program.instructions) == 1
