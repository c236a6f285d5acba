# libtickwood: everything that needs no disk, server or other library.

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

tickwood_sources(core_sources src/base src/ecs src/sim src/space src/net src/expr)
add_library(tickwood STATIC ${core_sources})
add_library(tickwood::tickwood ALIAS tickwood)
tickwood_internal(tickwood)
target_include_directories(tickwood PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(tickwood SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(tickwood PUBLIC Threads::Threads m)

# A fused multiply-add rounds differently, so users' processors must not contract either.
target_compile_options(tickwood PUBLIC -ffp-contract=off)
target_compile_options(tickwood PRIVATE -fno-math-errno -fno-semantic-interposition)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(src/base/hash_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
