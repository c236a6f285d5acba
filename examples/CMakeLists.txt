# Makes example_<name> from the sources, and a test that it prints expected/<name>.txt.
function(tickwood_example name)
    add_executable(example_${name} ${ARGN})
    tickwood_warnings(example_${name})
    target_link_libraries(example_${name} PRIVATE tickwood)
    add_test(NAME example_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND ${CMAKE_COMMAND}
        -DPROGRAM=$<TARGET_FILE:example_${name}>
        -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/expected/${name}.txt
        -P ${CMAKE_CURRENT_SOURCE_DIR}/check_output.cmake)
    set_tests_properties(example_${name} PROPERTIES LABELS examples TIMEOUT 600)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    tickwood_example(${name} ${source})
endforeach()
target_link_libraries(example_arena PRIVATE tickwood-models)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    find_package(glm QUIET)
endif()
if(glm_FOUND)
    tickwood_example(duel duel/main.cpp duel/rules.cpp)
    set_target_properties(example_duel PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
    target_link_libraries(example_duel PRIVATE glm::glm)
else()
    message(STATUS "Skipping examples/duel, which needs a C++ compiler and glm")
endif()

add_executable(example_udp_arena udp_arena/main.c udp_arena/bad_network.c)
tickwood_warnings(example_udp_arena)
target_link_libraries(example_udp_arena PRIVATE tickwood-models)
add_test(NAME example_udp_arena
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/udp_arena/play $<TARGET_FILE:example_udp_arena>)
set_tests_properties(example_udp_arena PROPERTIES LABELS examples TIMEOUT 600)
