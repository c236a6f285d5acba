if(TARGET tickwood-service)
    add_executable(bench_scale main.c child.c scenes.c growth.c grow_memory.c grow_stored.c
                               limits.c limit_memory.c limit_stored.c)
    tickwood_warnings(bench_scale)
    target_link_libraries(bench_scale PRIVATE tickwood-service)
endif()
