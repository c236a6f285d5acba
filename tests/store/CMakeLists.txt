tickwood_tests(store tickwood-store)

# Fails allocations in turn: see support/shortage.h.
add_library(test_shortage OBJECT ${PROJECT_SOURCE_DIR}/tests/support/shortage.c)
tickwood_internal(test_shortage)
target_link_libraries(test_shortage PUBLIC tickwood-store)
foreach(name malloc calloc realloc posix_memalign strdup ZSTD_createCCtx ZSTD_createDCtx)
    target_link_options(test_shortage INTERFACE LINKER:--wrap=${name})
endforeach()
target_link_libraries(store_bucket PRIVATE test_shortage)
target_link_libraries(store_memory PRIVATE test_shortage)

# The longest start first, so that no core waits for them at the end.
set_tests_properties(store_crash store_memory PROPERTIES COST 100)
