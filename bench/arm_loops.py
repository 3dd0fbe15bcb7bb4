"""Canter's NEON code for fused loops beside that of `clang -O3`, in cycles as llvm-mca estimates them.

It runs on any CPU. Clang may fuse multiply-adds and reorder sums, as Canter does, and it
tunes for each core. Both are held to ARMv8.0.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import jax

import mca
from loops import LOOPS, Loop

LENGTH = 1 << 16
CPUS = ["neoverse-n1", "neoverse-v2", "cortex-a72", "cortex-a55"]
LIMIT = 1.15
CLANG = [
    "clang-19",
    "--target=aarch64-linux-gnu",
    "-ffreestanding",
    "-O3",
    "-march=armv8-a",
    "-fno-math-errno",
    "-ffp-contract=fast",
]
REORDERS = ["-fassociative-math", "-fno-signed-zeros"]


@dataclass(frozen=True)
class InnerLoop:
    lines: list[str]
    elements: int  # Of one iteration.

    def cycles(self, cpu: str) -> float:
        """For each element."""
        return mca.cycles(self.lines, cpu) / self.elements


def loops_of(code: list[mca.Instruction]) -> list[list[str]]:
    return [[each.text for each in loop] for loop in mca.inner_loops(code)]


def by_canter(canter: Path, loop: Loop, folder: Path) -> InnerLoop:
    program = folder / "loop.mlir"
    program.write_text(jax.jit(loop.function).lower(*loop.operands(LENGTH)).as_text())
    mca.output_of(
        [canter, "explain", program, "--dump-ir", folder, "--dump-isa", "neon"]
    )
    (listing,), (code,) = folder.glob("*-kernels.vir"), folder.glob("*-code.bin")
    # A reduction has a second kernel, for the totals of its parts.
    lanes, copies = re.findall(r"(\d+) lanes, unrolled (\d+)", listing.read_text())[0]
    # A loop for the ragged end may follow.
    first = loops_of(mca.disassemble_code(code.read_bytes()))[0]
    return InnerLoop(first, int(lanes) * int(copies))


def by_clang(loop: Loop, cpu: str, folder: Path) -> InnerLoop:
    flags = [f"-mtune={cpu}", f"-DLENGTH={LENGTH}", "-Rpass=loop-vectorize|loop-unroll"]
    flags += REORDERS if "total" in loop.body else []
    remarks = subprocess.run(
        [*CLANG, *flags, "-x", "c", "-c", "-", "-o", str(folder / "loop.o")],
        input=loop.c_source(LENGTH),
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    elements = 1
    for factor in re.findall(
        r"(?:vectorization width:|interleaved count:|a factor of) (\d+)", remarks
    ):
        elements *= int(factor)
    loops = loops_of(mca.disassemble(folder / "loop.o")["loop"])
    return InnerLoop(max(loops, key=len), elements)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="loops to use (default: all)")
    parser.add_argument("--canter", type=Path, default=Path(".venv/bin/canter"))
    parser.add_argument("--show", action="store_true", help="print the instructions")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")

    print("Cycles for 16 elements: Canter's / Clang's = the ratio")
    print(" " * 16, *(f"{mca.MODELS[cpu]:>22}" for cpu in CPUS))
    ratios: dict[str, list[float]] = {cpu: [] for cpu in CPUS}
    for name in options.names or LOOPS:
        loop = LOOPS[name]
        with (
            tempfile.TemporaryDirectory() as folder,
            jax.enable_x64("float64" in loop.types),
        ):
            ours = by_canter(options.canter, loop, Path(folder))
            theirs = {cpu: by_clang(loop, cpu, Path(folder)) for cpu in CPUS}
        cells = []
        for cpu in CPUS:
            mine, other = 16 * ours.cycles(cpu), 16 * theirs[cpu].cycles(cpu)
            ratios[cpu].append(mine / other)
            cells.append(f"{mine:7.1f} /{other:6.1f} = {mine / other:4.2f}")
        print(f"{name:16}", *cells, flush=True)
        for shown in (ours, theirs[CPUS[0]]) if options.show else ():
            print(f"  {shown.elements} elements:", *shown.lines, sep="\n    ")
    means = [statistics.geometric_mean(ratios[cpu]) for cpu in CPUS]
    print(f"{'geometric mean':16}", *(f"{mean:22.2f}" for mean in means))
    if max(means) > LIMIT:
        sys.exit(f"a mean is above {LIMIT}")


if __name__ == "__main__":
    main()
