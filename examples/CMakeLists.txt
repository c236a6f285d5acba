# Each <name>.c here becomes example_<name>, and a test that it prints expected/<name>.txt.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(example_${name} ${source})
    tickwood_warnings(example_${name})
    target_link_libraries(example_${name} PRIVATE tickwood)
    add_test(NAME example_${name} COMMAND ${CMAKE_COMMAND}
        -DPROGRAM=$<TARGET_FILE:example_${name}>
        -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/expected/${name}.txt
        -P ${CMAKE_CURRENT_SOURCE_DIR}/check_output.cmake)
    set_tests_properties(example_${name} PROPERTIES LABELS examples TIMEOUT 600)
endforeach()
target_link_libraries(example_arena PRIVATE tickwood-models)

add_executable(example_udp_arena udp_arena/main.c udp_arena/bad_network.c)
tickwood_warnings(example_udp_arena)
target_link_libraries(example_udp_arena PRIVATE tickwood-models)
add_test(NAME example_udp_arena
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/udp_arena/play $<TARGET_FILE:example_udp_arena>)
set_tests_properties(example_udp_arena PROPERTIES LABELS examples TIMEOUT 600)
