tickwood_tests(models tickwood-models)

# tests/python/test_mesa.py drives the benchmark's program.
if(NOT TICKWOOD_BENCH AND NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(${PROJECT_SOURCE_DIR}/bench/abm ${PROJECT_BINARY_DIR}/bench/abm)
endif()
