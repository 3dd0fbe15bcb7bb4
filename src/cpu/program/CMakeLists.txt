canter_layer(cpu/program USES runtime cpu/machine cpu/vir cpu/kernels COMMON cpu/program/program.h)
