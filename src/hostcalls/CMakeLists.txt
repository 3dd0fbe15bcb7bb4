canter_layer(hostcalls USES stablehlo hlo translate runtime COMMON hlo/graph.h)
target_link_libraries(canter_hostcalls PRIVATE ${CMAKE_DL_LIBS})
