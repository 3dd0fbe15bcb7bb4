"""What the fuzzers have found, cut down, with the other faults of each kind."""

import pytest

from harness import canter

Z, ZS = "tensor<complex<f32>>", "tensor<2xcomplex<f32>>"


@pytest.mark.parametrize("engine", ["reference", "fast"])
@pytest.mark.parametrize(
    "op",
    [
        f"stablehlo.remainder %z, %z : {Z}",
        f"chlo.broadcast_remainder %z, %z : ({Z}, {Z}) -> {Z}",
        f'"chlo.bessel_i1e"(%z) : ({Z}) -> {Z}',
        f"""stablehlo.reduce(%zs init: %z) across dimensions = [0] : ({ZS}, {Z}) -> {Z}
          reducer(%a: {Z}, %b: {Z}) {{
            %c = stablehlo.remainder %a, %b : {Z}
            stablehlo.return %c : {Z}
          }}""",
    ],
    ids=["remainder", "broadcast", "bessel", "reduce"],
)
def test_an_op_without_a_meaning_for_complex_numbers(op, engine):
    program = f"""func.func @main() -> {Z} {{
      %z = stablehlo.constant dense<(1.0, 2.0)> : {Z}
      %zs = stablehlo.constant dense<(3.0, 4.0)> : {ZS}
      %r = {op}
      return %r : {Z}
    }}"""
    canter("check", "-", input=program)
    done = canter("run", "-", "--engine", engine, input=program, status=1)
    assert "not defined for complex numbers" in done.stderr


def test_a_dynamic_op_whose_static_form_is_not_valid():
    program = """func.func @main() -> tensor<?xi1> {
      %s = stablehlo.constant dense<[4]> : tensor<1xi64>
      %0 = stablehlo.dynamic_iota %s, dim = 0 : (tensor<1xi64>) -> tensor<?xi1>
      return %0 : tensor<?xi1>
    }"""
    done = canter("run", "-", input=program, status=1)
    assert ":3:" in done.stderr and "i1" in done.stderr
