# C++ is slow to compile, so these are few programs with many tests each.
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
    message(STATUS "Skipping tests/cpp, which needs a C++ compiler")
    return()
endif()
enable_language(CXX)

# Makes the test `name` from `source`, compiled with the options after those.
function(tickwood_cpp_test name source)
    add_executable(${name} ${source})
    tickwood_warnings(${name})
    set_target_properties(${name} PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
    target_compile_options(${name} PRIVATE ${ARGN})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name} PRIVATE tickwood PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS cpp TIMEOUT 600)
endfunction()

tickwood_cpp_test(cpp_types test_types.cpp)
target_sources(cpp_types PRIVATE other_file.cpp)
tickwood_cpp_test(cpp_world_threads test_world.cpp)

# These test how the header compiles, so a configuration with a sanitizer adds nothing.
if(NOT TICKWOOD_SANITIZE)
    tickwood_cpp_test(cpp_world_no_exceptions test_world.cpp -fno-exceptions -fno-rtti)
    foreach(check mistakes vectorises)
        add_test(NAME cpp_compile_${check}
                 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${check} ${CMAKE_CXX_COMPILER}
                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(cpp_compile_${check} PROPERTIES LABELS cpp)
    endforeach()
endif()
