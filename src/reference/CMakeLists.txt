canter_layer(reference USES stablehlo COMMON reference/accumulation.h stablehlo/module.h)

target_link_libraries(canter_reference PRIVATE Threads::Threads)
