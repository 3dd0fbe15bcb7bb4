canter_layer(cpu/machine)

# Each of these tells what a CPU of one architecture has.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_link_libraries(canter_cpu_machine PRIVATE asmjit::asmjit)
else()
  target_link_libraries(canter_cpu_machine PRIVATE hwy::hwy)
endif()
