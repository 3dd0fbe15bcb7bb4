"""Several devices in one process, under JAX and on the command line.

JAX fixes the number of devices when it starts, so the tests that need it run in a child.
"""

import json
import os
import re
import sys

import numpy as np
import pytest

from harness import canter, run, run_canter
from jax_support import run_script

MESH = 'sdy.mesh @mesh = <["a"=2, "b"=2]>'
X = np.arange(8 * 12, dtype=np.float32).reshape(8, 12) % 7
W = np.arange(12 * 4, dtype=np.float32).reshape(12, 4) % 5


def sharded(dims):
    return f"{{sdy.sharding = #sdy.sharding<@mesh, {dims}>}}"


def product(x, w, y, attrs=""):
    return f"""module {attrs} {{ {MESH}
      func.func @main(%x: tensor<8x12xf32> {sharded(x)}, %w: tensor<12x4xf32> {sharded(w)})
          -> (tensor<8x4xf32> {sharded(y)}) {{
        %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
          : (tensor<8x12xf32>, tensor<12x4xf32>) -> tensor<8x4xf32>
        return %y : tensor<8x4xf32>
      }} }}"""


def moved(before, after):
    return f"""{MESH}
      func.func @main(%x: tensor<8x12xf32> {sharded(before)}) -> (tensor<8x12xf32> {sharded(after)}) {{
        return %x : tensor<8x12xf32>
      }}"""


def collectives(program):
    report = canter("explain", "-", "--devices", 4, "--json", input=program).stdout
    kinds = re.findall(r'"kind": ?"([^"]*)"', json.dumps(json.loads(report)))
    return [x for x in kinds if re.match("all-|collective-|reduce-scatter", x)]


WHOLE, ROWS, COLUMNS = "[{}, {}]", '[{"a"}, {}]', '[{}, {"a"}]'
CHEAPEST = [
    (product(ROWS, '[{}, {"b"}]', '[{"a"}, {"b"}]'), []),
    (product(COLUMNS, ROWS, WHOLE), ["all-reduce"]),
    (product(COLUMNS, ROWS, ROWS), ["reduce-scatter"]),
    (product(ROWS, ROWS, ROWS), ["all-gather"]),
    (moved(WHOLE, '[{"b"}, {"a"}]'), []),
    (moved(ROWS, WHOLE), ["all-gather"]),
    (moved(ROWS, COLUMNS), ["all-to-all"]),
    (moved('[{"a"}, {"b"}]', '[{"b"}, {"a"}]'), ["collective-permute"]),
]


@pytest.mark.parametrize(("program", "expected"), CHEAPEST, ids=range(len(CHEAPEST)))
def test_arrays_move_by_the_cheapest_collective(tmp_path, program, expected):
    inputs, result = ([X, W], X @ W) if "dot_general" in program else ([X], X)
    (got,) = run_canter(tmp_path, program, inputs, "--devices", 4)
    np.testing.assert_array_equal(got, result)
    assert collectives(program) == expected


def test_explain_says_why_an_operand_is_gathered():
    program = moved(ROWS, ROWS).replace(
        "return %x",
        "%y = stablehlo.reverse %x, dims = [0] : tensor<8x12xf32> return %y",
    )
    report = canter("explain", "-", "--devices", 4, input=program).stdout
    assert "every device computes the reverse whole along dimension 0" in report


@pytest.mark.parametrize(
    ("program", "flags", "words"),
    [
        (moved(ROWS, ROWS), [3], "a mesh of 4 devices does not fit"),
        (
            product(ROWS, ROWS, ROWS, "attributes {mhlo.num_partitions = 4 : i32}"),
            [8],
            "1 replica of 4 partitions, which does not fit 8 devices",
        ),
        (moved(ROWS, ROWS).replace("8x12", "7x12"), [4], "cut into 2 equal parts"),
        (moved(ROWS, ROWS).replace('"b"=', '"a"='), [4], 'has the axis "a" twice'),
        (
            moved(ROWS, ROWS).replace(sharded(ROWS), "{sdy.sharding = 3}"),
            [4],
            "must be a #sdy",
        ),
        (moved(ROWS, ROWS), [4, "--engine", "reference"], "only the fast engine"),
    ],
    ids=["mesh", "partitions", "size", "twice", "attribute", "engine"],
)
def test_what_does_not_fit_is_an_error(program, flags, words):
    done = canter("bench", "-", "--devices", *flags, input=program, status=1)
    assert words in done.stderr


@pytest.mark.parametrize(
    "setting",
    [
        {"JAX_NUM_CPU_DEVICES": "64"},
        {"XLA_FLAGS": "--xla_force_host_platform_device_count=64"},
    ],
    ids=["config", "flag"],
)
def test_more_devices_than_threads(setting):
    script = """
import jax, numpy as np
total = jax.pmap(lambda x: jax.lax.psum(x, "i"), "i")(np.arange(jax.device_count()))
print(total.sharding.mesh.devices[63], total[63])"""
    printed, _ = run_script(
        script, JAX_PLATFORMS="canter", CANTER_THREADS="1", **setting
    )
    assert printed == "cpu:63 2016\n"


def test_jax_on_eight_devices():
    suite = os.path.join(os.path.dirname(__file__), "eight_devices.py")
    env = os.environ | {"JAX_PLATFORMS": "canter,cpu", "JAX_NUM_CPU_DEVICES": "8"}
    run(sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", suite, env=env)
