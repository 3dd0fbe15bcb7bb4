// The constraints of block scaling and sparsity in dot_general.
!x = tensor<3x8xf32>
!s = tensor<3x2xf32>
!t = tensor<3x3xf32>
!v = tensor<2xf32>
func.func @main(%x: !x, %s: !s, %t: !t, %v: !v) {
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] : (!x, !x, !s) -> !t  // error: must name each operand after lhs and rhs
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<>} : (!x, !x, !s) -> !t  // error: must have lhs or rhs
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 1>>} : (!x, !x, !s) -> !t  // error: scale_idx is 1
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, zero_idx = 2>>} : (!x, !x, !s) -> !t  // error: zero_idx is 2
  stablehlo.dot_general %x, %x, [%v], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2>>} : (!x, !x, !v) -> !t  // error: must have rank 2
  stablehlo.dot_general %x, %x, [%t], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2>>} : (!x, !x, !t) -> !t  // error: 3 scales do not divide dimension 1
  stablehlo.dot_general %x, %x, [%s, %t], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, zero_idx = 3>>} : (!x, !x, !s, !t) -> !t  // error: the scales and the zero points
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, strides = [0, 4]>>} : (!x, !x, !s) -> !t  // error: must be given together
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, block_sizes = [4]>>} : (!x, !x, !s) -> !t  // error: block_sizes
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, block_sizes = [0, 4]>>} : (!x, !x, !s) -> !t  // error: block_sizes
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, block_sizes = [1, 3]>>} : (!x, !x, !s) -> !t  // error: 2 blocks of 3 do not cover
  stablehlo.dot_general %x, %x, [%s], contracting_dims = [1] x [1] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, strides = [0, 3], steps = [0, 2]>>} : (!x, !x, !s) -> !t  // error: do not tile dimension 1
  stablehlo.dot_general %x, %x, [%x], contracting_dims = [1] x [1] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 2, block_size = 4, dimension = 1, stride = 1, idx = 2>>} : (!x, !x, !x) -> !t  // error: num_non_zero must be 1
  stablehlo.dot_general %x, %x, [%x], contracting_dims = [1] x [1] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 1, dimension = 1, stride = 1, idx = 2>>} : (!x, !x, !x) -> !t  // error: block_size
  stablehlo.dot_general %x, %x, [%x], contracting_dims = [1] x [1] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 4, dimension = 1, stride = 0, idx = 2>>} : (!x, !x, !x) -> !t  // error: stride
  stablehlo.dot_general %x, %x, [%x], contracting_dims = [1] x [1] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 4, dimension = 2, stride = 1, idx = 2>>} : (!x, !x, !x) -> !t  // error: dimension
  stablehlo.dot_general %x, %x, [%x], contracting_dims = [1] x [1] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 4, dimension = 0, stride = 1, idx = 2>>} : (!x, !x, !x) -> !t  // error: must be contracted
  stablehlo.dot_general %x, %x, [%x], contracting_dims = [1] x [1] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 4, dimension = 1, stride = 3, idx = 2>>} : (!x, !x, !x) -> !t  // error: the stride 3 does not divide
  stablehlo.dot_general %x, %x, [%x], contracting_dims = [1] x [1] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 4, dimension = 1, stride = 1, idx = 2>>} : (!x, !x, !x) -> !t  // error: has size 32
  return
}
