tickwood_tests(readers tickwood-store)
target_link_libraries(readers_parquet_stream PRIVATE test_shortage tickwood-model)

# Writes the data folders that tests/python/test_readers.py and tests/cluster read.
add_executable(readers_scene program/main.c)
tickwood_warnings(readers_scene)
target_link_libraries(readers_scene PRIVATE readers_helpers)

# Lets tests/python/test_parquet.py hand the Parquet reader's stream to pyarrow.
add_library(readers_stream MODULE program/stream.c)
tickwood_internal(readers_stream)
target_link_libraries(readers_stream PRIVATE tickwood-model)
if(NOT APPLE) # the Python package may have loaded another copy of the library
    target_link_options(readers_stream PRIVATE LINKER:-Bsymbolic-functions)
endif()
