# The peers are optional, and are found where they are installed: see CMAKE_PREFIX_PATH.
add_executable(bench_ecs main.c measure.c own.c tickwood.c arrays.c objects.c
               scenes/frame_tickwood.c)
tickwood_warnings(bench_ecs)
target_compile_options(bench_ecs PRIVATE -march=native -falign-loops=64)
target_link_libraries(bench_ecs PRIVATE tickwood)

find_path(FLECS_INCLUDE_DIR flecs.h)
find_library(FLECS_LIBRARY NAMES flecs_static flecs)
if(FLECS_INCLUDE_DIR AND FLECS_LIBRARY)
    target_sources(bench_ecs PRIVATE flecs.c scenes/frame_flecs.c)
    target_compile_definitions(bench_ecs PRIVATE HAS_FLECS)
    target_include_directories(bench_ecs SYSTEM PRIVATE ${FLECS_INCLUDE_DIR})
    target_link_libraries(bench_ecs PRIVATE ${FLECS_LIBRARY})
endif()

find_path(ENTT_INCLUDE_DIR entt/entt.hpp)
if(ENTT_INCLUDE_DIR)
    enable_language(CXX)
    target_sources(bench_ecs PRIVATE entt.cpp scenes/frame_entt.cpp)
    target_compile_features(bench_ecs PRIVATE cxx_std_20)
    target_compile_definitions(bench_ecs PRIVATE HAS_ENTT)
    target_include_directories(bench_ecs SYSTEM PRIVATE ${ENTT_INCLUDE_DIR})
endif()
