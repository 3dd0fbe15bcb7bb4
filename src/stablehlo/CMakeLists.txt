canter_layer(stablehlo
             COMMON stablehlo/accessors.h stablehlo/bytecode/codec.h stablehlo/ops/common.h stablehlo/text/op_parser.h)
target_include_directories(canter_stablehlo SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})

# Every program that links Canter carries the rewrites, and spends little time in them.
file(GLOB_RECURSE rewrites formula/*.cc transforms/*.cc vhlo/expand.cc)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  # Clang refuses a header that was precompiled without -Os.
  set_source_files_properties(${rewrites} PROPERTIES COMPILE_OPTIONS -Os SKIP_PRECOMPILE_HEADERS ON)
endif()
