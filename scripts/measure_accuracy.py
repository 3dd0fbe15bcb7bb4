"""Measure the error of each elementary and special function against mpmath.

It prints the table of docs/accuracy.md, or with --write puts it there.
"""

import argparse
import dataclasses
import math
import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]
import numpy as np

import canter

PAGE = Path(__file__).resolve().parents[1] / "docs/accuracy.md"
TYPES = {"f32": "f4", "f64": "f8", "complex<f32>": "c8", "complex<f64>": "c16"}
SAMPLES = 2000
# Enough for 1 + z to keep all of a z near the least f64.
WIDE_BITS = 1200

Draw = Callable[[np.random.Generator, np.finfo[Any]], float]


def anywhere(rng: np.random.Generator, info: np.finfo[Any]) -> float:
    """Any magnitude, an ordinary one, or a number near where formulas are weak."""
    nudge = rng.uniform(-1, 1) * 2 ** -rng.uniform(0, info.nmant)
    overflow = math.log(info.max)
    sizes = [
        2 ** rng.uniform(info.minexp - info.nmant, info.maxexp - 1),
        rng.uniform(0, 1),
        rng.uniform(0, 12),
        rng.uniform(0, overflow + 1),
        rng.choice([0, 1, 1, 1.4616321449683623, 2, math.pi, overflow]) + nudge,
    ]
    return float(rng.choice(sizes) * rng.choice([-1, 1]))


def positive(rng: np.random.Generator, info: np.finfo[Any]) -> float:
    return abs(anywhere(rng, info))


def negative(rng: np.random.Generator, info: np.finfo[Any]) -> float:
    return -positive(rng, info)


def within_one(rng: np.random.Generator, info: np.finfo[Any]) -> float:
    x = anywhere(rng, info)
    return x if abs(x) < 1 else 1 / x


def above_one(rng: np.random.Generator, info: np.finfo[Any]) -> float:
    return 1 + positive(rng, info)


def between(low: float, high: float) -> Draw:
    return lambda rng, info: rng.uniform(low, high)


@dataclasses.dataclass(frozen=True)
class Row:
    op: str
    exact: Callable[..., Any]
    real: tuple[Draw, ...] = (anywhere,)  # One for each operand.
    complex: tuple[Draw, ...] = (anywhere,)
    domain: str = ""
    least_size: float = 0  # A smaller result is judged as if it were this large.

    @property
    def title(self) -> str:
        return f"`{self.op.removeprefix('stablehlo.')}`{self.domain}"


def cube_root(x: Any) -> Any:
    return mp.sign(x) * mp.cbrt(abs(x)) if isinstance(x, mp.mpf) else mp.cbrt(x)


def atan2(y: Any, x: Any) -> Any:
    if isinstance(x, mp.mpf):
        return mp.atan2(y, x)
    return -1j * mp.log((x + 1j * y) / mp.sqrt(x * x + y * y))


def clipped(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """For a function that has reached its limits long before 10^4."""
    return lambda x: function(max(min(x, 10**4), -(10**4)))


def lgamma(x: Any) -> Any:
    return mp.inf if x <= 0 and mp.isint(x) else mp.loggamma(x).real


def digamma(x: Any) -> Any:
    if x > 0:
        return mp.digamma(x)
    return (
        mp.nan if mp.isint(x) else mp.digamma(1 - x) - mp.pi * mp.cospi(x) / mp.sinpi(x)
    )


def zeta(x: Any, q: Any) -> Any:
    # mpmath's bound on the error is absolute, and the result may be tiny.
    with mp.workprec(300):
        return mp.zeta(x, q)


def order(rng: np.random.Generator, info: np.finfo[Any]) -> float:
    return float(rng.integers(1, 11))


MODERATE = (between(-100, 100),)
ROWS = [
    Row("stablehlo.abs", abs, real=()),
    Row("stablehlo.sign", mp.sign, real=()),
    Row("stablehlo.divide", lambda x, y: x / y, (), (anywhere,) * 2),
    Row("stablehlo.sqrt", mp.sqrt, (positive,)),
    Row("stablehlo.rsqrt", lambda x: 1 / mp.sqrt(x), (positive,)),
    Row("stablehlo.cbrt", cube_root),
    Row(
        "stablehlo.power",
        mp.power,
        (positive, between(-9, 9)),
        (*MODERATE, between(-9, 9)),
    ),
    Row("stablehlo.exponential", mp.exp),
    Row("stablehlo.exp2", lambda x: mp.power(2, x), complex=MODERATE),
    Row("stablehlo.exponential_minus_one", mp.expm1),
    Row("stablehlo.log", mp.log, (positive,)),
    Row("stablehlo.log2", lambda x: mp.log(x) / mp.ln2, (positive,)),
    Row(
        "stablehlo.log_plus_one",
        mp.log1p,
        (lambda *a: max(anywhere(*a), within_one(*a)),),
    ),
    Row("stablehlo.logistic", lambda x: 1 / (1 + mp.exp(-x))),
    Row("stablehlo.sine", mp.sin),
    Row("stablehlo.cosine", mp.cos),
    Row("stablehlo.tan", mp.tan),
    Row("chlo.asin", mp.asin, (within_one,)),
    Row("chlo.acos", mp.acos, (within_one,)),
    Row("chlo.atan", mp.atan),
    Row("stablehlo.atan2", atan2, (anywhere,) * 2, MODERATE * 2),
    Row("chlo.sinh", mp.sinh),
    Row("chlo.cosh", mp.cosh),
    Row("stablehlo.tanh", mp.tanh),
    Row("chlo.asinh", mp.asinh),
    Row("chlo.acosh", mp.acosh, (above_one,)),
    Row("chlo.atanh", mp.atanh, (within_one,)),
    Row("chlo.erf", clipped(mp.erf), complex=()),
    Row("chlo.erfc", clipped(mp.erfc), complex=()),
    Row("chlo.erf_inv", mp.erfinv, (within_one,), ()),
    Row("chlo.bessel_i1e", lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), complex=()),
    Row("chlo.lgamma", lgamma, (positive,), (), " above 0"),
    Row("chlo.lgamma", lgamma, (negative,), (), " below 0", least_size=1),
    Row("chlo.digamma", digamma, (positive,), (), " above 0"),
    Row("chlo.digamma", digamma, (negative,), (), " below 0", least_size=1),
    Row(
        "chlo.polygamma",
        lambda n, x: (-1) ** (n + 1) * mp.factorial(n) * zeta(n + 1, x),
        (order, between(0, 100)),
        (),
    ),
    Row("chlo.zeta", zeta, (between(1, 20), between(0, 100)), ()),
]


def arguments(row: Row, name: str, samples: int) -> list[np.ndarray]:
    """Fewer samples are the first of more. A complex number is never on an axis."""
    dtype = np.dtype(TYPES[name])
    rng = np.random.default_rng(zlib.crc32(f"{row.title} {name}".encode()))
    draws = row.complex if dtype.kind == "c" else row.real
    info = np.finfo(dtype)
    parts = np.array(
        [[[d(rng, info) for _ in "xy"] for d in draws] for _ in range(samples)]
    )
    parts = parts.astype(info.dtype)
    parts[parts == 0] = info.tiny
    values = parts.view(dtype) if dtype.kind == "c" else parts
    return [np.ascontiguousarray(values[:, i, 0]) for i in range(len(draws))]


def results(row: Row, name: str, inputs: list[np.ndarray]) -> list[np.ndarray]:
    """Those of the reference engine, and of each instruction set that this CPU has."""
    tensor = f"tensor<{len(inputs[0])}x{name}>"
    result = re.sub("complex<(.*?)>", r"\1", tensor) if row.exact is abs else tensor
    names = [f"%x{i}" for i in range(len(inputs))]
    text = f"""func.func @main({", ".join(f"{x}: {tensor}" for x in names)}) -> {result} {{
      %y = "{row.op}"({", ".join(names)}) : ({", ".join(tensor for _ in names)}) -> {result}
      return %y : {result}
    }}"""
    found = [canter.compile(text, engine="reference")(*inputs)]
    flags = Path("/proc/cpuinfo").read_text().split()
    chosen = os.environ.get("CANTER_ISA", "")
    for isa, flag in [
        ("portable", "processor"),
        ("avx2", "avx2"),
        ("avx512", "avx512vl"),
    ]:
        if flag in flags:
            os.environ["CANTER_ISA"] = isa
            found.append(canter.compile(text)(*inputs))
    os.environ["CANTER_ISA"] = chosen
    return found


def error(got: Any, exact: Any, least_size: float) -> float:
    """In units of the last place of the exact result's larger part."""
    info = np.finfo(got.dtype)
    if mp.isnan(exact):
        return 0 if np.isnan(got) else math.inf
    pairs = [(float(got.real), exact.real), (float(got.imag), exact.imag)]
    largest = mp.mpf(float(info.max))
    size = min(max(least_size, float(info.tiny), *(abs(b) for _, b in pairs)), largest)
    unit = mp.ldexp(1, mp.frexp(size)[1] - 1 - info.nmant)
    worst = 0.0
    for a, b in pairs:
        if math.isnan(a):
            return math.inf
        # Beside a part that overflows, the other has no error worth telling.
        if size < largest or abs(b) >= largest:
            a, b = (max(min(mp.mpf(v), largest), -largest) for v in (a, b))
            worst = max(worst, float(abs(a - b) / unit))
    return worst


def measure(row: Row, name: str, samples: int) -> tuple[float, list[Any]] | None:
    """The worst error and the arguments that have it; None if the op lacks the type."""
    inputs = (
        arguments(row, name, samples)
        if (row.complex if "<" in name else row.real)
        else []
    )
    if not inputs:
        return None
    found = results(row, name, inputs)
    worst: tuple[float, list[Any]] = (0, [])
    with mp.workprec(WIDE_BITS if "<" in name else 100):
        for i, point in enumerate(zip(*inputs, strict=True)):
            exact = row.exact(*(mp.mpmathify(x.item()) for x in point))
            for got in {each[i].tobytes(): each[i] for each in found}.values():
                if (ulps := error(got, exact, row.least_size)) > worst[0]:
                    worst = (ulps, [x.item() for x in point])
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=SAMPLES)
    parser.add_argument("--write", action="store_true", help="update the page")
    parser.add_argument("--where", action="store_true", help="show the worst arguments")
    flags = parser.parse_args()
    lines = [
        f"| Function | {' | '.join(f'`{name}`' for name in TYPES)} |",
        "| --- " * 5 + "|",
    ]
    for row in ROWS:
        cells = [row.title]
        for name in TYPES:
            worst = measure(row, name, flags.samples)
            cells.append(f"{np.ceil(10 * worst[0]) / 10:.1f}" if worst else "")
            cells[-1] += f" at {worst[1]}" if worst and flags.where else ""
        lines.append(f"| {' | '.join(cells)} |")
    table = "\n".join(lines) + "\n"
    if flags.write:
        PAGE.write_text(
            re.sub(r"(?m)^\| Function .*\n(\|.*\n)*", table, PAGE.read_text())
        )
    print(table, end="")


if __name__ == "__main__":
    main()
