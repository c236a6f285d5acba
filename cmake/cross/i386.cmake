# 32-bit x86 Linux, with Debian's cross compiler. What is built runs directly on x86-64.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR i686)
set(CMAKE_C_COMPILER i686-linux-gnu-gcc)
set(CMAKE_C_FLAGS_INIT -Wno-psabi) # a note on how gcc 10 aligned atomics
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
