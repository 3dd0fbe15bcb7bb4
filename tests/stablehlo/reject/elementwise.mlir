// The constraints of elementwise ops.
!b2 = tensor<2xi8>
!b3 = tensor<3xi8>
!c2 = tensor<2xcomplex<f32>>
!c3 = tensor<3xcomplex<f32>>
!d2 = tensor<2xf64>
!f = tensor<f32>
!f2 = tensor<2xf32>
!f3 = tensor<3xf32>
!f23 = tensor<2x3xf32>
!f24 = tensor<2x4xf32>
!i = tensor<i32>
!i2 = tensor<2xi32>
!i3 = tensor<3xi32>
!i24 = tensor<2x4xi32>
!p = tensor<i1>
!p2 = tensor<2xi1>
!p3 = tensor<3xi1>
!qa2 = tensor<2x!quant.uniform<i8:f32, 0.5>>
!qa3 = tensor<3x!quant.uniform<i8:f32, 0.5>>
!qa22 = tensor<2x2x!quant.uniform<i8:f32, 0.5>>
!qh2 = tensor<2x!quant.uniform<i8:f16, 0.5>>
!qw2 = tensor<2x!quant.uniform<i16:f32, 0.5>>
!qx2 = tensor<2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>
!qx3 = tensor<3x!quant.uniform<i8:f32:0, {0.5, 2.0}>>
!qx22 = tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>
!qy2 = tensor<2x!quant.uniform<i8:f32:1, {0.5, 2.0}>>
!qy22 = tensor<2x2x!quant.uniform<i8:f32:1, {0.5, 2.0}>>
!u2 = tensor<2xui32>
func.func @main(%b3: !b3, %c2: !c2, %d2: !d2, %f: !f, %f2: !f2, %f3: !f3, %f23: !f23, %i: !i,
                %i2: !i2, %p: !p, %p3: !p3, %qa2: !qa2, %qa22: !qa22, %qh2: !qh2, %qw2: !qw2, %qx2: !qx2,
                %qx22: !qx22, %u2: !u2) {
  "stablehlo.abs"(%f2) : (!f2) -> !f3  // error: [abs C1]
  "stablehlo.abs"(%c2) : (!c2) -> !d2  // error: [abs C2]
  "stablehlo.abs"(%u2) : (!u2) -> !u2  // error: [abs I1]
  "stablehlo.add"(%f2, %i2) : (!f2, !i2) -> !f2  // error: [add C1]
  "stablehlo.add"(%qa2, %f2) : (!qa2, !f2) -> !qa2  // error: [add C2]
  "stablehlo.add"(%qa2, %qw2) : (!qa2, !qw2) -> !qa2  // error: [add C3]
  "stablehlo.add"(%qa2, %qh2) : (!qa2, !qh2) -> !qa2  // error: [add C4]
  "stablehlo.add"(%qx22, %qa22) : (!qx22, !qa22) -> !qa22  // error: [add C5]
  "stablehlo.add"(%qx22, %qa22) : (!qx22, !qa22) -> !qy22  // error: [add C6]
  "stablehlo.add"(%qa22, %qx22) : (!qa22, !qx22) -> !qy22  // error: [add C7]
  "stablehlo.add"(%f2) : (!f2) -> !f2  // error: takes 2 operands, not 1
  "stablehlo.multiply"(%f2, %f3) : (!f2, !f3) -> !f2  // error: [multiply C1]
  "stablehlo.multiply"(%qa2, %qx2) : (!qa2, !qx2) -> !qa2  // error: [multiply I2]
  "stablehlo.and"(%f2, %f2) : (!f2, !f2) -> !f2  // error: [and I1]
  "stablehlo.tanh"(%f2) : (!f2) -> !d2  // error: [tanh C1]
  "stablehlo.sine"(%f2) {result_accuracy = #stablehlo.result_accuracy<ulps = 1, mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : (!f2) -> !f2  // error: must be zero in mode HIGHEST
  "stablehlo.real"(%c2) : (!c2) -> !f3  // error: [real C1]
  "stablehlo.imag"(%c2) : (!c2) -> !d2  // error: [imag C2]
  "stablehlo.is_finite"(%f2) : (!f2) -> !p3  // error: [is_finite C1]
  "stablehlo.complex"(%f2, %d2) : (!f2, !d2) -> !c2  // error: [complex C1]
  "stablehlo.complex"(%f2, %f2) : (!f2, !f2) -> !c3  // error: [complex C2]
  "stablehlo.complex"(%d2, %d2) : (!d2, !d2) -> !c2  // error: [complex C3]
  "stablehlo.compare"(%f2, %i2) {comparison_direction = #stablehlo<comparison_direction EQ>} : (!f2, !i2) -> !p2  // error: [compare C1]
  "stablehlo.compare"(%f2, %f3) {comparison_direction = #stablehlo<comparison_direction EQ>} : (!f2, !f3) -> !p2  // error: [compare C2]
  "stablehlo.compare"(%f2, %f2) : (!f2, !f2) -> !p2  // error: comparison_direction is missing
  "stablehlo.clamp"(%f3, %f2, %f) : (!f3, !f2, !f) -> !f2  // error: [clamp C1]
  "stablehlo.clamp"(%f, %f2, %f3) : (!f, !f2, !f3) -> !f2  // error: [clamp C2]
  "stablehlo.clamp"(%i, %f2, %f) : (!i, !f2, !f) -> !f2  // error: [clamp C3]
  "stablehlo.clamp"(%f, %f2, %f) : (!f, !f2, !f) -> !f3  // error: [clamp C4]
  "stablehlo.select"(%p3, %f2, %f2) : (!p3, !f2, !f2) -> !f2  // error: [select C1]
  "stablehlo.select"(%p, %f2, %i2) : (!p, !f2, !i2) -> !f2  // error: [select C2]
  "stablehlo.convert"(%f2) : (!f2) -> !i3  // error: [convert C1]
  "stablehlo.bitcast_convert"(%f2) : (!f2) -> !b2  // error: [bitcast_convert C1]
  "stablehlo.bitcast_convert"(%b3) : (!b3) -> !f  // error: [bitcast_convert C1]
  "stablehlo.bitcast_convert"(%c2) : (!c2) -> !d2  // error: [bitcast_convert C2]
  "stablehlo.reduce_precision"(%f2) {exponent_bits = 5 : i32, mantissa_bits = 2 : i32} : (!f2) -> !d2  // error: [reduce_precision C1]
  "stablehlo.reduce_precision"(%f2) {exponent_bits = 0 : i32, mantissa_bits = 2 : i32} : (!f2) -> !f2  // error: [reduce_precision C2]
  "stablehlo.reduce_precision"(%f2) {exponent_bits = 5 : i32, mantissa_bits = -1 : i32} : (!f2) -> !f2  // error: [reduce_precision C3]
  "stablehlo.uniform_quantize"(%f2) : (!f2) -> !qa3  // error: [uniform_quantize C1]
  "stablehlo.uniform_quantize"(%f2) : (!f2) -> !qh2  // error: [uniform_quantize C2]
  "stablehlo.uniform_quantize"(%f2) : (!f2) -> !qy2  // error: [quantized type C12]
  "stablehlo.uniform_quantize"(%f3) : (!f3) -> !qx3  // error: [quantized type C13]
  "stablehlo.uniform_dequantize"(%qa2) : (!qa2) -> !f3  // error: [uniform_dequantize C1]
  "stablehlo.uniform_dequantize"(%qa2) : (!qa2) -> !d2  // error: [uniform_dequantize C2]
  "chlo.erf"(%i2) : (!i2) -> !i2  // error: a tensor of floats
  "chlo.broadcast_add"(%f23, %f2) : (!f23, !f2) -> !f23  // error: do not broadcast
  "chlo.broadcast_add"(%f23, %f2) {broadcast_dimensions = array<i64: 2>} : (!f23, !f2) -> !f23  // error: not a dimension of the result
  "chlo.top_k"(%f23) {k = 4} : (!f23) -> (!f24, !i24)  // error: at least k = 4
  return
}
// -----
func.func @main(%i: tensor<i32>, %f: tensor<f32>, %d: tensor<f64>) {
  stablehlo.compare LT, %i, %i, WEAKORDER : (tensor<i32>, tensor<i32>) -> tensor<i1>  // error: WEAKORDER compares floats
  stablehlo.fma %i, %i, %i : tensor<i32>  // error: [fma I1]
  stablehlo.fma %f, %f, %d : (tensor<f32>, tensor<f32>, tensor<f64>) -> tensor<f32>  // error: [fma C1]
  return
}
