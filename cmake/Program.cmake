# The tickwood program.

pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)

tickwood_sources(program_sources src/cli)
add_executable(tickwood_program ${program_sources} src/http/client.c)
tickwood_internal(tickwood_program)
target_compile_definitions(tickwood_program PRIVATE _XOPEN_SOURCE=700)

# A plug-in links nothing and finds the API here, so the program holds and exports all of it.
set_target_properties(tickwood_program PROPERTIES
    OUTPUT_NAME tickwood
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    ENABLE_EXPORTS ON)
target_link_libraries(tickwood_program PRIVATE
    -Wl,--whole-archive tickwood-service tickwood-store tickwood -Wl,--no-whole-archive
    tickwood-server PkgConfig::CURL)
