canter_layer(cpu/plan USES hlo runtime cpu/machine cpu/vir cpu/emit cpu/kernels cpu/program cpu/lowering cpu/codegen
             COMMON cpu/plan/tiling.h cpu/program/program.h cpu/lowering/rules.h hlo/match.h)
