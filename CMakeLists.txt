cmake_minimum_required(VERSION 3.25)
project(canter VERSION 0.1.0 DESCRIPTION "A StableHLO toolchain and CPU compiler" LANGUAGES CXX)

option(CANTER_TESTS "Build the tests" OFF)
option(CANTER_WERROR "Treat compiler warnings as errors" OFF)
option(CANTER_FUZZERS "Link the fuzzers with libFuzzer" OFF)
option(CANTER_STABLE_ABI "Build the Python module for Python 3.12 and every later one" OFF)
option(CANTER_PRECOMPILE "Precompile common headers, which makes the build much quicker" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${CANTER_WERROR})

# Records are written with designated initializers that leave fields at their defaults, and sizes are int64_t.
# Contraction is off so that scalar arithmetic rounds the same way on every CPU.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -ffp-contract=off)

if(CMAKE_CXX_FLAGS MATCHES -fsanitize=)
  # Format strings are slow to check, and the other builds do it.
  add_compile_definitions(FMT_CONSTEVAL=)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Precompile.cmake)
include(cmake/Layers.cmake)
if(CANTER_TESTS)
  enable_testing()
endif()

# Each after those that it uses. docs/architecture.md describes them.
foreach(layer base stablehlo reference hlo translate runtime parameters graph cpu hostcalls pjrt/abi pjrt/client api
              workbench capi cli pjrt/plugin python)
  add_subdirectory(src/${layer})
endforeach()
if(MANYLINUX_ROOT)
  include(cmake/ManylinuxLinks.cmake)
endif()
include(cmake/Install.cmake)
include(cmake/Licenses.cmake)
if(CANTER_TESTS)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
