# A toolchain file: cross-compiles for AArch64 with Debian's g++-aarch64-linux-gnu, and runs the result under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_Fortran_COMPILER aarch64-linux-gnu-gfortran)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# Only the headers of fmt are used, so the build machine's will do.
file(GLOB fmt_DIR /usr/lib/*/cmake/fmt)

# So will hwloc's, one of which Debian keeps in a folder for the architecture.
set(CMAKE_CXX_FLAGS_INIT "-idirafter /usr/include/x86_64-linux-gnu")
