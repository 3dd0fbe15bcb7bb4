canter_layer(hostcalls USES stablehlo hlo translate runtime COMMON hlo/graph.h stablehlo/module.h)
target_link_libraries(canter_hostcalls PRIVATE ${CMAKE_DL_LIBS})
