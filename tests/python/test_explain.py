"""canter explain, and the names that perf gets."""

import html
import json
import os
import re
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from harness import ROOT, canter, open_in_chromium
from jax_support import run_script

ATTENTION = [ROOT / "examples/attention.mlir", "--function", "attention"]
AWKWARD = '</script><img src=x onerror=alert(1)>"\\ &lt; \x1b[2J'


def lowered(function, *shapes):
    arguments = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]
    return jax.jit(function).lower(*arguments).as_text(debug_info=True)


def report(program, *flags):
    return json.loads(canter("explain", "-", "--json", *flags, input=program).stdout)


def test_work_sources_and_memory():
    def function(a, b):
        return jnp.sort(jnp.exp(a @ b), axis=0)

    found = report(lowered(function, (300, 20), (20, 100)))
    kernels = found["kernels"]
    assert sum(k["flops"] for k in kernels if k["kind"] != "sort") >= 2 * 300 * 20 * 100
    matmul = next(k for k in kernels if k["kind"] != "pack")
    assert matmul["bytes"] >= 4 * (300 * 20 + 20 * 100)
    sources = [s for k in kernels for s in k["sources"]]
    assert {"stablehlo.dot_general", "stablehlo.exponential", "stablehlo.sort"} <= {
        s["op"] for s in sources
    }
    assert f"{__file__}:{function.__code__.co_firstlineno + 1}" in sources[0]["place"]
    assert kernels[-1]["inputs"]
    assert any(
        "sort" in reason and "needs it in memory" in reason
        for k in kernels
        for reason in k["unfused"]
    )
    peak = kernels[found["peak_kernel"]]["live_bytes"]
    assert (
        peak == sum(block["bytes"] for block in found["live_at_peak"]) >= 4 * 300 * 100
    )


def test_an_elementwise_kernel_is_counted_exactly():
    (kernel,) = report(lowered(lambda x, y: x[:1000] * y + y, (5000,), (1000,)))[
        "kernels"
    ]
    assert (kernel["kind"], kernel["flops"], kernel["bytes"]) == ("fusion", 2000, 12000)
    assert kernel["unfused"][0].endswith("is a result")


def test_lines_are_those_of_the_file():
    text = canter("explain", *ATTENTION).stdout
    lines = ATTENTION[0].read_text().splitlines()
    places = re.findall(r"(stablehlo\.\w+) \(line (\d+)", text)
    assert places
    assert all(op in lines[int(line) - 1] for op, line in places)


def test_a_profile_counts_the_steps_of_a_loop(tmp_path):
    program = lowered(
        lambda x: lax.fori_loop(0, 30, lambda _, y: jnp.tanh(y @ x), x), (80, 80)
    )
    found = report(program, "--trace", tmp_path / "trace.json", "--seconds", 0)
    assert {k["calls"] for k in found["kernels"] if k["depth"] == 1} == {30}
    assert 0 < sum(k["ms"] for k in found["kernels"]) <= found["run_ms"]
    assert found["peak_flops"] > 0
    events = [
        e
        for e in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        if e["ph"] == "X"
    ]
    assert len(events) == sum(k["calls"] for k in found["kernels"])
    (loop,) = (e for e in events if e["cat"] == "while")
    assert sum(loop["ts"] < e["ts"] < loop["ts"] + loop["dur"] for e in events) >= 30


def test_a_profile_predicts_the_gain_from_more_cores():
    program = lowered(lambda x: jnp.tanh(x @ x), (256, 256))
    found = report(program, "--profile", "--seconds", "0")
    assert found["work_ms"] > 0
    assert found["critical_path_ms"] > 0
    assert [x["cores"] for x in found["predictions"]] == [2, 4, 16, 64]
    for prediction in found["predictions"]:
        assert prediction["gain"] == pytest.approx(found["work_ms"] / prediction["ms"])
        for limit in prediction["limits"]:
            assert found["kernels"][limit["kernel"]]["calls"] == 1
            assert 0 < limit["lost_ms"] <= prediction["ms"]


def notes(found, kind):
    return [
        n["text"] for k in found["kernels"] for n in k["notes"] if n["kind"] == kind
    ]


def test_time_goes_to_the_line_and_scope_of_each_call(tmp_path):
    def function(few, many):
        with jax.named_scope("model"):
            with jax.named_scope("light"):
                few = jnp.sort(few[:100]), jnp.sort(few)
            with jax.named_scope("heavy"):
                many = lax.fori_loop(0, 20, lambda _, x: jnp.sort(jnp.sin(9 * x)), many)
        return few, many

    program = lowered(function, (4000,), (4000,))
    found = report(program, "--profile", "--seconds", 0.02)
    kernels = found["kernels"]
    times = [kernels[i]["ms"] for i in found["ranking"]]
    assert times == sorted((k["ms"] for k in kernels), reverse=True)

    first = function.__code__.co_firstlineno
    light, heavy = (f"{__file__}:{first + offset}" for offset in (3, 5))
    sorts = {
        (s["line"], s["scope"], k["calls"])
        for k in kernels
        for s in k["sources"]
        if s["op"] == "stablehlo.sort"
    }
    assert sorts == {(light, "model/light", 1), (heavy, "model/heavy", 20)}
    lines = {line["name"]: line["ms"] for line in found["lines"]}
    scopes = {scope["name"]: scope["ms"] for scope in found["scopes"]}
    assert sum(lines.values()) == pytest.approx(sum(times))
    assert set(scopes) == {"model", "model/light", "model/heavy"}
    assert scopes["model/light"] == pytest.approx(lines[light])
    assert scopes["model"] == pytest.approx(lines[light] + scopes["model/heavy"])

    for name in ("a.txt", "a.html"):
        flags = ["--profile", "--seconds", 0, "-o", tmp_path / name]
        canter("explain", "-", *flags, input=program)
    text = (tmp_path / "a.txt").read_text().partition("Steps by their own time")[2]
    assert re.search(r"% +20  #\d+ sort", text)
    assert f"%  {heavy}, in #" in text
    assert "%  model/heavy, in #" in text
    page = open_in_chromium(tmp_path / "a.html")
    assert f"<td>{heavy}</td>" in page
    assert "<td>model/heavy</td>" in page


def test_a_scalar_op_is_named_and_never_hidden():
    def function(x):
        for _ in range(30):
            x = x * x + 1
        rare = x.astype(jnp.float8_e8m0fnu)
        return lax.rem(rare, rare * rare)

    program = lowered(function, (5000,))
    assert any(
        "remainder of f8E8M0FNU" in note for note in notes(report(program), "scalar")
    )
    text = canter("explain", "-", input=program).stdout
    assert "stablehlo.remainder" in text
    assert "slow  scalar: " in text


def test_an_ordered_reduction_is_scalar_and_serial():
    def function(x):
        return lax.reduce(x, np.float32(0), lambda a, b: a / 2 + b, (0,))

    found = report(lowered(function, (100_000,)))
    assert notes(found, "scalar")
    assert notes(found, "serial")


def test_a_copy_in_a_loop_is_noted():
    def function(a, b):
        return lax.fori_loop(0, 31, lambda _, x: (x[1], x[0]), (a, b))

    found = notes(report(lowered(function, (1024,), (1024,))), "copy")
    assert any("4.00 KiB" in note and "inside the loop" in note for note in found)


def test_a_quick_kernel_has_no_notes():
    found = report(lowered(lambda x: jnp.sin(x) * jnp.exp(x), (100_000,)))
    assert [k["notes"] for k in found["kernels"]] == [[]]


def test_names_stay_text(tmp_path):
    quoted = "".join(f"\\{byte:02X}" for byte in AWKWARD.encode())
    program = f"""func.func @"{quoted}"(%x: tensor<4xf32>) -> tensor<4xf32> {{
      %y = stablehlo.negate %x : tensor<4xf32> loc("{quoted}\\FF")
      return %y : tensor<4xf32>
    }}"""
    assert report(program)["function"] == AWKWARD
    for name in ("a.html", "a.dot", "a.txt"):
        canter("explain", "-", "-o", tmp_path / name, input=program)
    assert b"\x1b" not in (tmp_path / "a.txt").read_bytes()
    page = open_in_chromium(tmp_path / "a.html")
    assert "<img" not in page
    assert page.count(html.escape(AWKWARD[:30], quote=False)) >= 2
    drawn = subprocess.run(
        ["dot", "-Tsvg", tmp_path / "a.dot"], capture_output=True, check=True
    )
    assert AWKWARD.partition("\x1b")[0] in html.unescape(
        drawn.stdout.decode(errors="replace")
    )


def test_the_page_for_ten_thousand_ops(tmp_path):
    kind = "tensor<40x40xf32>"
    lines = [f"func.func @main(%v0: {kind}) -> {kind} {{"]
    for i in range(0, 10_000, 2):
        lines.append(
            f"%v{i + 1} = stablehlo.dot %v{i}, %v{i // 2} : ({kind}, {kind}) -> {kind}"
        )
        lines.append(f"%v{i + 2} = stablehlo.tanh %v{i + 1} : {kind}")
    program = "\n".join([*lines, f"return %v10000 : {kind} }}"])
    canter("explain", "-", "-o", tmp_path / "a.html", input=program)
    rows = open_in_chromium(tmp_path / "a.html").count('<div class="row')
    assert rows == len(report(program)["kernels"]) > 1000


@pytest.mark.parametrize(
    "flags", [["-o", "report.pdf"], ["--trace", "-"], ["--engine", "reference"]]
)
def test_bad_usage(flags):
    canter("explain", *ATTENTION, *flags, status=2)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs machine code")
def test_perf_gets_the_names_of_kernels():
    script = "import os, jax\ndef scaled(x): return 2 * x\njax.jit(scaled)(1.0)\nprint(os.getpid())"
    output, _ = run_script(script, JAX_PLATFORMS="canter", CANTER_PERF_MAP="1")
    path = Path(f"/tmp/perf-{output.strip()}.map")
    text = path.read_text()
    path.unlink()
    assert re.search(
        r"^[0-9a-f]+ [0-9a-f]+ canter:jit_scaled:multiply\.\d+$", text, re.M
    )
