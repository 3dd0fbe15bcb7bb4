canter_layer(cpu/machine)

find_package(hwy REQUIRED)
target_link_libraries(canter_cpu_machine PRIVATE hwy::hwy)
