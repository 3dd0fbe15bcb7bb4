canter_layer(cpu/lowering USES hlo runtime cpu/machine cpu/kernels COMMON hlo/passes/rewriter.h)
