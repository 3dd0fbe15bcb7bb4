// What jaxlib 0.10.2 lacks: quantized types, the newest ops, and the ops with which programs test themselves.
!b2 = tensor<2xi8>
!f = tensor<f32>
!f2 = tensor<2xf32>
!i1 = tensor<1xi32>
!i2 = tensor<2xi32>
!qa2 = tensor<2x!quant.uniform<i8:f32, 0.5>>
!qx2 = tensor<2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>
!qx22 = tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>
!qx23 = tensor<2x3x!quant.uniform<i8:f32:0, {0.5, 2.0}>>
!qy32 = tensor<3x2x!quant.uniform<i8:f32:1, {0.5, 2.0}>>
!qz2 = tensor<2x!quant.uniform<i8:f32, 0.5:3>>
!qz22 = tensor<2x2x!quant.uniform<i8:f32, 0.5:3>>
func.func @main(%f: !f, %f2: !f2, %i1: !i1, %i2: !i2, %qx2: !qx2, %qx22: !qx22, %qx23: !qx23, %qz22: !qz22) {
  "stablehlo.add"(%qx22, %qz22) : (!qx22, !qz22) -> !qx22
  "stablehlo.uniform_quantize"(%f2) : (!f2) -> !qz2
  "stablehlo.uniform_dequantize"(%qx2) : (!qx2) -> !f2
  "stablehlo.constant"() {value = dense<[1, -2]> : !b2} : () -> !qa2
  "stablehlo.transpose"(%qx23) {permutation = array<i64: 1, 0>} : (!qx23) -> !qy32
  "stablehlo.collective_reduce"(%f2, %i1) ({^bb0(%r0: !f, %r1: !f): stablehlo.return %r0 : !f}) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, has_dynamic_root} : (!f2, !i1) -> !f2
  "stablehlo.composite"(%f) ({^bb0(%r0: !f, %r1: !f): stablehlo.return %r0 : !f}) {name = "a.b", decomposition = @other} : (!f) -> !f
  stablehlo.exp2 %f2 : !f2
  stablehlo.log2 %f2 {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : !f2
  stablehlo.fma %f2, %f2, %f2 : !f2
  stablehlo.compare LT, %f2, %f2, WEAKORDER : (!f2, !f2) -> tensor<2xi1>
  stablehlo.constant dense<(1.0, -2.5)> : tensor<2xcomplex<bf16>>
  stablehlo.constant dense<[0.0, 114688.0]> : tensor<2xf8E5M3FNU>
  stablehlo.dot_general %f2, %f2, [%i1, %i2], contracting_dims = [0] x [0] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2>, rhs = <scale_idx = 3, strides = [1], steps = [1]>>} : (!f2, !f2, !i1, !i2) -> !f
  stablehlo.dot_general %i1, %i2, [%i1], contracting_dims = [0] x [0] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 2, dimension = 0, stride = 1, idx = 2>>} : (!i1, !i2, !i1) -> !f
  check.expect_eq %f2, %f2 : !f2
  check.expect_eq_const %i2, dense<[1, 2]> : !i2
  check.expect_almost_eq %f2, %f2, tolerance = 0.5 : !f2
  check.expect_almost_eq_const %f2, dense<1.0> : !f2, tolerance = 0.25
  check.expect_close %f2, %f2, min_ulp_difference = 1 : !f2, !f2
  check.expect_serialized_eq %f2, probe_id = "a", iter = 1 : !f2
  interpreter.print %f2 : !f2
  interpreter.probe %f2, probe_id = "a" : !f2
  "interpreter.run_parallel"(%f, %f) {programs = [[@other], [@other]]} : (!f, !f) -> (!f, !f)
  return
}
func.func private @other(tensor<f32>) -> tensor<f32>
