# Precompiled headers, and what ccache needs in order to work with them.

# CMake would mark them as system headers, which would hide their warnings.
set(CMAKE_PCH_PROLOGUE "")
# A source whose flags do not fit GCC's shared header reads it as text, which needs no warning.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(CMAKE_CXX_COMPILE_OPTIONS_INVALID_PCH "")
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # ccache insists on this for precompiled headers. No source uses __TIME__.
  set(settings CCACHE_SLOPPINESS=time_macros)
  # Builds in different folders share objects only if ccache sees no path of theirs. So the text of the precompiled
  # header is found on the include path, and ccache reads an empty checksum file in place of its binary form. ccache
  # still compares every header in it, since Clang lists those among each object's dependencies. Taking that list also
  # saves preprocessing each source a second time.
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CANTER_SHARE_OBJECTS ON)
    list(APPEND settings CCACHE_DEPEND=1 CCACHE_PCH_EXTSUM=1)
    set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE> -Xclang -include -Xclang cmake_pch.hxx)
  endif()
  set(CMAKE_CXX_COMPILER_LAUNCHER env ${settings} ${CCACHE})
endif()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/precompiled)
file(CREATE_LINK ${CMAKE_CURRENT_LIST_DIR}/precompiled.h ${PROJECT_BINARY_DIR}/precompiled/precompiled.h SYMBOLIC)

# canter_precompile(TARGET [header...])
#
# Compiles precompiled.h and these headers once for all sources of the target. Each is named as in an #include.
function(canter_precompile target)
  if(NOT CANTER_PRECOMPILE)
    return()
  endif()
  set(headers precompiled.h ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "\"\\1\"")
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/precompiled)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_precompile_headers(${target} PRIVATE ${headers})
  elseif(target STREQUAL canter_base)
    # Each of GCC's takes over 100 MB, so all targets share one of the standard headers.
    target_precompile_headers(${target} PRIVATE [["precompiled.h"]])
  else()
    target_precompile_headers(${target} REUSE_FROM canter_base)
  endif()
  if(CANTER_SHARE_OBJECTS)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir)
    target_include_directories(${target} PRIVATE ${folder})
    file(CONFIGURE OUTPUT ${folder}/cmake_pch.hxx.pch.sum CONTENT "")
  endif()
endfunction()
