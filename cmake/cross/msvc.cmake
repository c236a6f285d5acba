# 64-bit Windows, with clang in MSVC mode (clang-cl) and the headers of MinGW-w64's C library.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
find_program(CMAKE_C_COMPILER NAMES clang-cl clang-cl-19 clang-cl-18 clang-cl-16 clang-cl-14 REQUIRED)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

get_filename_component(runtime ${CMAKE_CURRENT_LIST_DIR}/../../tests/portable/msvc_runtime.h ABSOLUTE)
set(CMAKE_C_FLAGS_INIT
    "-imsvc /usr/x86_64-w64-mingw32/include /clang:-fgnuc-version=12 /FI${runtime} /GS- /Zl")
