tickwood_tests(service tickwood-service)

add_executable(clocked_server clocked/server.c)
tickwood_internal(clocked_server)
target_link_libraries(clocked_server PRIVATE tickwood-server)

target_sources(service_allocation PRIVATE ${PROJECT_SOURCE_DIR}/tests/store/scratch.c)
target_link_libraries(service_allocation PRIVATE test_shortage)
