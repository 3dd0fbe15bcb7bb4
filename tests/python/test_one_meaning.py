"""A program means the same by every way into Canter, and after every rewrite."""

import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax

import canter
import harness
from canter import hlo
from harness import ENGINES, PLUGINS, run_canter

STARTS = np.int32([[-1], [3]])
WHOLE_WINDOWS, ELEMENTS = [0, 0, 0, 0, 0], [1, 1, 0, 1, 1]


@jax.jit
def scatter(starts):
    """Windows of three, each partly outside."""
    dims = lax.ScatterDimensionNumbers((1,), (), (0,))
    return lax.scatter_add(jnp.zeros(5), starts, jnp.ones((2, 3)), dims, mode="drop")


def text_of(maker):
    text = scatter.lower(STARTS).as_text()
    if maker != "module marks":
        text = re.sub(r"attributes \{.*?\}", "", text, count=1)
    return text if maker == "result marks" else re.sub(r"\{jax\..*?\}", "", text)


MAKERS = {
    "module marks": WHOLE_WINDOWS,
    "result marks": WHOLE_WINDOWS,
    "no marks": ELEMENTS,
}


@pytest.mark.parametrize("maker", MAKERS)
def test_scatter_on_every_engine(tmp_path, maker):
    for engine in ENGINES:
        (got,) = run_canter(tmp_path, text_of(maker), [STARTS], engine=engine)
        assert got.tolist() == MAKERS[maker]


@pytest.mark.parametrize("command", ["convert", "opt"])
@pytest.mark.parametrize("suffix", ["mlir", "mlirbc", "hlo"])
@pytest.mark.parametrize("maker", MAKERS)
def test_scatter_after_a_rewrite(tmp_path, maker, command, suffix):
    path = tmp_path / f"out.{suffix}"
    harness.canter(command, "-", "-o", path, input=text_of(maker))
    assert canter.compile(path)(STARTS).tolist() == MAKERS[maker]


def test_scatter_in_each_form_that_jax_writes():
    assert scatter(STARTS).tolist() == WHOLE_WINDOWS
    any_count = jax.ShapeDtypeStruct(export.symbolic_shape("n, 1"), np.int32)
    forms = [
        export.export(scatter)(STARTS).serialize(),
        export.export(jax.jit(lambda x: scatter(x[:1].repeat(2, 0))))(
            any_count
        ).serialize(),
        scatter.lower(STARTS).as_text("hlo"),
    ]
    for form in forms:
        assert canter.compile(form)(STARTS).tolist() == WHOLE_WINDOWS


@pytest.mark.parametrize("maker", MAKERS)
def test_scatter_called_from_a_built_function(maker):
    callee = canter.parse(text_of(maker)).functions["main"]
    hlo.func("main")
    main = hlo.return_(hlo.call(callee, hlo.input("starts", "i32", [2, 1])))
    assert canter.compile(main)(STARTS).tolist() == MAKERS[maker]


@pytest.mark.parametrize("maker", MAKERS)
def test_scatter_on_canters_plugin(maker):
    code = canter.compile(text_of(maker), plugin=PLUGINS["canter"])
    assert code(STARTS).tolist() == MAKERS[maker]


X = np.eye(4, dtype=np.float32)
ACCURATE = {
    "operand_precision={highest,high}": lambda x: lax.dot(
        x, x, precision=("highest", "high")
    ),
    "operand_precision={high,high}": lambda x: lax.conv(
        x[None], x[None], (1,), "VALID", precision="high"
    ),
    "algorithm=dot_bf16_bf16_f32_x6": lambda x: lax.dot(
        x, x, precision="BF16_BF16_F32_X6"
    ),
    "result_accuracy={mode=highest}": lambda x: lax.exp(
        x, accuracy=lax.AccuracyMode.HIGHEST
    ),
    "result_accuracy={tolerance={atol=0.5,rtol=0,ulps=2}}": lambda x: lax.tanh(
        x, accuracy=lax.Tolerance(atol=0.5, ulps=2)
    ),
}


@pytest.mark.parametrize("command", ["convert", "opt"])
@pytest.mark.parametrize("attribute", ACCURATE)
def test_hlo_text_keeps_the_accuracy_that_is_asked_for(tmp_path, command, attribute):
    lowered = jax.jit(ACCURATE[attribute]).trace(X).lower(lowering_platforms=("tpu",))
    assert attribute in lowered.as_text("hlo")
    for text in (lowered.as_text(), lowered.as_text("hlo")):
        harness.canter(command, "-", "-o", tmp_path / "out.hlo", input=text)
        assert attribute in (tmp_path / "out.hlo").read_text()


DRAWS = """
func.func @main() -> tensor<3x8xf32> {
  %low = stablehlo.constant dense<0.0> : tensor<f32>
  %high = stablehlo.constant dense<1.0> : tensor<f32>
  %shape = stablehlo.constant dense<[1, 8]> : tensor<2xi64>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %steps = stablehlo.constant dense<3> : tensor<i32>
  %empty = stablehlo.constant dense<0.0> : tensor<3x8xf32>
  %r:2 = stablehlo.while(%i = %zero, %rows = %empty) : tensor<i32>, tensor<3x8xf32>
  cond {
    %more = stablehlo.compare LT, %i, %steps : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %row = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
      : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> tensor<1x8xf32>
    %filled = stablehlo.dynamic_update_slice %rows, %row, %i, %zero
      : (tensor<3x8xf32>, tensor<1x8xf32>, tensor<i32>, tensor<i32>) -> tensor<3x8xf32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %filled : tensor<i32>, tensor<3x8xf32>
  }
  return %r#1 : tensor<3x8xf32>
}"""


def two_calls(text=DRAWS, **options):
    function = canter.compile(text, **options)
    return np.stack([np.asarray(function()) for _ in range(2)])


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_rng_draws_anew_unless_a_seed_repeats_it(engine):
    seeded = two_calls(engine=engine, seed=7)
    assert np.array_equal(seeded, two_calls(seed=7))
    assert len(np.unique(seeded)) == seeded.size
    others = [two_calls(engine=engine, seed=seed) for seed in (8, None, None)]
    rows = np.stack([seeded, *others]).reshape(-1, 8)
    assert len(np.unique(rows, axis=0)) == len(rows)
    with pytest.raises(canter.Error, match="seed must be from 0"):
        canter.compile(DRAWS, seed=-1)


def test_forked_workers_draw_different_numbers():
    script = f"""
import canter, os
run = canter.compile({DRAWS!r})
for _ in range(2):
    if os.fork() == 0:
        print(repr(run()).replace("\\n", ""), flush=True)
        os._exit(0)
    os.wait()
print(repr(run()).replace("\\n", ""))"""
    lines = subprocess.check_output([sys.executable, "-c", script]).splitlines()
    assert len(set(lines)) == 3


def test_the_command_takes_a_seed(tmp_path, monkeypatch):
    (tmp_path / "p.mlir").write_text(DRAWS)

    def drawn(*flags):
        harness.canter("run", tmp_path / "p.mlir", "--output", tmp_path, *flags)
        return np.load(tmp_path / "output_0.npy").tolist()

    assert drawn() != drawn()
    assert drawn("--seed", "7") == two_calls(seed=7)[0].tolist()
    monkeypatch.setenv("CANTER_RNG_SEED", "7")
    assert drawn() == drawn("--seed", "7") != drawn("--seed", "8")


@pytest.mark.parametrize("form", ["hlo", "stablehlo"])
def test_rng_still_draws_anew_after_optimization(tmp_path, form):
    (tmp_path / "p.mlir").write_text(DRAWS)
    text = harness.canter(
        "opt", tmp_path / "p.mlir", "--dialect", form, "-o", "-"
    ).stdout
    drawn = two_calls(text, seed=1)
    assert len(np.unique(drawn)) == drawn.size


SIZED = {
    "set_dimension_size": """%y = stablehlo.set_dimension_size %x, %n, dim = 0
      : (tensor<4xf32>, tensor<i32>) -> !bounded""",
    "dynamic_iota": "%y = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> !bounded",
    "real_dynamic_slice": """%y = stablehlo.real_dynamic_slice %x, %zero, %shape, %one
      : (tensor<4xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> !bounded""",
}


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize("op", SIZED)
def test_a_size_beyond_its_bound_is_an_error(op, engine):
    function = canter.compile(
        f"""!bounded = tensor<?xf32, #stablehlo.bounds<4>>
        func.func @main(%x: tensor<4xf32>, %n: tensor<i32>) -> !bounded {{
          %zero = stablehlo.constant dense<0> : tensor<1xi32>
          %one = stablehlo.constant dense<1> : tensor<1xi32>
          %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
          {SIZED[op]}
          return %y : !bounded
        }}""",
        engine=engine,
    )
    x = np.float32([0, 1, 2, 3])
    for n in (0, 3, 4):
        assert np.asarray(function(x, np.int32(n))).tolist() == x[:n].tolist()
    with pytest.raises(canter.Error, match="the size 5 is beyond its bound 4"):
        function(x, np.int32(5))
    with pytest.raises(canter.Error, match="the size -1 is negative"):
        function(x, np.int32(-1))


def test_devices_agree_on_what_rng_drew(tmp_path):
    (tmp_path / "p.mlir").write_text(
        """sdy.mesh @mesh = <["x"=2]>
        func.func @main() -> (tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>},
                              tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {
          %low = stablehlo.constant dense<0.0> : tensor<f32>
          %high = stablehlo.constant dense<1.0> : tensor<f32>
          %shape = stablehlo.constant dense<8> : tensor<1xi64>
          %x = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
            : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<8xf32>
          %whole = sdy.sharding_constraint %x <@mesh, [{}]> : tensor<8xf32>
          return %whole, %whole : tensor<8xf32>, tensor<8xf32>
        }"""
    )
    harness.canter("run", tmp_path / "p.mlir", "--devices", "2", "--output", tmp_path)
    split, whole = (np.load(tmp_path / f"output_{i}.npy") for i in range(2))
    assert np.array_equal(split, whole)
    assert len(np.unique(whole)) == 8
