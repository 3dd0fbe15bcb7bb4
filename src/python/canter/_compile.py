"""Reading, compiling and writing programs."""

import os
from collections.abc import Iterable
from numbers import Integral
from typing import Literal, TypeAlias

from canter import _core
from canter._checks import Path, expect, to_path
from canter._core import ConvertedModule, Executable, Function, Module
from canter._errors import Error
from canter.parameters import Parameters, _bind

Program: TypeAlias = (
    Function | Module | ConvertedModule | Path | bytes | bytearray | memoryview
)


def parse(contents: str | bytes | bytearray | memoryview) -> Module:
    """Read and verify a program: text, bytecode or a portable artifact."""
    expect("contents", contents, (str, bytes, bytearray, memoryview), "text or bytes")
    if isinstance(contents, str):
        return _core.read_bytes(contents.encode(errors="surrogatepass"))
    return _core.read_bytes(bytes(contents))


def load(path: Path) -> Module:
    """Read and verify the program in a file, whose form is recognised by its content."""
    return _core.read_file(to_path("path", path))


def _resolve(program: Program) -> Function | Module:
    if isinstance(program, Function | Module):
        return program
    if isinstance(program, ConvertedModule):
        return program.module
    if isinstance(program, bytes | bytearray | memoryview):
        return parse(program)
    what = "a function, a module, text, bytes or a path"
    expect("program", program, (str, os.PathLike), what)
    # A program with a function in it has a brace.
    if isinstance(program, str) and (not program or "{" in program or "\n" in program):
        is_file = len(program) < 4096 and os.path.exists(program)
        return load(program) if is_file else parse(program)
    return load(program)


def _positions(donate: Iterable[int]) -> list[int]:
    expect("donate", donate, Iterable, "a list of integers")
    positions = list(donate)
    for position in positions:
        expect("each of donate", position, Integral, "an integer")
    return [max(-(2**63), min(int(position), 2**63 - 1)) for position in positions]


def compile(
    program: Program,
    *,
    function: str | None = None,
    engine: Literal["fast", "reference"] = "fast",
    exact: bool = False,
    threads: int = 0,
    plugin: Path | None = None,
    parameters: Parameters | None = None,
    seed: int | None = None,
    donate: Iterable[int] = (),
    quantize_activations: bool = False,
) -> Executable:
    """Compile a program into something to call with arrays.

    Args:
        program: a built function, a module, text, bytes or a path
        function: the one to run; by default a built function itself, or @main, or
            else the only one
        engine: "fast" for machine code, or "reference" for the interpreter
        exact: skip every rewrite that can change a bit of a result
        threads: how many to run on; 0 is one for each CPU
        plugin: a PJRT plugin to compile and run with, on its first device
        parameters: the weights of its globals: archives and ExternalParameters, or a
            dictionary from scope to those or to {key: array}; by default those
            of a converted graph itself
        seed: makes the numbers that `rng` draws, call after call, the same each time
        donate: the positions of the arguments that a call may overwrite, and in whose
            memory it may leave results; they hold nothing of use afterwards
        quantize_activations: let a matmul with quantized weights round its other
            operand to bytes, as llama.cpp does
    """
    resolved = _resolve(program)
    if function is None:
        function = f"@{resolved.name}" if isinstance(resolved, Function) else ""
    expect("function", function, str, "a name")
    expect("threads", threads, int, "an integer")
    if engine not in ("fast", "reference"):
        raise Error(f"engine must be 'fast' or 'reference', not {engine!r}")
    options = _core.CompileOptions()
    options.function = function
    options.engine = _core.Engine[engine]
    options.exact = bool(exact)
    options.quantize_activations = bool(quantize_activations)
    options.donate = _positions(donate)
    options.threads = max(-(2**31), min(threads, 2**31 - 1))
    if seed is not None:
        expect("seed", seed, int, "an integer")
        if not 0 <= seed < 2**64:
            raise Error(f"seed must be from 0 to {2**64 - 1}, not {seed}")
        options.set_seed(seed)
    if plugin is not None:
        options.plugin = to_path("plugin", plugin)
    if parameters is None and isinstance(program, ConvertedModule):
        parameters = program.external_parameters
    if parameters is not None:
        _bind(options, parameters)
    return _core.compile(resolved, options)


def serialize(
    program: Program, target: str = "current", *, locations: bool = True
) -> bytes:
    """A portable artifact, which other StableHLO compilers read.

    Args:
        program: as for `compile`; a function comes with all that it calls
        target: a release such as "1.0.0"; or "current", "minimum", or "oldest" for the
            first that can say the program
        locations: keep the file and line of each op
    """
    expect("target", target, str, 'a string such as "1.0.0"')
    return _core.serialize(_resolve(program), target, bool(locations))


def save(
    program: Program, path: Path, target: str = "current", *, locations: bool = True
) -> None:
    """Write text to a .mlir file, or an artifact to any other, whole or not at all."""
    expect("target", target, str, 'a string such as "1.0.0"')
    _core.save(_resolve(program), to_path("path", path), target, bool(locations))
