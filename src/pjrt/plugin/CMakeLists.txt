canter_layer(pjrt/plugin USES stablehlo hlo runtime parameters cpu/execute hostcalls pjrt/abi api
             COMMON api/source.h pjrt/plugin/buffer.h pjrt/plugin/serve.h)
target_include_directories(canter_pjrt_plugin SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
set_source_files_properties(client.cc PROPERTIES COMPILE_DEFINITIONS CANTER_VERSION="${PROJECT_VERSION}")

# Hidden visibility alone would still export the standard library's templates. Pool threads outlive any dlclose.
add_library(canter_plugin MODULE $<TARGET_OBJECTS:canter_pjrt_plugin>)
target_link_libraries(canter_plugin PRIVATE canter::pjrt_plugin)
target_link_options(canter_plugin PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(canter_plugin PROPERTIES PREFIX "" OUTPUT_NAME pjrt_plugin_canter LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(TARGET canter_gloo)
  include(GNUInstallDirs)
  add_dependencies(canter_plugin canter_gloo)
  install(TARGETS canter_gloo LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/canter)
  install(TARGETS canter_gloo LIBRARY DESTINATION canter COMPONENT python EXCLUDE_FROM_ALL)
endif()
