# The tickwood program.

tickwood_sources(program_sources src/cli)
add_executable(tickwood_program ${program_sources} src/http/client.c)
set_target_properties(tickwood_program PROPERTIES
    OUTPUT_NAME tickwood
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
tickwood_internal(tickwood_program)
tickwood_host_plugins(tickwood_program)
target_compile_definitions(tickwood_program PRIVATE _XOPEN_SOURCE=700)
target_link_libraries(tickwood_program PRIVATE tickwood-server)
tickwood_needs(tickwood_program libcurl)
