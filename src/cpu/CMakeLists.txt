foreach(layer machine vir emit emit/arm kernels program execute lowering codegen plan)
  add_subdirectory(${layer})
endforeach()

canter_layer(cpu USES hlo runtime cpu/machine cpu/vir cpu/emit cpu/emit/arm cpu/kernels cpu/program cpu/execute
                      cpu/lowering cpu/codegen cpu/plan)

if(XBYAK_INCLUDE_DIR)
  add_subdirectory(emit/x86)
  target_link_libraries(canter_cpu PRIVATE canter::cpu_emit_x86)
  target_compile_definitions(canter_cpu PRIVATE CANTER_HAS_XBYAK)
endif()
