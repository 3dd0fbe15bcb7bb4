"""The R package's function and help page for each op. write_bindings.py writes them."""

import textwrap
from collections import defaultdict
from typing import NamedTuple

from canter._records import Parameter, Record

BY_HAND = {"stablehlo.return"}

# The tables below give the functions the signatures of r-xla's package, stablehlo.

# The group that a function takes as `...`.
DOTS = {
    "func.call": "operands",
    "stablehlo.after_all": "inputs",
    "stablehlo.case": "branches",
    "stablehlo.concatenate": "inputs",
    "stablehlo.custom_call": "inputs",
    "stablehlo.dynamic_slice": "start_indices",
    "stablehlo.dynamic_update_slice": "start_indices",
    "stablehlo.optimization_barrier": "operand",
    "stablehlo.sort": "inputs",
    "stablehlo.tuple": "val",
    "stablehlo.while": "operand",
}
# The parameters that come straight after the operands.
FIRST_ATTRIBUTES = {
    "stablehlo.convolution": "dimension_numbers window_strides padding lhs_dilation rhs_dilation "
    "window_reversal feature_group_count batch_group_count precision_config",
    "stablehlo.dot_general": "contracting_dims batching_dims precision_config",
    "stablehlo.gather": "dimension_numbers slice_sizes indices_are_sorted",
    "stablehlo.scatter": "scatter_dimension_numbers indices_are_sorted unique_indices update_computation",
}
RENAMED = {
    ("stablehlo.cholesky", "a"): "operand",
    ("stablehlo.gather", "dimension_numbers"): "gather_dimension_numbers",
    ("stablehlo.is_finite", "x"): "operand",
}
# These give a list even of one result, unless they are asked to simplify.
LISTING = {"stablehlo.sort"}

# The records' words for what R spells otherwise.
IN_R = {
    "a list of integers": "a vector of whole numbers",
    "a list of booleans": "a logical vector",
    "a list of lists of integers": "a matrix of whole numbers, or a list of its rows",
    "a number, nested lists or an array": "a number, a vector or an array",
    "a region": r"an R function or a \code{\link{Func}}",
    "a list of regions": r"R functions or \code{\link{Func}}s",
    "the types of the results": r"the types of the results, as a list of \code{\link{ValueType}}s",
}


class Formal(NamedTuple):
    name: str
    default: str | None
    description: str
    passed: str = ""
    """Its entry in the list of the op's arguments."""

    @property
    def declaration(self) -> str:
        return self.name if self.default is None else f"{self.name} = {self.default}"


def formal(record: Record, p: Parameter) -> Formal:
    text = IN_R.get(p.description, p.description).replace("dictionary", "named list")
    if p.default:
        text += f"; by default {p.default}"
    if DOTS.get(record.name) == p.name:
        text = text.replace("a list, each", "any number of arguments, each")
        return Formal("...", None, text, f"{p.name} = gather_dots(...)")
    name = RENAMED.get((record.name, p.name), p.name)
    name = "output_types" if name == "result_types" else name
    passed = "" if name == "func" else f"{p.name} = {name}"
    # `output_types` may stand for a dtype and a shape, and the builder reports what is missing.
    is_needed = p.required and p.kind not in ("dtype", "shape")
    return Formal(name, None if is_needed else "NULL", text, passed)


def is_variadic(record: Record) -> bool:
    return any(variadic for _, variadic in record.results)


def formals(record: Record) -> list[Formal]:
    first = FIRST_ATTRIBUTES.get(record.name, "").split()

    def place(p: Parameter) -> tuple[int, int]:
        if p.name in first:
            return 1, first.index(p.name)
        if first and p.kind == "value" and not p.keyword_only:
            return 0, 0
        return 2, p.keyword_only and p.name != "result_types"

    listed = [formal(record, p) for p in sorted(record.parameters, key=place)]
    if is_variadic(record):
        default = "FALSE" if record.name in LISTING else "TRUE"
        text = "whether to give a single result as a value, not as a list"
        at = sum(not p.keyword_only for p in record.parameters)
        listed.insert(max(at, len(first)), Formal("simplify", default, text))
    return listed


def call(start: str, items: list[str], end: str, indent: str, width: int) -> str:
    """On one line if that fits, and else with the items on lines of their own."""
    line = f"{indent}{start}({', '.join(items)}){end}"
    if len(line) <= width:
        return line
    joined = ", ".join(item.replace(" ", "\0") for item in items)
    body = textwrap.indent(textwrap.fill(joined, width - 4), indent + "  ")
    return f"{indent}{start}(\n{body}\n{indent}){end}".replace("\0", " ")


def definition(name: str, record: Record) -> str:
    listed = formals(record)
    head = call(f"{name} <- function", [f.declaration for f in listed], " {", "", 120)
    end = ", func, simplify)" if is_variadic(record) else ", func)"
    passed = [f.passed for f in listed if f.passed]
    body = call(f'add_op("{record.name}", list', passed, end, "  ", 120)
    return f"{head}\n{body}\n}}\n"


def outcome(record: Record) -> str:
    value = r"\link[=FuncValue]{value}"
    if is_variadic(record):
        return f"A list with a {value} for each result, or the only one if it is simplified."
    if len(record.results) == 1:
        return f"A {value}."
    names = ", ".join(name for name, _ in record.results)
    return f"A list with a {value} for each result: {names}."


def page(ops: dict[str, Record], notice: str) -> str:
    """For ops that take the same arguments."""
    record = next(iter(ops.values()))
    listed = formals(record)
    declared = [f.declaration for f in listed]
    spelled = ", ".join(rf"\code{{{r.name}}}" for r in ops.values())
    titles = [r.identifier for r in ops.values()]
    title = ", ".join(titles[:4]) + " and Others" * (len(titles) > 4)
    lines = [
        f"% {notice}",
        rf"\name{{{next(iter(ops))}}}",
        *(rf"\alias{{{name}}}" for name in ops),
        rf"\title{{The Op{'s' * (len(ops) > 1)} {title}}}",
        r"\description{",
        textwrap.fill(f"Adds {'one of ' * (len(ops) > 1)}{spelled} to a function."),
        r"\link{canter-package} has the conventions that all ops share.",
        "}",
        r"\usage{",
        *(call(name, declared, "", "", 80) for name in ops),
        "}",
        r"\arguments{",
        *(rf"\item{{{f.name}}}{{{f.description}.}}" for f in listed),
        "}",
        rf"\value{{{outcome(record)}}}",
    ]
    return "\n".join(lines) + "\n"


def r_files(records: list[Record], notice: str) -> dict[str, str]:
    core = {r.identifier for r in records if r.dialect != "chlo"}
    ops = {}
    for record in records:
        is_shadowed = record.dialect == "chlo" and record.identifier in core
        if record.name not in BY_HAND:
            ops[f"hlo_{'chlo_' * is_shadowed}{record.identifier.lstrip('_')}"] = record
    ops = dict(sorted(ops.items()))

    alike: dict[tuple[object, ...], dict[str, Record]] = defaultdict(dict)
    for name, record in ops.items():
        alike[(*formals(record), outcome(record))][name] = record
    code = [f"# {notice}\n", *(definition(*op) for op in ops.items())]
    return {"r/R/ops.R": "\n".join(code)} | {
        f"r/man/op-{next(iter(group)).removeprefix('hlo_')}.Rd": page(group, notice)
        for group in alike.values()
    }
