canter_layer(cpu/emit/x86 USES cpu/machine cpu/vir cpu/emit COMMON cpu/emit/x86/emitter.h)

target_include_directories(canter_cpu_emit_x86 SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
# On another architecture Xbyak would write 32-bit code.
target_compile_definitions(canter_cpu_emit_x86 PRIVATE XBYAK64)
