foreach(layer machine vir emit kernels program execute lowering codegen plan)
  add_subdirectory(${layer})
endforeach()

canter_layer(cpu USES hlo runtime cpu/machine cpu/vir cpu/emit cpu/kernels cpu/program cpu/execute cpu/lowering
                      cpu/codegen cpu/plan)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_subdirectory(emit/x86)
  target_link_libraries(canter_cpu PRIVATE canter::cpu_emit_x86)
endif()
