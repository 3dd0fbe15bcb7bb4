# Compiles with Clang against glibc 2.28, for either architecture. scripts/manylinux_wheels.py fills the folder that
# MANYLINUX_ROOT names, and sets MANYLINUX_ARCH to x86_64 or aarch64.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES MANYLINUX_ARCH MANYLINUX_ROOT)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${MANYLINUX_ARCH})

set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_CXX_COMPILER_TARGET ${MANYLINUX_ARCH}-conda-linux-gnu)
set(CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN ${MANYLINUX_ROOT}/toolchain)
set(CMAKE_SYSROOT ${MANYLINUX_ROOT}/toolchain/${MANYLINUX_ARCH}-conda-linux-gnu/sysroot)

set(CMAKE_FIND_ROOT_PATH ${MANYLINUX_ROOT}/libraries-${MANYLINUX_ARCH})
set(CMAKE_LIBRARY_ARCHITECTURE ${MANYLINUX_ARCH}-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

set(CMAKE_CXX_FLAGS_INIT "-ffunction-sections -fdata-sections")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld")
# The linker strips, since the host's `strip` knows only its own architecture.
set(CMAKE_MODULE_LINKER_FLAGS_INIT "-fuse-ld=lld -Wl,-O2,--gc-sections,--icf=safe,--strip-all")
set(CMAKE_SKIP_RPATH ON)
