"""Estimate the inner loops of the matmul kernels on Arm cores, with llvm-mca. Nothing is timed.

Takes the loops from the objects of an AArch64 build, and prints a Markdown table of their
shares of each core's peak. The peak is the rate at which the core's model runs the loop's
multiplications alone, and the table gives it in instructions for each cycle. A dash is for
a core that lacks the instruction. Fails if the f32 loop misses its target.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mca

OBJECTS = "src/cpu/kernels/CMakeFiles/canter_cpu_kernels.dir"
# Each of these has a model of its own in LLVM. The extensions are those of the real core.
CORES = {
    "neoverse-n1": {"dotprod"},
    "neoverse-n2": {"dotprod", "i8mm", "bf16"},
    "neoverse-v2": {"dotprod", "i8mm", "bf16"},
    "cortex-a55": {"dotprod"},
    "cortex-a510": {"dotprod", "i8mm", "bf16"},
    "cortex-a57": set(),
}
TARGET = 0.9
# This model issues two instructions a cycle, and lets both multiply. So every load lowers the share.
BEYOND_REACH = {"cortex-a55"}


@dataclass(frozen=True)
class Kernel:
    title: str
    source: str
    function: str  # A pattern for its demangled name.
    mnemonic: str  # The start of that of its multiplications.
    count: int  # Of those in one iteration.
    extension: str | None = None


def tile(product: str) -> str:
    return rf"multiply_tiles<.*{product}.*, 6, 4>"


KERNELS = [
    Kernel("f32", "microkernel", tile("MultiplyAdd<float>"), "fmla", 96),
    Kernel("f32, A strided", "microkernel", tile("MultiplyAdd<float>"), "fmla", 24),
    Kernel("f64", "microkernel", tile("MultiplyAdd<double>"), "fmla", 48),
    Kernel("Bytes, `smlal`", "dot_microkernel", tile("Widening"), "smlal", 192),
    Kernel(
        "Bytes, `udot`",
        "dot_microkernel",
        tile("ByteDot<false>"),
        "udot",
        96,
        "dotprod",
    ),
    Kernel(
        "Bytes, `usmmla`",
        "dot_microkernel",
        tile("Matrices<false>"),
        "usmmla",
        24,
        "i8mm",
    ),
    Kernel("bf16, `bfdot`", "dot_microkernel", tile("Bf16Dot"), "bfdot", 96, "bf16"),
    Kernel("Decoded weights, f32", "encoded_tiles", r"multiply<3>", "fmla", 24),
]

disassemble = cache(mca.disassemble)


def multiplications(kernel: Kernel, loop: list[str]) -> list[str]:
    return [line for line in loop if line.startswith(kernel.mnemonic)]


def loop_of(kernel: Kernel, build: Path) -> list[str]:
    """Of two loops with as many multiplications, the shorter is that for contiguous rows."""
    functions = disassemble(build / OBJECTS / f"{kernel.source}.cc.o")
    loops = [
        [each.text for each in loop]
        for name, body in functions.items()
        if re.search(kernel.function, name)
        for loop in mca.inner_loops(body)
        if all(each.target is None for each in loop[:-1])
    ]
    loops = [
        loop for loop in loops if len(multiplications(kernel, loop)) == kernel.count
    ]
    if not loops:
        sys.exit(f"{kernel.title}: no loop has {kernel.count} times {kernel.mnemonic}")
    return min(loops, key=len)


def share_of_peak(kernel: Kernel, loop: list[str], cpu: str) -> tuple[float, float]:
    """That share, and the peak."""
    least = mca.cycles(multiplications(kernel, loop), cpu)
    return least / mca.cycles(loop, cpu), kernel.count / least


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parent.parent / "build/aarch64"
    parser.add_argument(
        "--build", type=Path, default=default, help="of the preset aarch64"
    )
    parser.add_argument("--show", action="store_true", help="print the loops too")
    options = parser.parse_args()

    loops = {kernel: loop_of(kernel, options.build) for kernel in KERNELS}
    print("| Loop |", " | ".join(mca.MODELS[cpu] for cpu in CORES), "|")
    print("| --- |" + " ---: |" * len(CORES))
    misses = []
    for kernel, loop in loops.items():
        cells = []
        for cpu, extensions in CORES.items():
            if kernel.extension and kernel.extension not in extensions:
                cells.append("-")
                continue
            share, peak = share_of_peak(kernel, loop, cpu)
            cells.append(f"{share:.0%} of {peak:.2g}")
            if kernel is KERNELS[0] and share < TARGET and cpu not in BEYOND_REACH:
                misses.append(mca.MODELS[cpu])
        print(f"| {kernel.title} |", " | ".join(cells), "|")
    for kernel, loop in loops.items() if options.show else []:
        print(f"\n{kernel.title}:", *loop, sep="\n    ")
    if misses:
        sys.exit(
            f"The f32 loop is below {TARGET:.0%} of the peak of {', '.join(misses)}."
        )


if __name__ == "__main__":
    main()
