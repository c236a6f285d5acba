# The callers are compiled as in a debug build, and the libraries as they are shipped.
add_executable(bench_unoptimised main.c tickwood.c)
tickwood_warnings(bench_unoptimised)
target_compile_options(bench_unoptimised PRIVATE -O0)
target_link_libraries(bench_unoptimised PRIVATE tickwood)

# bench/ecs has looked for the peers.
if(FLECS_INCLUDE_DIR AND FLECS_LIBRARY)
    target_sources(bench_unoptimised PRIVATE flecs.c)
    target_compile_definitions(bench_unoptimised PRIVATE HAS_FLECS)
    target_include_directories(bench_unoptimised SYSTEM PRIVATE ${FLECS_INCLUDE_DIR})
    target_link_libraries(bench_unoptimised PRIVATE ${FLECS_LIBRARY})
endif()

if(ENTT_INCLUDE_DIR)
    enable_language(CXX)
    target_sources(bench_unoptimised PRIVATE entt.cpp)
    target_compile_features(bench_unoptimised PRIVATE cxx_std_20)
    target_compile_definitions(bench_unoptimised PRIVATE HAS_ENTT)
    target_include_directories(bench_unoptimised SYSTEM PRIVATE ${ENTT_INCLUDE_DIR})
endif()
