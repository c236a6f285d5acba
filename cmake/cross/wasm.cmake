# WebAssembly with WASI and no threads, with clang and Debian's wasi-libc. What is built runs under
# Node.js.

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
set(CMAKE_C_COMPILER clang)
set(CMAKE_C_COMPILER_TARGET wasm32-wasi)
set(TICKWOOD_THREADS OFF CACHE BOOL "")

# The default stack has 64 KiB, and lies where an overflow would overwrite the program's data.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--stack-first,-z,stack-size=1048576")

# Node.js 20 can crash if it collects garbage during a "fast" call to WASI.
set(CMAKE_CROSSCOMPILING_EMULATOR node --no-warnings --no-turbo-fast-api-calls
    ${CMAKE_CURRENT_LIST_DIR}/../../tests/portable/wasi.mjs)
