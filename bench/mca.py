"""Estimates of AArch64 loops by llvm-mca, for the benchmarks that have no Arm CPU to run on.

llvm-mca plays a loop through LLVM's model of a core's pipelines. It takes every load to hit
the first cache and every branch to be predicted, so its figures are not timings.
"""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MCA = "llvm-mca-19"
OBJDUMP = "llvm-objdump-19"
OBJCOPY = "llvm-objcopy-19"
FEATURES = "+dotprod,+i8mm,+bf16,+fullfp16"
ITERATIONS = 200

# The model that LLVM 19 takes for each CPU. Some CPUs have only that of another core.
MODELS = {
    "neoverse-n1": "Neoverse N1",
    "neoverse-n2": "Neoverse N2",
    "neoverse-v1": "Neoverse V1",
    "neoverse-v2": "Neoverse V2",
    "cortex-a53": "Cortex-A53",
    "cortex-a55": "Cortex-A55",
    "cortex-a510": "Cortex-A510",
    "cortex-a57": "Cortex-A57",
    "cortex-a72": "Cortex-A57",
    "cortex-a76": "Cortex-A57",
    "cortex-a710": "Neoverse N2",
}

HEADING = re.compile(r"[0-9a-f]+ <(.*)>:")
LINE = re.compile(r"\s*([0-9a-f]+):\s+(\S.*)")
# An instruction whose last operand is an address, which llvm-objdump follows by a name.
ADDRESSED = re.compile(r"(.*\s)0x([0-9a-f]+) <.*")
JUMP = re.compile(r"(b|b\.\w+|cbn?z|tbn?z)\s")


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str  # As an assembler takes it. An address in it has become `.`.
    target: int | None = None  # Of a jump.

    @property
    def mnemonic(self) -> str:
        return self.text.split()[0]


def output_of(command: Sequence[str | Path], text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def parse_instruction(address: int, text: str) -> Instruction:
    text = " ".join(text.split("//")[0].split())
    if not (found := ADDRESSED.fullmatch(text)):
        return Instruction(address, text)
    target = int(found[2], 16) if JUMP.match(text) else None
    return Instruction(address, found[1] + ".", target)


def disassemble(path: Path) -> dict[str, list[Instruction]]:
    """The functions of an object file, by their demangled names."""
    flags = ["--disassemble", "--demangle", "--no-show-raw-insn", f"--mattr={FEATURES}"]
    functions: dict[str, list[Instruction]] = {}
    body: list[Instruction] = []
    for line in output_of([OBJDUMP, *flags, path]).splitlines():
        if heading := HEADING.fullmatch(line):
            body = functions[heading[1]] = []
        elif found := LINE.fullmatch(line):
            body.append(parse_instruction(int(found[1], 16), found[2]))
    return functions


def disassemble_code(code: bytes) -> list[Instruction]:
    """Bare machine code, whose first byte has the address 0."""
    with tempfile.TemporaryDirectory() as folder:
        raw, wrapped = Path(folder, "code.bin"), Path(folder, "code.o")
        raw.write_bytes(code)
        flags = ["-I", "binary", "-O", "elf64-littleaarch64"]
        output_of([OBJCOPY, *flags, "--rename-section=.data=.text,code", raw, wrapped])
        return [each for body in disassemble(wrapped).values() for each in body]


def inner_loops(body: Sequence[Instruction]) -> list[list[Instruction]]:
    """Each stretch from a backward jump's target to that jump, unless it holds another.

    A jump without a condition ends no loop: it only comes back from code that seldom runs.
    """
    spans = [
        (jump.target, jump.address)
        for jump in body
        if jump.target is not None and body[0].address <= jump.target < jump.address
    ]
    stretches = [
        [each for each in body if first <= each.address <= last]
        for first, last in spans
        if not any(first <= begin and end < last for begin, end in spans)
    ]
    return [stretch for stretch in stretches if stretch[-1].mnemonic != "b"]


def cycles(assembly_lines: Sequence[str], cpu: str) -> float:
    """The cycles of one iteration of a loop, once it is under way."""

    def total(iterations: int) -> int:
        flags = ["-mtriple=aarch64", f"-mcpu={cpu}", f"-mattr={FEATURES}"]
        views = ["-instruction-info=false", "-resource-pressure=false"]
        report = output_of(
            [MCA, *flags, *views, f"-iterations={iterations}"],
            "\n".join(assembly_lines) + "\n",
        )
        return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0])

    # The difference leaves out the filling and draining of the pipelines.
    return (total(2 * ITERATIONS) - total(ITERATIONS)) / ITERATIONS
