"""canter.hlo: every op, the errors, and calls of what it builds."""

import inspect
import pickle
import re
import runpy
import subprocess
import sys
import threading

import ml_dtypes
import numpy as np
import pytest

import canter
import mlir_oracle
from builder_cases import CASES, X
from canter import hlo
from canter._records import records
from harness import ROOT, run_xla

# jaxlib 0.10.2 has StableHLO 1.17.0. test_new_releases.py has a newer one read these.
NEWER_THAN_JAXLIB = {"collective_reduce", "exp2", "log2", "fma"}


def build(case):
    func = hlo.func("main")
    inputs = [hlo.input("", x.dtype, x.shape) for x in case.arguments]
    return hlo.return_(case.build(*inputs), func=func)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("name", CASES)
def test_op_is_built_and_run(name):
    case = CASES[name]
    func = build(case)
    for engine in ("reference", "fast"):
        results = canter.compile(func, engine=engine)(*case.arguments)
        for got, want in zip(as_tuple(results), as_tuple(case.expected), strict=True):
            if want is None:
                assert got is None
                continue
            assert got.shape == want.shape
            assert got.dtype.kind == want.dtype.kind
            np.testing.assert_allclose(got, want, rtol=2e-5, atol=1e-6)
    if name not in NEWER_THAN_JAXLIB:
        assert mlir_oracle.parse(str(func)).operation.verify()


def transfers():
    """Two partitions are fed 5 each. The first sends one more to the second."""
    with hlo.module() as module:
        hlo.func("feed")
        hlo.return_(hlo.constant(5))
        hlo.func("process")
        fed, token = hlo.infeed(hlo.create_token(), result_types=["i32", "token"])
        route = {"channel_id": 1, "source_target_pairs": [[0, 1]]}
        token = hlo.send([fed + 1], hlo.outfeed([fed], token), **route)
        hlo.return_(hlo.recv(token, result_types=["i32", "token"], **route)[0])
    return module


def test_transfers_run_on_a_grid_of_processes():
    module = transfers()
    assert mlir_oracle.parse(str(module)).operation.verify()
    module.add_text("""func.func @main() -> (tensor<i32>, tensor<i32>) {
      %r:2 = "interpreter.run_parallel"() {infeed = [@feed, @feed], programs = [[@process, @process]]}
        : () -> (tensor<i32>, tensor<i32>)
      return %r#0, %r#1 : tensor<i32>, tensor<i32>
    }""")
    assert canter.compile(module, engine="reference")() == (0, 6)


def test_every_op_has_a_case():
    texts = "".join(
        p.text(generic=True) for p in [*map(build, CASES.values()), transfers()]
    )
    assert not {r.name for r in records()} - set(
        re.findall(r'"([a-z]+\.[\w-]+)"\(', texts)
    )


def test_generated_declarations_are_current():
    subprocess.run(
        [sys.executable, ROOT / "scripts/write_bindings.py", "--check"], check=True
    )


@pytest.mark.parametrize(
    ("call", "op", "constraint", "operand", "words"),
    [
        (lambda x: hlo.transpose(x, [1, 1]), "transpose", "C2", "permutation", "1"),
        (lambda x: hlo.reverse(x, [2]), "reverse", "C3", "dimensions", "2"),
        (lambda x: hlo.reshape(x, (4, 2)), "reshape", "C2", None, "8"),
        (lambda x: hlo.slice(x, [0, 0], [2, 4]), "slice", "C3", None, "4"),
    ],
)
def test_an_error_leaves_the_function_as_it_was(call, op, constraint, operand, words):
    func = hlo.func()
    x = hlo.input("x", "f32", X.shape)
    before = str(func)
    with pytest.raises(canter.Error, match=words) as caught:
        call(x)
    error = caught.value
    assert (error.op, error.constraint) == (f"stablehlo.{op}", constraint)
    assert operand in (None, error.operand)
    assert (error.diagnostics[0].file, error.diagnostics[0].line) == (
        __file__,
        call.__code__.co_firstlineno,
    )
    assert str(func) == before
    np.testing.assert_array_equal(canter.compile(hlo.return_(-x))(X), -X)


def test_a_failed_region_leaves_nothing_behind():
    func = hlo.func()
    x = hlo.input("x", "f32", X.shape)
    before = str(func)
    with pytest.raises(ZeroDivisionError):
        hlo.reduce([x], [0], [1], lambda a, b: (a + b, 1 / 0))
    with pytest.raises(canter.Error):
        hlo.reduce([x], [0], [1], lambda a, b: a > b)
    assert str(func) == before
    hlo.return_(x)


def test_values_stay_in_their_function():
    hlo.func("one")
    x = hlo.input("x", "f32")
    hlo.func("two")
    y = hlo.input("y", "f32")
    with pytest.raises(canter.Error, match=r"@one|@two"):
        hlo.add(x, y)
    hlo.return_(y)
    with pytest.raises(canter.Error, match="return"):
        hlo.negate(y)
    hlo.return_(x)


def test_each_thread_has_its_latest_function():
    mine = hlo.func("mine")
    other = threading.Thread(target=lambda: hlo.func("other"))
    other.start()
    other.join()
    assert hlo.return_(hlo.input("x", "i1")) is mine


def test_the_callers_line_is_the_location():
    hlo.func()
    line, y = inspect.currentframe().f_lineno, hlo.exponential(hlo.input("x", "f32"))
    assert f'"{__file__}":{line}:' in hlo.return_(y).text(locations=True)


def test_modules_regions_and_dynamic_sizes():
    with hlo.module("pair") as module:
        hlo.func("square", private=True)
        x = hlo.input("x", "f32", (None,))
        square = hlo.return_(x * x)
        hlo.func("main")
        x, flag = hlo.input("x", "f32", (None,)), hlo.input("flag", "bool")
        hlo.return_(hlo.if_(flag, lambda: hlo.call(square, x), lambda: x + 1))
    run = canter.compile(canter.serialize(module, target="1.0.0"))
    assert run(X[0], True).tolist() == (X[0] ** 2).tolist()
    assert run(X[0, :2], False).tolist() == (X[0, :2] + 1).tolist()


def test_xla_runs_what_is_built():
    hlo.func()
    x = hlo.input("x", "f32", X.shape)
    func = hlo.return_(abs(x) @ hlo.transpose(x, [1, 0]) - [1, 2])
    np.testing.assert_array_equal(run_xla(str(func), [X])[0], abs(X) @ X.T - [1, 2])


class OnlyDlpack:
    def __dlpack__(self, **options):
        return X.__dlpack__(**options)


@pytest.mark.parametrize(
    "given", [X, np.asfortranarray(X), X.astype(">f4"), OnlyDlpack(), X.tolist()]
)
def test_arguments_in_any_form(given):
    hlo.func()
    run = canter.compile(
        hlo.return_(hlo.convert(hlo.input("x", "f32", X.shape), "bf16"))
    )
    assert run(given).dtype == ml_dtypes.bfloat16
    np.testing.assert_array_equal(run(given).astype("f4"), X)
    with pytest.raises(
        canter.Error, match="expects tensor<2x3xf32>, but got tensor<2x3xf64>"
    ):
        run(X.astype("f8"))


def test_importing_leaves_jax_alone():
    subprocess.run(
        [sys.executable, "-c", "import canter, sys; assert 'jax' not in sys.modules"],
        check=True,
    )


def test_the_training_example_learns(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["train.py"])
    runpy.run_path(ROOT / "examples/python/train.py", run_name="__main__")
    before, after, accuracy = map(
        float, re.findall(r"\d+\.\d+", capsys.readouterr().out)
    )
    assert after < before / 10
    assert accuracy > 0.95


def test_many_call_sites_keep_their_own_files_and_lines():
    scope = {"hlo": hlo, "x": hlo.input("x", "f32", func=hlo.func())}
    files = ["a.py", "b.py", "a.py"]
    for file in files:
        exec(compile("x = hlo.negate(x)\n" * 700, file, "exec"), scope)
    text = hlo.return_(scope["x"]).text(locations=True)
    aliases = dict(re.findall(r"^(#\w+) = loc\((.*)\)$", text, re.MULTILINE))
    places = re.findall(r"stablehlo.negate .* loc\((.*)\)", text)
    assert [aliases.get(place, place) for place in places] == [
        f'"{file}":{line}:0' for file in files for line in range(1, 701)
    ]


def test_op_functions_introspect_and_pickle():
    assert list(inspect.signature(hlo.add).parameters)[:2] == ["lhs", "rhs"]
    assert hlo.and_.__doc__.startswith("Add a `stablehlo.and` op.")
    assert pickle.loads(pickle.dumps(hlo.while_)) is hlo.while_
