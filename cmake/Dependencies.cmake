# Finds all that the build needs, and names everything that is missing in one message.
set(missing "")
set(missing_packages "")

# canter_require(FOUND WHAT DEBIAN_PACKAGE SOURCE), where FOUND names the variable that a search has set.
macro(canter_require found what package source)
  if(NOT ${found})
    string(APPEND missing "  ${what}: ${source}\n")
    string(APPEND missing_packages " ${package}")
  endif()
endmacro()

# Older ones lack parts of C++20 that the code uses.
set(oldest_GNU 11)
set(oldest_Clang 16)
if(NOT CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_CXX_COMPILER_ID}}")
  set(compiler_FOUND ON)
endif()
canter_require(compiler_FOUND "A newer compiler than ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" clang-19
               "Clang 19 or GCC 12, named as in CXX=clang++-19")

find_package(asmjit QUIET)
canter_require(asmjit_FOUND AsmJit libasmjit-dev https://github.com/asmjit/asmjit)
find_package(CLI11 QUIET)
canter_require(CLI11_FOUND CLI11 libcli11-dev https://github.com/CLIUtils/CLI11)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h)
canter_require(FLATBUFFERS_INCLUDE_DIR FlatBuffers libflatbuffers-dev https://github.com/google/flatbuffers)
find_package(fmt QUIET)
canter_require(fmt_FOUND fmt libfmt-dev https://github.com/fmtlib/fmt)
find_package(hwy QUIET)
canter_require(hwy_FOUND Highway libhwy-dev https://github.com/google/highway)
find_package(nlohmann_json QUIET)
canter_require(nlohmann_json_FOUND "JSON for Modern C++" nlohmann-json3-dev https://github.com/nlohmann/json)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
canter_require(PROTOZERO_INCLUDE_DIR protozero libprotozero-dev https://github.com/mapbox/protozero)
find_library(SLEEF_LIBRARY sleef)
canter_require(SLEEF_LIBRARY SLEEF libsleef-dev https://github.com/shibatch/sleef)
find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h)
# On Arm it serves only --dump-isa, and neither Debian nor Ubuntu offers it there.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  canter_require(XBYAK_INCLUDE_DIR Xbyak libxbyak-dev https://github.com/herumi/xbyak)
endif()
find_package(ZLIB QUIET)
canter_require(ZLIB_FOUND zlib zlib1g-dev https://zlib.net)

if(CANTER_TESTS)
  find_package(GTest QUIET)
  canter_require(GTest_FOUND GoogleTest "libgmock-dev libgtest-dev" https://github.com/google/googletest)
endif()

# The Python of .venv, unless Python_EXECUTABLE names another. Only a wheel cannot do without one.
if(NOT DEFINED Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
if(NOT CMAKE_CROSSCOMPILING OR SKBUILD)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(SKBUILD)
  canter_require(Python_FOUND "Python's headers" python3-dev https://www.python.org)
endif()

# Debian keeps Gloo in /usr/lib, where a cross-build with no root of its own would find the host's.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_FIND_ROOT_PATH)
  find_path(GLOO_INCLUDE_DIR gloo/rendezvous/context.h)
  find_library(GLOO_LIBRARY gloo)
endif()
if(GLOO_INCLUDE_DIR AND GLOO_LIBRARY)
  set(Gloo_FOUND ON)
endif()

if(missing)
  if(NOT Gloo_FOUND)
    set(optional "Gloo (libgloo-dev) is missing too. Only collectives between processes need it.\n")
  endif()
  # CMake leaves indented lines as they are.
  message(FATAL_ERROR "Canter cannot be built without these:\n${missing}"
                      "On Debian and Ubuntu, this installs them:\n  sudo apt install${missing_packages}\n"
                      "Elsewhere, install your system's packages of them, with their headers. If they are outside the "
                      "usual folders, set CMAKE_PREFIX_PATH.\n${optional}")
endif()

find_package(Threads REQUIRED)
