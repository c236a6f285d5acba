# libtickwood: everything that needs no disk, server or other library.

# The headers alone, which are all that a plug-in needs. A fused multiply-add rounds differently, so
# users' processors must not contract either.
add_library(tickwood-headers INTERFACE)
tickwood_public(tickwood-headers headers)
target_include_directories(tickwood-headers INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
tickwood_options(exact_arithmetic -ffp-contract=off)
if(CMAKE_SIZEOF_VOID_P EQUAL 4 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(i.86|x86|x86_64|AMD64)$")
    # The x87 rounds differently too.
    tickwood_options(exact_arithmetic -ffp-contract=off -msse2 -mfpmath=sse)
endif()
target_compile_options(tickwood-headers INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${exact_arithmetic}>")

# This header suits any machine. A copy lets a cross compiler use it without the others beside it.
find_path(XXHASH_INCLUDE_DIR xxhash.h PATHS /usr/include CMAKE_FIND_ROOT_PATH_BOTH)
if(NOT XXHASH_INCLUDE_DIR)
    message(FATAL_ERROR "Tickwood needs xxhash.h: install libxxhash-dev, or set XXHASH_INCLUDE_DIR.")
endif()
configure_file(${XXHASH_INCLUDE_DIR}/xxhash.h xxhash/xxhash.h COPYONLY)

# xxHash is compiled in, and its licence asks that binaries come with its notice.
file(READ LICENSE licence)
file(READ ${XXHASH_INCLUDE_DIR}/xxhash.h xxhash)
string(FIND "${xxhash}" "*/" notice_size)
string(SUBSTRING "${xxhash}" 0 ${notice_size} notice)
file(WRITE ${PROJECT_BINARY_DIR}/copyright "${licence}\nIt includes xxHash:\n\n${notice}*/\n")

tickwood_options(plain_maths -fno-math-errno)

function(tickwood_compile_core target)
    tickwood_sources(sources src/base src/ecs src/sim src/space src/net src/expr)
    target_sources(${target} PRIVATE ${sources})
    tickwood_internal(${target})
    target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/xxhash)
    target_link_libraries(${target} PUBLIC tickwood-headers ${tickwood_system_libraries})
    target_compile_options(${target} PRIVATE ${plain_maths}
                           $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>)
    target_compile_definitions(${target} PRIVATE $<$<CONFIG:Debug>:TWI_DEBUG>) # see ecs/validate.h
endfunction()

add_library(tickwood STATIC)
tickwood_public(tickwood tickwood)
tickwood_compile_core(tickwood)
