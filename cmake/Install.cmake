# What `cmake --install` installs: the command, the headers, three libraries, and the files by which CMake and
# pkg-config find them. Build the target canter_package first.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# One archive from the objects of several layers.
function(canter_archive target file)
  list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_OBJECTS:canter_\\1>")
  add_library(${target} STATIC ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

get_property(back_end GLOBAL PROPERTY CANTER_LAYERS)
list(REMOVE_ITEM back_end base stablehlo capi pjrt_plugin)
canter_archive(canter_stablehlo_archive canter-stablehlo base stablehlo)
canter_archive(canter_archive canter ${back_end})
add_custom_target(canter_package DEPENDS canter canter_plugin canter_c canter_stablehlo_archive canter_archive)

# So that the linker can leave out what a program that only builds or converts does not call.
foreach(layer base stablehlo)
  target_compile_options(canter_${layer} PRIVATE $<$<CONFIG:Release>:-ffunction-sections -fdata-sections>)
endforeach()

# The same name for a project that adds Canter as a subdirectory.
add_library(canter_all INTERFACE)
add_library(canter::canter ALIAS canter_all)
list(TRANSFORM back_end PREPEND canter::)
target_link_libraries(canter_all INTERFACE ${back_end})

# The libraries of the system that libcanter.a needs, as a linker takes them.
set(CANTER_SYSTEM_LIBRARIES -Wl,--exclude-libs=libasmjit.a -lasmjit -lsleef -lhwy_contrib -lhwy -lz -pthread -ldl -lrt)

install(DIRECTORY include/canter TYPE INCLUDE)
install(TARGETS canter canter_c canter_stablehlo_archive canter_archive)
install(TARGETS canter_plugin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/canter)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/canter)
configure_package_config_file(cmake/canterConfig.cmake.in package/canterConfig.cmake INSTALL_DESTINATION ${package}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(package/canterConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/canterConfig.cmake ${PROJECT_BINARY_DIR}/package/canterConfigVersion.cmake
        DESTINATION ${package})

# The paths are relative to the file, so `cmake --install --prefix` may choose any.
function(canter_pkg_config name description libraries)
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/canter.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

list(JOIN CANTER_SYSTEM_LIBRARIES " " system)
canter_pkg_config(canter-stablehlo "Build, read and write StableHLO programs from C++20" "-lcanter-stablehlo -Wl,--gc-sections")
canter_pkg_config(canter "Build, compile and run StableHLO programs from C++20" "-lcanter -lcanter-stablehlo ${system}")
canter_pkg_config(canter-c "Build, compile and run StableHLO programs from C" "-Wl,-rpath,\${libdir} -lcanter_c")
