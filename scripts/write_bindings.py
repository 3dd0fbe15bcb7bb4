"""Write the files that declare a function for each op, from the op records.

Run it with the Python that has canter installed, after a record has changed:

    .venv/bin/python scripts/write_bindings.py

With --check it writes nothing, and fails if a file is out of date.
"""

import argparse
import sys
import textwrap
from pathlib import Path

from canter._records import Parameter, Record, docstring, records
from r_bindings import r_files

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Written by scripts/write_bindings.py from the op records."
BY_HAND = {"stablehlo.constant", "stablehlo.return"}

CXX_KEYWORDS = {"and", "case", "if", "not", "or", "while", "xor"}
# By a parameter's kind: its type in C++ and in Python.
TYPES = {
    "value": ("Operand", "Operand"),
    "region": ("Body", "Region"),
    "bool": ("bool", "bool"),
    "int": ("int64_t", "SupportsIndex"),
    "float": ("double", "float"),
    "number": ("Argument", "Number"),
    "string": ("std::string", "str"),
    "enum": ("std::string", "str"),
    "function": ("Argument", "Function | str"),
    "dtype": ("Type", "DTypeLike"),
    "shape": ("std::vector<int64_t>", "Shape"),
    "types": ("std::vector<Type>", "DTypeLike | Sequence[DTypeLike]"),
    "ints": ("std::vector<int64_t>", "Integers"),
    "bools": ("std::vector<bool>", "Sequence[bool]"),
    "matrix": ("Argument", "Matrix"),
    "tensor": ("Argument", "Literal"),
    "dictionary": ("Argument::Dictionary", "Mapping[str, Any]"),
    "struct": ("Argument", "Struct"),
    "any": ("Argument", "Any"),
}
# C++ reaches these through `op` alone, which keeps the common calls short.
RARE = {
    "arg_attrs",
    "attributes",
    "batching_dims",
    "contracting_dims",
    "func",
    "no_inline",
    "res_attrs",
    "result_accuracy",
}

HEADER = f"""#pragma once

// {NOTICE}
//
// A function for each op of StableHLO and CHLO, with the spec's argument names. Each adds the op, infers its result
// types, and throws Error if a constraint is broken. Enums are strings, and a function may be given by its name.
// What may be left out comes last, or else lies in a struct of options; an empty list leaves it out too.
// `constant` and `return_` are in builder.h.
// clang-format off

#include "canter/builder.h"

namespace canter::builder {{

namespace detail {{
template <typename List>
Argument unless_empty(const List& list) {{
  return list.empty() ? Argument() : Argument(list);
}}
}}  // namespace detail
"""

STUB_HEADER = f"""# {NOTICE}
# ruff: noqa
# fmt: off

from collections.abc import Mapping, Sequence
from typing import Any, SupportsIndex, Tuple

from canter._core import Function, Value
from canter._typing import DTypeLike, Integers, Literal, Matrix, Number, Operand, Operands, Region, Shape, Struct
"""


def cxx_type(p: Parameter, optional: bool) -> str:
    text = TYPES[p.kind][0]
    if p.kind == "value" and p.depth:
        return "Operands"
    if text == "Argument":
        return text
    for _ in range(p.depth):
        text = f"std::vector<{text}>"
    plain = not optional or text == "Body" or is_list(text)
    return text if plain else f"std::optional<{text}>"


def is_list(cxx: str) -> bool:
    """Braces cannot fill an optional vector, so an empty one stands for none."""
    return cxx.startswith("std::vector") or cxx == "Argument::Dictionary"


def cxx_argument(p: Parameter, optional: bool, owner: str = "") -> str:
    text = owner + p.name
    if optional and is_list(cxx_type(p, True)):
        text = f"detail::unless_empty({text})"
    return f'{{"{p.name}", {text}}}'


def wrap(start: str, items: list[str], end: str, indent: int) -> str:
    """Break lines only between items."""
    text = start + ", ".join(item.replace(" ", "\0") for item in items)
    text = text.replace(start, start.replace(" ", "\0"), 1) + end.replace(" ", "\0")
    lines = textwrap.wrap(
        text,
        120,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ")


def cxx_function(record: Record) -> str:
    parameters = [
        p
        for p in record.parameters
        if p.name not in RARE and not (p.name == "result_types" and p.keyword_only)
    ]
    operands = [p for p in parameters if p.kind == "value" and not p.keyword_only]
    others = [p for p in parameters if p not in operands and not p.required]
    positional, options = parameters, []
    if len(others) > 1 and not all(p.assumed for p in others):
        positional = [p for p in parameters if p.required or p in operands]
        options = others
    last_required = max(
        (i for i, p in enumerate(positional) if p.required or p in operands), default=-1
    )
    # An optional attribute of the record does not hold up a required region.
    late = [p for p in positional[:last_required] if p in others and not p.assumed]
    positional = [p for p in positional if p not in late] + late
    last_required -= len(late)

    declared = []
    for i, p in enumerate(positional):
        kind = cxx_type(p, i > last_required)
        kind = kind if kind in ("bool", "int64_t", "double") else f"const {kind}&"
        declared.append(f"{kind} {p.name}" + " = {}" * (i > last_required))
    given = [cxx_argument(p, i > last_required) for i, p in enumerate(positional)]
    given += [cxx_argument(p, True, "options.") for p in options]

    lines = []
    if options:
        struct = record.identifier.title().replace("_", "") + "Options"
        declared.append(f"const {struct}& options = {{}}")
        lines.append(f"struct {struct} {{")
        for p in options:
            note = f"  // By default {p.default}." if p.default else ""
            lines.append(f"  {cxx_type(p, True)} {p.name}{{}};{note}")
        lines.append("};")
    for i, p in enumerate(positional):
        if p.kind == "enum" or (p.default and i > last_required):
            words = [p.description] * (p.kind == "enum")
            words += [f"by default {p.default}"] * bool(p.default and i > last_required)
            lines.append(f"// {p.name}: {'; '.join(words)}.")
    if len(record.results) > 1:
        lines.append(f"// Returns {', '.join(name for name, _ in record.results)}.")
    single = len(record.results) == 1 and not record.results[0][1]
    name = record.identifier + "_" * (record.identifier in CXX_KEYWORDS)
    declared.append("Location at = Location::here()")
    start = f"inline {'Value' if single else 'Values'} {name.lstrip('_')}("
    lines.append(wrap(start, declared, ") {", 4))
    if given:
        lines.append(wrap(f'  return op("{record.name}", {{', given, "}, at);", 6))
    else:
        lines.append(f'  return op("{record.name}", std::span<NamedArgument>(), at);')
    return "\n".join([*lines, "}\n"])


def header(core: list[Record], chlo: list[Record], shared: set[str]) -> str:
    names = [r.identifier.lstrip("_") for r in chlo if r.identifier not in shared]
    return "\n".join(
        [
            HEADER,
            *map(cxx_function, core),
            "namespace chlo {\n",
            *map(cxx_function, chlo),
            "}  // namespace chlo\n",
            *(f"using chlo::{name};" for name in names),
            "\n}  // namespace canter::builder\n",
        ]
    )


def python_parameter(p: Parameter, defaulted: bool) -> str:
    text = TYPES[p.kind][1]
    if p.name == "func":
        text = "Function"
    elif p.kind == "value" and p.depth:
        text = "Operands"
    elif p.depth:
        text = f"Sequence[{text if p.depth == 1 else 'Any'}]"
    if p.required:
        return f"{p.name}: {text}" + " = ..." * defaulted
    return f"{p.name}: {text} | None = None"


def python_stub(record: Record) -> str:
    declared: list[str] = []
    defaulted = False
    for p in record.parameters:
        if p.keyword_only and "*" not in declared:
            declared.append("*")
        defaulted |= not p.required
        declared.append(python_parameter(p, defaulted))
    results = ", ".join("Value" for _ in record.results)
    if any(variadic for _, variadic in record.results):
        results = "Any"
    elif len(record.results) > 1:
        results = f"Tuple[{results}]"
    text = textwrap.indent(docstring(record), "    ").lstrip()
    start = wrap(f"def {record.python_name}(", declared, f") -> {results}:", 8)
    return f'{start}\n    """{text}\n    """\n'


def stub(listed: list[Record], imported: list[Record]) -> str:
    names = sorted(r.python_name for r in listed + imported)
    lines = [STUB_HEADER]
    lines += [f"from canter.chlo import {r.python_name}" for r in imported]
    lines += ["", wrap("__all__ = [", [f'"{name}"' for name in names], "]\n", 4), ""]
    return "\n".join([*lines, *map(python_stub, listed)])


def files() -> dict[str, str]:
    chlo = [r for r in records() if r.dialect == "chlo"]
    core = [r for r in records() if r.dialect != "chlo"]
    shared = {r.identifier for r in core} & {r.identifier for r in chlo}
    core = sorted(
        (r for r in core if r.name not in BY_HAND), key=lambda r: r.identifier
    )
    return {
        "include/canter/ops.h": header(core, chlo, shared),
        "src/python/canter/chlo.pyi": stub(chlo, []),
        "src/python/canter/_ops.pyi": stub(
            core, [r for r in chlo if r.identifier not in shared]
        ),
    } | r_files(records(), NOTICE)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    wanted = files()
    for path in ROOT.glob("r/man/op-*.Rd"):
        if str(path.relative_to(ROOT)) in wanted:
            continue
        if check:
            sys.exit(f"{path} is left over; run scripts/write_bindings.py")
        path.unlink()
    for name, text in wanted.items():
        path = ROOT / name
        if not check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            sys.exit(f"{name} is out of date; run scripts/write_bindings.py")


if __name__ == "__main__":
    main()
