canter_layer(cpu/machine)

# Each of these tells what a CPU of one architecture has.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  find_package(asmjit REQUIRED)
  target_link_libraries(canter_cpu_machine PRIVATE asmjit::asmjit)
else()
  find_package(hwy REQUIRED)
  target_link_libraries(canter_cpu_machine PRIVATE hwy::hwy)
endif()
