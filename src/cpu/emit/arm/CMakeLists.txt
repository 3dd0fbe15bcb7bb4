canter_layer(cpu/emit/arm USES cpu/machine cpu/vir cpu/emit COMMON cpu/emit/arm/emitter.h)

target_link_libraries(canter_cpu_emit_arm PRIVATE asmjit::asmjit)
