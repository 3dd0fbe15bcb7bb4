"""Convolutional and quantized networks: their layout, their packed weights, and the kernels for bytes."""

import json
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import canter
from harness import canter as command
from harness import run_xla

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def lower(function, *args):
    return jax.jit(function).lower(*args).as_text()


def schedule(program, folder, *flags):
    command("explain", "-", "--dump-ir", folder, *flags, input=program)
    (path,) = folder.glob("*-schedule.txt")
    return path.read_text()


def network(x, w):
    """A stem, a pool, a residual block, a depthwise block with a gate, and a join, all in NCHW."""

    def conv(x, name, stride=1, groups=1):
        y = lax.conv_general_dilated(
            x, w[name], (stride, stride), "SAME", feature_group_count=groups
        )
        return jax.nn.relu(
            y / np.sqrt(w[name][0].size) + w["bias"][: y.shape[1], None, None]
        )

    x = conv(x, "stem", 2)
    x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), "SAME")
    x = x + conv(conv(x, "wide"), "narrow")
    y = conv(x, "depthwise", groups=32)
    y = y * jax.nn.sigmoid(y.mean((2, 3), keepdims=True))
    x = jnp.concatenate([x[:, 8:], y[:, :8, ::-1]], 1)
    return conv(jnp.pad(x, ((0, 0), (0, 0), (1, 0), (0, 2))), "wide").mean((2, 3))


WEIGHTS = {
    "stem": normal(32, 3, 5, 5),
    "wide": normal(48, 32, 3, 3),
    "narrow": normal(32, 48, 1, 1),
    "depthwise": normal(32, 1, 3, 3),
    "bias": normal(48),
}


@pytest.mark.parametrize("is_gradient", [False, True])
def test_the_authors_layout_costs_no_transposes(tmp_path, is_gradient):
    x = normal(2, 3, 70, 66)
    function = jax.grad(lambda x, w: network(x, w).sum(), 1) if is_gradient else network
    program, args = lower(function, x, WEIGHTS), jax.tree.leaves((x, WEIGHTS))
    got = canter.compile(program)(*args)
    for ours, theirs in zip(
        got if is_gradient else [got], run_xla(program, args), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())
    steps = schedule(program, tmp_path)
    assert re.search(r"convolution\.\d+ tensor<2x18x17x48xf32>", steps)
    assert not re.search(r"transpose\.\d+ tensor<2x\d+x\d+x\d+xf32>", steps)


@pytest.mark.parametrize("special", [np.inf, np.nan, 3e38])
def test_winograd_keeps_extreme_values_where_they_belong(special):
    x, w = normal(1, 32, 30, 30), RNG.uniform(0.1, 0.2, (32, 32, 3, 3)).astype("f4")
    x[0, 3, 7, 8], x[0, 3, 9, 8], x[0, 5, 29, 0] = special, -special, special
    program = lower(lambda x, w: lax.conv(x, w, (1, 1), "SAME"), x, w)
    (expected,) = run_xla(program, [x, w])
    np.testing.assert_allclose(
        canter.compile(program)(x, w), expected, rtol=1e-3, atol=1e-4
    )


def test_a_masked_convolution_does_not_see_what_its_mask_hides():
    x, w = normal(1, 32, 30, 30), normal(32, 32, 3, 3)
    w[:, :, 2, 2] = 0
    run = canter.compile(lower(lambda x, w: lax.conv(x, w, (1, 1), "SAME"), x, w))
    changed = x.copy()
    changed[:, :, 11:13, 11:13] = 1e6
    np.testing.assert_array_equal(run(changed, w)[..., 10, 10], run(x, w)[..., 10, 10])


def test_wide_integers_stay_exact_under_winograd():
    x = RNG.integers(-128, 128, (8, 12, 12, 96)).astype(np.int8)
    w = RNG.integers(100, 128, (3, 3, 96, 32)).astype(np.int8)

    def function(x, w):
        x, w = x.astype(jnp.int32) + 1, w.astype(jnp.int32) + 1
        return lax.conv_general_dilated(
            x, w, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )

    x = np.maximum(x, 120)
    program = lower(function, x, w)
    np.testing.assert_array_equal(
        canter.compile(program)(x, w), run_xla(program, [x, w])[0]
    )


@pytest.mark.parametrize("left", ["i1", "u1"])
@pytest.mark.parametrize("right", ["i1", "u1"])
@pytest.mark.parametrize("features", [3, 20])
def test_a_convolution_of_bytes_pads_with_its_zero_point(
    tmp_path, left, right, features
):
    def codes(dtype, *shape):
        return RNG.integers(0, 256, shape).astype(dtype)

    def function(x, x_zero, w, w_zero):
        x = x.astype(jnp.int32) - x_zero.astype(jnp.int32)
        w = w.astype(jnp.int32) - w_zero.astype(jnp.int32)[:, None, None, None]
        return lax.conv_general_dilated(x, w, (1, 2), ((2, 1), (-1, 3)), (2, 1), (1, 2))

    args = (
        codes(left, 2, features, 9, 11),
        codes(left),
        codes(right, 24, features, 3, 3),
        codes(right, 24),
    )
    program = lower(function, *args)
    np.testing.assert_array_equal(
        canter.compile(program)(*args), run_xla(program, args)[0]
    )
    assert re.search(
        r"convolution\.\d+ tensor<\S+xi32> \[", schedule(program, tmp_path)
    )


def test_quantized_types_are_multiplied_as_bytes(tmp_path):
    a, b = (
        "tensor<16x64x!quant.uniform<i8:f32, 0.5:7>>",
        "tensor<64x24x!quant.uniform<i8:f32, 0.25>>",
    )
    c = "tensor<16x24x!quant.uniform<i8:f32, 64.0:-3>>"
    program = f"""func.func @main(%a: {a}, %b: {b}) -> {c} {{
      %c = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : ({a}, {b}) -> {c}
      return %c : {c}
    }}"""
    x, w = RNG.integers(-128, 128, (16, 64)), RNG.integers(-128, 128, (64, 24))
    expected = np.clip(np.rint((x - 7) @ w / 512 - 3), -128, 127)
    np.testing.assert_array_equal(
        canter.compile(program)(x.astype("i1"), w.astype("i1")), expected
    )
    assert re.search(r"dot\.\d+ tensor<16x24xi32>", schedule(program, tmp_path))


def layer(rows, depth, columns):
    x, w, y = (
        f"tensor<{m}x{n}xf32>"
        for m, n in [(rows, depth), (depth, columns), (rows, columns)]
    )
    return f"""util.global private @w = #flow.parameter.named<"w"> : {w}
    func.func @main(%x: {x}) -> {y} {{
      %w = util.global.load @w : {w}
      %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : ({x}, {w}) -> {y}
      return %y : {y}
    }}"""


def test_weights_that_are_given_anew_are_packed_anew():
    x, w = normal(16, 128), normal(128, 256)
    runs = []
    for _ in range(3):
        w[5, 7] += 10
        runs.append(canter.compile(layer(16, 128, 256), parameters={"": {"w": w}}))
        np.testing.assert_allclose(runs[-1](x), x.astype("f8") @ w, atol=1e-4)


def test_executables_and_shapes_share_packed_weights(tmp_path):
    def anonymous_mib():
        return (
            int(
                re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1]
            )
            / 1024
        )

    w = normal(2048, 4096)
    canter.parameters.save(tmp_path / "w.irpa", {"w": w})
    weights = canter.parameters.load(tmp_path / "w.irpa")
    runs = [canter.compile(layer("?", *w.shape), parameters=weights) for _ in range(4)]
    runs[0](normal(8, 2048))
    before = anonymous_mib()
    results = [
        (x, run(x))
        for run in runs
        for x in (normal(rows, 2048) for rows in range(9, 19))
    ]
    assert anonymous_mib() - before < 24  # Each of 40 copies would take 32.
    for x, y in results[::13]:
        np.testing.assert_allclose(y, x @ w, atol=1e-3)


@pytest.mark.parametrize(("columns", "is_packed"), [(1024, True), (17_000, False)])
def test_a_large_archive_is_not_doubled(tmp_path, columns, is_packed):
    canter.parameters.save(
        tmp_path / "w.irpa", {"w": np.eye(4096, columns, dtype="f4")}
    )
    report = command(
        "explain",
        "-",
        "--json",
        "--parameters",
        tmp_path / "w.irpa",
        input=layer(16, 4096, columns),
    )
    assert json.loads(report.stdout)["kept_bytes"] == is_packed * 4 * 4096 * columns
