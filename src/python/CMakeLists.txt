# The Python package, for a prefix that is a site-packages folder. A wheel holds the same files.
install(DIRECTORY canter jax_plugins DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
install(FILES _canter_command.py DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
# PyTorch finds its backend through an entry point, which a wheel has in its own metadata.
if(NOT SKBUILD)
  install(DIRECTORY torch_entry_point/ DESTINATION canter_torch_backend-1.dist-info COMPONENT python EXCLUDE_FROM_ALL)
endif()
install(TARGETS canter_plugin LIBRARY DESTINATION canter COMPONENT python EXCLUDE_FROM_ALL)

# canter._core. The rest of Canter builds without it.
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET NO_CMAKE_FIND_ROOT_PATH)
endif()
if(NOT nanobind_FOUND)
  message(STATUS "There is no Python with its headers and nanobind, so canter_python cannot be built")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS core/*.cc)
if(CANTER_STABLE_ABI OR SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
  # nanobind asks for this target, which CMake has only from 3.26 on. Only Windows links a library through it.
  add_library(Python::SABIModule INTERFACE IMPORTED)
endif()
nanobind_add_module(canter_python ${abi} NB_SUPPRESS_WARNINGS NB_DOMAIN canter ${sources})
canter_targets(uses stablehlo hlo runtime parameters cpu/execute hostcalls pjrt/abi api cli)
target_link_libraries(canter_python PRIVATE ${uses})
target_link_options(canter_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
canter_precompile(canter_python nanobind/nanobind.h canter/builder.h stablehlo/module.h)
target_compile_definitions(canter_python PRIVATE CANTER_VERSION="${PROJECT_VERSION}")
set_target_properties(canter_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib EXCLUDE_FROM_ALL ON)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES COMPILE_WARNING_AS_ERROR OFF)
  endif()
endforeach()
install(TARGETS canter_python LIBRARY DESTINATION canter COMPONENT python EXCLUDE_FROM_ALL)
