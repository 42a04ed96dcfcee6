# A toolchain file for Debian's cross compiler. AARCH64_ROOT, in the environment, is a directory
# that scripts/aarch64-root has filled; without it the libraries are multiarch packages.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)

set(AARCH64_ROOT "$ENV{AARCH64_ROOT}" CACHE PATH "Where the aarch64 libraries are unpacked")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES AARCH64_ROOT)
set(ENV{PKG_CONFIG_LIBDIR} ${AARCH64_ROOT}/usr/lib/aarch64-linux-gnu/pkgconfig)
if(AARCH64_ROOT)
  set(CMAKE_SYSROOT ${AARCH64_ROOT})
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${AARCH64_ROOT})
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
endif()

find_program(QEMU qemu-aarch64)
if(QEMU)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${QEMU} -L ${AARCH64_ROOT}/)
endif()
