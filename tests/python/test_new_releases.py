"""StableHLO from 1.21.0 on, and what the installed JAX lowers to.

Each feature runs on every engine, against NumPy. The installed jaxlib is the oracle for
files: it reads and writes every release that it knows, so the newest tests the most.
"""

import dataclasses
import re
from fractions import Fraction

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import export, lax
from jaxlib import _jax
from jaxlib.mlir.dialects import sdy

import mlir_oracle as mlir
from harness import ENGINES, canter, load_outputs, run_canter, save_inputs
from programs import Program, tensor, ulps

NEWEST = 27
KNOWN = min(int(mlir.VERSION.split(".")[1]), NEWEST)
rng = np.random.default_rng(0)


def convert(program, *flags, status=0):
    data = program.encode() if isinstance(program, str) else program
    flags = ("--strip-locations", *flags)
    done = canter(
        "convert", "-", "-o", "-", *flags, input=data, text=False, status=status
    )
    return done.stderr.decode() if status else bytes(done.stdout)


def run_file(folder, contents, inputs, *flags, engine=None):
    (folder / "program").write_bytes(contents)
    for stale in folder.glob("input_*.npy"):
        stale.unlink()
    save_inputs(folder, inputs)
    places = ["--input", folder, "--output", folder]
    canter("run", folder / "program", *places, *flags, engine=engine)
    return load_outputs(folder)


def whole(*shape, low=-4, high=5):
    return rng.integers(low, high, shape).astype(np.float32)


@dataclasses.dataclass
class Feature:
    since: int  # The minor version.
    program: Program
    results: list[str]
    expected: list[np.ndarray]
    downgrades: bool = False
    tolerance: float = 0

    @property
    def text(self):
        return self.program.text(*self.results)

    def check(self, got):
        for a, b in zip(got, self.expected, strict=True):
            np.testing.assert_allclose(a, b, rtol=self.tolerance)


DOT = (
    "#stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>"
)


def dot(p, *operands, rest):
    rest = f"{{dot_dimension_numbers = {DOT}, {rest}}}"
    return p.op("dot_general", *operands, to="tensor<3x5xf32>", rest=rest)


def algorithm_of_byte_floats():
    p = Program(whole(3, 4), whole(4, 5))
    algorithm = """algorithm = #stablehlo.dot_algorithm<lhs_precision_type = f8E4M3FN,
        rhs_precision_type = f8E4M3FN, accumulation_type = f32, lhs_component_count = 1,
        rhs_component_count = 1, num_primitive_operations = 3,
        allow_imprecise_accumulation = false>"""
    result = dot(p, *p.arguments, rest=algorithm)
    return Feature(21, p, [result], [p.inputs[0] @ p.inputs[1]])


def weak_order():
    line = np.float32([-np.nan, -np.inf, -1, -0.0, 0, 1, np.inf, np.nan])
    ranks = np.array([5, 0, 1, 2, 2, 3, 4, 5])
    p = Program(*np.meshgrid(line, line))
    tests = {"LT": np.less, "LE": np.less_equal, "EQ": np.equal}
    tests |= {"GT": np.greater, "GE": np.greater_equal, "NE": np.not_equal}
    rest = """{{comparison_direction = #stablehlo<comparison_direction {}>,
        compare_type = #stablehlo<comparison_type WEAKORDER>}}"""
    results = [
        p.op("compare", *p.arguments, to="tensor<8x8xi1>", rest=rest.format(name))
        for name in tests
    ]
    expected = [test(*np.meshgrid(ranks, ranks)) for test in tests.values()]
    return Feature(22, p, results, expected, downgrades=True)


def base_two():
    x = np.arange(-140, 128, dtype=np.float32)
    p = Program(x)
    power = p.op("exp2", "%arg0")
    return Feature(23, p, [power, p.op("log2", power)], [2.0 ** x.astype(float), x])


def fused_multiply_add():
    # Each product is a tie in f32, which the addend breaks, though f64 would lose it.
    a = np.float32([1 + 2**-12] * 4 + [np.inf, 0, 3e38, -0.0])
    b = np.float32([1 + 2**-12] * 2 + [-1 - 2**-12] * 2 + [1, np.inf, 2, 1])
    c = np.float32([2**-90, -(2**-90)] * 2 + [1, 1, -3e38, -0.0])
    low, high = 1 + 2**-11, 1 + 2**-11 + 2**-23
    p = Program(a, b, c)
    expected = np.float32([high, low, -low, -high, np.inf, np.nan, 3e38, -0.0])
    return Feature(24, p, [p.op("fma", *p.arguments)], [expected], downgrades=True)


def unsigned_byte_float():
    codes = np.arange(256, dtype=np.uint8)
    exponent, steps = np.divmod(np.arange(256), 8)
    values = np.where(exponent, 8 + steps, steps) * 2.0 ** (exponent.clip(1) - 18)
    values[255] = np.nan
    x = np.float32([-1, -0.0, 1e-9, -1e-9, np.inf, 118784, 118785, 1.0625, 1.1875])
    p = Program(codes, x)
    read = p.cast("bitcast_convert", "%arg0", to="f8E5M3FNU")
    rounded = p.cast("convert", "%arg1", to="f8E5M3FNU")
    results = [p.cast("convert", read, to="f32")]
    results.append(p.cast("bitcast_convert", rounded, to="ui8"))
    return Feature(25, p, results, [values, [255, 0, 0, 255, 255, 254, 255, 120, 122]])


def block_scaling():
    lhs, rhs = whole(3, 16), whole(16, 5)
    scale, zero, padded = whole(3, 4), whole(3, 4), whole(4, 5)
    p = Program(lhs, rhs, scale, zero, padded)
    config = """block_scaling_config = #stablehlo.block_scaling_config<
        lhs = <scale_idx = 2, zero_idx = 3, strides = [0, 4], steps = [0, 2]>,
        rhs = <scale_idx = 4, block_sizes = [6, 1]>>"""
    woven = [0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3]
    lhs = (lhs - zero[:, woven]) * scale[:, woven]
    expected = lhs @ (rhs * padded[np.arange(16) // 6])
    result = dot(p, *p.arguments, rest=config)
    return Feature(26, p, [result], [expected], downgrades=True)


def sparsity():
    stored, slots = whole(3, 4), rng.integers(0, 4, (3, 4)).astype(np.int8)
    rhs, scale = whole(16, 5), whole(3, 2)
    dense = np.zeros((3, 16))
    for (i, k), value in np.ndenumerate(stored * scale.repeat(2, 1)):
        dense[i, k // 2 * 8 + slots[i, k] * 2 + k % 2] = value
    p = Program(stored, rhs, scale, slots)
    config = """sparsity_config = #stablehlo.sparsity_config<
        lhs = <num_non_zero = 1, block_size = 4, dimension = 1, stride = 2, idx = 3>>,
        block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2>>"""
    result = dot(p, *p.arguments, rest=config)
    return Feature(26, p, [result], [dense @ rhs], downgrades=True)


def narrow_complex(part):
    x, y = whole(1024, low=0, high=3), whole(1024)
    z, pair = x + 1j * y, f"complex<{part}>"
    p = Program(x, y, np.complex64(0))
    a, b = (p.cast("convert", v, to=part) for v in p.arguments[:2])
    narrow = p.cast("complex", a, b, to=pair)
    one = tensor([], pair)
    add = f"""({{^bb0(%a: {one}, %b: {one}): %c = stablehlo.add %a, %b : {one}
        stablehlo.return %c : {one}}}) {{dimensions = array<i64: 0>}}"""
    head = """{start_indices = array<i64: 0>, limit_indices = array<i64: 8>,
        strides = array<i64: 1>}"""
    rfft = "{fft_type = #stablehlo<fft_type RFFT>, fft_length = array<i64: 8>}"
    signal = p.op("slice", b, to=tensor([8], part), rest=head)
    results = [
        p.op("multiply", narrow, narrow),
        p.op("reverse", narrow, rest="{dimensions = array<i64: 0>}"),
        p.cast("abs", narrow, to=part),
        p.op("reduce", narrow, p.cast("convert", "%arg2", to=pair), to=one, rest=add),
        p.op("fft", signal, to=tensor([5], pair), rest=rfft),
    ]
    results = [p.cast("convert", v, to="complex<f32>") for v in results]
    expected = [z * z, z[::-1], abs(z), z.sum(), np.fft.rfft(y[:8])]
    return Feature(27, p, results, expected, tolerance=2**-8)


FEATURES = {
    make.__name__: make()
    for make in (
        *(algorithm_of_byte_floats, weak_order, base_two, fused_multiply_add),
        *(unsigned_byte_float, block_scaling, sparsity),
    )
} | {f"complex_{part}": narrow_complex(part) for part in ("f16", "bf16")}


def features(holds=lambda feature: True):
    chosen = {name: f for name, f in FEATURES.items() if holds(f)}
    return pytest.mark.parametrize("feature", chosen.values(), ids=chosen)


@pytest.mark.parametrize("engine", ENGINES)
@features()
def test_feature_runs(tmp_path, feature, engine):
    inputs = feature.program.inputs
    feature.check(run_canter(tmp_path, feature.text, inputs, engine=engine))


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--generic"],
        ["--dialect=mhlo"],
        ["--bytecode-version=6"],
        ["--target=current"],
    ],
    ids=str,
)
@features()
def test_feature_survives_each_form(feature, flags):
    assert convert(convert(feature.text, *flags)) == convert(feature.text)


@features()
def test_feature_survives_hlo_text_and_passes(tmp_path, feature):
    for command, name in [("convert", "a.hlo"), ("opt", "a.mlir")]:
        canter(command, "-", "-o", tmp_path / name, input=feature.text)
        contents = (tmp_path / name).read_bytes()
        feature.check(run_file(tmp_path, contents, feature.program.inputs))


@features(lambda feature: not feature.downgrades)
def test_older_target_is_refused(feature):
    message = convert(feature.text, f"--target=1.{feature.since - 1}.0", status=1)
    assert f"needs StableHLO 1.{feature.since}.0 or later" in message
    oldest = convert(feature.text, "--target=oldest")
    assert f"StableHLO_v1.{feature.since}.0".encode() in oldest


@features(lambda feature: feature.downgrades)
def test_older_target_gets_an_exact_rewrite(tmp_path, feature):
    for minor in (0, feature.since - 1):
        artifact = convert(feature.text, f"--target=1.{minor}.0")
        feature.check(run_file(tmp_path, artifact, feature.program.inputs))
    theirs = mlir.deserialize(convert(feature.text, "--target=1.0.0"))
    device = jax.devices("cpu")[0]
    with jax.enable_x64():
        code = device.client.compile_and_load(str(theirs), [device])
        arrays = [jax.device_put(x, device) for x in feature.program.inputs]
        feature.check([np.asarray(x) for x in code.execute(arrays)])


def test_fma_of_f64_has_no_older_form():
    p = Program(np.ones(2))
    text = p.text(p.op("fma", *p.arguments * 3))
    assert "stablehlo.fma" in convert(text, "--target=1.23.0", status=1)


def common_ops():
    p = Program(whole(3, 4), whole(4, 5))
    return p.text(p.op("tanh", dot(p, *p.arguments, rest="note = 1 : i64")))


@pytest.mark.parametrize("minor", range(KNOWN + 1))
def test_each_side_reads_what_the_other_writes(minor):
    target = f"1.{minor}.0"
    for text in [
        common_ops(),
        *(f.text for f in FEATURES.values() if f.since <= minor),
    ]:
        ours = convert(text, "--target", target)
        assert mlir.spell(mlir.deserialize(ours)) == mlir.spell(mlir.parse(text))
        theirs = mlir.serialize(mlir.parse(text), target)
        assert convert(theirs) == convert(text)
        assert set(re.findall(rb"\w+_v\d", ours)) == set(
            re.findall(rb"\w+_v\d", theirs)
        )


def test_text_bytecode_and_mhlo_are_jaxlibs():
    for text in [
        common_ops(),
        *(f.text for f in FEATURES.values() if f.since <= KNOWN),
    ]:
        theirs = mlir.parse(text)
        for flags in ([], ["--generic"], ["--bytecode-version=6"]):
            assert mlir.spell(mlir.parse(convert(text, *flags))) == mlir.spell(theirs)
        modules = [theirs]
        if not re.search("complex<b?f16>", text):  # MHLO lacks those types.
            modules.append(mlir.to_mhlo(text))
            ours = convert(text, "--dialect=mhlo")
            assert mlir.spell(mlir.parse(ours)) == mlir.spell(modules[1])
        for module in modules:
            for form in (str(module), mlir.plain_bytecode(module)):
                assert convert(form) == convert(text)


def test_xlas_hlo_text_runs(tmp_path):
    for name, feature in FEATURES.items():
        if feature.since <= KNOWN and "complex" not in name:  # XLA lacks those types.
            computation = _jax.mlir.mlir_module_to_xla_computation(feature.text)
            text = computation.as_hlo_text().encode()
            feature.check(run_file(tmp_path, text, feature.program.inputs))
    text = (
        jax.jit(lambda x: lax.top_k(jnp.sort(x), 2)[0]).lower(whole(5)).as_text("hlo")
    )
    (top,) = run_file(tmp_path, text.encode(), [np.float32([3, 9, 1, 7, 2])])
    assert top.tolist() == [9, 7]


def from_the_future(text, *renamed):
    artifact = convert(text, "--target=current")
    for old, new in [(b"_v1.%d.0" % NEWEST, b"_v9.0.0"), *renamed]:
        assert old in artifact
        artifact = artifact.replace(old, new)
    return artifact


def test_a_later_release_runs_if_all_in_it_is_known(tmp_path):
    feature = FEATURES["base_two"]
    artifact = from_the_future(feature.text)
    feature.check(run_file(tmp_path, artifact, feature.program.inputs))


def test_what_is_unknown_is_named_with_both_versions():
    both = f"the file is for StableHLO 9.0.0, and the newest that Canter knows is 1.{NEWEST}.0"
    artifact = from_the_future(FEATURES["base_two"].text, (b"exp2_v1", b"exp7_v1"))
    assert f"does not know vhlo.exp7_v1; {both}" in convert(artifact, status=1)

    # A type is its number alone, and 43 is the last.
    text = "func.func private @f(tensor<f8E5M3FNU>)"
    artifact = from_the_future(text, (bytes([2 * 43 + 1]), bytes([2 * 60 + 1])))
    assert f"vhlo has no type with the code 60; {both}" in convert(artifact, status=1)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
        ("bf16", ml_dtypes.bfloat16),
        ("f16", np.float16),
        ("f32", np.float32),
        ("f64", np.float64),
    ],
)
def test_fma_rounds_once(tmp_path, engine, name, dtype):
    bits = ml_dtypes.finfo(dtype).nmant + 1
    # Short factors make many ties, and a small addend then decides them.
    half = 2 ** (bits // 2 + 1)
    a, b = rng.integers(half // 2, half, (2, 300)) / (half // 2)
    least = max(-2 * bits - 20, ml_dtypes.finfo(dtype).minexp)
    c = rng.choice([-1, 1], 300) * 2.0 ** rng.integers(least, -1, 300)

    def rounded(x, y, z):
        exact = Fraction(x) * Fraction(y) + Fraction(z)
        unit = Fraction(2) ** (sum(exact >= 2.0**e for e in range(3)) - bits)
        return float(round(exact / unit) * unit)

    p = Program(a, b, c)
    result = p.op("fma", *(p.cast("convert", x, to=name) for x in p.arguments))
    text = p.text(p.cast("convert", result, to="f64"))
    forms = [text.encode()]
    forms += [convert(text, "--target=1.0.0")] if name != "f64" else []
    for form in forms:
        (got,) = run_file(tmp_path, form, p.inputs, engine=engine)
        assert got.tolist() == list(map(rounded, a, b, c))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp2_and_log2_are_accurate(tmp_path, engine, dtype):
    info = np.finfo(dtype)
    edges = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan]
    x = np.append(rng.uniform(info.minexp - 60, info.maxexp + 2, 4000), edges)
    with np.errstate(all="ignore"):
        x = x.astype(dtype)
        y = np.append(np.exp2(x[:2000]), [*rng.uniform(0.5, 2, 2000), *edges])
        p = Program(x, y.astype(dtype))
        exact = [
            f(np.longdouble(v))
            for f, v in zip((np.exp2, np.log2), p.inputs, strict=True)
        ]
    text = p.text(p.op("exp2", "%arg0"), p.op("log2", "%arg1"))
    got = run_canter(tmp_path, text, p.inputs, engine=engine)
    assert max(map(ulps, got, exact)) <= 2


@pytest.mark.parametrize("engine", ENGINES)
def test_sort_in_the_weak_order_is_numpys(tmp_path, engine):
    x = rng.choice(np.float32([-np.nan, np.nan, 0, -0.0, 1, -np.inf, np.inf]), 200)
    text = """func.func @main(%x: tensor<200xf32>) -> tensor<200xi32> {
      %i = stablehlo.iota dim = 0 : tensor<200xi32>
      %r:2 = "stablehlo.sort"(%x, %i) ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<i32>, %d: tensor<i32>):
        %less = stablehlo.compare LT, %a, %b, WEAKORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
      }) {dimension = 0 : i64, is_stable = true}
        : (tensor<200xf32>, tensor<200xi32>) -> (tensor<200xf32>, tensor<200xi32>)
      return %r#1 : tensor<200xi32>
    }"""
    (got,) = run_canter(tmp_path, text, [x], engine=engine)
    np.testing.assert_array_equal(got, np.argsort(x, kind="stable"))


@pytest.mark.parametrize(("name", "function"), [("max", np.max), ("min", np.min)])
def test_shardy_leaves_extremes_unreduced(tmp_path, name, function):
    text = f"""module attributes {{mhlo.num_partitions = 2 : i32}} {{
      sdy.mesh @m = <["a"=2]>
      func.func @main(%x: tensor<2x4xf32>) -> tensor<4xf32> {{
        %parts = sdy.manual_computation(%x) in_shardings=[<@m, [{{"a"}}, {{}}]>]
            out_shardings=[<@m, [{{}}], unreduced={name}{{"a"}}>] manual_axes={{"a"}}
            (%row: tensor<1x4xf32>) {{
          %flat = stablehlo.reshape %row : (tensor<1x4xf32>) -> tensor<4xf32>
          sdy.return %flat : tensor<4xf32>
        }} : (tensor<2x4xf32>) -> tensor<4xf32>
        %all = sdy.all_reduce {name} {{"a"}} %parts out_sharding=<@m, [{{}}]> : tensor<4xf32>
        return %all : tensor<4xf32>
      }}
    }}"""
    x = np.float32([[1, -2, 7, -9], [3, -5, 4, -8]])
    forms = [text.encode(), convert(text, "--target=current")]
    assert convert(forms[1]) == convert(text)
    if hasattr(sdy, "ReductionOp"):
        ours = convert(text, f"--target=1.{KNOWN}.0")
        assert mlir.spell(mlir.deserialize(ours)) == mlir.spell(mlir.parse(text))
        forms.append(mlir.serialize(mlir.parse(text)))
    for form in forms:
        (got,) = run_file(tmp_path, form, [x], "--devices", 2)
        np.testing.assert_array_equal(got, function(x, 0))


def key(x):
    return jax.random.key(x[0, 0].astype(np.int32))


special = jax.scipy.special
JAX_FUNCTIONS = {
    "normal": lambda x: jax.random.normal(key(x), (50,)),
    "gamma": lambda x: jax.random.gamma(key(x), x + 1),
    "categorical": lambda x: jax.random.categorical(key(x), x),
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "error functions": lambda x: [
        special.erf(x),
        special.erfc(x),
        special.erfinv(x / 4),
    ],
    "gamma functions": lambda x: [
        special.gammaln(x),
        special.digamma(x),
        special.gammainc(x, x),
    ],
    "zeta": lambda x: [special.zeta(x + 1, x), special.polygamma(2, x)],
    "bessel": lambda x: [special.i0e(x), special.i1e(x)],
    "polyval": lambda x: jnp.polyval(x[0], x),
    "base two": lambda x: [jnp.exp2(x), jnp.log2(x), jnp.logaddexp2(x, x.T)],
    "inverses": lambda x: [jnp.arcsinh(x), jnp.arccos(x / 4), jnp.sinh(x + 1j)],
    "sort": lambda x: [jnp.argsort(x), *lax.top_k(x, 2), jnp.median(x)],
    "solve": lambda x: jnp.linalg.solve(x + 9 * jnp.eye(6), x),
    "factors": lambda x: [
        jnp.linalg.cholesky(x @ x.T + jnp.eye(6)),
        jnp.linalg.qr(x)[1],
    ],
    "spectra": lambda x: [
        jnp.linalg.eigvalsh(x + x.T),
        jnp.linalg.svdvals(x),
        jnp.fft.rfft(x),
    ],
    "gradient": jax.grad(lambda x: jax.nn.logsumexp(special.gammaln(x @ x) / 99)),
}


@pytest.mark.parametrize("function", JAX_FUNCTIONS.values(), ids=JAX_FUNCTIONS)
def test_what_jax_lowers_to_runs(tmp_path, function):
    x = np.random.default_rng(1).uniform(0.2, 3, (6, 6)).astype(np.float32)
    with jax.default_device(jax.devices("cpu")[0]):
        jitted = jax.jit(function)
        want = jax.tree.leaves(jitted(x))
        forms = [jitted.lower(x).as_text().encode()]
        forms.append(export.export(jitted, platforms=["cpu"])(x).serialize())
    for form in forms:
        for a, b in zip(run_file(tmp_path, form, [x]), want, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


def test_an_export_of_any_size_runs(tmp_path):
    def function(x):
        return special.gammaln(x) + jnp.cosh(x) + jnp.exp2(x) * special.erfc(x)

    any_size = jax.ShapeDtypeStruct(export.symbolic_shape("n"), np.float32)
    exported = export.export(jax.jit(function), platforms=["cpu"])(any_size)
    x = np.linspace(0.1, 5, 23, dtype=np.float32)
    with jax.default_device(jax.devices("cpu")[0]):
        want = function(x)
    for engine in ENGINES:
        (got,) = run_file(tmp_path, exported.serialize(), [x], engine=engine)
        np.testing.assert_allclose(got, want, rtol=1e-5)
