canter_layer(cpu/vir USES cpu/machine COMMON cpu/vir/function.h)

target_link_libraries(canter_cpu_vir PRIVATE ${SLEEF_LIBRARY})
