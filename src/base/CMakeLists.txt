canter_layer(base COMMON base/tensor.h)
target_include_directories(canter_base PUBLIC ${PROJECT_SOURCE_DIR}/include)

# Only fmt's headers are used: format.cc compiles its out-of-line part, once.
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(canter_base SYSTEM PUBLIC ${fmt_headers})
