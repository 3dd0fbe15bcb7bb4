canter_layer(cpu/emit/arm USES cpu/machine cpu/vir cpu/emit COMMON cpu/emit/arm/emitter.h)

target_link_libraries(canter_cpu_emit_arm PRIVATE asmjit::asmjit)

# AsmJit renamed this header in 2023, between the versions of Debian 12 and Ubuntu 24.04.
get_target_property(folders asmjit::asmjit INTERFACE_INCLUDE_DIRECTORIES)
list(GET folders 0 folder)
if(NOT EXISTS ${folder}/asmjit/arm/a64utils.h)
  file(CONFIGURE OUTPUT renamed/asmjit/arm/a64utils.h CONTENT "#include <asmjit/arm/armutils.h>\n")
  target_include_directories(canter_cpu_emit_arm SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/renamed)
endif()
