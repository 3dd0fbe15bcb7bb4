canter_layer(graph USES stablehlo parameters COMMON graph/ops/call.h)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(canter_graph SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
# Converters are many and each runs briefly, so their size counts for more than their speed.
target_compile_options(canter_graph PRIVATE $<$<CONFIG:Release>:-Os>)
