canter_layer(cpu/lowering USES hlo runtime cpu/machine cpu/kernels
             COMMON cpu/lowering/rules.h hlo/evaluate.h hlo/match.h)
