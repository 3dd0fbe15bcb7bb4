canter_layer(cpu/plan USES hlo runtime cpu/machine cpu/vir cpu/emit cpu/kernels cpu/program cpu/lowering cpu/codegen
             COMMON cpu/plan/tasks.h)
