"""Donated arguments, and results that are written into the caller's arrays."""

import jax.numpy as jnp
import numpy as np
import pytest

import canter
from canter import hlo


def writing_a_row(rows=64):
    hlo.func()
    cache, row = hlo.input("cache", "f32", (rows, 8)), hlo.input("row", "f32", (1, 8))
    at = hlo.input("at", "i32")
    return hlo.return_(
        hlo.dynamic_update_slice(cache, row, [at, hlo.constant(0, "i32")])
    )


def crossing():
    hlo.func()
    a, b = hlo.input("a", "f32", (300,)), hlo.input("b", "f32", (300,))
    return hlo.return_(b + 1, hlo.reverse(a, [0]) * 2)


def crossed(a, b):
    return [b + 1, a[::-1] * 2]


ROW = np.ones((1, 8), "f4")


@pytest.mark.parametrize("rows", [64, None])
def test_a_donated_cache_is_updated_in_place(rows):
    run = canter.compile(writing_a_row(rows), donate=[0])
    first = cache = np.zeros((64, 8), "f4")
    for at in 3, 9:
        cache = run(cache, ROW * at, at)
    run.run_into(cache, cache, ROW * 5, at=5)
    assert cache.ctypes.data == first.ctypes.data
    assert cache[:, 0].tolist() == [i if i in (3, 5, 9) else 0 for i in range(64)]


def test_what_may_not_be_written_is_copied(tmp_path):
    run = canter.compile(writing_a_row(), donate=[0])
    frozen = np.zeros((64, 8), "f4")
    frozen.flags.writeable = False
    canter.parameters.save(tmp_path / "w.irpa", {"w": frozen})
    mapped = canter.parameters.load(tmp_path / "w.irpa")["w"].array()
    for cache in frozen, mapped, jnp.zeros((64, 8)), np.zeros((8, 64), "f4").T:
        assert run(cache, ROW, 2).sum() == 8
        assert not cache.any()


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize("donate", [[], [0], [1], [0, 1]])
def test_arrays_may_overlap_in_any_way(engine, donate):
    run = canter.compile(crossing(), donate=donate, engine=engine)
    for starts in (0, 300), (0, 0), (0, 100), (100, 0):
        for places in None, (0, 300), (300, 0), (600, 900), (50, 350), (600, 0):
            memory = np.arange(1200, dtype="f4")
            a, b = (memory[start : start + 300] for start in starts)
            expected = crossed(a, b)
            if places:
                results = [memory[start : start + 300] for start in places]
                run.run_into(results, a, b)
            else:
                results = run(a, b)
            np.testing.assert_array_equal(results, expected)


def test_a_place_that_is_not_aligned():
    a = np.arange(300, dtype="f4")
    places = [np.zeros(1201, "u1")[1:].view("f4"), np.zeros(300, "f4")]
    canter.compile(crossing()).run_into(places, a, a)
    np.testing.assert_array_equal(places, crossed(a, a))


@pytest.mark.parametrize(
    ("donate", "message"),
    [
        ([2], "argument 2 cannot be donated: @main takes 2 arguments"),
        ([-1], "argument -1 cannot be donated"),
        ([1, 1], "argument 1 is donated twice"),
        (["a"], "each of donate must be an integer, not str"),
        (0, "donate must be a list of integers, not int"),
    ],
)
def test_bad_donations(donate, message):
    with pytest.raises(canter.Error, match=message):
        canter.compile(crossing(), donate=donate)


def test_bad_places():
    run, x = canter.compile(crossing()), np.zeros(300, "f4")
    for places, message in [
        (x, "has 2 results, but there are places for 1"),
        ([x, np.zeros(300)], "but its place is tensor<300xf64>"),
        ([x, np.zeros(600, "f4")[::2]], "must be a writable, dense"),
        ([x, np.broadcast_to(x, 300)], "must be a writable, dense"),
        ([x, [0.0] * 300], "must be a writable, dense"),
    ]:
        with pytest.raises(canter.Error, match=message):
            run.run_into(places, x + 1, x + 1)
        assert not x.any()
