canter_layer(capi USES stablehlo parameters graph api COMMON capi/handles.h)
set_source_files_properties(records.cc PROPERTIES COMPILE_DEFINITIONS CANTER_VERSION="${PROJECT_VERSION}")

# Pool threads outlive any dlclose.
add_library(canter_c SHARED $<TARGET_OBJECTS:canter_capi>)
target_link_libraries(canter_c PRIVATE canter::capi)
target_link_options(canter_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(canter_c PROPERTIES SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
