// Faults in the text itself. Reading goes on after each, and what uses a faulty op's result is not blamed.
!f = tensor<2xf32>
func.func @names(%x: !f) -> !f {
  %a = stablehlo.tranpose %x, dims = [0] : (!f) -> !f  // error: did you mean 'stablehlo.transpose'?
  %b = "xla.add"(%a, %x) : (!f, !f) -> !f  // error: did you mean 'stablehlo.add'?
  %c = stablehlo.mul %b, %x : !f  // error: did you mean 'stablehlo.multiply'?
  %d = stablehlo.erf %c : !f  // error: did you mean 'chlo.erf'?
  %e = stablehlo.abs %nowhere : !f  // error: %nowhere is not defined
  %e = stablehlo.abs %nowhere : !f  // error: %e is defined twice
  %f = stablehlo.abs %x : tensor<3xf32>  // error: %x is defined as tensor<2xf32>, but used here as tensor<3xf32>
  %g:2 = stablehlo.abs %x : !f  // error: has 1 result, but the text names 2
  %h = stablehlo.abs %x#1 : !f  // error: %x has no result 1
  %i = stablehlo.gather %x : !f  // error: has only the generic form
  %j = stablehlo.reverse %d, dims = [1] : !f  // error: [reverse C3]
  %k = stablehlo.reverse %x, dims = [0] {dimensions = array<i64: 0>} : !f  // error: given twice
  %l = stablehlo.abs %x {a = 1, a = 2} : !f  // error: given twice
  %m = stablehlo.abs %x : (!f, !f) -> !f  // error: has 1 operand, but its type lists 2
  %n = stablehlo.abs %x : (!f)  // error: expected '->'
  %o = stablehlo.abs %x {a = #nothing} : !f  // error: #nothing is not defined
  %p = stablehlo.compare LESS, %x, %x : (!f, !f) -> tensor<2xi1>  // error: one of EQ, NE, GE, GT, LE, LT
  return %j : !f
}

// -----

func.func @constants() {
  stablehlo.constant dense<1> : tensor<f32>  // error: write 1.0
  stablehlo.constant dense<1e5> : tensor<f32>  // error: write 1.0e5
  stablehlo.constant dense<inf> : tensor<f32>  // error: 0x7F800000
  stablehlo.constant dense<1.5> : tensor<i32>  // error: 1.5 is a float
  stablehlo.constant dense<256> : tensor<i8>  // error: 256 does not fit in i8
  stablehlo.constant dense<-129> : tensor<i8>  // error: -129 does not fit in i8
  stablehlo.constant dense<-1> : tensor<ui8>  // error: -1 does not fit in ui8
  stablehlo.constant dense<true> : tensor<i8>  // error: values of i1
  stablehlo.constant dense<0x10000> : tensor<f16>  // error: not a bit pattern of f16
  stablehlo.constant dense<1.0> : tensor<complex<f32>>  // error: expected a complex number
  stablehlo.constant dense<[1, 2]> : tensor<4000000000xi32>  // error: this list has 2 entries
  stablehlo.constant dense<[[1], [2, 3]]> : tensor<2x1xi32>  // error: this list has more than 1
  stablehlo.constant dense<[1, 2]> : tensor<2x1xi32>  // error: must nest 2 deep
  stablehlo.constant dense<> : tensor<2xi32>  // error: has no elements
  stablehlo.constant dense<"0x0102"> : tensor<3xi8>  // error: takes 3 bytes, but this hex string has 2
  stablehlo.constant dense<"0x0G"> : tensor<i8>  // error: no hex digit
  stablehlo.constant dense<1> : tensor<?xi8>  // error: static shape
  return
}

// -----

func.func private @a(tensor<2xfloat>)  // error: unknown type 'float'
func.func private @b(tensor<-1xf32>)  // error: write ? for a size
func.func private @c(tensor<4294967296x4294967296xf32>)  // error: the limit for an array is 2^62 bytes
func.func private @d(tensor<2xf32, #stablehlo.bounds<4>>)  // error: cannot have a bound
func.func private @e(tensor<?xf32, #stablehlo.bounds<4, 4>>)  // error: needs as many bounds
func.func private @f(!quant.uniform<i8<5:200>:f32, 1.0>)  // error: [quantized type C3]
func.func private @g(!quant.uniform<i8:f32, 0.0>)  // error: [quantized type C5]
func.func private @h(!quant.uniform<i8:f16, 1.0e6>)  // error: [quantized type C6]
func.func private @i(!quant.uniform<i8:f32:-1, {1.0}>)  // error: [quantized type C11]

// -----

func.func @declared()  // error: only a private function
func.func @open(%x: tensor<!quant.uniform<i8:f32, 1.0:128>>) {  // error: must end with a return
  stablehlo.abs %x : tensor<!quant.uniform<i8:f32, 1.0:128>>  // error: [quantized type C7]
}
func.func @twice() -> tensor<f32> {
  return  // error: @twice must return (tensor<f32>), not ()
}
func.func @twice(%p: tensor<i1>) {  // error: @twice is defined twice
  "stablehlo.if"(%p) ({
    func.return  // error: write stablehlo.return
  }, {
    stablehlo.return  // error: must be the last op
    stablehlo.return
  }) : (tensor<i1>) -> ()
  return
}
// -----
func.func private @f(tensor<!quant.uniform<i8:f16, 4.96e-08>>)  // error: the least positive f16
// -----
func.func private @f(tensor<!quant.uniform<i8:f16, 5.97e-08>>)
