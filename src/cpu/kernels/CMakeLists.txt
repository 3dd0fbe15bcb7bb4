canter_layer(cpu/kernels USES runtime cpu/machine COMMON base/geometry.h cpu/kernels/workspace.h)

target_link_libraries(canter_cpu_kernels PRIVATE hwy::hwy hwy::hwy_contrib)
# Below -O2 the portable target's emulated vectors stay loops over lanes, and the tests take several times as long.
target_compile_options(canter_cpu_kernels PRIVATE -O2)
