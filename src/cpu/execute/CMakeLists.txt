canter_layer(cpu/execute USES runtime cpu/machine cpu/vir cpu/kernels cpu/program COMMON cpu/execute/frame.h)
