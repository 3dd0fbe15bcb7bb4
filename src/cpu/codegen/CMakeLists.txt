canter_layer(cpu/codegen USES hlo runtime cpu/machine cpu/vir cpu/emit cpu/kernels cpu/program
             COMMON cpu/codegen/nest_builder.h cpu/vir/math.h hlo/match.h)
