"""Our declarations of PJRT and of the XLA FFI, against OpenXLA's headers.

The headers at hand may be older than our declarations. What they have must then agree, and
a struct of ours may be longer. CANTER_XLA_HEADERS may name a folder with XLA's newest headers
below `xla/`, such as tensorflow/include of a TensorFlow wheel. Then the extensions count too.
"""

import importlib.metadata
import os
import re
import subprocess
from pathlib import Path

import jaxlib
import pytest

import canter
from harness import ROOT

OLD_PJRT = importlib.metadata.distribution("xla-cpu-pjrt").locate_file(
    "xla_plugins/xla_cpu_pjrt/include/pjrt_c_api.h"
)
FFI = Path(jaxlib.__path__[0], "include/xla/ffi/api/c_api.h")
NEW_PJRT = """pjrt/c/pjrt_c_api.h backends/profiler/plugin/profiler_c_api.h
    pjrt/c/pjrt_c_api_custom_partitioner_extension.h pjrt/c/pjrt_c_api_ffi_extension.h
    pjrt/c/pjrt_c_api_gpu_extension.h pjrt/c/pjrt_c_api_layouts_extension.h
    pjrt/c/pjrt_c_api_profiler_extension.h pjrt/c/pjrt_c_api_shardings_extension.h
    pjrt/extensions/cross_host_transfers/pjrt_c_api_cross_host_transfers_extension.h
    python/inspect_sharding.h"""
# The C parts of those headers need these two of XLA's C++ types.
PRELUDE = "namespace xla { using GlobalDeviceId = int32_t; using CrossHostTransferKey = int64_t; }\n"


def bare(name):
    return re.sub(r"PJRT|XLA_FFI|JAX|PLUGIN|_", "", name).lower()


def code_of(path):
    text = re.sub(r"//.*", "", path.read_text())
    return re.sub(
        r"^namespace (pjrt|jax) \{.*?^\}|^#include \"[^\n]*",
        "",
        text,
        flags=re.M | re.S,
    )


def conditions(ours, namespace, theirs, is_current):
    """C++ conditions on each size, field and enumerator that both texts declare."""
    structs = dict(re.findall(r"struct (\w+) \{(.*?)^\}", theirs, re.M | re.S))
    by_bare_name = {bare(x): x for x in structs}
    relation = "==" if is_current else ">="
    for name, body in re.findall(
        r"^struct (\w+) \{(.*?)\};$(?!\n  )", ours, re.M | re.S
    ):
        if name == "Head" or not (is_current or bare(name) in by_bare_name):
            continue
        other = by_bare_name[bare(name)]
        fields = {bare(x): x for x in re.findall(r"(\w+)(?=\)?;|\)\()", structs[other])}
        yield f"sizeof({namespace}::{name}) {relation} sizeof({other})"
        body = re.sub(r"static .*", "", body)
        for pointer, plain in re.findall(r"\(\*(\w+)\)|(\w+);", body):
            field = pointer or plain
            if field != "head" and (is_current or bare(field) in fields):
                twin = fields[bare(field)]
                yield f"offsetof({namespace}::{name}, {field}) == offsetof({other}, {twin})"
                yield f"sizeof({namespace}::{name}::{field}) == sizeof({other}::{twin})"

    known = {bare(x): x for x in re.findall(r"(?:PJRT|XLA_FFI)_\w+", theirs)}
    for name, body in re.findall(r"enum class (\w+) : int \{(.*?)\}", ours, re.S):
        for case in re.findall(r"\bk\w+", body):
            spellings = name + case[1:], name + case, name.removesuffix("Type") + case
            others = {known.get(bare(x)) for x in spellings} - {None}
            assert len(others) == 1 or not (is_current or others), (name, case)
            yield from (f"int({namespace}::{name}::{case}) == int({x})" for x in others)


CASES = {
    "pjrt": (["pjrt/abi/c_api.h"], [OLD_PJRT], 900),
    "ffi": (["hostcalls/ffi/c_api.h"], [FFI], 150),
}
if folder := os.environ.get("CANTER_XLA_HEADERS"):
    headers = [Path(folder, "xla", x) for x in NEW_PJRT.split()]
    CASES["newest pjrt"] = (
        ["pjrt/abi/c_api.h", "pjrt/abi/extensions.h"],
        headers,
        1400,
    )


@pytest.mark.parametrize("case", CASES)
def test_layouts_match(case):
    names, their_headers, at_least = CASES[case]
    headers = [ROOT / "src" / x for x in names]
    ours, theirs = ("".join(map(code_of, x)) for x in (headers, their_headers))
    slots = re.findall(
        r"FUNCTION\((\w+)\)", code_of(ROOT / "src/pjrt/abi/functions.def")
    )
    ours = re.sub(
        r"^#.*",
        "",
        ours.replace(
            "Error_Message_Args*);\n#",
            "Error_Message_Args*);" + ";".join(slots) + ";\n#",
        ),
        flags=re.M,
    )
    our_version = int(re.search(r"kMinorVersion = (\d+)", ours)[1])
    their_version = int(re.search(r"API_MINOR (\d+)", theirs)[1])
    namespace = "canter::ffi" if case == "ffi" else "canter::pjrt"
    found = list(conditions(ours, namespace, theirs, their_version == our_version))
    if their_version > our_version:
        found = [x for x in found if " >= " not in x]
    assert len(found) >= at_least
    source = "".join(f'#include "{x}"\n' for x in headers) + PRELUDE + theirs
    source += "".join(f"static_assert({x});\n" for x in found)
    command = [
        "clang++-19",
        "-std=c++20",
        "-fsyntax-only",
        f"-I{ROOT}/src",
        "-xc++",
        "-",
    ]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_plugin_exports_one_symbol():
    command = ["nm", "--dynamic", "--defined-only", "-j", canter.plugin_path()]
    assert subprocess.check_output(command, text=True).split() == ["GetPjrtApi"]
