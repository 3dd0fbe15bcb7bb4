canter_layer(pjrt/client USES stablehlo pjrt/abi)
target_link_libraries(canter_pjrt_client PRIVATE ${CMAKE_DL_LIBS})
