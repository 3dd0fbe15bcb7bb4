# Sets `out` to the targets of the layers in these folders.
function(canter_targets out)
  list(TRANSFORM ARGN REPLACE / _)
  list(TRANSFORM ARGN PREPEND canter::)
  set(${out} ${ARGN} PARENT_SCOPE)
endfunction()

# canter_layer(FOLDER [USES folder...] [COMMON header...])
#
# Makes a static library of the sources below the current folder, which is src/FOLDER. For cpu/plan it is called
# canter::cpu_plan. It leaves out main.cc, and the folders that are layers of their own.
#
# A layer sees the headers of base/ and of the layers that it names, and no others, not even those that these use. Each
# layer's headers are reached through a folder of links to them alone, so a wrong include does not compile.
# COMMON names headers that many of its sources include, which are precompiled. That pays from about five sources.
function(canter_layer folder)
  cmake_parse_arguments(ARG "" "" "USES;COMMON" ${ARGN})
  string(REPLACE / _ name ${folder})
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(REMOVE_RECURSE ${root})
  file(MAKE_DIRECTORY ${root}/${folder})
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} [a-z]*)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
  list(FILTER sources EXCLUDE REGEX "(^|/)main.cc$")
  foreach(entry ${entries})
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${entry}/CMakeLists.txt)
      list(FILTER sources EXCLUDE REGEX ^${entry}/)
    else()
      file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${root}/${folder}/${entry} SYMBOLIC)
    endif()
  endforeach()
  add_library(canter_${name} STATIC ${sources})
  add_library(canter::${name} ALIAS canter_${name})
  set_property(GLOBAL APPEND PROPERTY CANTER_LAYERS ${name})
  target_include_directories(canter_${name} PUBLIC ${root})
  canter_targets(uses ${ARG_USES})
  target_link_libraries(canter_${name} PRIVATE ${uses})
  if(NOT name STREQUAL base)
    target_link_libraries(canter_${name} PUBLIC canter::base)
  endif()
  if(ARG_COMMON)
    canter_precompile(canter_${name} ${ARG_COMMON})
  endif()
endfunction()

# canter_test(NAME [USES folder...])
#
# Makes the GoogleTest program NAME_test from every source below the current folder. It links those layers, and what
# they need.
function(canter_test name)
  cmake_parse_arguments(ARG "" "" USES ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  canter_targets(uses ${ARG_USES})
  target_link_libraries(${name}_test PRIVATE ${uses} GTest::gtest_main)
  # Tests spend their time in the layers, and GoogleTest's macros are slow to optimize.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
