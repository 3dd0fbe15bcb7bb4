canter_layer(graph USES stablehlo parameters COMMON graph/draft.h graph/ops/call.h graph/types.h)
target_include_directories(canter_graph SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
# Converters are many and each runs briefly, so their size counts for more than their speed.
target_compile_options(canter_graph PRIVATE $<$<CONFIG:Release>:-Os>)
