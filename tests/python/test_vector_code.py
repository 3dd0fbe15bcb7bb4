"""Every common op and type has vector code, whose values are NumPy's."""

import json

import numpy as np
import pytest

from harness import ISAS, canter, run_canter
from programs import Program, element

RNG = np.random.default_rng(3)
COUNT = 20_000
SIGNED, UNSIGNED = "i8 i16 i32 i64", "ui8 ui16 ui32 ui64"
FLOATS, COMPLEX = "f16 bf16 f32 f64", "complex<f32> complex<f64>"
ELEMENTARY = """cbrt cosine exponential exp2 exponential_minus_one log log2 log_plus_one logistic
negate rsqrt sign sine sqrt tan tanh"""
ARITHMETIC = "add subtract multiply divide maximum minimum power"
BITS = "and or xor shift_left shift_right_logical shift_right_arithmetic remainder"
# By kind of type: the ops of one operand, and of two.
OPS = {
    SIGNED: ("abs sign negate not popcnt count_leading_zeros", f"{ARITHMETIC} {BITS}"),
    UNSIGNED: ("negate not popcnt count_leading_zeros", f"{ARITHMETIC} {BITS}"),
    FLOATS: (
        f"{ELEMENTARY} abs ceil floor round_nearest_afz round_nearest_even",
        f"{ARITHMETIC} atan2 remainder",
    ),
    COMPLEX: (ELEMENTARY, f"{ARITHMETIC} atan2"),
    "i1": ("not", "and or xor add multiply maximum minimum"),
}


@pytest.mark.parametrize("isa", [isa for isa in ISAS if isa != "portable"])
@pytest.mark.parametrize(
    ("name", "kind"), [(name, kind) for kind in OPS for name in kind.split()]
)
def test_no_kernel_calls_the_scalar_library(monkeypatch, isa, name, kind):
    monkeypatch.setenv("CANTER_ISA", isa)
    p = Program(*[np.zeros(1000)] * 2)
    p.types = dict.fromkeys(p.arguments, f"tensor<1000x{name}>")
    x, y = p.arguments
    results = [p.op(op, x) for op in OPS[kind][0].split()]
    results += [p.op(op, x, y) for op in OPS[kind][1].split()]
    results += [p.cast("convert", x, to=to) for to in " ".join(OPS).split()]
    if kind == FLOATS:
        bits = "{exponent_bits = 4 : i32, mantissa_bits = 3 : i32}"
        results += [p.op("reduce_precision", x, rest=bits), p.op("fma", x, y, x)]
    report = json.loads(canter("explain", "-", "--json", input=p.text(*results)).stdout)
    assert sum(len(k["sources"]) for k in report["kernels"]) > 10
    notes = [(k["title"], n) for k in report["kernels"] for n in k["notes"]]
    assert [note for note in notes if note[1]["kind"] == "scalar"] == []


def integers(dtype):
    """Of every length, and next to every power of two."""
    bits = RNG.integers(0, 2**64, COUNT, np.uint64)
    bits[::3] = (np.uint64(1) << np.uint64(63)) + bits[::3] % np.uint64(3)
    bits = (bits >> RNG.integers(0, 64, COUNT, np.uint64)) - bits % np.uint64(2)
    return np.where(RNG.random(COUNT) < 0.3, -bits, bits).astype(dtype)


def truncated(x, y):
    """The quotients and remainders of Python's integers, toward zero."""
    a, b = x.astype(object), np.broadcast_to(y, x.shape).astype(object)
    quotient = abs(a) // abs(b) * np.where((a < 0) != (b < 0), -1, 1)
    return [
        (z % 2**64).astype(np.uint64).astype(x.dtype)
        for z in (quotient, a - quotient * b)
    ]


@pytest.mark.parametrize("engine", ISAS)
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integer_division(tmp_path, engine, dtype):
    x, y = integers(dtype), integers(dtype)
    y[y == 0] = 5
    x[::5] = x[::5] - x[::5] % y[::5] - RNG.integers(0, 2, COUNT // 5).astype(dtype)
    limits = np.iinfo(dtype)
    p = Program(x, y)
    divisors = {"%arg1": y}
    for value in {
        3,
        7,
        10,
        64,
        127,
        limits.max,
        limits.max // 2 + 2,
        limits.min or 9,
        *map(int, y[:4]),
    }:
        text = f"dense<{value}> : {p.types['%arg0']}"
        name = p.op("constant", to=p.types["%arg0"], rest=f"{{value = {text}}}")
        divisors[name] = np.array(value, dtype)
    results = [p.op(op, "%arg0", d) for d in divisors for op in ("divide", "remainder")]
    got = run_canter(tmp_path, p.text(*results), p.inputs, engine=engine)
    want = [z for d in divisors.values() for z in truncated(x, d)]
    np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("engine", ISAS)
@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_integers_round_to_floats_once(tmp_path, engine, dtype):
    x = integers(dtype)
    # Just above a tie of f32, by less than f64 can tell.
    x[:2] = (2**30 + 2**6 + 1, 2**11 + 1) if x.itemsize == 4 else (2**60 + 2**36 + 1, 5)
    p = Program(x)
    results = [p.cast("convert", "%arg0", to=to) for to in ("f32", "f64")]
    got = run_canter(tmp_path, p.text(*results), p.inputs, engine=engine)
    for ours in got:
        np.testing.assert_array_equal(ours, x.astype(np.longdouble).astype(ours.dtype))


@pytest.mark.parametrize("engine", ISAS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_float_remainder_is_exact(tmp_path, engine, dtype):
    with np.errstate(all="ignore"):
        x, y = (
            RNG.standard_normal((2, COUNT)) * 10 ** RNG.normal(0, 3, (2, COUNT))
        ).astype(dtype)
        multiples = y[::2] * RNG.integers(1, 1000, COUNT // 2).astype(dtype)
        x[::2] = np.nextafter(multiples, RNG.permutation(x[::2]) * dtype(np.inf))
        want = np.fmod(x, y)
    p = Program(x, y)
    (got,) = run_canter(
        tmp_path, p.text(p.op("remainder", *p.arguments)), p.inputs, engine=engine
    )
    np.testing.assert_array_equal(got, want)
    assert (np.signbit(got) == np.signbit(x))[~np.isnan(want)].all()


def logistic(z):
    return np.exp(z / 2) / (2 * np.cosh(z / 2))


def expm1(z):
    real = np.expm1(z.real) * np.cos(z.imag) - 2 * np.sin(z.imag / 2) ** 2
    return real + 1j * np.exp(z).imag


def log1p(z):
    near = np.log1p(z.real * (2 + z.real) + z.imag**2) / 2 + 1j * np.angle(1 + z)
    return np.where(abs(z) < 0.5, near, np.log(1 + z))


def atan2(z, w):
    turned = -1j * np.log((w + 1j * z) / np.sqrt((w + 1j * z) * (w - 1j * z)))
    ratio = 1j * z / w
    return np.where(abs(turned) < 0.5, (log1p(ratio) - log1p(-ratio)) / 2j, turned)


COMPLEX_FUNCTIONS = {
    "exponential": np.exp,
    "exp2": lambda z: np.exp(z * np.log(np.longdouble(2))),
    "exponential_minus_one": expm1,
    "log": np.log,
    "log2": lambda z: np.log(z) / np.log(np.longdouble(2)),
    "log_plus_one": log1p,
    "logistic": logistic,
    "sine": np.sin,
    "cosine": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "sqrt": np.sqrt,
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "cbrt": lambda z: np.exp(np.log(z) / 3),
    "sign": lambda z: z / abs(z),
    "divide": np.divide,
    "power": np.power,
    "atan2": atan2,
}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_functions_are_within_four_ulp_of_their_larger_part(tmp_path, dtype):
    parts = RNG.uniform(-1, 1, (4, COUNT)) * RNG.choice(
        [1e-4, 0.3, 1, 3, 12], (4, COUNT)
    )
    p = Program(*(parts[:2] + 1j * parts[2:]).astype(dtype))
    arity = {
        name: 2 if name in ("divide", "power", "atan2") else 1
        for name in COMPLEX_FUNCTIONS
    }
    results = [p.op(name, *p.arguments[:n]) for name, n in arity.items()]
    got = run_canter(tmp_path, p.text(*results), p.inputs)
    worst = {}
    for ours, (name, n) in zip(got, arity.items(), strict=True):
        exact = COMPLEX_FUNCTIONS[name](
            *(z.astype(np.clongdouble) for z in p.inputs[:n])
        )
        unit = np.spacing(
            np.maximum(abs(exact.real), abs(exact.imag)).astype(ours.real.dtype)
        )
        error = np.maximum(abs(ours.real - exact.real), abs(ours.imag - exact.imag))
        worst[name] = round(float((error / unit)[np.isfinite(unit)].max()), 1)
    assert {name: error for name, error in worst.items() if not error <= 4} == {}


def lanes(folder):
    (listing,) = folder.glob("*-kernels.vir")
    return [
        int(line.split()[2])
        for line in listing.read_text().splitlines()
        if " lanes, " in line
    ]


@pytest.mark.parametrize("engine", [isa for isa in ISAS if isa != "portable"])
def test_a_64_bit_index_leaves_floats_all_their_lanes(tmp_path, engine):
    x = RNG.standard_normal(3000).astype(np.float32)
    p = Program(x, np.int64(17))
    part = p.op(
        "dynamic_slice",
        *p.arguments,
        to=f"tensor<2000x{element(x.dtype)}>",
        rest="{slice_sizes = array<i64: 2000>}",
    )
    (got,) = run_canter(
        tmp_path,
        p.text(p.op("tanh", part)),
        p.inputs,
        "--dump-ir",
        tmp_path,
        engine=engine,
    )
    np.testing.assert_allclose(got, np.tanh(x[17:2017]), rtol=1e-6)
    assert lanes(tmp_path) == [8 if engine == "avx2" else 16]
